"""Moves a failing input by a few ULP, and by thousands. Rounding is drawn anew; any other error stays put."""

from collections.abc import Sequence

from analyzers.causes.evidence import Evidence, Fault, Study
from analyzers.failures.error_size import EPSILON
from gpu_runner.experiments.instruments import Instruments, Variant, reading_of, studies_of

# In epsilons. A decision that rounding flips stays flipped half of the time, so it gets more tries.
NUDGES = (2, 4, 8)
DECISION_NUDGES = (2, 2, 4, 4, 4, 8, 8, 16)
# Large enough for the result's slope to stand out from its rounding, and far too small to change a statistic.
SHIFTS = {"bfloat16": 4, "float16": 16, "float32": 2**12, "float64": 2**24}
SHIFTED_RUNS = 2
SHAKEN_RUNS = 2


def run(instruments: Instruments, evidence: Evidence, faults: Sequence[Fault]) -> None:
    instruments.lab.stage("nudging the inputs")
    studies = [study for study in studies_of(faults) if not (study.nudged or study.shaken)]
    for study, seen in instruments.alter(studies, _variants, "shake"):
        study.shift = SHIFTS[study.dtype] * EPSILON[study.dtype]
        study.draws, study.draws_in_code = seen[0].draws, seen[0].draws_in_code
        for variant, one in zip(_variants(study), seen, strict=True):
            if one.altered and (reading := reading_of(study, one)):
                getattr(study, variant["into"]).append(reading)


def _variants(study: Study) -> list[Variant]:
    is_measured = bool(study.check and study.check.is_measured and study.check.dtype)
    steps = [("nudge", "nudged", ulps) for ulps in (NUDGES if is_measured else DECISION_NUDGES)]
    steps += [("nudge", "shifted", SHIFTS[study.dtype])] * SHIFTED_RUNS
    steps += [("shake", "shaken", SHIFTS[study.dtype])] * SHAKEN_RUNS * is_measured
    return [
        {
            "kind": kind,
            "into": into,
            "amount": ulps * EPSILON[study.dtype],
            "dtype": study.dtype,
            "salt": salt,
        }
        for salt, (kind, into, ulps) in enumerate(steps)
    ]
