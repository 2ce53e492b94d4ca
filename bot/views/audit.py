"""An audit in words, the same in the terminal, the comment and the page."""

from collections import Counter

from analyzers.audits import FINDINGS, RISKY_RATE, Audit, AuditedTest, Status
from analyzers.failures.labels import format_number
from analyzers.investigations import Cause
from analyzers.rates import RAREST, format_interval, format_percent, how_often, one_in
from analyzers.words import duration, plural
from bot.views.evidence import brief_fix
from bot.views.text import capitalised

CAVEAT = (
    "A predicted rate is estimated from how close passing trials come to failing. It cannot rule out a rare"
    " bug, which gives no such warning."
)
_REASONS_SHOWN = 4


def label(status: Status) -> str:
    return status.replace("_", " ")


def headline(audit: Audit) -> str:
    if not audit.tests:
        return (
            "No test that runs here was added or edited" if audit.warnings else "No test was added or edited"
        )
    counts = Counter(one.status for one in audit.tests)
    parts = ", ".join(f"{counts[status]:,} {label(status)}" for status in Status if counts[status])
    if bugs := sum(one.cause is Cause.BUG for one in audit.tests):
        parts = parts.replace(" flaky", f" flaky ({bugs:,} from a real bug)")
    return f"{plural(len(audit.tests), 'test')} audited in {duration(audit.seconds)}: {parts}"


def finding(test: AuditedTest) -> str:
    """What the status rests on, in a sentence or two."""
    check = test.checks[0] if test.checks else None
    seeds = " with its pinned seed changed" * test.pinned
    if test.status is Status.UNMEASURED:
        return test.reason
    if test.status is Status.BROKEN:
        return f"It failed {'all ' * (test.trials > 1)}{plural(test.trials, 'trial')}."
    if test.status is Status.FLAKY:
        cause = f" {capitalised(test.headline)}." if test.cause not in (None, Cause.INCONCLUSIVE) else ""
        interval = format_interval(test.failures, test.trials)
        return (
            f"It failed {test.failures:,} of {test.trials:,} trials{seeds} (95% interval: {interval}).{cause}"
        )
    if test.status is Status.LOOSE and check:
        seen = f"the largest seen is {_size(check.error)}" if check.error else "no error was seen"
        return f"The check at {check.place} would pass an error of {_size(test.detects or 0)}; {seen}."
    used = (
        f" The check at {check.place} used {_size(check.used)} of its bound." if check and check.used else ""
    )
    if test.status is Status.AT_RISK:
        none = f"none of {test.trials:,} trials did"
        return f"It is predicted to fail {predicted(test)}{seeds}, though {none}.{used}"
    catches = f" It catches an error of {_size(test.detects)}." if test.detects else ""
    return f"{test.reason or f'None of {test.trials:,} trials failed{seeds}.'}{used}{catches}"


def predicted(test: AuditedTest) -> str:
    low, high = test.predicted_interval or (0.0, 1.0)
    ends = f"{one_in(high)} to {one_in(low)}" if low > RAREST else f"at most {one_in(high)}"
    return f"{how_often(test.predicted_rate or 0.0)} (95% interval: {ends})"


def fix_in_words(test: AuditedTest) -> str:
    if test.fix is None:
        return "fix the code" if test.cause is Cause.BUG else ""
    return brief_fix(test.fix)


def cost(audit: Audit) -> str:
    """How often these tests turn CI red."""
    share = audit.red_share
    if all(one.status is Status.UNMEASURED for one in audit.tests):
        return "No test was measured."
    if share <= RISKY_RATE:
        return f"The measured tests are predicted to turn fewer than {one_in(RISKY_RATE)} CI runs red."
    basis = "counted" if all(one.failures for one in audit.main_causes) else "partly predicted"
    basis = basis if any(one.failures for one in audit.main_causes) else "predicted"
    runs = f"about {format_number(100 * share, 2)} in 100" if share >= 0.001 else f"about {one_in(share)}"
    return f"These tests turn {runs if share < 0.995 else 'all'} CI runs red ({basis}, before any retries)."


def share_of_red(test: AuditedTest) -> str:
    if test.ci_rate >= 0.995:
        return "every CI run"
    return f"{one_in(test.ci_rate)}{'' if test.failures else ', predicted'}"


def notes(audit: Audit) -> list[str]:
    """What a reader has to know of the tests that are not listed."""
    found = ["The audit ended early, so this is a partial result."] * audit.partial
    if pinned := sum(one.pinned and one.status is not Status.UNMEASURED for one in audit.tests):
        found.append(
            f"Pinned seeds were changed in {plural(pinned, 'test')}. CI keeps those seeds, so such a"
            " test's rate is the chance that it turns red when its random numbers change."
        )
    unmeasured = (one.reason for one in audit.tests if one.status is Status.UNMEASURED)
    reasons = Counter(reason.partition(":")[0].rstrip(".") for reason in unmeasured)
    for reason, count in reasons.most_common(_REASONS_SHOWN):
        found.append(f"{count:,} unmeasured: {reason[:1].lower()}{reason[1:]}.")
    mendable = (one for one in audit.tests if one.status in FINDINGS and one.status is not Status.BROKEN)
    if untried := sum(not (one.fix or one.cause) for one in mendable):
        found.append(
            f"No time was left to try a patch for {plural(untried, 'test')}. Audit fewer, or for longer."
        )
    return [*found, *audit.warnings]


def _size(share: float) -> str:
    if share >= 10:
        return f"{float(f'{share:.1e}'):,g} times the values"
    return format_percent(share) if share >= 1e-3 else format_number(share)
