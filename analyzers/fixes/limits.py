"""The ways to move the limit of a one-sided check, or the ends of a range."""

import ast
import math
import re
import statistics
from collections.abc import Iterator
from dataclasses import replace

from analyzers.failures.error_size import EPSILON
from analyzers.fixes.bounds import HEADROOM, NOISE_HEADROOM, headroom, round_up
from analyzers.fixes.definitions import BOUND_NAME, Place, Tracer
from analyzers.fixes.faults import RoundingFault
from analyzers.fixes.sides import feeding
from analyzers.fixes.source import callee, find, number
from analyzers.fixes.terms import Plan, Term, plans, scaled, spelled
from analyzers.fixes.values import is_same

LEVEL = 1e-6
_ORDERING = re.compile(r"less|greater", re.IGNORECASE)
_P_VALUE = re.compile(r"(\b|_)(p\d?|p_?val\w*)\b|test\w*\(")


def limit_of(tracer: Tracer, place: Place) -> Place | None:
    """The operand of an inequality that is its limit."""
    match place.node:
        case ast.Compare(left, ops, [*others]):
            operands, rises = [left, *others], isinstance(ops[0], ast.Lt | ast.LtE)
        case ast.Call(args=[left, right, *_]) if _ORDERING.search(callee(place.node)):
            operands, rises = [left, right], "less" in callee(place.node).lower()
        case _:
            return None
    larger = operands[-1] if rises else operands[0]

    def likelihood(node: ast.expr) -> tuple[bool, ...]:
        value = tracer.value(place, node)
        is_named = bool(BOUND_NAME.search(place.source.code(node)))
        is_limit = is_same(value, tracer.check.limit)
        return is_limit, number(node) is not None, is_named, (node is larger) == tracer.check.upper

    return replace(place, node=max(operands, key=likelihood))


def moved_limits(tracer: Tracer, fault: RoundingFault, place: Place) -> Iterator[Plan]:
    check, limit = fault.check, limit_of(tracer, place)
    pairs = [
        (one.value, one.limit) for one in fault.measured if one.value is not None and one.limit is not None
    ]
    if limit is None or check.limit is None or not pairs:
        return
    sign = 1 if check.upper else -1
    varies = len({allowed for _, allowed in pairs}) > 1
    if varies and all(value >= 0 and allowed > 0 for value, allowed in pairs):
        # A limit such as `2 * baseline_error`.
        ratios = [value / allowed for value, allowed in pairs]
        is_small = max(ratios) < 1.001 if check.upper else True
        if not is_small:
            centre = statistics.median(ratios) if fault.is_noise else 0
            room = NOISE_HEADROOM if fault.is_noise else headroom(ratios)
            new = check.limit * (centre + room * (max(ratios) - centre))
            yield from plans(tracer, fault, [scaled(tracer, "bound", limit, check.limit, new)], 0)
            return
    # From here on, distances are from the limit, and positive beyond it.
    beyond = [sign * (value - allowed) for value, allowed in pairs]
    centre = statistics.median(beyond) if fault.is_noise else 0.0
    if fault.centre is not None and not varies:
        centre = min(sign * (fault.centre - check.limit), max(beyond))
    # A strict limit fails with no deviation at all.
    deviation = max(beyond) - centre or EPSILON[check.dtype or fault.dtype] * (abs(check.limit) or 1)
    reach = (NOISE_HEADROOM if fault.is_noise else HEADROOM) * deviation
    if (distance := centre + reach) > 0:
        # A limit that the true value reaches is a hard one, which should stay in sight.
        is_hard = varies or (not fault.is_noise and abs(centre) <= deviation / 100)
        term = _moved(tracer, limit, check.limit, sign * distance, reach, is_hard)
        yield from plans(tracer, fault, [term], 0)


def wider_ranges(tracer: Tracer, fault: RoundingFault, place: Place) -> Iterator[Plan]:
    """For `low < x < high`, which is measured from its middle."""
    node, check = place.node, fault.check
    if not isinstance(node, ast.Compare) or len(node.comparators) != 2:
        return
    ends = [node.left, node.comparators[1]][:: 1 if isinstance(node.ops[0], ast.Lt | ast.LtE) else -1]
    worst = max(one.margin or 0.0 for one in fault.measured)
    # Rounding past the end of a wide range, such as [0, 1], is measured from that end.
    is_hard = not fault.is_noise and worst < 1.01
    room = NOISE_HEADROOM if fault.is_noise else HEADROOM
    reach = room * check.atol * (worst - is_hard or EPSILON[check.dtype or fault.dtype])
    distance = reach if is_hard else reach - check.atol
    crossed = {math.copysign(1, one.residual) for one in (check, *fault.measured) if one.failed}
    terms = [
        _moved(
            tracer,
            replace(place, node=end),
            check.desired + sign * check.atol,
            sign * distance,
            reach,
            is_hard,
        )
        for end, sign in zip(ends, (-1, 1), strict=True)
        if distance > 0 and (sign in crossed or not is_hard)
    ]
    yield from plans(
        tracer, fault, [replace(t, name=n) for t, n in zip(terms, ("low", "high"), strict=False)], 0
    )


def lower_levels(tracer: Tracer, fault: RoundingFault, place: Place) -> Iterator[Plan]:
    """For a p-value against its level, and for a confidence interval."""
    check, source = fault.check, place.source
    function = source.function_at(place.node.lineno)
    nodes = [place.node, *(feeding(source, function, place.node) if function else ())]
    values = [one.value for one in fault.measured if one.value is not None]
    is_level = LEVEL < (check.limit or 0) <= 0.2 and not check.upper and all(0 <= one <= 1 for one in values)
    is_uniform = bool(values) and max(values) - min(values) > 0.9
    is_named = any(_P_VALUE.search(source.code(node)) for node in nodes[:1] + nodes[-1:])
    if is_level and (is_uniform or is_named) and (limit := limit_of(tracer, place)):
        yield from plans(tracer, fault, [Term("level", tracer.follow(limit), lambda _: spelled(LEVEL))], 0)
    for keyword in (keyword for node in nodes for keyword in find(node, ast.keyword)):
        if keyword.arg in ("confidence", "confidence_level"):
            places = tracer.follow(replace(place, node=keyword.value))
            yield from plans(tracer, fault, [Term("level", places, lambda _: f"1 - {spelled(LEVEL)}")], 0)


def _moved(tracer: Tracer, limit: Place, old: float, shift: float, reach: float, is_hard: bool) -> Term:
    """`reach` is how far the new limit is from the centre, which says how many digits it needs."""
    places = [limit] if is_hard else tracer.follow(limit)
    last, operator = places[-1], ast.Add if shift > 0 else ast.Sub
    if isinstance(last.node, ast.BinOp) and isinstance(last.node.op, operator):
        # As in `1 - 1e-6`.
        slack = replace(last, node=last.node.right)
        base, was = tracer.value(last, last.node.left), tracer.value(slack)
        if isinstance(was, float) and was > 0 and was >= abs(shift) / 100:
            ran_with = abs(old - base) if isinstance(base, float) else was
            return scaled(tracer, "slack", slack, was, ran_with + abs(shift))

    def rewrite(at: Place) -> str | None:
        was = at.default if at.missing else number(at.node)
        if was == 0 and is_hard:
            return "-" * (shift < 0) + spelled(round_up(abs(shift)))
        if at.missing or (was is not None and not is_hard):
            digits = -math.floor(math.log10(reach / 6))
            new = round(
                (math.ceil if shift > 0 else math.floor)(round((old + shift) * 10.0**digits, 3))
                / 10.0**digits,
                digits,
            )
            new = (max if shift > 0 else min)(new, old if was is None else was)
            if isinstance(was, int) and reach > 2:
                return str(math.ceil(new) if shift > 0 else math.floor(new))
            return re.sub(r"e-0", "e-", repr(new))
        is_sum = isinstance(at.node, ast.BinOp | ast.UnaryOp)
        code = at.source.code(at.node) if is_sum else at.source.atom(at.node)
        return f"{code} {'+' if shift > 0 else '-'} {spelled(round_up(abs(shift), 1.1))}"

    return Term("limit", places, rewrite)
