"""Advice for where no patch could be written, or none stood up."""

from analyzers.failures.labels import format_number
from analyzers.fixes.bounds import size_bounds
from analyzers.fixes.candidates import RoundingFault
from analyzers.fixes.source import Sources
from analyzers.investigations import Cause, Fix

OFF_THE_THRESHOLD = Fix(
    "threshold_note",
    "keep data off the threshold",
    "Keep the test's data more than a few ULP off the threshold, or compute both sides with one formula.",
    None,
    False,
)
MORE_SAMPLES = Fix(
    "more_samples",
    "more samples",
    "Draw more samples under the same bound; if the bound shrinks with the count, fix it at today's value."
    " A wider bound would also stop the failures, but goes blind to real bias.",
    None,
    False,
)
LOWER_LEVEL = Fix(
    "significance_level",
    "lower level, more samples",
    "A significance test fails as often as its level. Lower the level to a rate that you can live with, such"
    " as 1e-6, and draw about five times the samples, so that it still sees the same bias.",
    None,
    False,
)


def for_rounding(fault: RoundingFault) -> Fix:
    if fault.cause is Cause.PRECISION and fault.dtype != "float64":
        advice = "No patch stood up. Try computing the reference in float64, or else the whole test."
        return Fix("dtype_upgrade", "dtype upgrade", advice, None, False)
    bound = size_bounds(fault.measured, fault.dtype)[0]
    terms = {"rtol": bound.rtol, "atol": bound.atol}
    stated = " and ".join(f"`{name}={format_number(value)}`" for name, value in terms.items() if value)
    advice = f"No patch stood up. The errors measured so far would pass with {stated}."
    return Fix("relative_tolerance", "relative tolerance", advice, None, False)


def why_no_patch(sources: Sources, fault: RoundingFault) -> str:
    return "The bound is written in a way that numflake cannot edit."
