"""Moves an operand of each sum that cancels, one line at a time, to see whose rounding makes the error."""

from collections.abc import Sequence

from analyzers.causes.cases import cases_of
from analyzers.causes.evidence import Evidence, Fault, Reading, Study
from analyzers.causes.rounding import JITTER
from analyzers.causes.signals import unstable_suspects
from analyzers.failures.error_size import EPSILON
from gpu_runner.experiments.instruments import Instruments, Variant, reading_of

# One move may happen to be small.
TRIES = 2


def run(instruments: Instruments, evidence: Evidence, faults: Sequence[Fault]) -> None:
    instruments.executor.stage("looking for a sum that cancels")
    suspects = [one.study for case in cases_of(evidence) for one in unstable_suspects(case)]
    studies = [study for study in suspects if study.jittered is None]
    found = instruments.alter(studies, lambda study: [_jitter(study, 0)], "jitter")
    # A trial that timed out shows no sums, which is not to say that there are none.
    found = [(study, [seen]) for study, [seen] in found if seen.cancelling or reading_of(study, seen)]
    lines = {id(study): [line for line in seen.cancelling for _ in range(TRIES)] for study, [seen] in found}

    def variants(study: Study) -> list[Variant]:
        turns = enumerate(lines[id(study)])
        return [{**_jitter(study, salt, sign), "only": line} for salt, line in turns for sign in (1, -1)]

    for study, seen in instruments.alter([study for study, _ in found], variants, "jitter"):
        readings = [reading_of(study, one) or Reading(failed=True) for one in seen]
        study.jittered = list(zip(lines[id(study)], readings[::2], readings[1::2], strict=True))


def _jitter(study: Study, salt: int, sign: int = 1) -> Variant:
    return {
        "kind": "jitter",
        "amount": sign * JITTER * EPSILON[study.dtype],
        "dtype": study.dtype,
        "salt": salt,
    }
