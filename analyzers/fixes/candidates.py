"""The patches worth trying for a rounding error, the one that loses least first."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import libcst as cst

from analyzers.causes.observations import Check, Dtype
from analyzers.failures.error_size import EPSILON
from analyzers.failures.labels import format_number
from analyzers.fixes.bounds import NewBound, largest_relative_error, round_up, size_bounds
from analyzers.fixes.sides import locate_sides
from analyzers.fixes.source import Candidate, Sources
from analyzers.fixes.tolerance import retolerate
from analyzers.fixes.upgrade import upgrade_inputs, upgrade_reference
from analyzers.investigations import Cause

# A bound past both chases nearly singular inputs, and leaves a test that checks next to nothing.
_WIDEST_RTOL = 0.01
_MOST_EPSILONS = 1000


@dataclass(frozen=True)
class RoundingFault:
    """A check that rounding fails."""

    cause: Cause
    # One failing comparison, and every measured one from the same place.
    check: Check
    measured: Sequence[Check]
    dtype: Dtype
    reference_errs: bool = False
    # The test runs for several dtypes, or for several parameters of any kind.
    by_dtype: bool = False
    has_siblings: bool = False
    # The test's name, with its parameter id.
    case_id: str = ""
    line_length: int | None = None
    # For a one-sided check, the value that errors are measured from.
    centre: float | None = None


def noise_candidates(sources: Sources, fault: RoundingFault) -> Iterator[Candidate]:
    yield from ()


def rounding_candidates(sources: Sources, fault: RoundingFault) -> Iterator[Candidate]:
    makers = [_tolerances(sources, fault)]
    if fault.cause is Cause.PRECISION and fault.dtype != "float64":
        makers = [_reference_upgrades(sources, fault), _input_upgrades(sources, fault), *makers]
    tried = []
    for maker in makers:
        # Code too odd to rewrite loses that kind of patch, and not the investigation.
        with contextlib.suppress(cst.CSTValidationError, cst.ParserSyntaxError):
            for candidate in maker:
                if candidate.texts not in tried:
                    tried.append(candidate.texts)
                    yield candidate


def _error_size(fault: RoundingFault) -> str:
    relative = largest_relative_error(fault.measured)
    if not any(check.scale for check in fault.measured):
        return f"{format_number(relative)}, where zero is expected"
    epsilons = format_number(relative / EPSILON[fault.dtype])
    return f"{format_number(relative)} of the data's scale, or {epsilons} times the epsilon of {fault.dtype}"


def _reference_upgrades(sources: Sources, fault: RoundingFault) -> Iterator[Candidate]:
    sides = locate_sides(sources, fault.check)
    if sides is None or not fault.reference_errs:
        return
    alone = f", for {fault.dtype} alone" if fault.by_dtype else ""
    advice = (
        f"Compute the reference in float64{alone}. The largest error was {_error_size(fault)}, and it was the"
        f" reference's. No coverage is lost: the code under test still runs in {fault.dtype}, under the"
        " same bound."
    )
    for texts in upgrade_reference(sides, fault.check, fault.dtype, fault.by_dtype):
        yield Candidate("dtype_upgrade", "dtype upgrade of the reference", advice, texts)


def _input_upgrades(sources: Sources, fault: RoundingFault) -> Iterator[Candidate]:
    # Where the dtype is the parameter, upgrading it would only repeat the float64 case.
    if fault.by_dtype:
        return
    advice = (
        f"Run the test in float64, under the same bound. The largest {fault.dtype} error was"
        f" {_error_size(fault)}. This test then no longer covers {fault.dtype}: a fault of that dtype alone,"
        f" such as an overflow, needs a test of its own, with a bound above that error."
    )
    for texts in upgrade_inputs(sources, fault.check):
        yield Candidate("dtype_upgrade", "dtype upgrade of the inputs", advice, texts)


def _tolerances(sources: Sources, fault: RoundingFault) -> Iterator[Candidate]:
    for bound in size_bounds(fault.measured, fault.dtype):
        if (bound.epsilons or 0) > _MOST_EPSILONS and (bound.rtol or 0) > _WIDEST_RTOL:
            continue
        for path, text in retolerate(sources, fault.check, bound, fault.by_dtype, fault.has_siblings):
            shared = (
                "" if path == fault.check.site[-1].file else f" Other tests that use `{path}` get it too."
            )
            added = "".join(set(text.splitlines()) - set(sources.texts[path].splitlines()))
            alone = f" for {fault.dtype} alone" if fault.by_dtype else ""
            advice = f"Allow for rounding{alone}. The largest error was {_error_size(fault)}."
            advice += _terms(bound, added)
            title = "relative tolerance" if bound.epsilons else "small absolute tolerance"
            yield Candidate("relative_tolerance", title, advice + shared, {path: text})


def _terms(bound: NewBound, added: str) -> str:
    """Name the new terms, where the patch states them and does not just scale the old bound."""
    terms = ""
    if bound.rtol and ("finfo" in added or format_number(round_up(bound.rtol)) in added):
        terms += f" The relative term is {bound.epsilons:,} times that epsilon."
    if bound.atol and format_number(bound.atol) in added:
        terms += f" The absolute term of {format_number(bound.atol)} covers values near zero."
    return terms
