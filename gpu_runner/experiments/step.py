"""Shrinks the step of a finite difference. One that straddled a kink then lies on one side of it."""

from collections.abc import Sequence

from analyzers.causes.evidence import Evidence, Fault
from gpu_runner.experiments.instruments import Instruments, reading_of, studies_of
from gpu_runner.harness.measuring.syntax import differentiates

FACTORS = (1 / 30, 1 / 1000, 1 / 30_000)


def run(instruments: Instruments, evidence: Evidence, faults: Sequence[Fault]) -> None:
    if not any(differentiates(name) for names in instruments.executed.values() for name in names):
        return
    instruments.executor.stage("shrinking the finite difference's step")
    variants = [{"kind": "step", "factor": factor} for factor in FACTORS]
    for study, seen in instruments.alter(studies_of(faults), lambda _: variants, "step"):
        readings = [reading for one in seen if one.altered and (reading := reading_of(study, one))]
        study.stepped = min(readings, key=lambda reading: reading.failed, default=None)
