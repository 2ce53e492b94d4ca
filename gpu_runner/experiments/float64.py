"""Runs a failing input in float64: the same data, rounded as before and then widened."""

from collections.abc import Sequence
from dataclasses import replace

from analyzers.causes.evidence import Evidence, Fault, Study, Widened
from analyzers.causes.formats import Dtype, is_low, is_quantised, narrowest_dtype
from analyzers.causes.observations import Observation
from analyzers.causes.rounding import FEW_ULP, Input
from analyzers.failures.error_size import EPSILON
from analyzers.fixes.sides import locate_sides
from gpu_runner.experiments import perturbation
from gpu_runner.experiments.instruments import Instruments, Variant, reading_of, studies_of

# The first turn shows in which dtype each draw is made.
_WATCH, _WIDE = {"kind": "watch"}, {"kind": "float64"}
_PERTURBED_RUNS = 2
# The largest error that rounding to a format makes is rarely under this many ULP of the data's scale.
_LEAST_ULP = 0.15


def run(instruments: Instruments, evidence: Evidence, faults: Sequence[Fault]) -> None:
    instruments.executor.stage("running in float64")
    studies = [study for study in studies_of(faults) if study.widened is None]
    for study, (watched, seen) in instruments.alter(studies, lambda _: [_WATCH, _WIDE], "float64"):
        study.widened = _widened(study, watched, seen, evidence.native)

    def inputs() -> list[Input]:
        own = {id(study) for study in studies}
        return [Input(study, fault) for fault in faults for study in fault.studies if id(study) in own]

    _around_kernels(instruments, [one.study for one in inputs() if _defeats_float64(one)])
    left = [one.study for one in inputs() if _is_left_in_low_precision(one)]
    for study, (_, unrounded, *perturbed) in instruments.alter(left, _without_rounding, "float64"):
        assert study.widened
        readings = tuple(reading for one in perturbed if one.draws and (reading := reading_of(study, one)))
        study.widened = replace(study.widened, unrounded=reading_of(study, unrounded), perturbed=readings)
    if narrowed := [fault for fault in faults if _adopts_a_format([i for i in inputs() if i.fault is fault])]:
        perturbation.run(instruments, evidence, narrowed)
    for fault in faults:
        if (check := fault.studies[0].check) and (check := check.beneath or check).form == "close":
            sides = locate_sides(instruments.sources(check), check)
            fault.reference = sides.reference if sides else None


def _widened(study: Study, watched: Observation, seen: Observation, is_native: bool) -> Widened:
    leak, followed = seen.leak, seen.followed
    followed = followed and (followed.beneath or followed)
    if study.check and not leak and (is_native or (followed and followed.dtype not in (None, "float64"))):
        leak = ("compiled code" if is_native else "the checked value", *study.check.site[-1][:2])
    through = narrowest_dtype(watched.through, seen.through)
    return Widened(
        reading_of(study, seen),
        bool(seen.altered),
        leak,
        seen.demotion,
        through=through if is_low(through) else None,
        is_compiled=is_native,
    )


def _defeats_float64(one: Input) -> bool:
    """The trial ended before its check, or gave garbage."""
    if one.check is None or one.study.widened is None or one.study.dtype == "float64":
        return False
    reading = one.study.widened.reading
    return (
        reading is None
        or reading.actual is None
        or abs(reading.residual) > max(10 * one.error, one.scale / 4)
    )


def _is_left_in_low_precision(one: Input) -> bool:
    widened = one.study.widened
    if one.check is None or widened is None or widened.is_partial or one.is_cured:
        return False
    return is_low(one.study.dtype) or widened.through is not None


def _adopts_a_format(inputs: Sequence[Input]) -> bool:
    """One input's experiments are noisy, so a fault's inputs take the format that half of them show."""
    found = [dtype for one in inputs if (dtype := _narrower_dtype(one))]
    if not found or 2 * len(found) < len(inputs):
        return False
    for study in (one.study for one in inputs):
        # The perturbations were too small for this format.
        study.dtype, study.perturbed, study.shifted, study.shifted_arguments = (
            narrowest_dtype(*found),
            [],
            [],
            [],
        )
    return True


def _narrower_dtype(one: Input) -> Dtype | None:
    """A format that the values pass through by design, where its rounding is what makes the usual error."""
    through = one.study.widened and one.study.widened.through
    if not (through and one.check and one.is_usual) or EPSILON[through] < one.epsilon:
        return None
    is_of_its_size = one.ulps > FEW_ULP or one.ulps * one.epsilon > _LEAST_ULP * EPSILON[through]
    is_its_work = one.is_cured is None if is_quantised(through) else one.is_cured
    return through if is_of_its_size and is_its_work and through != one.study.dtype else None


def _around_kernels(instruments: Instruments, studies: Sequence[Study]) -> None:
    """A kernel that refuses float64 keeps its own result, and the reference alone gives the truth."""
    plan = [{**variant, "around_kernels": True} for variant in (_WATCH, _WIDE)]
    for study, (watched, seen) in instruments.alter(studies, lambda _: plan, "float64"):
        if seen.leak and reading_of(study, seen):
            study.widened = replace(_widened(study, watched, seen, False), is_compiled=True, is_partial=True)


def _without_rounding(study: Study) -> list[Variant]:
    """With no rounding left, a perturbation hardly changes the error. So it shows any that is hidden."""
    assert study.widened
    dtype, unrounded = narrowest_dtype(study.dtype, study.widened.through), {**_WIDE, "unrounded": True}
    perturbations = [{**perturbation.variant(dtype, 4, salt), **unrounded} for salt in range(_PERTURBED_RUNS)]
    return [_WATCH, unrounded, *perturbations]
