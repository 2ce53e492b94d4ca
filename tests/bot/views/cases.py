"""One investigation for each cause, judged from the benchmarks' saved evidence."""

import json
from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter

from analyzers.causes.evidence import Switched
from analyzers.explanations.report import report
from analyzers.failures.model import Kind
from analyzers.investigations import Cause, Count, Fix
from benchmarks.case_labels import CASES, read_label
from benchmarks.scoring import load_evidence
from tests.support.causes import evidence as made_up
from tests.support.reports import LAUNCH, rerun_result

# What `numflake investigate` proved on these cases. Saved evidence holds no patch.
PATCHES = TypeAdapter(dict[str, Fix]).validate_python(
    json.loads(Path(__file__).with_name("patches.json").read_text("utf-8"))
)
SAVED = {
    Cause.TOLERANCE: "distance_absolute_bound",
    Cause.PRECISION: "ridge_solve",
    Cause.SAMPLING: "monte_carlo_volume",
    Cause.THRESHOLD: "nearest_centre",
    Cause.FMA: "fused_determinant",
    Cause.TF32: "fused_determinant",
    Cause.APPROXIMATION: "guard_biases_entropy",
    Cause.NONDETERMINISM: "clock_seeded_probe",
    Cause.ORDER: "leaked_default_dtype",
    Cause.BUG: "expanded_distances",
    Cause.BROKEN: "standard_error_ddof",
    Cause.STABLE: "capped_grid_error",
    Cause.INCONCLUSIVE: "series_branch_sign",
    Cause.DEVICE: "capped_grid_error",
}


def evidence_for(cause):
    """No GPU made the saved evidence, so that for `tf32` and `device` is made up."""
    evidence = load_evidence(SAVED[cause])
    if cause is Cause.DEVICE:
        return made_up(kinds=[Kind.CUDA_LAUNCH], replay=Count(0, 9), on_gpu=True)
    if cause is Cause.TF32:
        thrown = replace(evidence.switches["fma"], flags=("NVIDIA_TF32_OVERRIDE=0",))
        unchanged = Switched(("--fmad=false",), thrown.before, thrown.before)
        return replace(evidence, on_gpu=True, switches={"fma": unchanged, "tf32": thrown})
    if cause is Cause.INCONCLUSIVE:
        # As if time had run out before the failing inputs were studied.
        for fault in evidence.faults:
            fault.tried = []
            for study in fault.studies:
                vars(study).update(perturbed=[], shifted=[], shifted_arguments=[], widened=None)
        evidence.budget_needed = 600
    return evidence


def failure_text(cause):
    """In numpy's words, with the error of the first failing input that was studied."""
    if cause is Cause.DEVICE:
        return LAUNCH
    checks = [study.check for fault in evidence_for(cause).faults for study in fault.studies if study.check]
    check = next(iter(checks), None)
    file, line = check.site[-1][:2] if check else (node_id(cause).partition("::")[0], 10)
    error = abs(check.residual) if check and check.is_measured else 0.001
    return (
        "AssertionError:\nNot equal to tolerance\n\n"
        f"Max absolute difference among violations: {error:.3g}\n\n{file}:{line}: AssertionError"
    )


def node_id(cause):
    return read_label(CASES / SAVED[cause])["test"]


def investigation_of(cause):
    evidence, text = evidence_for(cause), failure_text(cause)
    seeds = tuple(sorted(seed for fault in evidence.faults for seed in fault.margins)) or tuple(range(10))

    def rerun(count, **details):
        failing = {"failing_seeds": seeds[: count.failures], "test": node_id(cause)}
        return rerun_result(count.failures, count.trials, text, **failing, **details)

    written = rerun(evidence.written, pinned=bool(evidence.unpinned))
    unpinned = evidence.unpinned and rerun(evidence.unpinned, replay_options=("--unpin",))
    return report(evidence, written, unpinned, patch=PATCHES.get(SAVED[cause]))
