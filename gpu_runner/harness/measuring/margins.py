"""How far apart two values are, against what a check allows."""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

from . import arrays
from .bounds import Bound
from .pairs import Floats, Pair, ShapesDiffer
from .regions import region_of

Record = dict[str, Any]

TINY = 1e-300
# A proposed bound is this many times the largest error seen: enough for the unseen tail, and well under ten.
HEADROOM = 2.5
# Signed errors are kept for this many elements, to look for bias.
RESIDUALS = 24


def closeness(actual: Any, desired: Any, bound: Bound, index: int | None) -> Record:
    """Describe the element that is worst against the bound, or the one at `index`."""
    return _describe(Pair(actual, desired), bound, index)


class Difference(NamedTuple):
    """A subtraction in the test, or the argument of `abs` against zero."""

    left: Any
    right: Any
    # File, line and column.
    at: tuple[str, int, int]


def inequality(
    value: Any, limit: Any, upper: bool, differences: Sequence[Difference], index: int | None
) -> Record:
    """Describe `value < limit`, or `>`. The value may be a measure of one of the `differences`."""
    pair = Pair(value, limit)
    excess = pair.actual - pair.desired if upper else pair.desired - pair.actual
    worst = int(excess.argmax())
    top, allowed = float(pair.actual[worst]), float(pair.desired[worst])
    if not math.isfinite(top - allowed):
        return {"form": "non_finite"}
    if upper and top >= 0 and allowed > 0:
        worst = int((pair.actual / (pair.desired + TINY)).argmax())
        top, allowed = float(pair.actual[worst]), float(pair.desired[worst])
        tries = ((one, is_exact) for is_exact in (True, False) for one in differences)
        traces = ((_trace(pair, worst, one, index, is_exact), one.at) for one, is_exact in tries)
        traced = next(
            ({**found, "difference_at": at[:2], "column": at[2]} for found, at in traces if found), None
        )
        # Larger limits are more often ranges, such as a cosine of at most 1.
        if traced or allowed < 0.5:
            record = traced or {**closeness(value, 0.0, Bound(atol=allowed), index), "signed": False}
            return {**record, "margin": top / allowed, "limit": allowed, "value": top}
    record = _describe(pair, Bound(), worst if index is None else index)
    return {**record, "form": "one_sided", "upper": upper, "limit": allowed, "value": top}


def _trace(
    checked: Pair, worst: int, difference: Difference, index: int | None, is_exact: bool
) -> Record | None:
    """Describe the subtraction's operands, if the checked value is a usual measure of their distance."""
    try:
        pair = Pair(difference.left, difference.right)
    except (ShapesDiffer, TypeError):
        return None
    value, limit = float(checked.actual[worst]), float(checked.desired[worst])
    error, magnitude, count = abs(pair.actual - pair.desired), abs(pair.desired), len(pair.actual)
    if index is not None:
        # An element that is being followed was traced to this subtraction before.
        return _describe(pair, Bound(atol=limit), index)
    relative = error / (magnitude + TINY)
    if len(checked.actual) == count > 1:
        largest, largest_relative = float(error[worst]), float(relative[worst])
        index = worst
    else:
        largest, largest_relative = float(error.max()), float(relative.max())
    scale = float(magnitude.max()) + TINY
    # The test did its own arithmetic in the operands' dtype, which may have rounded one of them first.
    epsilon = arrays.EPSILON[pair.dtype or "float64"]
    slack = 2 * epsilon + 1e-4 if is_exact else 0.02 + min(epsilon * scale / (largest + TINY), 0.5)
    if math.isclose(value, largest, rel_tol=slack):
        return _describe(pair, _mixed_bound(checked.desired, magnitude) or Bound(atol=limit), index)
    if math.isclose(value, largest_relative, rel_tol=slack):
        return _describe(pair, Bound(rtol=limit), index)
    total, squares = float(error.sum()), float((error * error).sum())
    norm = math.sqrt(float((magnitude * magnitude).sum())) + TINY
    root = math.sqrt(squares)
    measures = (largest / scale, root, root / norm, root / count**0.5, squares / count, total, total / count)
    if any(math.isclose(value, measure, rel_tol=slack) for measure in measures):
        return {**_describe(pair, Bound(atol=limit * largest / value), index), "rtol": 0.0, "atol": 0.0}
    return None


def _mixed_bound(limits: Any, magnitude: Any) -> Bound | None:
    """The two terms of limits that were computed as `atol + rtol * abs(expected)`."""
    if len(limits) != len(magnitude):
        return None
    ends = [int((magnitude * sign).argmax()) for sign in (-1, 1)]
    (low, high), (least, most) = ([float(side[end]) for end in ends] for side in (limits, magnitude))
    if not (low < high and least < most):
        return None
    # The test did that sum in its own dtype, so two digits are all that can be trusted.
    rtol = float(f"{(high - low) / (most - least):.2g}")
    atol = float(f"{low - rtol * least:.2g}") if low > 1.02 * rtol * least else 0.0
    fits = abs(magnitude * rtol + atol - limits) / (limits + TINY)
    return Bound(rtol, atol) if float(fits.max()) < 0.1 else None


def _describe(pair: Pair, bound: Bound, index: int | None) -> Record:
    error, magnitude = abs(pair.actual - pair.desired), abs(pair.desired)
    largest = float(error.max())
    if not math.isfinite(largest):
        return {"form": "non_finite"}
    dtype = pair.dtype
    exact = not (bound.rtol or bound.atol)
    allowed = magnitude * bound.rtol + bound.atol
    if bound.either:
        allowed = (allowed + abs(magnitude * bound.rtol - bound.atol)) * 0.5
    ratio = error / ((magnitude if exact else allowed) + TINY)
    worst = int(ratio.argmax()) if index is None else index // 2 if _is_complex(pair) else index
    actual, desired = complex(pair.actual[worst]), complex(pair.desired[worst])
    imaginary = False
    if _is_complex(pair):
        gap = actual - desired
        imaginary = abs(gap.imag) > abs(gap.real) if index is None else bool(index % 2)
    needed = error * HEADROOM
    record: Record = {
        "form": "integers" if exact and dtype is None else "close",
        "dtype": dtype,
        "library": pair.library,
        "size": len(error),
        "shape": () if _is_complex(pair) else pair.shape,
        "index": 2 * worst + imaginary if _is_complex(pair) else worst,
        "actual": actual.imag if imaginary else actual.real,
        "desired": desired.imag if imaginary else desired.real,
        "margin": None if exact else _finite(ratio[worst]),
        "largest_error": largest,
        "scale": float(magnitude.max()),
        "rms_error": _root_mean_square(error),
        "rms_scale": _root_mean_square(magnitude),
        "rtol": bound.rtol,
        "atol": bound.atol,
        "rtol_needed": _finite(((needed - bound.atol * (not bound.either)) / (magnitude + TINY)).max()),
        "atol_needed": _finite((needed - magnitude * (bound.rtol * (not bound.either))).max()),
        "residuals": _residuals(pair),
        "slope": _slope(pair),
    }
    if dtype:
        exponent = math.frexp(max(abs(actual), abs(desired)))[1]
        spacing = math.ldexp(arrays.EPSILON[dtype], exponent - 1)
        record["ulps"] = _finite(abs(actual - desired) / (spacing + TINY))
    # Only an element that is being followed belongs to a failure that is studied.
    if dtype and index is not None and largest and pair.shape and "numpy" in sys.modules:
        record["region"] = region_of(error, pair.shape, arrays.EPSILON[dtype] * record["scale"])
    return record


def _root_mean_square(magnitudes: Any) -> float:
    return _finite(math.sqrt(float((magnitudes * magnitudes).sum()) / len(magnitudes)))


def _residuals(pair: Pair) -> list[float]:
    """Signed errors: of each element of a short vector, or their mean."""
    gaps = pair.actual - pair.desired
    if len(gaps) > RESIDUALS:
        return [complex(gaps.sum()).real / len(gaps)]
    return [complex(gap).real for gap in (gaps.values if isinstance(gaps, Floats) else gaps.tolist())]


def _slope(pair: Pair) -> float:
    """The error as a share of the expected values. It shows a bias that their signs would cancel."""
    if _is_complex(pair):
        return 0.0
    weight = float((pair.desired * pair.desired).sum())
    return _finite(float(((pair.actual - pair.desired) * pair.desired).sum()) / weight) if weight else 0.0


def _is_complex(pair: Pair) -> bool:
    sides = (pair.actual, pair.desired)
    return any(arrays.is_complex(side[0] if isinstance(side, Floats) else side) for side in sides)


def _finite(value: Any) -> float:
    return max(-1 / TINY, min(float(value), 1 / TINY))
