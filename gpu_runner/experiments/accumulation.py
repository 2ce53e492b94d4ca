"""Keeps each running sum of a half-precision test in float32, as libraries do by convention."""

from collections.abc import Sequence

from analyzers.causes.evidence import Evidence, Fault, Study
from analyzers.causes.rounding import LONG_SUM, Input
from analyzers.fixes.accumulators import widen_accumulators
from analyzers.fixes.source import Sources
from gpu_runner.experiments import sizes
from gpu_runner.experiments.instruments import Instruments, Variant, reading_of, studies_of

MOST_KERNELS = 3


def run(instruments: Instruments, evidence: Evidence, faults: Sequence[Fault]) -> None:
    instruments.executor.stage("accumulating in float32")
    studies = [study for study in studies_of(faults) if study.dtype in ("float16", "bfloat16")]
    for study, [seen] in instruments.alter(studies, _variants, "accumulate"):
        study.accumulated = reading_of(study, seen)
        if study.accumulated:
            study.terms, study.summed_at = seen.longest_sum[0], seen.longest_sum[1:]
    inputs = {id(study): Input(study, fault) for fault in faults for study in fault.studies}
    short = [study for study in studies if study.floats and (study.terms or 0) < LONG_SUM]
    for line, texts in list(widen_accumulators(_kernel_files(instruments)))[:MOST_KERNELS]:
        for study, [seen] in instruments.alter(short, lambda _: [{}], "checks", texts):
            reading = reading_of(study, seen)
            if reading and (terms := inputs[id(study)].terms_behind(reading)) > (study.terms or 0):
                study.accumulated, study.terms, study.summed_at = reading, terms, line
                study.terms_are_estimated = True
    for fault in faults:
        if any(Input(study, fault).may_hide_a_sum for study in fault.studies):
            sizes.shorten(instruments, fault)


def _variants(study: Study) -> list[Variant]:
    return [{"kind": "accumulate", "dtype": study.dtype, "size": study.floats.size if study.floats else 0}]


def _kernel_files(instruments: Instruments) -> Sources:
    """A compiled kernel is never seen to run, so those of every module that the test ran are tried."""
    project = instruments.project
    texts = project.read(project.path_of(file) for file in instruments.executed)
    return Sources({path: text for path, text in texts.items() if "triton" in text})
