"""Judges the saved evidence of every benchmark case again, without running any of them."""

import pytest

from analyzers.causes.rules import judge
from analyzers.explanations.report import report
from analyzers.reruns import RerunResult
from benchmarks.case_labels import CASES, KERNELS, read_label
from benchmarks.scoring import SAVED, causes_of, corpus_labels, load_evidence

LABELS = {label["name"]: label for label in corpus_labels()}
for top in (CASES, KERNELS):
    LABELS |= {path.parent.name: read_label(path.parent) for path in sorted(top.glob("*/case.toml"))}
# What the rules say where they miss the label. docs/accuracy.md gives the reasons.
MISSES = {
    "half_precision_smoothing": "tolerance",
    "astropy-bayesian-blocks": "inconclusive",
    "hmmlearn-decode": "inconclusive",
    "numpy-gradient": "sampling",
    "scipy-planted-dropped-sample": "inconclusive",
    "roma-planted-pivot-dropped": "precision",
    "fp8_quant_mismatch_share": "precision",
    "group_quant_reciprocal": "inconclusive",
    "jax_block_scales_transposed": "approximation",
}
UNDONE = {
    "perturb": {"perturbed": [], "shifted": [], "shifted_arguments": []},
    "float64": {"widened": None},
    "cancellation": {"jittered": None},
    "accumulation": {"terms": None},
    "inputs": {"inputs": None},
    "step": {"stepped": None},
    "samples": {},
}


def test_every_case_has_its_evidence_and_the_corpus_is_as_broad_as_it_claims():
    real = corpus_labels(["seen", "held_out"])
    assert {path.stem for path in SAVED.iterdir()} == set(LABELS)
    assert len(real) >= 40
    assert len({label["package"] for label in real}) >= 10
    assert sum(label["environment"] == "torch-jax" for label in real) >= len(real) / 3


@pytest.mark.parametrize("name", LABELS)
def test_the_saved_evidence_gets_its_label_in_words(name):
    evidence = load_evidence(name)
    result = report(
        evidence, RerunResult(name, 0, 1, evidence.written.trials, evidence.written.failures, 0, 1.0)
    )
    assert result.cause in ([MISSES[name]] if name in MISSES else causes_of(LABELS[name]))
    assert result.explanation.endswith(".")
    assert not any(verdict.wanted for verdict in judge(evidence)) or evidence.budget_needed


@pytest.mark.parametrize("experiment", UNDONE)
def test_an_experiment_that_gave_nothing_makes_no_new_flake_and_no_new_bug(experiment):
    def claims(evidence):
        verdicts = judge(evidence)
        found = {"flaky": all(one.rule.flaky for one in verdicts), "bug": verdicts[0].rule.cause == "bug"}
        return {claim for claim, is_made in found.items() if is_made}

    new = {}
    for name in LABELS:
        evidence = load_evidence(name)
        before = claims(evidence)
        for fault in evidence.faults:
            fault.scalings = None if experiment == "samples" else fault.scalings
            for study in fault.studies:
                vars(study).update(UNDONE[experiment])
        if added := claims(evidence) - before:
            new[name] = added
    assert new == {}
