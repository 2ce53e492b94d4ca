"""The one automatic comment on a pull request."""

from bot.findings.history import History
from bot.findings.pull import PullFindings
from bot.findings.quarantined import Quarantined
from bot.render.comments.answers import render_answers
from bot.render.comments.markdown import MAX_BODY, Markdown, bold, code, join, link
from bot.store.runners import Runner
from bot.views import quarantine
from bot.views.links import Links
from bot.views.pull import SHOWN_NOTES, SHOWN_RUNS, notes_on_open_questions, view_of_pull, what_is_missing
from bot.views.text import SHOWN_NAMES


def render_pull_comment(state: PullFindings, runners: list[Runner], links: Links | None) -> Markdown:
    view, newer = view_of_pull(state, runners), state.history.superseded_by
    at_work = links and any(finding.waiting() for finding in state.findings)
    return render_answers(
        "pull.md",
        view.answers,
        [links.test(one.failure.case.full, one.run.sha) if links else None for one in state.findings],
        sha=state.sha[:7],
        summary=view.summary,
        newer_sha=newer[-1].sha[:7] if newer else None,
        all_passed=all(run.passed for run in newer),
        notes=[*view.notes, *([watch_jobs(links, state.pull.number)] if links and at_work else [])],
        runs=_runs(state),
    )


def watch_jobs(links: Links, pull: int | None) -> Markdown:
    return link("Watch the jobs.", links.jobs(pull))


def render_open_questions(history: History) -> Markdown:
    """Goes above all else in the comment."""
    questions = history.open_questions[-SHOWN_RUNS:]
    failed = [join([link(code(run.title), run.url), what_is_missing(run)]) for run in questions]
    older = history.shown and bold("The findings below are from other runs, and do not explain this one.")
    heading = _heading(questions[-1].sha, "It is not known what failed.")
    return join([heading, *failed, *notes_on_open_questions(history), older], "\n\n")


def render_alarms(sha: str, alarms: list[Quarantined]) -> Markdown:
    heading = _heading(sha, "CI is green only because of the quarantine.")
    return join([heading, *map(quarantine.status, alarms[:SHOWN_NOTES])], "\n\n")


def one_comment(sha: str, parts: list[Markdown]) -> Markdown:
    """The most pressing part comes first, and the last ones are left out where not all fit."""
    while len(parts) > 1 and sum(map(len, parts)) > MAX_BODY:
        parts = parts[:-1]
    return join(parts, "\n\n---\n\n") or _heading(sha, "There is nothing to report any more.")


def _heading(sha: str, sentence: str) -> Markdown:
    return join([bold("numflake"), code(sha[:7]), sentence], " · ")


def _runs(state: PullFindings) -> Markdown:
    described = []
    for run in state.history.shown[-SHOWN_RUNS:]:
        title = link(code(run.title), run.url)
        jobs = join(map(code, run.failed_jobs[:SHOWN_NAMES]), ", ")
        described.append(
            join([title, run.attempt > 1 and f"attempt {run.attempt}", jobs and Markdown(f"({jobs})")])
        )
    return join(described, ", ")
