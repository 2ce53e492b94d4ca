"""What a test needs next, and how much that matters. An audit ends once no test needs anything."""

from typing import Literal, NamedTuple

from analyzers.auditing.survey import Survey
from analyzers.audits import RISKY_RATE

# Trials that are measured: of any random test, of one that is clearly safe, and of one near its bound.
FEW_MARGINS, USUAL_MARGINS, MOST_MARGINS = 100, 2000, 20_000
# A rare bug has no tail, so even a safe test is counted this far, for as long as that is quick.
USUAL_TRIALS = 10_000
QUICK_SECONDS = 3.0
TRIALS_TO_SAY_ALL = 30
ENOUGH_FAILURES = 30
# A predicted failure is looked for over this many of its mean gaps.
HUNTED_GAPS = 5
# The weight of a step that is cheap and decides a status.
AT_ONCE = 1e6


class Step(NamedTuple):
    kind: Literal["measure", "count", "replay", "as_written", "inject"]
    # Tests share the time in proportion to their weights.
    weight: float
    trials: int = 0


def next_step(survey: Survey, seconds_left: float) -> Step | None:
    result = survey.result
    if survey.error or (result and result.skipped and not result.trials):
        return None
    if not survey.failures and survey.measured < 2:
        # One that starts over has lost its first look. One that has had a long time already may never end.
        weight = 3 if survey.waited else AT_ONCE
        return Step("measure", weight, FEW_MARGINS) if survey.waited < seconds_left / 8 else None
    if survey.failures:
        return _after_failures(survey)
    if set(survey.suspects) - set(survey.missed):
        return Step("inject", AT_ONCE)
    if survey.trials_to_clear:
        return Step("measure", 6, survey.trials_to_clear)
    return _while_it_passes(survey, seconds_left) if survey.is_random else None


def _after_failures(survey: Survey) -> Step | None:
    if survey.replays is None:
        return Step("replay", AT_ONCE)
    if survey.is_pinned and survey.as_written is None:
        return Step("as_written", AT_ONCE)
    if survey.fails_only_when_measured:
        return None
    is_quick = survey.spent < 3 * QUICK_SECONDS
    if survey.failures == survey.trials:
        wanted = TRIALS_TO_SAY_ALL if is_quick or survey.is_random else 0
        return Step("count", 4, wanted - survey.trials) if survey.trials < wanted else None
    if survey.failures < ENOUGH_FAILURES and is_quick:
        return Step("count", 30 if survey.failures < 10 else 2, max(survey.trials, FEW_MARGINS))
    return None


def _while_it_passes(survey: Survey, seconds_left: float) -> Step | None:
    measured, is_quick, prediction = survey.measured, survey.spent < QUICK_SECONDS, survey.prediction
    is_near = prediction.high > RISKY_RATE / 10
    if prediction.rate > RISKY_RATE and survey.is_pinned and survey.as_written is None:
        return Step("as_written", AT_ONCE)
    if survey.varies and measured < FEW_MARGINS:
        is_near |= any((one.used or 0) > 0.01 for one in survey.series.values())
        return Step("measure", 10 if is_near else 2, FEW_MARGINS - measured)
    if is_near and measured < USUAL_MARGINS:
        return Step("measure", 10 if prediction.rate > RISKY_RATE / 100 else 4, USUAL_MARGINS - measured)
    within_reach = seconds_left * survey.trials / max(survey.spent, 1e-3)
    is_worth_a_hunt = prediction.rate > RISKY_RATE and prediction.rate * within_reach > 0.3
    if is_worth_a_hunt and (wanted := round(HUNTED_GAPS / prediction.rate) - survey.trials) > 0:
        return Step("count" if measured >= 2 * USUAL_MARGINS else "measure", 8, min(wanted, survey.trials))
    if is_near and measured < MOST_MARGINS and (prediction.rate > RISKY_RATE / 1000 or is_quick):
        return Step("measure", 3, min(measured, MOST_MARGINS - measured))
    if survey.varies and measured < USUAL_MARGINS and is_quick:
        return Step("measure", 1, USUAL_MARGINS - measured)
    return (
        Step("count", 0.5, USUAL_TRIALS - survey.trials)
        if survey.trials < USUAL_TRIALS and is_quick
        else None
    )
