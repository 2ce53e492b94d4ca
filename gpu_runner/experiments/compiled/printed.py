"""What a failure's own text says, for a check that no probe records."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

import numpy as np

from analyzers.causes.formats import Dtype
from analyzers.causes.observations import Check, Observation, Site
from analyzers.failures.error_size import EPSILON
from analyzers.failures.model import Diagnosis, Kind
from analyzers.fixes.compiled.comparisons import Comparison
from analyzers.fixes.compiled.sides import constant_value
from analyzers.fixes.compiled.syntax import Source

_THROWN = re.compile(
    r"^(?:[\w$]+\.)*(?!\w*(?:Assert|TestFailed|Comparison))(\w+(?:Exception|Error))\b"
    r"|(C\+\+ exception|unexpected exception|\bstd::\w+:)"
)
_HUGE = 1e150
# Stands for a bound that neither the text nor the source gives.
_UNKNOWN = "printed without its bound"


def thrown_in(diagnosis: Diagnosis) -> str:
    """The type of an error that is no failed check."""
    found = _THROWN.search(diagnosis.error)
    return found[1] or found[2] if found else ""


def printed_check(
    diagnosis: Diagnosis, site: Site, source: Source | None, comparison: Comparison | None
) -> Check:
    size, facts = diagnosis.error_size, diagnosis.facts
    opaque = Check("printed", site, True, "opaque", first=True)
    if diagnosis.kind is Kind.NON_FINITE:
        return replace(opaque, form="non_finite")
    if diagnosis.kind is not Kind.TOLERANCE or not size or size.actual is None or size.desired is None:
        return opaque
    if size.one_sided:
        # A bare error shows nothing of the values that it came from.
        return opaque
    actual, desired = size.actual, size.desired
    error = abs(actual - desired)
    if not (error > 0 and max(abs(actual), abs(desired)) < _HUGE):
        return opaque
    if size.integers:
        return replace(opaque, form="integers", actual=actual, desired=desired)
    bound = facts.allowed_error if facts.atol is None else facts.atol
    if bound is None and comparison and comparison.rule in ("absolute", "range"):
        bound = constant_value(comparison.bound) if comparison.bound else 0.0
    rtol, atol = facts.rtol or 0.0, bound or 0.0
    allowed, dtype = atol + rtol * abs(desired), _dtype(actual, desired, diagnosis, source)
    last_digit = min(10.0 ** int(Decimal(repr(value)).as_tuple().exponent) for value in (actual, desired))
    if error <= 2 * last_digit and last_digit > 2 * EPSILON[dtype] * abs(desired):
        # Too few digits were printed to size the error by.
        return opaque
    return replace(
        opaque,
        api=_UNKNOWN if bound is None and not rtol else opaque.api,
        form="close",
        actual=actual,
        desired=desired,
        margin=min(error / allowed, _HUGE) if allowed else None,
        dtype=dtype,
        largest_error=error,
        scale=abs(desired),
        rtol=rtol,
        atol=atol,
    )


def with_likely_bounds(seen: Sequence[Observation]) -> list[Observation]:
    """An unknown bound is taken to lie just under the least relative error that failed it."""
    least: dict[Site, float] = {}
    for check in (check for one in seen for check in one.checks if check.api == _UNKNOWN):
        least[check.site] = min(least.get(check.site, math.inf), _relative(check))

    def bounded(check: Check) -> Check:
        return replace(check, margin=_relative(check) / least[check.site]) if check.api == _UNKNOWN else check

    return [replace(one, checks=tuple(map(bounded, one.checks))) for one in seen] if least else list(seen)


def _relative(check: Check) -> float:
    return check.error / max(abs(check.actual), abs(check.desired))


def _dtype(actual: float, desired: float, diagnosis: Diagnosis, source: Source | None) -> Dtype:
    """A double that is printed short looks like a float, so the test has to name that type too."""
    if source is None:
        return "float32" if diagnosis.error_size and diagnosis.error_size.dtype == "float32" else "float64"
    has_floats = re.search(r"(?i)float|\df\b", source.text)
    return "float32" if has_floats and any(map(_is_a_float, (actual, desired))) else "float64"


def _is_a_float(value: float) -> bool:
    with np.errstate(all="ignore"):
        narrow = float(np.float32(value))
    return value in (narrow, *(float(f"{narrow:.{count}g}") for count in (6, 7, 8, 9)))
