"""What the weekly issue and the repository page say of a test's week."""

from dataclasses import replace

from bot.findings.weekly.summary import Entry
from bot.views.answer import Answer
from bot.views.finding import answer_from_finding, fix_pull, how_to_apply
from bot.views.investigation import answer_from_investigation, brief_action, brief_cause, next_step
from bot.views.text import present


def trend(entry: Entry) -> str:
    if entry.new or entry.returned:
        return "new" if entry.new else "returned"
    now, before = entry.cost.runs, entry.runs_week_before
    return "level" if now == before else f"{'up' if now > before else 'down'} from {before:,}"


def answer_from_entry(entry: Entry) -> Answer | None:
    """For the test's maintainer, so with no word on a pull request. A real bug leads."""
    if (finding := entry.finding) is None:
        return None
    answer = answer_from_finding(finding, entry.cost.test)
    if (found := finding.bug or finding.investigation) is None:
        return answer
    own = answer_from_investigation(found, entry.cost.test)
    action, command = next_step(found, own.evidence, how_to_apply(found, finding.directory, on_request=False))
    brief = answer.brief
    if finding.bug:
        brief = replace(brief, cause=brief_cause(found), action=brief_action(found))
    notes = present([*own.notes, not finding.bug and fix_pull(finding.fix_pull)])
    return replace(own, change="", action=action, command=command, notes=notes, brief=brief)
