import pytest

from analyzers.causes.evidence import Reading, Switched, Widened
from analyzers.explanations.report import report
from analyzers.investigations import Count, Distances, Fix
from analyzers.reruns import RerunResult
from tests.support.causes import decision, evidence, fault, gap, reading, study, tail
from tests.support.evidence import EPS, check

RERUN = RerunResult("test_it.py::test_it", 0, 1000, 1000, 30, 0, 1.0)
PATCH = Fix("relative_tolerance", "wider tolerance", "Allow for rounding.", "diff", True)


def told(*faults, patch=None, **fields):
    return report(evidence(*faults, **fields), RERUN, patch=patch)


def rounding():
    failing = check(4 * EPS, bound=EPS)
    truth = failing.actual - EPS
    return fault(study(failing, perturbed=0, widened=Widened(Reading(False, truth, truth))), sample=tail())


def test_the_three_distances_are_in_the_result_and_in_its_words():
    result = told(rounding())
    assert result.distances == Distances("float32", 1.0, 3.0, 1.0)
    assert (
        "the code's result is 1 ULP from the float64 result, and the test's reference is 3 ULP from it."
        in result.explanation
    )


def test_the_gravest_fault_leads_and_a_patch_for_another_is_withheld():
    result = told(rounding(), fault(study(check(0.5), wide=1), sample=gap()), patch=PATCH)
    assert (result.cause, result.flaky, result.fix) == ("bug", False, None)
    assert [(one.cause, one.flaky) for one in result.faults] == [("bug", False), ("tolerance", True)]


def test_what_the_failing_inputs_have_in_common_is_named_with_a_line_that_only_they_run():
    def wrong(spread, *lines):
        return study(
            check(0.5), wide=1, inputs={"x spread": spread, "x mean": spread - 1}, own_lines=list(lines)
        )

    usual = {"x spread": (0.5, 1.0, 1.5), "x mean": (-2.0, 0.0, 2.0)}
    studies = (
        wrong(1e-3, ("ops.py", 4), ("ops.py", 9)),
        wrong(2e-3, ("ops.py", 9)),
        wrong(1e-4, ("ops.py", 9)),
    )
    explanation = told(fault(*studies, sample=gap(), usual_inputs=usual)).explanation
    assert (
        "`x` has a tiny variance, with a standard deviation of at most 0.002 (against 1 on a typical input)"
        in explanation
    )
    assert "`ops.py:9` ran on every failing seed" in explanation
    assert "mean" not in explanation and "ops.py:4" not in explanation


def test_an_operation_that_stayed_narrow_is_named():
    failing = check(50 * EPS, bound=40 * EPS)
    leaky = Widened(reading(failing, 1), leak=("lapack.sgesv", "ops.py", 3))
    result = told(fault(study(failing, widened=leaky), sample=tail(40 * EPS)))
    assert result.cause == "inconclusive"
    assert "`lapack.sgesv` at `ops.py:3` could not be run in float64" in result.explanation


def test_a_run_that_was_cut_short_gives_the_budget_that_would_finish():
    unstudied = study(check(0.5), widened=None)
    result = told(fault(unstudied, tried=[]), budget_needed=600)
    assert (result.headline, result.flaky) == ("the investigation ran out of time", False)
    assert result.budget_needed == 600


@pytest.mark.parametrize(
    ("after", "words"),
    [
        (10, "against 40 of 1,000 with it on. For the rest, suspect"),
        (0, "With FMA off, 0 of 1,000 new trials failed"),
    ],
)
def test_the_fmad_note_gives_the_share_the_flag_and_the_alternative(after, words):
    switched = Switched(("-ffp-contract=off",), Count(40, 1000), Count(after, 1000), (0,))
    result = told(fault(decision(4)), native=True, switches={"fma": switched})
    assert words in result.explanation
    assert (result.fix.kind, result.fix.patch, result.fix.proven) == ("fmad_note", None, False)
    assert all(words in result.fix.advice for words in ("-ffp-contract=off", "speed", "off the threshold"))


def test_a_switch_that_raises_the_failures_explains_none():
    switched = Switched(("-ffp-contract=off",), Count(22, 1000), Count(37, 1000), (0,))
    [fma] = [
        one
        for one in told(fault(decision(4)), native=True, switches={"fma": switched}).experiments
        if one.name == "fma"
    ]
    assert (fma.share_explained, fma.finding) == (0, "FMA explains none of the failures.")


def test_an_errors_text_cannot_end_its_code_span():
    result = told(fault(decision(0, form=None), raised="ValueError", error="ValueError: `x`\x1b[31m"))
    assert "`ValueError: 'x' [31m`" in result.explanation
