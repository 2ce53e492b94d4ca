"""The first thing that a test's page says: whether a change is to blame."""

from bot.findings.finding import Verdict
from bot.pages.results import Result

_UNKNOWN = "It is not known whether {} is to blame."
_ANSWERS = {
    Verdict.BROKEN: ("{} is to blame.", "It broke this test."),
    Verdict.WORSE: ("{} is to blame.", "It made this test fail more often."),
    Verdict.NEW: ("{} adds this test.", "There is no earlier version to compare with."),
    Verdict.FLAKY_BEFORE: ("{} is not to blame.", "The test was flaky before it."),
    Verdict.FAILED_BEFORE: ("{} is not to blame.", "The test failed in this way before it."),
    Verdict.TOO_RARE: (_UNKNOWN, "The failure is too rare to compare with the base."),
    Verdict.NOT_REPRODUCED: (_UNKNOWN, "The failure did not happen again on the runner."),
    Verdict.PENDING: (_UNKNOWN, "The test is being rerun."),
    Verdict.NOT_RERUN: (_UNKNOWN, "Its code has not been rerun."),
}


def blame(result: Result) -> tuple[str, str] | None:
    """The answer and its reason. None where no change is in question."""
    finding = result.finding
    if not (result.commit and (finding or result.evidence.reruns)):
        return None
    if result.pull is None:
        return "No open pull request is to blame.", "This evidence is from the default branch."
    answer, reason = _UNKNOWN, "No comparison with its base settles that."
    if finding and finding.clears_change and not finding.head:
        answer, reason = "The base of {} already fails in this way.", "Its own code has not been rerun."
    elif finding:
        answer, reason = _ANSWERS.get(finding.verdict, (answer, reason))
    sentence = answer.format(f"pull request #{result.pull}")
    return sentence[0].upper() + sentence[1:], reason
