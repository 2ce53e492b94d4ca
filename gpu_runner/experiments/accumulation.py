"""Keeps each running sum of a half-precision test in float32, as libraries do by convention."""

from collections.abc import Sequence

from analyzers.causes.evidence import Evidence, Fault
from gpu_runner.experiments.instruments import Instruments, reading_of, studies_of


def run(instruments: Instruments, evidence: Evidence, faults: Sequence[Fault]) -> None:
    instruments.lab.stage("accumulating in float32")
    for study, [seen] in instruments.alter(
        studies_of(faults), lambda _: [{"kind": "accumulate"}], "accumulate"
    ):
        study.accumulated = reading_of(study, seen)
        if study.accumulated:
            study.terms, study.summed_at = seen.longest_sum[0], seen.longest_sum[1:]
