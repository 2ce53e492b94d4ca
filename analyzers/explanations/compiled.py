"""Words for a test that a command runs, where fewer experiments reach."""

from collections.abc import Iterator

import numpy as np

from analyzers.causes.cases import Case
from analyzers.causes.rules import Verdict
from analyzers.causes.signals import separate
from analyzers.explanations.figures import line_of, place, rough
from analyzers.explanations.words import Words
from analyzers.investigations import Count, Experiment
from analyzers.words import plural

_FEWEST_FOR_A_TREND = 5
_NEVER = "ties between values, memory that is never written, races and the order of tests"


def describe_reach(case: Case) -> Iterator[Experiment]:
    reach = case.evidence.command
    if reach is None or not case.evidence.studied.failures:
        return
    if case.fault and not case.fault.spread and (finding := _of_printed(case)):
        yield Experiment("printed", "read the numbers that the failures print", finding)
    if reach.in_double:
        yield Experiment("float64", "built a copy in double", f"That gave no answer: {reach.in_double}.")
    for name, changed in (
        ("exact_reference", "the reference's running sum"),
        ("accumulated", "running sums"),
    ):
        if runs := [found for one in case.inputs if (found := getattr(one.study, name))]:
            after = Count(sum(one.failed for one in runs), len(runs))
            finding = "The error stays." if 2 * after.failures > after.trials else "The error disappears."
            yield Experiment(
                "accumulation", f"kept {changed} in double", finding, Count(len(runs), len(runs)), after
            )
    finding = f"For a test that a command runs, numflake cannot check {_NEVER}."
    if reach.obstacle:
        finding += f" Nor could it measure passing trials or run in double, since {reach.obstacle}."
    yield Experiment("unknown", "left some experiments out", finding)


def next_step(verdict: Verdict) -> Words | None:
    """For an inconclusive case, where the reason is that an experiment cannot reach a command's test."""
    case, says = verdict.case, verdict.says
    reach, where = case.evidence.command, f" at {place(line)}" if (line := line_of(case)) else ""
    if reach is None or verdict.wanted or not says("replays") or not case.inputs or says("raises"):
        return None
    if not (case.check and case.check.form != "opaque"):
        return Words(
            "the check shows no numbers",
            f"The check{where} shows no numbers, so the size of the error is unknown.",
            "Compare the two values with `EXPECT_NEAR`, `assertEquals` with a delta, or the like.",
        )
    if reach.obstacle:
        return Words(
            "it may be rounding or a bug",
            f"The numbers that the check{where} prints do not show the cause. No copy of the test could be"
            f" measured, since {reach.obstacle}.",
            "Give `--build`, or `build` in the bot's settings, a command that builds the test from a fresh"
            " checkout.",
        )
    if says("rounding") and says("jump") is not False:
        return Words(
            "it may be a threshold or a bug",
            f"The result{where} jumps by far more than rounding. That happens where a value lands on a"
            " threshold, two values tie or a float overflows.",
            "See which branch a failing input takes.",
        )
    if says("rounding") is None:
        return Words(
            "it may be rounding or a bug",
            f"The error{where} is up to {rough(max(one.ulps for one in case.inputs))} ULP, and the code could"
            " not be run in a wider type.",
            "Run a failing input in higher precision by hand. If the error stays, it is not rounding.",
        )
    return None


def _of_printed(case: Case) -> str:
    inputs = [one for one in case.inputs if one.check]
    if not inputs:
        return ""
    checks = [one.check for one in inputs if one.check]
    ulps = [check.error / max(abs(check.actual), abs(check.desired)) / inputs[0].epsilon for check in checks]
    words = (
        f"In {plural(len(checks), 'failure')}, the error is {rough(min(ulps))} to {rough(max(ulps))}"
        f" {inputs[0].study.dtype} ULP."
    )
    sizes, errors = np.log([[abs(one.desired) or abs(one.actual), one.error] for one in checks]).T
    if len(checks) >= _FEWEST_FOR_A_TREND and np.ptp(sizes) > 1:
        words += (
            f" It {'grows' if np.polyfit(sizes, errors, 1)[0] > 0.5 else 'does not grow'} with the values."
        )
    if separate(case):
        return f"{words} The failures lie far beyond the bound."
    worst = max(check.margin or 0.0 for check in checks)
    return words + f" None is over {rough(worst)} times the bound." * all(
        check.atol or check.rtol for check in checks
    )
