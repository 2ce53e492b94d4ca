"""Moves a failing input by a few ULP, and by thousands. Rounding is drawn anew; any other error stays put."""

from collections.abc import Sequence
from dataclasses import replace

from analyzers.causes.evidence import Evidence, Fault, Study
from analyzers.causes.formats import Dtype, is_low
from analyzers.causes.observations import Observation
from analyzers.failures.error_size import EPSILON
from gpu_runner.experiments.instruments import Instruments, Variant, reading_of, studies_of

# In epsilons. A decision that rounding flips stays flipped half of the time, so it gets more tries.
ULPS = (2, 4, 8)
DECISION_ULPS = (2, 2, 4, 4, 4, 8, 8, 16)
# In low precision the errors are averaged, to see what remains of them.
LOW_PRECISION_ULPS = (2, 2, 2, 2, 4, 4, 4, 4)
# Large enough for the result's slope to stand out from its rounding, and far too small to change a statistic.
SHIFTS = dict.fromkeys(EPSILON, 4) | {"float16": 16, "float32": 2**12, "float64": 2**24}
SHIFTED_RUNS = 2
ARGUMENT_RUNS = 2
# No input moves by more than this part of itself, or one step of its format.
_FURTHEST = 0.125


def run(instruments: Instruments, evidence: Evidence, faults: Sequence[Fault]) -> None:
    instruments.executor.stage("perturbing the inputs")
    studies = [study for study in studies_of(faults) if not (study.perturbed or study.shifted_arguments)]
    scores = [study for study in studies if study.check and study.check.is_a_score]
    for study, [seen] in instruments.alter(scores, _error_beneath, "perturb_arguments"):
        _confirm_beneath(study, seen)
    for study, all_seen in instruments.alter(studies, _variants, "perturb_arguments"):
        study.shift = variant(study.dtype, SHIFTS[study.dtype], 0)["amount"]
        study.draws, study.draws_in_code = all_seen[0].draws, all_seen[0].draws_in_code
        study.sizes = all_seen[0].drawn_sizes
        for step, one in zip(_variants(study), all_seen, strict=True):
            if one.altered and (reading := reading_of(study, one)):
                getattr(study, step["into"]).append(reading)


def variant(dtype: Dtype, ulps: float, salt: int) -> Variant:
    amount = min(ulps * EPSILON[dtype], max(_FURTHEST, EPSILON[dtype]))
    return {"kind": "perturb", "amount": amount, "dtype": dtype, "salt": salt}


def _variants(study: Study) -> list[Variant]:
    is_measured, shift = study.floats is not None, SHIFTS[study.dtype]
    sizes = DECISION_ULPS if not is_measured else LOW_PRECISION_ULPS if is_low(study.dtype) else ULPS
    steps = [("perturbed", ulps) for ulps in sizes] + [("shifted", shift)] * SHIFTED_RUNS
    steps += [("shifted_arguments", shift)] * ARGUMENT_RUNS * is_measured
    return [
        {
            **variant(study.dtype, ulps, salt),
            "into": into,
            "kind": "perturb_arguments" if into == "shifted_arguments" else "perturb",
        }
        for salt, (into, ulps) in enumerate(steps)
    ]


def _error_beneath(study: Study) -> list[Variant]:
    assert study.check and study.check.beneath
    error = {"relative": 0.5, "absolute": 0.0, "scattered": True}
    return [{"inject": {"site": [], "difference": study.check.beneath.difference, **error}}]


def _confirm_beneath(study: Study, seen: Observation) -> None:
    """Two arrays stand for a score only if an error in them changes it."""
    check, followed = study.check, seen.followed
    assert check
    if not (seen.injected and followed and (followed.actual, followed.form) != (check.actual, check.form)):
        study.check = replace(check, beneath=None)
