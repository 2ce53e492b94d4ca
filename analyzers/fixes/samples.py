"""Finds the numbers in a test that may be its sample count, and raises them."""

import ast
import math
import re
import statistics
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from analyzers.causes.observations import Check
from analyzers.fixes.calls import append, argument
from analyzers.fixes.context import from_the_test, input_parts, is_test_code, names_in, references, written_by
from analyzers.fixes.definitions import Place, Tracer, start_at
from analyzers.fixes.patches import Texts
from analyzers.fixes.sides import feeding, header
from analyzers.fixes.source import (
    Change,
    Function,
    Source,
    Sources,
    callee,
    dotted,
    find,
    number,
    texts_after,
)

_COUNT = re.compile(
    r"(^|_)(n|nobs|size|shape|count|num|n?(sample|draw|trial|point|path|rep|repeat|sim|step|iter|obs)\w*)($|_)",
    re.IGNORECASE,
)
_NOT_A_COUNT = re.compile(
    r"seed|state|default_rng|Generator|PCG|Key$|^key$|^Random$|places|decimal|delta|tol|assert|approx|close|dim"
    r"|array|tensor|neighbo|jobs|layer|degree|feature|component|class|cluster|channel|hidden|max_|bins|axis|^(df|d|k|loc|scale|mean|std|mu|sigma|low|high)$",
    re.IGNORECASE,
)
# Every argument of these is a size; of the next, only the last of this many.
_TAKES_SIZES = re.compile(
    r"randn?|random(_sample)?|standard_\w+|r?sample|zeros|ones|empty|full|a?range|permutation"
)
_SIZE_COMES_AFTER = {
    **dict.fromkeys(("normal", "uniform", "randint", "integers", "binomial", "linspace", "gamma", "beta"), 2),
    **dict.fromkeys(("exponential", "poisson", "choice"), 1),
}
# An echo, such as a divisor, rises only along with a count of the same value.
_NEVER, _ECHO, _MAYBE, _LIKELY = -2, -1, 0, 1
_SMALLEST = 5
_FACTORS = (5, 10, 20, 50, 100)
# In standard deviations: a normal error passes this once in 100 million runs.
_SAFE = 5.7


@dataclass(frozen=True)
class RaisedCount:
    # Words for the change, such as "from 100 to 1,000".
    change: str
    texts: Texts
    # With the old count left wherever the test takes its root, as a bound in standard errors does.
    under_the_old_bound: Texts | None = None


@dataclass
class _Count:
    """The numbers that must rise together, and the expressions that read them."""

    value: int
    likelihood: int
    numbers: dict[ast.expr, Source] = field(default_factory=dict)
    uses: dict[ast.expr, Source] = field(default_factory=dict)


def factor_for(rate: float) -> int:
    """How many times the samples it takes to put the same bound far out in the noise's tail."""
    now = statistics.NormalDist().inv_cdf(1 - min(max(rate, 1e-9), 0.9) / 2)
    return next((factor for factor in _FACTORS if now * math.sqrt(factor) >= _SAFE), _FACTORS[-1])


def raise_counts(sources: Sources, check: Check, factor: int) -> Iterator[RaisedCount]:
    """The likeliest count first."""
    check = from_the_test(check)
    tracer, roots = Tracer(sources, check), list(_roots(sources, check))
    counts = sorted(_counts(tracer, roots), key=lambda count: (count.likelihood, count.value), reverse=True)
    yield from (one for count in counts if count.likelihood for one in _raised(count, factor))
    yield from _raise_parameters(tracer, roots, counts, factor)
    yield from _raise_defaults(roots, check, factor)
    yield from (one for count in counts if not count.likelihood for one in _raised(count, factor))


def _roots(sources: Sources, check: Check) -> Iterator[Place]:
    """The expressions that the checked values come from."""
    read: set[str] = set()
    for depth, frame in enumerate(check.site):
        source = sources.get(frame.file)
        function = source.function_at(frame.line) if source else None
        statement = source.statement_at(frame.line) if source else None
        node = next(_expressions(statement), None) if statement else None
        if source and function and node and is_test_code(frame.file, frame.function):
            for part in (node, *map(header, feeding(source, function, node))):
                read |= {name.removeprefix("self.") for name in names_in(part)}
                yield from (start_at(check, source, depth, one) for one in _expressions(part))
    for source, part in input_parts(sources, check)[1]:
        if isinstance(part, Function) and (part.name in read or "set" in part.name.lower()):
            # Its frame is gone, so it has no recorded variables.
            yield from (Place(source, len(check.site), one) for one in _expressions(part))


def _expressions(node: ast.AST) -> Iterator[ast.expr]:
    if isinstance(node, ast.expr):
        yield node
    elif isinstance(node, Function):
        yield from (one for statement in node.body for one in _expressions(statement))
    else:
        yield from (one for child in ast.iter_child_nodes(node) for one in _expressions(child))


def _counts(tracer: Tracer, roots: list[Place]) -> list[_Count]:
    named: dict[ast.expr, _Count] = {}
    bare: dict[int, _Count] = {}
    ruled_out: set[ast.expr] = set()
    for root, node in ((one, node) for one in roots for node in _operands(one.node)):
        places = tracer.follow(replace(root, node=node))
        home, source = places[-1], root.source
        if home.missing:
            continue
        written = max(getattr(home.node, "elts", None) or [home.node], key=lambda item: number(item) or 0)
        value, likelihood = number(written) or 0, _likelihood(tracer, replace(root, node=node))
        if (
            not _SMALLEST <= value < 1e9
            or value != int(value)
            or re.fullmatch(r"\d+\.\d*", home.source.code(written))
        ):
            continue
        if len(places) > 1:
            words = [_by_name(dotted(place.node).rpartition(".")[2]) for place in places[:-1]]
            ruled_out |= {written} if _NEVER in words else set()
            if written is not home.node and max(likelihood, *words) < _LIKELY:
                continue
            count = named.setdefault(written, _Count(int(value), _NEVER))
            count.likelihood = max(
                count.likelihood, _NEVER if likelihood == _NEVER else max(likelihood, *words)
            )
        elif likelihood > _NEVER and not _is_definition(source, node):
            count = bare.setdefault(int(value), _Count(int(value), _ECHO))
            count.likelihood = max(count.likelihood, likelihood)
        else:
            continue
        count.numbers[written], count.uses[node] = home.source, source
    counts = [count for node, count in named.items() if node not in ruled_out and count.likelihood > _NEVER]
    for count in counts:
        # The count may be written out a second time, as in `hits / 500`.
        if same := bare.pop(count.value, None):
            count.numbers |= same.numbers
            count.uses |= same.uses
    return [count for count in (*counts, *bare.values()) if count.likelihood >= _MAYBE]


def _operands(node: ast.AST) -> Iterator[ast.expr]:
    if isinstance(node, ast.expr) and (number(node) is not None or references(node) == [node]):
        if not isinstance(getattr(node, "ctx", None), ast.Store):
            yield node
    elif not isinstance(node, ast.JoinedStr):
        yield from (one for child in ast.iter_child_nodes(node) for one in _operands(child))


def _is_definition(source: Source, node: ast.expr) -> bool:
    """A variable's value is judged by how the variable is used."""
    holders = (up for up in source.ancestors(node) if not isinstance(up, ast.Tuple | ast.List))
    return isinstance(next(holders), ast.Assign | ast.AnnAssign | ast.For)


def _by_name(name: str) -> int:
    return _NEVER if _NOT_A_COUNT.search(name) else _LIKELY if _COUNT.search(name) else _MAYBE


def _likelihood(tracer: Tracer, place: Place) -> int:
    """How likely a number is to be a count, by where it stands."""
    source, node = place.source, place.node
    parent = source.parent(node)

    def is_longest(sizes: list[ast.expr]) -> bool:
        """Only one side of a shape grows: one that is named as a count, else the longest, else the first."""

        def rank(size: ast.expr) -> tuple[int, float]:
            value = tracer.value(place, size)
            return _by_name(dotted(size).rpartition(".")[2]), value if isinstance(value, float) else 0

        return max(sizes, key=rank) is node

    if isinstance(parent, ast.Tuple | ast.List):
        outer = _likelihood(tracer, replace(place, node=parent))
        is_shape = outer == _LIKELY or (outer == _MAYBE and isinstance(parent, ast.Tuple))
        return _LIKELY if is_shape and is_longest(parent.elts) else _NEVER
    if isinstance(parent, ast.keyword):
        return _by_name(parent.arg or "")
    if isinstance(parent, ast.Call) and node in parent.args:
        name = callee(parent)
        if name in _SIZE_COMES_AFTER and not isinstance(node, ast.Tuple):
            return (
                _LIKELY
                if parent.args.index(node) == _SIZE_COMES_AFTER[name]
                else _NEVER * (name != "binomial")
            )
        if _TAKES_SIZES.fullmatch(name) or name in ("reshape", "view"):
            return _LIKELY if is_longest(parent.args) else _NEVER
        return _ECHO if name == "sqrt" else min(_by_name(name), _MAYBE)
    if isinstance(parent, ast.BinOp) and isinstance(parent.op, ast.Add | ast.Sub | ast.Pow) and number(node):
        return _NEVER
    return _NEVER if isinstance(parent, ast.Compare | ast.Subscript) else _ECHO


def _raised(count: _Count, factor: int) -> Iterator[RaisedCount]:
    def texts(held: dict[ast.expr, Source]) -> Texts | None:
        change: Change = {}
        for node, source in (count.numbers | held).items():
            value = count.value * (1 if node in held else factor)
            change.setdefault(source, []).append(source.replace(node, _like(source.code(node), value)))
        return texts_after(change)

    under_roots = {node: source for node, source in count.uses.items() if _is_under_a_root(source, node)}
    if raised := texts({}):
        change = f"from {count.value:,} to {count.value * factor:,}"
        yield RaisedCount(change, raised, texts(under_roots) if under_roots else None)


def _like(old: str, count: int) -> str:
    if re.fullmatch(r"(int\()?[\d.]+e\d+\)?", old):
        return re.sub(r"[\d.]+e\d+", re.sub(r"\.?0*e\+0?", "e", f"{count:e}"), old)
    return f"{count:_}" if re.search(r"\d_\d", old) or count >= 100_000 else str(count)


def _is_under_a_root(source: Source, node: ast.expr) -> bool:
    return any(
        callee(up) == "sqrt"
        or (isinstance(up, ast.BinOp) and isinstance(up.op, ast.Pow) and number(up.right) == 0.5)
        for up in source.ancestors(node)
    )


def _raise_parameters(
    tracer: Tracer, roots: list[Place], counts: list[_Count], factor: int
) -> Iterator[RaisedCount]:
    """A count that comes from somewhere out of sight, such as a fixture, is multiplied in the body."""
    source = tracer.sources.get(tracer.check.site[-1].file) if tracer.check.site else None
    test = source.function_at(tracer.check.site[-1].line) if source else None
    found = {dotted(use) for count in counts for use in count.uses}
    read = set().union(*(names_in(root.node) for root in roots))
    if not source or not test:
        return
    assigned = set().union(*map(written_by, test.body))
    for name in (arg.arg for arg in test.args.args if arg.arg in read - found - assigned):
        if _by_name(name) == _LIKELY and name in tracer.scope(len(tracer.check.site) - 1).numbers:
            edit = source.insert_before(
                test.body[ast.get_docstring(test) is not None], [f"{name} *= {factor}"]
            )
            if texts := texts_after({source: [edit]}):
                yield RaisedCount(f"`{name}` {factor}-fold", texts)


def _raise_defaults(roots: list[Place], check: Check, factor: int) -> Iterator[RaisedCount]:
    """Pass a count that the test leaves to the default of the function that it calls."""
    for function, parameter, value in (found for scope in check.scopes for found in scope.default_counts):
        change: Change = {}
        if parameter.isidentifier() and _by_name(parameter) == _LIKELY:
            for root in roots:
                for call in find(root.node, ast.Call):
                    if callee(call) == function and not argument(call, parameter):
                        code = f"{parameter}={value * factor:_}"
                        change.setdefault(root.source, []).extend(append(root.source, call, [code]))
        if texts := texts_after(change):
            yield RaisedCount(f"`{parameter}` from {value:,} to {value * factor:,}", texts)
