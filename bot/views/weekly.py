"""What the weekly issue and the repository page say of a test's week."""

from dataclasses import replace

from bot.views.answer import Answer
from bot.views.finding import answer_from_finding
from bot.views.investigation import brief_action, brief_cause
from bot.weekly.summary import Entry


def trend(entry: Entry) -> str:
    if entry.new or entry.returned:
        return "new" if entry.new else "returned"
    now, before = entry.cost.runs, entry.runs_week_before
    return "level" if now == before else f"{'up' if now > before else 'down'} from {before:,}"


def answer_from_entry(entry: Entry) -> Answer | None:
    """A real bug leads, even where CI met another of the test's faults."""
    if (finding := entry.finding) is None:
        return None
    answer = answer_from_finding(finding, entry.cost.test)
    if finding.bug is None:
        return answer
    return replace(
        answer, brief=replace(answer.brief, cause=brief_cause(finding.bug), action=brief_action(finding.bug))
    )
