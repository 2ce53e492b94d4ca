"""Gives a test its status."""

import bisect
from dataclasses import replace

from analyzers import rates
from analyzers.auditing.series import Key, Series
from analyzers.auditing.survey import Survey
from analyzers.audits import RISKY_RATE, AuditedCheck, AuditedTest, Status
from analyzers.causes.margins import with_non_finite
from analyzers.investigations import Histogram
from analyzers.reruns import replay_command
from analyzers.tails import FEWEST_MARGINS
from analyzers.words import duration, plural, printable, shorten

_KEPT_CHECKS = 10
_KEPT_SEEDS = 10
_EDGES = (1e-12, 1e-9, 1e-6, 1e-3, 0.01, 0.1, 0.2, 0.4, 0.6, 0.8, 1.0)
_LABELS = (
    "under 1e-12", "1e-12–1e-9", "1e-9–1e-6", "1e-6–0.001", "0.001–0.01", "0.01–0.1", "0.1–0.2", "0.2–0.4",
    "0.4–0.6", "0.6–0.8", "0.8–1", "over 1",
)  # fmt: skip
# From fewer margins than this a safe test is often predicted to fail, though seldom at such a rate.
_SURE_MARGINS, _PLAIN_RISK = 200, 1e-4
_MAX_REASON = 300

NOT_REACHED = "The audit ended before its turn."
NO_CHECK = "It has no numeric check with a margin."
NO_RANDOMNESS = "It draws no random data."
TOO_FEW = "Too few trials fitted in the budget for a prediction."
OWN_DATA = "It passes only on the data of its pinned seed."


def judge(survey: Survey) -> AuditedTest:
    status, reason = status_of(survey)
    result, keys = survey.result, _in_order(survey, status)
    found = AuditedTest(
        survey.test,
        status,
        survey.trials,
        survey.failures,
        reason=shorten(printable(reason), _MAX_REASON),
        pinned=survey.is_pinned or not survey.unpin,
        checks=tuple(_checked(survey, key) for key in keys[:_KEPT_CHECKS]),
        margins=_histogram(survey.series[keys[0]], survey.non_finite) if keys else None,
    )
    if result is None or status is Status.UNMEASURED:
        return found
    detected = [one for key in keys if (one := _detects(survey, key))]
    found = replace(
        found,
        detects=detected[0] if status is Status.LOOSE else min(detected, default=None),
        fix=survey.fix,
        cause=survey.cause,
        headline=survey.headline,
    )
    if result.failures:
        rate, interval = result.rate, result.interval
        replayed = (
            result if survey.is_pinned else replace(result, replay_options=_pinned(result.replay_options))
        )
        found = replace(
            found,
            failing_seeds=result.failing_seeds[:_KEPT_SEEDS],
            replay=replay_command(replayed, result.failing_seeds[0]),
        )
    else:
        prediction = survey.prediction
        # Exact comparisons have no tail, so only the count bounds their rate.
        has_no_tail = survey.is_random and all(one.is_exact for one in survey.series.values())
        counted = rates.interval(0, result.trials)[1]
        high = counted if has_no_tail else max(min(prediction.high, counted), prediction.rate)
        rate, interval = prediction.rate, (prediction.low, high)
    return replace(found, predicted_rate=rate, predicted_interval=interval, ci_rate=_ci_rate(survey, rate))


def status_of(survey: Survey) -> tuple[Status, str]:
    """With its reason."""
    result = survey.result
    if result and result.failures:
        if survey.fails_only_when_measured:
            return Status.UNMEASURED, "It fails only while its checks are measured."
        if result.failures < result.trials:
            return Status.FLAKY, result.groups[0].diagnosis.error
        if survey.is_pinned and not (survey.as_written and survey.as_written.failures):
            return Status.UNMEASURED, "It fails on other seeds than its pinned one."
        return Status.BROKEN, result.groups[0].diagnosis.error
    if why := _why_unmeasured(survey):
        return Status.UNMEASURED, why
    if (rate := survey.prediction.rate) > RISKY_RATE:
        is_clear = survey.measured >= _SURE_MARGINS or rate >= _PLAIN_RISK
        return (Status.AT_RISK, "") if is_clear else (Status.UNMEASURED, TOO_FEW)
    if survey.loose:
        return Status.LOOSE, "" if survey.unpin else OWN_DATA
    if not survey.unpin:
        return Status.UNMEASURED, OWN_DATA
    if set(survey.suspects) - set(survey.missed):
        return Status.UNMEASURED, "A check looks loose, and the audit ended before that was tried."
    if survey.is_random and (survey.measured if survey.varies else survey.trials) < FEWEST_MARGINS:
        return Status.UNMEASURED, TOO_FEW
    return Status.SOUND, "" if survey.is_random else NO_RANDOMNESS


def _why_unmeasured(survey: Survey) -> str | None:
    result, shared = survey.result, survey.in_one_process
    if survey.error:
        return survey.error
    if result and result.skipped and not result.trials:
        return f"Skipped: {result.skip_reason or 'no reason given'}"
    if shared and survey.trials_to_clear:
        return (
            f"{shared.failures:,} of {plural(shared.trials, 'trial')} failed in one process, and none of"
            f" {survey.trials:,} in a process of its own."
        )
    if survey.measured < 2:
        return (
            f"It is too slow: two trials took over {duration(survey.waited)}."
            if survey.waited
            else NOT_REACHED
        )
    return None if survey.series else NO_CHECK if survey.unpin else OWN_DATA


def _ci_rate(survey: Survey, rate: float) -> float:
    written = survey.as_written
    if not survey.is_pinned:
        return rate
    # A global seed that is set at import is replaced in any trial, so CI's own data was never seen.
    if written is None or written.unpinned:
        return 0.0
    return written.rate if (written.pinned or survey.pin_matters) and not written.seeded_by_date else rate


def _pinned(options: tuple[str, ...]) -> tuple[str, ...]:
    return options[1:] if options[:1] == ("--unpin",) else options


def _in_order(survey: Survey, status: Status) -> list[Key]:
    loose, predictions = survey.loose if status is Status.LOOSE else [], survey.predictions

    def weight(key: Key) -> tuple[float, bool, float, float]:
        one, prediction = survey.series[key], predictions[key]
        used = one.used or 0.0
        return (one.detects or 0) * (key in loose), one.has_failed, prediction.rate if prediction else 0, used

    return sorted(survey.series, key=weight, reverse=True)


def _detects(survey: Survey, key: Key) -> float | None:
    """Only a loop's worst turn is measured, and another turn may have caught the injected error."""
    series = survey.series[key]
    is_caught = survey.missed.get(key) is False
    return min(series.detects, series.gross_error) if series.detects and is_caught else series.detects


def _checked(survey: Survey, key: Key) -> AuditedCheck:
    one = survey.series[key]
    return AuditedCheck(
        one.place,
        one.check.dtype,
        one.used,
        one.error,
        _detects(survey, key),
        key in survey.loose,
        survey.predictions[key],
    )


def _histogram(series: Series, non_finite: set[int]) -> Histogram | None:
    if series.used is None:
        return None
    counts = [0] * len(_LABELS)
    for seed, margin in zip(series.seeds, series.margins.tolist(), strict=True):
        counts[bisect.bisect_left(_EDGES, margin)] += seed not in non_finite
    first = min([index for index, count in enumerate(counts) if count] + [len(_EDGES) - 1])
    trials = plural(sum(counts) + len(non_finite), "trial")
    title = f"Error as a multiple of the bound at {series.place}, in {trials}"
    finite = Histogram(title, _LABELS[first:], tuple(counts[first:]), len(_EDGES) - first)
    return with_non_finite(finite, len(non_finite))
