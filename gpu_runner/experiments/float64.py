"""Runs a failing input in float64: the same data, rounded as before and then widened."""

from collections.abc import Sequence

from analyzers.causes.evidence import Evidence, Fault, Study, Widened
from analyzers.fixes.sides import locate_sides
from gpu_runner.experiments.instruments import Instruments, Variant, reading_of, studies_of


def run(instruments: Instruments, evidence: Evidence, faults: Sequence[Fault]) -> None:
    instruments.lab.stage("running in float64")
    studies = [study for study in studies_of(faults) if study.widened is None]
    for study, (_, seen, *more) in instruments.alter(studies, _variants, "float64"):
        leak, followed = seen.leak, seen.followed
        if (
            study.check
            and not leak
            and (evidence.native or (followed and followed.dtype not in (None, "float64")))
        ):
            leak = ("compiled code" if evidence.native else "the checked value", *study.check.site[-1][:2])
        study.widened = Widened(
            reading_of(study, seen),
            bool(seen.altered),
            leak,
            seen.demotion,
            reading_of(study, more[0]) if more else None,
        )
    for fault in faults:
        if (check := fault.studies[0].check) and check.form == "close":
            sides = locate_sides(instruments.sources(check), check)
            fault.reference = sides.reference if sides else None


def _variants(study: Study) -> list[Variant]:
    """The first turn shows in which dtype each draw is made."""
    is_half = study.dtype in ("float16", "bfloat16")
    return [{"kind": "watch"}, {"kind": "float64"}, *[{"kind": "float64", "unrounded": True}] * is_half]
