"""All that is said on one pull request: a count of its failures, an answer for each, and notes."""

from collections import Counter
from dataclasses import dataclass

from analyzers.failures.labels import kind_label
from analyzers.failures.model import Kind
from bot.findings.finding import Attribution, Finding
from bot.findings.history import History
from bot.findings.pull import PullFindings
from bot.store.runners import Runner
from bot.store.runs import Run
from bot.views import quarantine
from bot.views.answer import Answer
from bot.views.counts import BROKEN_ENVIRONMENT, KNOCKED_ON, NOT_NUMERIC, NOT_READ, RETRIED, count_failures
from bot.views.finding import answer_from_finding
from bot.views.jobs import waiting_for
from bot.views.names import short_names
from bot.views.text import code, commit, listed, naming, present

SHOWN_NOTES = 8
SHOWN_RUNS = 8
# Each follows a count of tests, and "was" or "were" goes in the braces.
_REAL_BUG = "found a real bug"
_COUNTED_AS = {
    Attribution.BROKEN: "{} broken by this pull request",
    Attribution.WORSE: "{} made worse by this pull request",
    Attribution.NEW: "{} added by this pull request",
    Attribution.FLAKY_BEFORE: "{} already flaky",
    Attribution.FAILED_BEFORE: "also failed without this pull request",
    Attribution.TOO_RARE: "failed too rarely to compare with the base",
    Attribution.NOT_REPRODUCED: "did not fail again",
    Attribution.NOT_COMPARED: "could not be compared with the base",
    Attribution.PENDING: "{} queued for reruns",
    Attribution.NOT_RERUN: "{} not rerun",
}
_MISSING = {
    "absent": "and left no test report.",
    "unreadable": "and its test report could not be read.",
    "partial": "and only part of its test report could be read.",
    "whole": "although no test in its report failed.",
}


@dataclass(frozen=True)
class PullView:
    summary: str
    # One for each of the findings, in their order.
    answers: list[Answer]
    notes: tuple[str, ...]


def view_of_pull(state: PullFindings, runners: list[Runner]) -> PullView:
    names = short_names([finding.failure.case for finding in state.findings])
    faults = Counter(finding.failure.case.full for finding in state.findings)
    answers = [
        answer_from_finding(finding, name, several=faults[finding.failure.case.full] > 1)
        for finding, name in zip(state.findings, names, strict=True)
    ]
    return PullView(summary(state), answers, present(_notes(state, runners)))


def summary(state: PullFindings) -> str:
    # A test with two faults counts under the worse, and one that failed before excuses no other.
    not_numeric = set(state.not_numeric)
    unexcused = not_numeric | {one.failure.case.full for one in state.findings if not _excuses(one)}
    groups: dict[str, str] = {}
    for finding in state.findings:
        if not (_excuses(finding) and finding.failure.case.full in unexcused):
            is_bug = finding.real_bug and not finding.blames_change
            groups.setdefault(
                finding.failure.case.full, _REAL_BUG if is_bug else _COUNTED_AS[finding.attribution]
            )
    counts = Counter(groups.values())
    counts[_COUNTED_AS[Attribution.NOT_RERUN]] += state.unlisted.total()
    unread = sum(run.unlisted for run in state.history.shown)
    return count_failures(
        {**counts, KNOCKED_ON: state.echoes, NOT_NUMERIC: len(not_numeric - groups.keys()), NOT_READ: unread}
    )


def _excuses(finding: Finding) -> bool:
    return finding.clears_change and not finding.real_bug


def _notes(state: PullFindings, runners: list[Runner]) -> list[object]:
    shown, jobs = state.history.shown, [job for finding in state.findings for job in finding.jobs]
    unlisted = [f"{count:,} × {kind_label(Kind(kind))}" for kind, count in state.unlisted.most_common()]
    fork_not_run = state.pull.fork and not any(job.side == "head" for job in jobs)
    older = present(f"{code(run.title)} on {commit(run.sha)}" for run in shown if run.sha != state.sha)
    return [
        any(run.broken_environment for run in shown) and BROKEN_ENVIRONMENT,
        unlisted and f"These failures are not listed: {listed(unlisted, len(unlisted))}.",
        naming("These failures are not numeric, so read them in CI's log:", state.not_numeric),
        naming(RETRIED, state.passed_on_retry),
        older and f"Some findings are from an earlier commit, and have no newer run yet: {listed(older)}.",
        *quarantine.notes(state.quarantine, [one.failure for one in state.findings], SHOWN_NOTES),
        fork_not_run and "A fork's code runs only when a maintainer comments `/flaky rerun`.",
        *(waiting_for(job, runners) for job in jobs),
        *present(note for run in shown for note in run.notes)[:SHOWN_NOTES],
        state.repository.settings_error,
        state.repository.quarantine_error,
    ]


def what_is_missing(run: Run) -> str:
    """Follows the name of a red run that leaves open what failed."""
    return f"failed on {commit(run.sha)}, {_MISSING[run.reading]} Read its log."


def notes_on_open_questions(history: History) -> tuple[str, ...]:
    return present(note for run in history.open_questions[-SHOWN_RUNS:] for note in run.notes)[:SHOWN_NOTES]
