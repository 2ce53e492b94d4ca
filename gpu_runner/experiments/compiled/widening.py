"""Builds a copy in double: all of it, the reference's sums alone, or every running sum."""

from collections.abc import Callable, Sequence

from analyzers.causes.evidence import Evidence, Fault, Reading, Study, Widened
from analyzers.causes.rounding import Input
from analyzers.fixes.compiled.candidates import is_test_code
from analyzers.fixes.compiled.syntax import Source
from analyzers.fixes.compiled.widening import all_in_double, reference_in_double, sums_in_double
from analyzers.fixes.languages import language_of
from analyzers.fixes.patches import Texts
from gpu_runner.experiments.compiled.instruments import CommandInstruments
from gpu_runner.experiments.compiled.readings import is_a_float
from gpu_runner.experiments.compiled.scratch_build import is_vendored
from gpu_runner.experiments.instruments import reading_of, studies_of

MOST_FILES = 500
# Each costs a build.
_MOST_SUSPECTS = 3
# One side must stay this near its old value, as a part of the data's scale, or the data were others.
_SAME_DATA = 1e-3
# As a part of the data's scale, about a hundred roundings in float; and the part of them that double leaves.
_FLOAT_SIZED, _CURED = 1e-5, 1e-3


def in_double(instruments: CommandInstruments, evidence: Evidence, faults: Sequence[Fault]) -> None:
    instruments.executor.stage("running in double")
    for fault in faults:
        _note_reference(instruments, fault)
    _find_demotion(instruments, faults)
    studies = [
        study
        for study in _probed(instruments, faults)
        if study.widened is None and (study.dtype == "float32" or not study.floats)
    ]
    texts = _everywhere(instruments, all_in_double) if studies else {}
    found = _readings(instruments, studies, texts, "float64")
    instruments.reach.in_double = instruments.scratch.obstacle if texts and not found else None
    same = [bool(reading and _has_the_same_data(study, reading)) for study, reading in found]
    for (study, reading), is_same in zip(found, same, strict=True):
        # Where most inputs have changed, the rest agree by chance.
        study.widened = Widened(reading if is_same and 2 * sum(same) > len(same) else None)
    for fault in faults:
        _note_leak(fault)
        inputs = [Input(study, fault) for study in _probed(instruments, [fault]) if study.dtype == "float32"]
        # Without both values in double, only this can tell which side errs.
        unsplit = [one.study for one in inputs if one.is_cured is not False and not one.distances]
        for study, reading in _with_exact_reference(instruments, unsplit):
            assert study.check
            study.exact_reference = reading
            if Input(study, fault).is_cured is None:
                study.widened = Widened(reading, leak=("the code under test", *study.check.site[-1][:2]))


def wider_sums(instruments: CommandInstruments, evidence: Evidence, faults: Sequence[Fault]) -> None:
    """An error far above the floor is harmless if a plain running sum makes it. A cancellation stays."""
    instruments.executor.stage("keeping the running sums in double")

    inputs = (Input(study, fault) for fault in faults for study in _probed(instruments, [fault]))
    if far := [one.study for one in inputs if one.is_far_above_the_floor and one.study.dtype == "float32"]:
        for study, reading in _readings(instruments, far, _everywhere(instruments, sums_in_double), "sums"):
            study.accumulated = reading


def _find_demotion(instruments: CommandInstruments, faults: Sequence[Fault]) -> None:
    """A test in double has an error of a float's size. Does it go when one file of the code keeps double?"""
    inputs = [Input(study, fault) for fault in faults for study in _probed(instruments, [fault])]
    far = [one for one in inputs if one.study.dtype == "float64" and one.is_far_above_the_floor]
    far = [one for one in far if one.study.widened is None and one.ulps * one.epsilon < _FLOAT_SIZED]
    texts = _everywhere(instruments, all_in_double) if far else {}
    suspects = [path for path, text in texts.items() if not is_test_code(Source(path, text))]
    for path in suspects if len(suspects) <= _MOST_SUSPECTS else ():
        found = _readings(instruments, [one.study for one in far], {path: texts[path]}, "demotion")
        for study, reading in found:
            assert study.check
            if reading and reading.actual is not None and abs(reading.residual) < _CURED * study.check.error:
                study.widened = Widened(reading, demotion=("float32", path, 0))
        if not (far := [one for one in far if one.study.widened is None]):
            return


def _probed(instruments: CommandInstruments, faults: Sequence[Fault]) -> list[Study]:
    return [study for study in studies_of(faults) if study.check and instruments.place_of(study.check)]


def _everywhere(instruments: CommandInstruments, edit: Callable[[Source], str]) -> Texts:
    """In the files of the test's own platform. A project too large for that would not build anyway."""
    is_native = {language_of(path) == "cpp" for path, _ in instruments.probed}
    own = [path for path in instruments.scratch.paths if (language_of(path) == "cpp") in is_native]
    own = [path for path in own if not is_vendored(path)]
    texts = instruments.project.read(own) if len(own) <= MOST_FILES else {}
    return {path: new for path, text in texts.items() if (new := edit(Source(path, text))) != text}


def _readings(
    instruments: CommandInstruments, studies: Sequence[Study], texts: Texts, mode: str
) -> list[tuple[Study, Reading | None]]:
    if not (texts and studies):
        return []
    done = instruments.alter(studies, lambda _: [{}], mode, texts)
    return [(study, reading_of(study, seen)) for study, [seen] in done]


def _with_exact_reference(
    instruments: CommandInstruments, studies: Sequence[Study]
) -> list[tuple[Study, Reading | None]]:
    place = instruments.place_of(studies[0].check) if studies and studies[0].check else None
    sides = instruments.sides_at(place) if place else None
    text = reference_in_double(sides) if sides else None
    return _readings(instruments, studies, {place[0]: text} if place and text else {}, "reference")


def _note_reference(instruments: CommandInstruments, fault: Fault) -> None:
    """Arguments are too often swapped to excuse an error by their order, unless that side has a sum."""
    check = fault.studies[0].check
    place = instruments.place_of(check) if check and check.signed else None
    sides = instruments.sides_at(place) if place else None
    is_marked = sides and (sides.comparison.matcher or sides.comparison.rule == "range")
    if sides and (is_marked or sides.named_reference is not None or reference_in_double(sides)):
        fault.reference = 1


def _has_the_same_data(study: Study, reading: Reading) -> bool:
    """A draw that follows the type takes other bits from the generator, and so ends any rare failure."""
    check = study.floats
    if check is None or not check.signed or reading.actual is None or reading.desired is None:
        return True
    moves = (abs(reading.actual - check.actual), abs(reading.desired - check.desired))
    return min(moves) <= _SAME_DATA * (check.scale or 1.0)


def _note_leak(fault: Fault) -> None:
    """Code that the edit did not reach, as in a library, still returns floats."""
    widened = [(study, study.widened.reading) for study in fault.studies if study.widened and study.floats]
    sides = [(one.actual or 0.0, one.desired or 0.0) for _, one in widened if one]
    if any(is_a_float(side) for side in zip(*sides, strict=True)):
        for study, reading in widened:
            assert study.check
            study.widened = Widened(reading, leak=("the checked value", *study.check.site[-1][:2]))
