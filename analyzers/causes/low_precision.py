"""Half precision and below, where a bug and a rounding error can both be a percent.

Size cannot tell them apart, and a kernel may not run in float64. What remains is that rounding averages out.
"""

import math
import statistics
from collections.abc import Sequence

from analyzers.causes.evidence import Reading, Spread, Widened
from analyzers.causes.formats import Dtype, is_low, is_quantised
from analyzers.causes.observations import Check
from analyzers.failures.error_size import EPSILON

_FEWEST_ULPS = 4
_SIGNIFICANT = 4.5
# In epsilons: the root mean square of one rounding's relative error.
_ONE_ROUNDING = 0.21
# A running sum's mean square is a third to a half of its final one.
_TERMS_PER_ROUNDING = 2.5


def hides_rounding(widened: Widened) -> bool:
    """Does the error that stays in float64 come out anew when perturbed? One that vanishes was an event."""
    still = widened.unrounded
    if still is None or still.actual is None:
        return False
    size = max(abs(still.residual), still.rms_error)
    return any(
        abs(one.residual - still.residual) > size / 4 and one.rms_error > still.rms_error / 10
        for one in widened.perturbed
        if one.actual is not None
    )


def averages_out(perturbed: Sequence[Reading], error: float, floor: float, dtype: Dtype) -> bool | None:
    """Do the failing element's errors centre on zero, over inputs that are near the failing one?"""
    residuals = [one.residual for one in perturbed if one.actual is not None]
    if len(residuals) < _FEWEST_ULPS:
        return None
    # A constant that is rounded to half precision errs alike on every input.
    allowed = 0.0 if is_quantised(dtype) else floor
    bias = abs(statistics.median(residuals))
    if bias > max(error / 2, allowed, statistics.median(abs(abs(one) - bias) for one in residuals) * 2):
        return False
    # Perturbs of a percent end a flipped decision, and just as well a bug that needs a rare input.
    is_an_event = statistics.median(map(abs, residuals)) < error / 10 and error > 2 * floor
    return None if is_an_event else True


def is_out_of_scale(spread: Spread | None, dtype: Dtype) -> bool:
    """Are the results too large or too small on average, as from a wrong scale or from truncation?"""
    if spread is None or not (spread.residuals and is_low(dtype)):
        return False
    slope = spread.residuals[0]
    allowed = EPSILON[dtype] / (4 if dtype.startswith("float8") else 1)
    return abs(slope.mean) > allowed + _SIGNIFICANT * slope.deviation / math.sqrt(slope.count)


def terms_that_make(check: Check, spread: Spread | None, dtype: Dtype, left: float = 0.0) -> int:
    """How long a running sum must be to make this check's usual error. `left` is not the sum's part."""
    if not (spread and spread.scale and check.largest_error and check.rms_scale):
        return 0
    # A failing input was chosen for its error, so that is scaled back to the usual one.
    usual = spread.usual_error / check.largest_error * check.scale / spread.scale
    made = math.sqrt(max(check.rms_error**2 - left**2, 0.0)) * usual / check.rms_scale
    return round(min(_TERMS_PER_ROUNDING * (made / _ONE_ROUNDING / EPSILON[dtype]) ** 2, 1e9))
