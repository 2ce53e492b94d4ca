"""One number of a bound: the places where it could change, and the edits that change it there."""

import ast
import itertools
import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from analyzers.failures.labels import format_number
from analyzers.fixes.bounds import round_up
from analyzers.fixes.calls import append, spread_keywords
from analyzers.fixes.context import dtype_condition, is_test_code, names_in
from analyzers.fixes.definitions import BOUND_NAME, Place, Tracer
from analyzers.fixes.faults import RoundingFault
from analyzers.fixes.source import Change, Edit, Source, dotted, number

# What each kind of edit costs, in the order in which a maintainer would choose them.
_WHERE_IT_LIVES, _IN_A_TABLE, _NEW_ARGUMENT, _BESIDE_IT, _OTHER_DTYPES_TOO, _OTHER_TESTS_TOO = (
    0,
    0.2,
    0.5,
    1,
    2,
    3.5,
)
_BY_EPSILON = re.compile(r"eps|finfo|spacing")

# Writes a check anew, with these further arguments.
Rewriter = Callable[[Sequence[str]], list[Edit]]


@dataclass(frozen=True)
class Term:
    name: str
    # The places that its value passes through, from the check outward.
    places: Sequence[Place]
    # Its new code at one of them; None where it cannot change there.
    rewrite: Callable[[Place], str | None]
    # Where the check leaves it out: its old value, if that is the same for every dtype.
    default: str | None = None
    # New code that suits every dtype.
    for_any_dtype: str | None = None
    # It is a multiple of the dtype's epsilon, and stays one.
    by_epsilon: bool = False


@dataclass(frozen=True)
class Setting:
    term: Term
    place: Place
    code: str
    cost: float
    # It holds only under this condition.
    condition: str | None = None

    @property
    def is_kept(self) -> bool:
        return self.code == (
            self.term.default if self.place.missing else self.place.source.code(self.place.node)
        )


@dataclass(frozen=True)
class Plan:
    """One way to change a check."""

    settings: Sequence[Setting]
    cost: float
    rewriter: Rewriter | None = None


def scaled(tracer: Tracer, name: str, place: Place, old: float, new: float) -> Term:
    """A term that was `old` in the failing run. It never shrinks, though an earlier patch has raised it."""
    written = tracer.value(place)
    old = max(old, written) if isinstance(written, float) and math.isfinite(written) else old
    ratio = new / old if old > 0 else None
    places = tracer.follow(place, into_products=ratio is not None)
    # `eps = finfo(dtype).eps` stays as it is, and is multiplied where it is used.
    while len(places) > 1 and not _is_written(places[-1]) and not _holds_a_bound(places[-2].node):
        places.pop()

    def rewrite(at: Place) -> str | None:
        code = "" if at.missing else at.source.code(at.node)
        was = at.default if at.missing else number(at.node)
        if ratio is not None and ratio <= 1 and code not in ("", "None"):
            return code
        if ratio is None or code == "None" or (at.missing and not was):
            return spelled(max(old, new), code)
        if was is not None:
            return spelled(round_up(was * max(ratio, 1), 1.1), code)
        is_product = isinstance(at.node, ast.BinOp) and isinstance(at.node.op, ast.Mult | ast.Div)
        return f"{format_number(round_up(ratio, 1.1))} * {code if is_product else at.source.atom(at.node)}"

    by_epsilon = any(_BY_EPSILON.search(at.source.code(at.node)) for at in places if not _is_written(at))
    return Term(name, places, rewrite, by_epsilon=by_epsilon)


def spelled(value: float, like: str = "") -> str:
    """A number, in the style of the one that it replaces."""
    if value >= 1 and re.fullmatch(r"[\d_]+", like) and (value >= 5 or value == int(value)):
        return f"{math.ceil(value):_}" if "_" in like else str(math.ceil(value))
    if value and ("e" in like.replace("None", "") or (value < 1e-2 and not re.match(r"0?\.\d*[1-9]", like))):
        mantissa, _, exponent = f"{value:.2e}".partition("e")
        return f"{mantissa.rstrip('0').rstrip('.')}e{int(exponent):0{3 if 'e-0' in like else 1}}"
    return format_number(value, 3)


def plans(
    tracer: Tracer, fault: RoundingFault, terms: Sequence[Term], cost: float, rewriter: Rewriter | None = None
) -> Iterator[Plan]:
    for settings in itertools.product(*(list(_settings(tracer, fault, term)) for term in terms)):
        # A term that is only restated costs nothing.
        costs = sorted(setting.cost for setting in settings if not setting.is_kept) or [0]
        if settings:
            yield Plan(settings, cost + costs[-1] + 0.1 * sum(costs[:-1]) + 0.3 * len(costs), rewriter)


def _settings(tracer: Tracer, fault: RoundingFault, term: Term) -> Iterator[Setting]:
    places = [place for place in term.places if is_test_code(*fault.check.site[place.depth][::2])]
    if not places:
        return
    home = places[-1]
    own = next((place for place in reversed(places) if not place.is_shared), home)
    for place in dict.fromkeys((home, own)):
        if (code := term.rewrite(place)) is None:
            continue
        cost: float = _WHERE_IT_LIVES if place is home else _BESIDE_IT
        if place.is_shared:
            cost = _IN_A_TABLE if place.is_picked and not place.missing else _OTHER_TESTS_TOO
        cost += _NEW_ARGUMENT * bool(place.missing)
        is_kept = Setting(term, place, code, cost).is_kept
        if fault.by_dtype and not (fault.is_noise or place.is_picked or term.by_epsilon or is_kept):
            if term.for_any_dtype and place is places[0]:
                yield Setting(term, place, term.for_any_dtype, cost)
            function = place.source.function_at(place.node.lineno)
            condition = dtype_condition(place.source, tracer.scope(place.depth), fault.dtype, function)
            if condition and function:
                yield Setting(term, place, code, cost + _NEW_ARGUMENT, condition)
            cost += _OTHER_DTYPES_TOO
        yield Setting(term, place, code, cost)


def change_of(plan: Plan) -> Change:
    change: Change = {}
    added: dict[tuple[Source, ast.expr], list[Setting]] = {}
    # Where one variable is both `rtol` and `atol`, the larger value serves.
    given = {
        setting.place.node: setting
        for setting in sorted(plan.settings, key=lambda setting: _leading_number(setting.code))
        if not setting.place.missing
    }
    branches = [
        one for one in plan.settings if one.condition and (one.place.missing or one in given.values())
    ]
    names = _branch(branches, change) if branches else {}
    for setting in plan.settings:
        source, node = setting.place.source, setting.place.node
        if setting.place.missing:
            added.setdefault((source, node), []).append(setting)
        elif given[node] is setting and names.get(setting.term.name) != "":
            code = names.get(setting.term.name, setting.code)
            change.setdefault(source, []).append(source.replace(node, code))
    for (source, node), settings in added.items():
        pairs = {one.place.missing: names.get(one.term.name, one.code) for one in settings}
        codes = list(
            dict.fromkeys(code if code[0] == "*" else f"{key}={code}" for key, code in pairs.items())
        )
        change.setdefault(source, []).extend(
            plan.rewriter(codes) if plan.rewriter else _added(source, node, pairs, codes)
        )
    return change


def _added(source: Source, node: ast.expr, pairs: dict[str, str], codes: list[str]) -> list[Edit]:
    items = list(dict.fromkeys(c if c[0] == "*" else f"{source.quoted(k)}: {c}" for k, c in pairs.items()))
    if isinstance(node, ast.Dict):
        return append(source, node, items)
    assert isinstance(node, ast.Call)
    if spread := spread_keywords(node):
        return [source.replace(spread, f"{{**{source.atom(spread)}, {', '.join(items)}}}")]
    return append(source, node, codes)


def _branch(settings: list[Setting], change: Change) -> dict[str, str]:
    """Add an `if` for the failing dtype. Returns the code that each term then has at the check, if any."""
    source, condition = settings[0].place.source, settings[0].condition
    statement = source.statement_of(settings[0].place.node)
    function = source.function_at(statement.lineno)
    taken = names_in(function or statement)
    names, before, inside, unknown = {}, [], [], {}
    is_assignment = isinstance(statement, ast.Assign) and statement.value is settings[0].place.node
    for setting in settings:
        term, place = setting.term, setting.place
        if is_assignment and len(settings) == 1:
            names[term.name] = ""
            inside.append(f"\t{source.code(statement).partition('=')[0]}= {setting.code}")
        elif place.missing and term.default is None:
            unknown[term.name] = f"{source.quoted(place.missing)}: {setting.code}"
        else:
            name = names[term.name] = _unused_name(term.name, taken)
            before.append(f"{name} = {term.default if place.missing else place.source.code(place.node)}")
            inside.append(f"\t{name} = {setting.code}")
    if unknown:
        # The other dtypes keep their defaults, which the failing run does not show.
        name = _unused_name("tolerances", taken)
        names |= dict.fromkeys(unknown, f"**{name}")
        before.append(f"{name} = {{}}")
        inside.append(f"\t{name} = {{{', '.join(unknown.values())}}}")
    insert = source.insert_before if before else source.insert_after
    change.setdefault(source, []).append(insert(statement, [*before, f"if {condition}:", *inside]))
    return names


def _unused_name(name: str, taken: set[str]) -> str:
    name = {"rel": "rtol", "abs": "atol"}.get(name, name)
    return next(one for index in itertools.count(1) if (one := name + str(index) * (index > 1)) not in taken)


def _leading_number(code: str) -> float:
    match = re.match(r"\d+\.?\d*(e-?\d+)?", code)
    return float(match[0]) if match else 0.0


def _is_written(place: Place) -> bool:
    return bool(place.missing) or isinstance(place.node, ast.Constant) or number(place.node) is not None


def _holds_a_bound(node: ast.expr) -> bool:
    return not isinstance(node, ast.Name) or bool(BOUND_NAME.search(dotted(node)))
