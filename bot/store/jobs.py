"""Jobs for runners: what each is, and adding, finding and cancelling them. `leases` hands them out."""

import time
from typing import Any, Literal, cast

from pydantic import Json
from sqlite_utils import Database

from bot.store import tasks
from bot.store.database import Row, insert, transaction
from bot.store.repositories import Repository
from bot.store.tasks import Duty
from gpu_runner.protocol import JobTask, Outcome, Work

Side = Literal["head", "base"]
# What a job is for, unless it is to explain a failure: a pull request with a fix or a quarantine entry, the
# rerun after a fix has merged, or an audit.
Purpose = Literal["fix", "quarantine", "confirm", "audit"]
EXPLAINS = "purpose IS NULL"
UNFINISHED = "state IN ('queued', 'running')"


class StoredJob(Row):
    id: int
    repository_id: int
    pull: int | None
    command_id: int | None
    sha: str
    test: str
    side: Side
    task: JobTask
    purpose: Purpose | None
    # What came of a fix or a quarantine, in Markdown. Empty where another job took it over.
    answer: str | None
    work: Json[Work]
    needs_gpu: bool
    workflow: str | None
    state: Literal["queued", "running", "done", "cancelled"]
    runner: str | None
    lease: str | None
    leased_at: float | None
    progressed: bool
    lost_leases: int
    # One sentence on the outage that it last met, while it waits to be tried again.
    setback: str | None
    retries: int
    stage: str
    # The last checkpoint, until the job is done.
    outcome: Json[Outcome] | None
    created_at: float
    # Its place in the queue, which all the jobs for one verdict share.
    queued_at: float
    finished_at: float | None

    @property
    def unfinished(self) -> bool:
        return self.state in ("queued", "running")

    @property
    def so_far(self) -> Outcome:
        return self.outcome or Outcome()


def add(
    db: Database,
    repository: Repository,
    work: Work,
    *,
    pull: int | None,
    sha: str,
    side: Side,
    needs_gpu: bool,
    command_id: int | None = None,
    purpose: Purpose | None = None,
    answer: str | None = None,
    queued_at: float | None = None,
) -> None:
    """With an `answer` there is nothing to run, and the job only holds its place in a reply."""
    now = time.time()
    workflow = repository.settings.runner_workflow
    values = {
        "repository_id": repository.id,
        "pull": pull,
        "command_id": command_id,
        "sha": sha,
        "test": work.case.full,
        "side": side,
        "task": work.task,
        "work": work.model_dump_json(),
        "needs_gpu": needs_gpu,
        "workflow": workflow,
        "urgent": command_id is not None,
        "created_at": now,
        "queued_at": queued_at or now,
        "purpose": purpose,
    }
    if answer:
        values |= {"answer": answer, "state": "done", "finished_at": now}
    with transaction(db):
        job_id = insert(db, "jobs", values)
        if workflow and not answer:
            tasks.add_once(db, Duty.DISPATCH_JOB, repository.id, job_id)


def where(db: Database, condition: str, *parameters: Any) -> list[StoredJob]:
    return StoredJob.select(db, f"SELECT * FROM jobs WHERE {condition} ORDER BY id", *parameters)


def newest(db: Database, most: int, condition: str, *parameters: Any) -> list[StoredJob]:
    """Newest first."""
    ids = f"id IN (SELECT id FROM jobs WHERE {condition} ORDER BY id DESC LIMIT {most})"
    return where(db, ids, *parameters)[::-1]


def get(db: Database, job_id: int) -> StoredJob | None:
    return next(iter(where(db, "id = ?", job_id)), None)


def at_commit(db: Database, repository_id: int, pull: int | None, sha: str) -> list[StoredJob]:
    return where(db, f"repository_id = ? AND pull IS ? AND sha = ? AND {EXPLAINS}", repository_id, pull, sha)


def of_test_at(db: Database, repository_id: int, test: str, pull: int | None, sha: str) -> list[StoredJob]:
    condition = f"repository_id = ? AND test = ? AND pull IS ? AND sha = ? AND {EXPLAINS}"
    return where(db, condition, repository_id, test, pull, sha)


def unfinished_since(db: Database, repository_id: int, pull: int, sha: str) -> float | None:
    """When the work that is still going on at a commit was first queued. None where there is none."""
    sql = f"SELECT max(queued_at) FROM jobs WHERE repository_id = ? AND pull = ? AND sha = ? AND {UNFINISHED}"
    return cast(float | None, db.execute(sql, [repository_id, pull, sha]).fetchone()[0])


def of_command(db: Database, repository_id: int, pull: int, command_id: int) -> list[StoredJob]:
    return where(db, "repository_id = ? AND pull = ? AND command_id = ?", repository_id, pull, command_id)


def awaited_by(db: Database) -> list[tuple[int, int | None, int | None]]:
    """The repository, pull request and command of the queued jobs, each combination once."""
    return db.execute(
        "SELECT DISTINCT repository_id, pull, command_id FROM jobs WHERE state = 'queued'"
    ).fetchall()


def update(db: Database, job: StoredJob, **values: Any) -> None:
    assignments = ", ".join(f"{column} = ?" for column in values)
    db.execute(f"UPDATE jobs SET {assignments} WHERE id = ?", [*values.values(), job.id])


def close(db: Database, job: StoredJob, outcome: Outcome | None, state: str = "done") -> None:
    """End a job, and have the worker publish it and plan what follows from it."""
    with transaction(db):
        saved = outcome.model_dump_json() if outcome else None
        update(db, job, state=state, outcome=saved, lease=None, finished_at=time.time())
        tasks.request(db, Duty.FOLLOW_JOB, job.repository_id, job.id)


def cancel(db: Database, repository_id: int, condition: str = "1", *parameters: Any) -> int:
    """Cancel the unfinished jobs that match. Each keeps what it has counted so far."""
    with transaction(db):
        matching = where(
            db, f"{UNFINISHED} AND repository_id = ? AND {condition}", repository_id, *parameters
        )
        for job in matching:
            close(db, job, job.outcome, "cancelled")
            if job.workflow and job.state == "running":
                tasks.add_once(db, Duty.CANCEL_DISPATCHED, repository_id, job.id)
    return len(matching)
