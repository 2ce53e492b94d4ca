"""Where in the array the errors of failing inputs sit."""

import math
from collections.abc import Sequence

from analyzers.causes.formats import is_low
from analyzers.causes.observations import Region
from analyzers.causes.rounding import FEW_ULP, Input
from analyzers.failures.error_size import EPSILON

# The errors in a slice must be this many times those outside it, for the slice to be to blame.
_CONTRAST = 8
_CHANCE = 1e-3


def region_of(one: Input) -> Region | None:
    """float64 shows it best, since no rounding blurs it there."""
    widened = one.study.widened
    readings = (widened.unrounded, widened.reading) if widened and not one.is_cured else ()
    regions = [one.study.region, *(reading.region for reading in readings if reading)]
    return max(filter(None, regions), key=lambda region: region.contrast, default=None)


def shared_regions(inputs: Sequence[Input]) -> list[Region]:
    """The regions of most inputs, if they lie along one axis."""
    regions = [region for one in inputs if (region := region_of(one))]
    alike = ([other for other in regions if other.axis == region.axis] for region in regions)
    most = max(alike, key=len, default=[])
    if 4 * len(most) >= 3 * len(inputs) and is_anchored(most):
        return most
    return _around_failing_elements(inputs) or (most if 4 * len(most) >= 3 * len(inputs) else [])


def _around_failing_elements(inputs: Sequence[Input]) -> list[Region]:
    """Rounding may blur a region on each input, while the failing elements still crowd in one slice."""
    checks = [one.check for one in inputs if one.check and is_low(one.study.dtype)]
    if len({check.shape for check in checks}) != 1 or len(checks) < 3:
        return []
    shape = checks[0].shape
    for axis, length in enumerate(shape):
        places = [check.index // max(math.prod(shape[axis + 1 :]), 1) % max(length, 1) for check in checks]
        share = (max(places) - min(places) + 1) / max(length, 1)
        if length and len(checks) * share ** (len(checks) - 1) < _CHANCE:
            return [Region(shape, axis, min(places), max(places), 1.0)] * len(checks)
    return []


def is_anchored(regions: Sequence[Region]) -> bool:
    """They start or end in one place, on too many inputs for chance."""
    starts = {region.first for region in regions}
    ends = {region.shape[region.axis] - 1 - region.last for region in regions}
    fewest = 2 if {0} in (starts, ends) else 3
    return len(regions) >= fewest and 1 in (len(starts), len(ends))


def is_confined(inputs: Sequence[Input]) -> bool:
    """An approximation errs a little everywhere. A wrong mask or tile leaves the rest to rounding."""

    def spares_the_rest(one: Input) -> bool:
        region = region_of(one)
        if region is None or region.contrast < _CONTRAST:
            return False
        # A kernel that is given float64 often still computes in float32.
        epsilon = min(one.epsilon, EPSILON["float32"]) if one.is_cured is False else one.epsilon
        return one.ulps * one.epsilon / region.contrast <= FEW_ULP * epsilon

    if _around_failing_elements(inputs):
        return True
    return is_anchored(shared_regions(inputs)) and 2 * sum(map(spares_the_rest, inputs)) > len(inputs)
