"""The patches worth trying for a failing check, the one that loses least first."""

import contextlib
import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from analyzers.causes.formats import is_low, is_quantised
from analyzers.failures.labels import format_number
from analyzers.fixes.bounds import largest_relative_error, outgrows_any_bound, size_bounds
from analyzers.fixes.context import check_node, from_the_test, is_test_code
from analyzers.fixes.definitions import Place, Tracer, start_at
from analyzers.fixes.faults import RoundingFault
from analyzers.fixes.limits import lower_levels, moved_limits, wider_ranges
from analyzers.fixes.sides import locate_sides
from analyzers.fixes.source import Candidate, Sources, texts_after
from analyzers.fixes.terms import Plan, change_of
from analyzers.fixes.ties import compare_scores
from analyzers.fixes.tolerance import Widening
from analyzers.fixes.upgrade import is_narrow_by_chance, upgrade_inputs, upgrade_reference
from analyzers.investigations import Cause

# Further ways to write a bound are each worse than the last, and a proof takes seconds.
_MOST_BOUNDS = 5


def rounding_candidates(sources: Sources, fault: RoundingFault) -> Iterator[Candidate]:
    fault = _prepared(sources, fault)
    if not fault.check.is_measured:
        ties = [compare_scores(sources, fault), _reference_upgrades(sources, fault)]
        return _distinct(ties if fault.check.choices else [])
    makers = [_bounds(sources, fault)]
    if is_low(fault.dtype):
        # A test of half precision is about that dtype, so its inputs stay as they are.
        makers.insert(0, _reference_upgrades(sources, fault))
    elif fault.cause is Cause.PRECISION and fault.dtype != "float64":
        is_by_chance = fault.reference_is_exact and is_narrow_by_chance(sources, fault.check)
        is_better = is_by_chance or outgrows_any_bound(fault.measured)
        makers.insert(0 if is_better else 1, _input_upgrades(sources, fault))
        makers.insert(0, _reference_upgrades(sources, fault))
    return _distinct(makers)


def noise_candidates(sources: Sources, fault: RoundingFault) -> Iterator[Candidate]:
    """For sampling noise that more samples do not mend."""
    fault = replace(_prepared(sources, fault), cause=Cause.SAMPLING)
    advice = (
        "Lower the significance level to 1e-6, since a significance test fails as often as its level. To"
        " catch as small a bias as before, draw about five times the samples."
    )
    levels = _written(
        sources,
        fault,
        lower_levels,
        Candidate("significance_level", "lower the significance level", advice, {}),
    )
    # A p-value is uniform, so no limit that is sized from its spread makes sense.
    first = list(_distinct([levels]))
    return iter(first) if first else _distinct([_bounds(sources, fault)])


def planned_candidates(
    sources: Sources,
    fault: RoundingFault,
    planner: Callable[[Tracer, RoundingFault, Place], Iterable[Plan]],
    model: Candidate,
) -> Iterator[Candidate]:
    """For a kind of change that is planned elsewhere."""
    return _distinct([_written(sources, _prepared(sources, fault), planner, model)])


def check_places(sources: Sources, fault: RoundingFault) -> Iterator[Place]:
    """The check, and each call that leads to it, for as long as they are in test code."""
    for depth, frame in enumerate(fault.check.site):
        if not is_test_code(frame.file, frame.function):
            return
        source = sources.get(frame.file)
        if source and (node := check_node(source, fault.check, depth)):
            yield start_at(fault.check, source, depth, node)


def _prepared(sources: Sources, fault: RoundingFault) -> RoundingFault:
    sources.line_length = fault.line_length or sources.line_length
    return replace(fault, check=from_the_test(fault.check))


def _distinct(makers: Iterable[Iterable[Candidate]]) -> Iterator[Candidate]:
    tried = []
    for maker in makers:
        # Code or figures too odd to work with lose that kind of patch, and not the investigation.
        with contextlib.suppress(RecursionError, ArithmeticError, ValueError):
            for candidate in maker:
                if candidate.texts not in tried:
                    tried.append(candidate.texts)
                    yield candidate


def error_size(fault: RoundingFault) -> str:
    measured = fault.beneath or fault.measured
    relative = largest_relative_error(measured)
    if not any(check.scale for check in measured):
        return f"{format_number(relative)}, where zero is expected"
    return f"{format_number(relative)}, relative to the size of the data"


def _reference_upgrades(sources: Sources, fault: RoundingFault) -> Iterator[Candidate]:
    check = fault.check
    sides = locate_sides(sources, check.beneath if check.beneath and check.is_a_score else check)
    # Indices do not show whose rounding swapped them. The patch's trial will.
    if sides is None or is_quantised(fault.dtype) or not (fault.reference_errs or check.choices):
        return
    error = f"The largest error was {error_size(fault)}, and it was the reference's."
    advice = (
        f"Compute the reference in {'float32' if is_low(fault.dtype) else 'float64'}."
        f" {'Its own rounding swaps scores that nearly tie.' if check.choices else error} No coverage is"
        f" lost: the code under test still runs in {fault.dtype}, under the same bound."
    )
    for texts in upgrade_reference(sides, fault.check, fault.dtype, fault.by_dtype):
        yield Candidate("dtype_upgrade", "compute the reference in a wider dtype", advice, texts)


def _input_upgrades(sources: Sources, fault: RoundingFault) -> Iterator[Candidate]:
    # Where the dtype is the parameter, upgrading it would only repeat the float64 case.
    if fault.by_dtype:
        return
    advice = (
        f"Run the test in float64, under the same bound. The largest {fault.dtype} error was"
        f" {error_size(fault)}. This test then no longer covers {fault.dtype}: a fault of that dtype alone,"
        f" such as an overflow, needs a test of its own, with a bound above that error."
    )
    for texts in upgrade_inputs(sources, fault.check):
        yield Candidate("dtype_upgrade", "run the test in a wider dtype", advice, texts)


def _bounds(sources: Sources, fault: RoundingFault) -> Iterator[Candidate]:
    check = fault.check
    kind = "wider_bound" if fault.is_noise else "relative_tolerance"
    advice = (
        "Loosen the check to allow for sampling noise."
        if fault.is_noise
        else "Loosen the check to allow for rounding."
    )
    if check.form == "one_sided":
        values = [one.value for one in fault.measured if one.value is not None] or [check.actual]
        if len({one.limit for one in fault.measured}) == 1:
            word, extreme = ("largest", max(values)) if check.upper else ("smallest", min(values))
            digits = 17 if f"{extreme:.9g}" == f"{check.limit:.9g}" else 9
            advice += f" The {word} value was {extreme:.{digits}g}."
        yield from _written(sources, fault, moved_limits, Candidate(kind, "move the limit", advice, {}))
        return
    advice += f" The largest error was {error_size(fault)}."
    advice += " A bias that is smaller than the new bound will go unseen." * fault.is_noise
    model = Candidate(kind, "widen the bound" if fault.is_noise else "widen the tolerance", advice, {})
    if check.api == "between":
        yield from _written(sources, fault, wider_ranges, model)
        return
    bounds = size_bounds(fault.measured, fault.dtype, fault.is_noise, fault.usual)

    def widenings(tracer: Tracer, fault: RoundingFault, place: Place) -> Iterator[Plan]:
        for index, bound in enumerate(bounds):
            for plan in Widening(tracer, fault, place, bound).plans():
                yield replace(plan, cost=plan.cost + index / 20)

    yield from itertools.islice(_distinct([_written(sources, fault, widenings, model)]), _MOST_BOUNDS)


def _written(
    sources: Sources,
    fault: RoundingFault,
    planner: Callable[[Tracer, RoundingFault, Place], Iterable[Plan]],
    model: Candidate,
) -> Iterator[Candidate]:
    """Carry out the plans, the most natural first."""
    tracer, done = Tracer(sources, fault.check, fault.case_id), []
    found = [plan for place in check_places(sources, fault) for plan in planner(tracer, fault, place)]
    for plan in sorted(found, key=lambda plan: plan.cost):
        change = change_of(plan)
        if change not in done and (texts := texts_after(change)):
            done.append(change)
            advice = model.advice
            if any(setting.condition for setting in plan.settings):
                advice += f" The change is for {fault.dtype} alone."
            if any(setting.place.is_shared for setting in plan.settings):
                advice += " Other tests that share this bound get it too."
            is_newly_relative = not fault.check.rtol and any(
                setting.term.name in ("rtol", "rel", "rel_tol") and not setting.is_kept
                for setting in plan.settings
            )
            title = "use a relative tolerance" if is_newly_relative and not fault.is_noise else model.title
            yield replace(model, title=title, advice=advice, texts=texts)
