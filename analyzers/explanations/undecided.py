"""Where no rule applies: what was ruled out, and the one thing to do next."""

from analyzers.causes.rules import Verdict
from analyzers.explanations.compiled import next_step
from analyzers.explanations.figures import code, line_of, place
from analyzers.rates import format_rate


def undecided(verdict: Verdict) -> tuple[str, str]:
    case, evidence, says = verdict.case, verdict.case.evidence, verdict.says
    known = "The seed decides the failure. " * bool(says("replays"))
    known += {True: "It is made by rounding. ", False: "Rounding does not explain it. ", None: ""}[
        says("rounding")
    ]
    where = f" at {place(line)}" if (line := line_of(case)) else ""
    leaks = [one.study.widened.leak for one in case.inputs if one.study.widened and one.study.widened.leak]
    budget = f"`--budget {evidence.budget_needed}`" if evidence.budget_needed else "a larger `--budget`"
    if evidence.interrupted:
        return (
            "interrupted",
            f"{known}It was stopped before the experiments that tell a flake from a bug had finished.",
        )
    if evidence.child_failures and not evidence.studied.failures:
        return (
            "a forked child fails",
            (
                f"A process that the test forks failed in {evidence.child_failures:,} of"
                f" {evidence.studied.trials:,} trials, and the test passed all the same. Make the test check"
                " the child's exit status."
            ),
        )
    if not evidence.studied.failures:
        return (
            "too few trials",
            (
                f"It failed {format_rate(0, evidence.studied.trials)}, which is too few trials to tell. Try"
                f" {budget}."
            ),
        )
    if verdict.wanted or (evidence.budget_needed and says("rounding") is None) or says("replays") is None:
        headline, step = (
            "out of time",
            f"The experiments that tell a flake from a bug did not finish. Try {budget}.",
        )
    elif found := next_step(verdict):
        headline, step = found
    elif case.fault is None:
        headline, step = (
            "could not be measured",
            "Its comparisons could not be recorded. Replay a failing seed and read its error.",
        )
    elif says("refused") and (says("raises") or says("separate")):
        headline = "the code may rightly reject other data"
        step = (
            f"It fails{where} once its pin is lifted, and the code rejects some of the new data with an"
            " error. Replay a failing seed to see whether the code has to accept that data."
        )
    elif says("separate") is None and not (case.check and case.check.is_measured):
        headline = "its check cannot be read"
        step = (
            f"The check{where} shows no numbers, so the error's size is unknown. Compare the two values with"
            " `assert_allclose` or `<`."
        )
    elif says("rounding") is None:
        stayed = f" In float64, {code(leaks[0][0])} at {place(leaks[0][1:])} stayed narrow." if leaks else ""
        headline = "rounding or a defect"
        step = (
            f"The experiments could not reach the inputs of the check{where}.{stayed} Run a failing seed in"
            " float64 by hand."
        )
    elif says("rounding") and says("accumulates") is None:
        headline = "rounding or a narrow accumulator"
        step = (
            f"The error{where} is as large as a long sum in {case.inputs[0].study.dtype} makes, and the"
            " experiments could not reach the code's sums. Check that they are kept in float32."
        )
    elif says("rounding") and says("cancels") is None:
        headline = "rounding or an unstable formula"
        step = (
            f"The error{where} is far more than the inputs explain, and the experiments could not follow it"
            " through the code's sums. Look for nearly equal numbers that are subtracted."
        )
    elif says("separate") and not says("has_truth"):
        headline = "it may expect what only some inputs give"
        step = (
            f"The check{where} expects a result or a score that most inputs give, and these do not. Replay a"
            " failing seed to see whether it must hold there."
        )
    elif evidence.budget_needed or not all(one.spread for one in case.fault.scalings or ()):
        headline, step = (
            "out of time",
            f"The experiments that tell a flake from a bug did not finish. Try {budget}.",
        )
    else:
        headline = "sampling noise or a bias"
        step = (
            f"The error{where} is off centre, or no sample count was found that shrinks it. Raise the count"
            " by hand, and see whether it shrinks."
        )
    return headline, f"{known}{step} Until then, do not assume that it is harmless."
