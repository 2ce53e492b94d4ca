"""Where one input gives several results: is that a race, or does it follow from a reordered sum?"""

import math

from analyzers.causes.formats import is_low
from analyzers.causes.rounding import FEW_ULP, Input

# A race's result lies this many times further out than any passing run's, and than shifted inputs move it.
BEYOND_PASSES, BEYOND_A_SHIFT = 8, 4
FEWEST_PASSES = 6
# Where fewer runs pass, those that do may be the lucky middle of a wide scatter.
_LEAST_PASSING = 0.1


def is_slight(one: Input) -> bool:
    """Any sum makes an error of this size."""
    return one.check is not None and one.ulps <= one.few_ulp


def fits_a_reordered_sum(one: Input, is_a_tail: bool) -> bool:
    """A sum of n terms scatters by about the root of n ULP. So large an error must be the end of a tail."""
    if not one.check or one.check.form != "close":
        return False
    terms = (
        0 if is_low(one.study.dtype) else max(one.check.size, *(study.draws for study in one.fault.studies))
    )
    return is_slight(one) or (is_a_tail and one.ulps <= max(FEW_ULP, math.sqrt(terms)))


def stands_out(one: Input) -> bool | None:
    """Is the failing run's result far from all that rounding makes of this input?

    Shifted inputs redraw every rounding, and by far more than another order does. So whatever amplifies a
    reordering, be it conditioning, iteration or a threshold, amplifies the shift as well.
    """
    repeats = one.study.repeats
    if repeats is None:
        return None
    passes = repeats.count.trials - repeats.count.failures
    if passes < max(FEWEST_PASSES, _LEAST_PASSING * repeats.count.trials):
        return None
    if repeats.difference <= BEYOND_PASSES * repeats.scatter:
        return False
    return None if repeats.shifted is None else repeats.difference > BEYOND_A_SHIFT * repeats.shifted
