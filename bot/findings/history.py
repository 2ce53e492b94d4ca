"""Which of a pull request's CI runs still speak for it."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import groupby

from sqlite_utils import Database

from bot.findings.retries import passed_again
from bot.store import runs, sightings
from bot.store.pulls import Pull
from bot.store.runs import Run


@dataclass(frozen=True)
class History:
    # Oldest commit first, whatever order the events came in.
    runs: list[Run]
    # The failed runs whose findings are shown.
    shown: list[Run]
    # Set once every workflow with findings has run without any on a newer commit: those runs.
    superseded_by: list[Run]
    # Red runs that leave open what failed, and that nothing newer has answered. None of them is shown.
    open_questions: list[Run]

    @property
    def has_unread_report(self) -> bool:
        return any(run.reading in ("partial", "unreadable") for run in self.open_questions)

    def merge_sha(self, sha: str) -> str | None:
        return next((run.merge_sha for run in reversed(self.runs) if run.sha == sha and run.merge_sha), None)


def load_history(db: Database, pull: Pull) -> History:
    by_time = runs.of_pull(db, pull.repository_id, pull.number)
    # Reopening or a manual start can run an old commit late, so a commit ranks by its first run.
    first_seen = {sha: rank for rank, sha in enumerate(dict.fromkeys(run.sha for run in by_time))}
    ordered = sorted(by_time, key=lambda run: (run.sha == pull.head_sha, first_seen[run.sha]))
    numeric = sightings.runs_with_failures(db, ordered, numeric=True)
    with_findings = [run for run in ordered if run.id in numeric and not run.passed]
    # A red run with no failed test may have stopped before its tests, so it says nothing of them.
    # Nor does one with other failures, if part of its report is missing.
    whole = [run for run in ordered if run.reading == "whole"]
    tested = numeric | sightings.runs_with_failures(db, whole, numeric=False)
    latest = {run.workflow: run for run in ordered if run.passed or run.id in tested}
    once_red = dict.fromkeys(run.workflow for run in with_findings)
    questions = _open_questions(db, ordered, tested, once_red)
    if standing := [run for run in with_findings if run.sha == latest[run.workflow].sha]:
        return History(ordered, standing, [], questions)
    commits = [list(group) for _, group in groupby(with_findings, key=lambda run: run.sha)]
    newer = [latest[workflow] for workflow in once_red]
    return History(ordered, commits[-1] if commits else [], newer, questions)


def _open_questions(
    db: Database, ordered: list[Run], tested: set[int], once_red: Collection[str]
) -> list[Run]:
    """A run with no report at all matters only in a workflow that had findings: it may be a linter's."""
    newest = {run.workflow: run for run in ordered}
    last_attempts = {run.external_id: run for run in ordered}.values()
    return [
        run
        for run in last_attempts
        if not (run.passed or run.id in tested) and run.sha == newest[run.workflow].sha
        if run.reading in ("partial", "unreadable")
        or (run.workflow in once_red and run is newest[run.workflow])
        if not passed_again(db, run)
    ]
