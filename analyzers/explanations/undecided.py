"""Where no rule applies: what was ruled out, what is still open, and the one thing to do next."""

from analyzers.causes.rules import Verdict
from analyzers.explanations.compiled import next_step
from analyzers.explanations.figures import line_of, place, say_leak
from analyzers.explanations.words import Words
from analyzers.words import plural

# For a run that was cut short before it could tell how long it needs.
USUAL_BUDGET, LONGER_BUDGET = 300, 900
_MORE_TIME = "The investigation needs more time."
_OUT_OF_TIME = Words(
    "the investigation ran out of time",
    "The experiments that tell a flake from a bug did not finish in time.",
    _MORE_TIME,
)
# A signal, its answer, and what that answer rules out.
_RULED_OUT = (
    ("replays", True, "Timing and test order are ruled out, since a failing seed always fails by itself."),
    ("rounding", False, "Rounding is ruled out."),
    ("rounding", True, "The error comes from rounding, so a plain mistake in the logic is unlikely."),
)


def undecided(verdict: Verdict) -> Words:
    headline, open_question, advice = _open_question(verdict)
    if not verdict.case.evidence.studied.failures:
        return Words(headline, open_question, advice)
    known = [words for signal, answer, words in _RULED_OUT if verdict.says(signal) is answer]
    return Words(
        headline,
        f"{' '.join(known) or 'Nothing has been ruled out.'} {open_question} It may be a real bug.",
        advice,
    )


def budget_to_finish(verdict: Verdict) -> int | None:
    """In seconds, where more time is the next thing to try."""
    evidence = verdict.case.evidence
    if _open_question(verdict).advice != _MORE_TIME:
        return None
    return evidence.budget_needed or (USUAL_BUDGET if evidence.interrupted else LONGER_BUDGET)


def _open_question(verdict: Verdict) -> Words:
    case, evidence, says = verdict.case, verdict.case.evidence, verdict.says
    where = f" at {place(line)}" if (line := line_of(case)) else ""
    if evidence.interrupted:
        return Words(
            "the investigation was interrupted",
            "The investigation was stopped before it could tell a flake from a bug.",
            _MORE_TIME,
        )
    if evidence.child_failures and not evidence.studied.failures:
        return Words(
            "a forked process fails",
            f"A process that the test forks failed in {evidence.child_failures:,} of"
            f" {evidence.studied.trials:,} trials, and the test passed all the same.",
            "Make the test check that process's exit status.",
        )
    if not evidence.studied.failures:
        return Words(
            "there were too few trials to tell",
            f"There was time for only {plural(evidence.studied.trials, 'trial')}. That rules out a test that"
            " always fails, but not a rare failure.",
            _MORE_TIME,
        )
    if verdict.wanted or (evidence.budget_needed and says("rounding") is None) or says("replays") is None:
        return _OUT_OF_TIME
    if found := next_step(verdict):
        return found
    if case.fault is None:
        return Words(
            "the failure could not be measured",
            "The values that the test compares could not be recorded.",
            "Read the error of a failing trial.",
        )
    if says("refused") and (says("raises") or says("separate")):
        return Words(
            "the code may be right to reject other data",
            f"The test fails{where} only when its pinned seed is changed, and the code rejects some of"
            " that data with an error.",
            "Decide whether the code has to accept that data.",
        )
    if says("separate") is None and not (case.check and case.check.is_measured):
        return Words(
            "the check shows no numbers",
            f"The check{where} shows no numbers, so the size of the error is unknown.",
            "Compare the two values with `assert_allclose` or `<`, and investigate again.",
        )
    if says("rounding") is None:
        leaks = [
            one.study.widened.leak for one in case.inputs if one.study.widened and one.study.widened.leak
        ]
        stayed = f" Also, {say_leak(leaks[0])}." if leaks else ""
        return Words(
            "it may be rounding or a bug",
            f"The experiments could not change the inputs of the check{where}, so rounding is still"
            f" possible.{stayed}",
            "Run a failing input in float64 by hand. If the error stays, it is not rounding.",
        )
    if says("rounding") and says("accumulates") is None:
        return Words(
            "a sum may be kept in too narrow a dtype",
            f"The error{where} is as large as that of a long sum in {case.inputs[0].study.dtype}. The"
            " experiments could not reach the code's sums.",
            "Check that the code keeps its sums in float32.",
        )
    if says("rounding") and says("cancels") is None:
        return Words(
            "a formula may be unstable",
            f"The error{where} is far larger than rounding the inputs explains. The experiments could not"
            " follow it through the code.",
            "Look for nearly equal numbers that are subtracted.",
        )
    if says("separate") and not says("has_truth"):
        return Words(
            "the test may expect too much of some inputs",
            f"The check{where} expects a result that most inputs give, and the failing ones do not.",
            "Decide whether the check has to hold for a failing input.",
        )
    if evidence.budget_needed or not all(one.spread for one in case.fault.scalings or ()):
        return _OUT_OF_TIME
    return Words(
        "the result may be noisy, or it may be biased",
        f"The error{where} could be sampling noise, but that was not shown. Noise would average to zero,"
        " and would shrink with more samples.",
        "Raise the test's sample count by hand. Noise then shrinks, and a bias does not.",
    )
