"""Advice for where no patch could be written, or none stood up."""

from analyzers.failures.labels import format_number
from analyzers.fixes import ties
from analyzers.fixes.bounds import size_bounds
from analyzers.fixes.candidates import check_places
from analyzers.fixes.context import is_test_code
from analyzers.fixes.faults import RoundingFault
from analyzers.fixes.source import Sources, callee
from analyzers.investigations import Cause, Fix

_BETTER_INPUTS = "Draw inputs that are better conditioned, so that a useful bound can hold."
OFF_THE_THRESHOLD = Fix(
    "threshold_note",
    "keep the test's data off the threshold",
    "Keep the test's data more than a few ULP off the threshold, or compute both sides with one formula.",
    None,
    False,
)
MORE_SAMPLES = Fix(
    "more_samples",
    "draw more samples",
    "Draw more samples, and keep the bound. If the bound shrinks with the count, hold it at today's value."
    " A wider bound would also stop the failures, but would miss a real bias.",
    None,
    False,
)


def for_rounding(fault: RoundingFault) -> Fix:
    if fault.check.choices:
        return Fix("threshold_note", "compare the chosen scores", ties.ADVICE, None, False)
    if fault.check.api == "doctest":
        advice = "Round the value before it is printed."
        return Fix("relative_tolerance", "round the printed value", advice, None, False)
    if fault.check.form != "close":
        advice = "Move the test's limit far enough to leave room for rounding."
        return Fix("relative_tolerance", "move the limit", advice, None, False)
    bound = next((one for one in size_bounds(fault.measured, fault.dtype) if one.rtol or one.atol), None)
    if fault.cause is Cause.PRECISION and fault.dtype != "float64":
        advice = "Try computing the reference in float64, or else the whole test."
        return Fix("dtype_upgrade", "compute in a wider dtype", advice, None, False)
    terms = {"rtol": bound.rtol, "atol": bound.atol} if bound else {}
    stated = " and ".join(f"`{name}={format_number(value)}`" for name, value in terms.items() if value)
    advice = f"The errors measured so far would pass with {stated}." if stated else _BETTER_INPUTS
    return Fix("relative_tolerance", "use a relative tolerance", advice, None, False)


def why_no_patch(sources: Sources, fault: RoundingFault) -> str:
    """For a fault that has no candidate."""
    check = fault.check
    if check.api == "doctest":
        return "A doctest compares printed text, which has no bound."
    if check.choices:
        return "No variable near the check holds the scores, so a patch cannot compare them."
    if not check.site or not check.is_measured or not fault.measured:
        return "The check's error could not be measured, so there is nothing to size a bound from."
    frame = check.site[0]
    if not is_test_code(frame.file, frame.function):
        return "The check that fails is in the code under test, and a patch changes only test code."
    if not any(sources.get(one.file) for one in check.site):
        return "The test's source could not be read, or needs a newer Python than the one that runs numflake."
    if check.form == "close" and not size_bounds(fault.measured, fault.dtype, fault.is_noise):
        return "Any bound that held would be over 1%, which would leave a test that checks next to nothing."
    node = next((place.node for place in check_places(sources, fault)), None)
    if callee(node) not in ("", check.api.rpartition(".")[2]):
        return f"The bound is inside `{callee(node)}`, which takes no tolerance that would widen it enough."
    return "The bound is written in a way that numflake cannot edit."
