"""Runs a failing input in float64: the same data, rounded as before and then widened."""

from collections.abc import Sequence

from analyzers.causes.evidence import Evidence, Fault, Widened
from analyzers.fixes.sides import locate_sides
from gpu_runner.experiments.instruments import Instruments, reading_of, studies_of

# The first turn shows in which dtype each draw is made.
_VARIANTS = ({"kind": "watch"}, {"kind": "float64"})


def run(instruments: Instruments, evidence: Evidence, faults: Sequence[Fault]) -> None:
    instruments.lab.stage("running in float64")
    studies = [study for study in studies_of(faults) if study.widened is None]
    for study, (_, seen) in instruments.alter(studies, lambda _: _VARIANTS, "float64"):
        leak, followed = seen.leak, seen.followed
        if (
            study.check
            and not leak
            and (evidence.native or (followed and followed.dtype not in (None, "float64")))
        ):
            leak = ("compiled code" if evidence.native else "the checked value", *study.check.site[-1][:2])
        study.widened = Widened(reading_of(study, seen), bool(seen.altered), leak, seen.demotion)
    for fault in faults:
        if (check := fault.studies[0].check) and check.form == "close":
            sides = locate_sides(instruments.sources(check), check)
            fault.reference = sides.reference if sides else None
