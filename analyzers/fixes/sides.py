"""The two sides of a check in the source: what each is made from, and which is the reference."""

import ast
import re
from dataclasses import dataclass

from analyzers.causes.observations import Check
from analyzers.fixes.context import check_node, from_the_test, is_test_code, names_in, written_by
from analyzers.fixes.source import Function, Source, Sources, callee, covers, dotted, find, statements_in

_REFERENCE = re.compile(
    r"(^|[_.])(ref|reference|expected|expect|exp|desired|want|wanted|golden|gold|oracle|truth|true|target"
    r"|baseline|numeric|numerical|fd|finite|textbook)(\d|_|$)"
)
_ACTUAL = re.compile(r"(^|[_.])(actual|got|out|output|result|res|computed|analytic|analytical)(\d|_|$)")
_LIBRARIES = {
    "numpy", "math", "cmath", "scipy", "torch", "cupy", "jax", "statistics", "pytest", "random", "fractions",
}  # fmt: skip


@dataclass(frozen=True)
class Side:
    expression: ast.expr
    # The statements that feed this side and not the other.
    statements: tuple[ast.stmt, ...]

    @property
    def nodes(self) -> tuple[ast.AST, ...]:
        return (*map(header, self.statements), self.expression)

    @property
    def calls(self) -> list[ast.Call]:
        return [call for node in self.nodes for call in find(node, ast.Call)]


@dataclass(frozen=True)
class Sides:
    source: Source
    function: Function
    # Which of the check's frames they stand in.
    depth: int
    pair: tuple[Side, Side]
    reference: int | None

    @property
    def reference_functions(self) -> set[str]:
        """The names that only the reference calls."""
        if self.reference is None:
            return set()
        ours, theirs = (self.pair[index].calls for index in (self.reference, 1 - self.reference))
        names = set(map(callee, ours)) - set(map(callee, theirs))
        local = {function.name for function in self.source.functions}
        return {name for name in names if name in local or _REFERENCE.search(name.lower())}


def locate_sides(sources: Sources, check: Check) -> Sides | None:
    """Look outward from the check, past helpers that only pass their arguments on."""
    check = from_the_test(check)
    for depth, frame in enumerate(check.site):
        source = sources.get(frame.file)
        function = source.function_at(frame.line) if source else None
        operands = _operands(sources, source, check, depth) if source and function else None
        if not source or not function or not operands:
            continue
        feeds = [feeding(source, function, operand) for operand in operands]
        first, second = (
            Side(operands[index], tuple(line for line in feeds[index] if line not in feeds[1 - index]))
            for index in (0, 1)
        )
        if depth == len(check.site) - 1 or any(_origins(source, side) for side in (first, second)):
            return Sides(source, function, depth, (first, second), _reference(source, first, second))
    return None


def feeding(source: Source, function: Function, node: ast.expr) -> list[ast.stmt]:
    """The statements that an expression's value comes from, with the loops that repeat them."""
    around = list(source.ancestors(node))
    loops = [up for up in around if isinstance(up, ast.For | ast.While)]
    last = (loops[-1].end_lineno or 0) if loops else node.lineno - 1
    statements = [one for one in statements_in(function) if one.lineno <= last]
    # A later line of a loop feeds its next turn.
    statements.sort(key=lambda one: (one.lineno < node.lineno, one.lineno), reverse=True)
    needed, found = names_in(node) - set(source.imports), list[ast.stmt]()
    for statement in statements:
        repeats = isinstance(statement, ast.For) and any(covers(statement, one.lineno) for one in found)
        if repeats or written_by(statement) & needed:
            found.append(statement)
            parent = source.parent(statement)
            if isinstance(statement, ast.Assign) and parent in around and not isinstance(parent, ast.If):
                needed -= set(map(dotted, statement.targets))
            read = statement.value if isinstance(statement, ast.Assign) else header(statement)
            needed |= names_in(read) - set(source.imports)
    return sorted(found, key=lambda one: one.lineno)


def header(statement: ast.stmt) -> ast.AST:
    """What a statement itself reads, without the body of a loop."""
    return statement.iter if isinstance(statement, ast.For) else statement


def _operands(sources: Sources, source: Source, check: Check, depth: int) -> tuple[ast.expr, ast.expr] | None:
    node: ast.AST | None = check_node(source, check, depth)
    if depth == 0 and (check.limit is not None or check.difference_at):
        node = _difference(sources, source, check)
    match node:
        case ast.BinOp(left, _, right) | ast.Call(args=[left, right, *_]):
            return left, right
        case ast.Compare(left, _, [right, *_]):
            return (right, left) if callee(left) == "approx" else (left, right)
    return None


def _difference(sources: Sources, source: Source, check: Check) -> ast.AST | None:
    """The subtraction behind `error < bound`, or the call to the helper that holds it."""
    home = sources.get(check.difference_at[0]) if check.difference_at else None
    function = source.function_at(check.site[0].line)
    if not check.difference_at or not home or not function:
        return None
    helper = home.function_at(check.difference_at[1])
    if helper is not None and helper is not function:
        calls = [call for call in find(function, ast.Call) if callee(call) == helper.name]
        earlier = [call for call in calls if call.lineno <= check.site[0].line]
        return max(earlier, key=source.span, default=None)
    statement = home.statement_at(check.difference_at[1]) or function
    operations: list[ast.expr] = [node for node in find(statement, ast.BinOp) if isinstance(node.op, ast.Sub)]
    if check.limit is None:
        # The arrays behind a score may meet in any operation.
        operations = [node for node in find(statement, ast.expr) if node.end_col_offset == check.column]
    return next(iter(operations), None)


def _origins(source: Source, side: Side) -> set[str]:
    """Whose code a side calls, the well-known libraries aside: the tests' own, or another's."""
    local = {function.name for function in source.functions}
    origins = set()
    for call in side.calls:
        root = dotted(call.func).partition(".")[0]
        if root in source.imports and source.imports[root].partition(".")[0] not in _LIBRARIES:
            is_helper = is_test_code(source.imports[root].replace(".", "/") + "/", "")
            origins.add("local" if is_helper else "imported")
        elif callee(call) in local and root in (callee(call), "self"):
            origins.add("local")
    return origins


def _reference(source: Source, first: Side, second: Side) -> int | None:
    """By the names used; else by whose code each side calls. None where nothing tells."""

    def score(side: Side) -> int:
        variables = names_in(side.expression).union(*map(written_by, side.statements))
        names = [name.lower() for name in variables - set(source.imports)]
        called = [callee(call).lower() for call in side.calls if callee(call) != "exp"]
        origins = _origins(source, side)
        return (
            2 * any(map(_REFERENCE.search, names + called))
            - any(map(_ACTUAL.search, names))
            - (2 if "imported" in origins else 1 if origins else 0)
        )

    scores = score(first), score(second)
    return None if scores[0] == scores[1] else scores.index(max(scores))
