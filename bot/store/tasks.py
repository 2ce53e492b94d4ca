"""The worker's durable queue. A task stays queued until it is done, so a killed worker runs it again."""

import json
import time
from collections.abc import Collection
from enum import StrEnum
from typing import Any

from pydantic import Json
from sqlite_utils import Database

from bot.store.database import Row, insert

SERVICE = 0
# After so many attempts that left no error, a task may be what kills the worker.
DEATHS_IN_COMPANY = 3


class Duty(StrEnum):
    TRIAGE_RUN = "triage_run"
    TRIAGE_UPLOAD = "triage_upload"
    OBEY_COMMAND = "obey_command"
    FOLLOW_PULL = "follow_pull"
    FOLLOW_INSTALLATION = "follow_installation"
    FOLLOW_REPOSITORY = "follow_repository"
    FOLLOW_JOB = "follow_job"
    LOOK_UP_CONTEXT = "look_up_context"
    PUBLISH_COMMENT = "publish_comment"
    PUBLISH_REPLY = "publish_reply"
    PUBLISH_CHECK = "publish_check"
    SUGGEST_PATCH = "suggest_patch"
    AUDIT_WHEN_GREEN = "audit_when_green"
    PROPOSE = "propose"
    DISPATCH_JOB = "dispatch_job"
    COLLECT_DISPATCHED = "collect_dispatched"
    CANCEL_DISPATCHED = "cancel_dispatched"
    POST_WEEKLY = "post_weekly"
    FETCH_MISSED = "fetch_missed"
    PRUNE = "prune"


class Task(Row):
    id: int
    duty: Duty
    repository_id: int
    key: str
    payload: Json[dict[str, Any]]
    revision: int
    attempts: int
    error: str | None
    queued_at: float

    @property
    def may_kill_the_worker(self) -> bool:
        return self.attempts >= DEATHS_IN_COMPANY and self.error is None


def add_once(
    db: Database, duty: Duty, repository_id: int, key: object, payload: dict[str, Any] | None = None
) -> bool:
    """False where one with this key was queued before, which makes a redelivered event harmless."""
    return insert(db, "tasks", _row(duty, repository_id, key, payload, 0), "ON CONFLICT DO NOTHING") > 0


def request(db: Database, duty: Duty, repository_id: int, key: object, delay: float = 0) -> None:
    """Have a task run once more after now. Requests that pile up share one run, and keep its back-off."""
    insert(
        db,
        "tasks",
        _row(duty, repository_id, key, None, delay),
        """ON CONFLICT DO UPDATE SET
            revision = revision + 1,
            due_at = CASE WHEN state != 'queued' THEN excluded.due_at
                          WHEN error IS NULL THEN min(due_at, excluded.due_at) ELSE due_at END,
            queued_at = iif(state = 'queued', queued_at, excluded.queued_at),
            attempts = iif(state = 'queued', attempts, 0),
            error = iif(state = 'queued', error, NULL),
            state = 'queued'""",
    )


def _row(
    duty: Duty, repository_id: int, key: object, payload: dict[str, Any] | None, delay: float
) -> dict[str, Any]:
    now = time.time()
    return {
        "duty": duty,
        "repository_id": repository_id,
        "key": str(key),
        "payload": json.dumps(payload or {}),
        "queued_at": now,
        "due_at": now + delay,
    }


def keys_queued_since(db: Database, duty: Duty, moment: float) -> list[str]:
    sql = (
        "SELECT key FROM tasks INDEXED BY tasks_by_due WHERE state = 'queued' AND duty = ? AND queued_at > ?"
    )
    return [key for (key,) in db.execute(sql, [duty, moment])]


def start_next(db: Database, running: Collection[Task] = ()) -> Task | None:
    """Of a repository with none `running`. Following a job goes first, since a runner waits for it.

    The attempt is counted before it is made, so a task that kills the worker is set aside too. Two
    that may do so never run together, or the one would use up the other's attempts.
    """
    due = """SELECT * FROM tasks WHERE state = 'queued' AND due_at <= ?
             AND repository_id NOT IN (SELECT value FROM json_each(?))
             AND NOT (? AND attempts >= ? AND error IS NULL) ORDER BY duty != ?, due_at, id"""
    busy = json.dumps([one.repository_id for one in running])
    wary = any(one.may_kill_the_worker for one in running)
    if task := Task.first(db, due, time.time(), busy, wary, DEATHS_IN_COMPANY, Duty.FOLLOW_JOB):
        db.execute("UPDATE tasks SET attempts = attempts + 1 WHERE id = ?", [task.id])
    return task


def finish(db: Database, task: Task) -> None:
    """A task that was requested again while it ran stays queued."""
    db.execute(
        """UPDATE tasks SET state = iif(revision = ?, 'done', 'queued'), payload = '{}', attempts = 0,
           error = NULL, due_at = max(due_at, ?) WHERE id = ?""",
        [task.revision, time.time(), task.id],
    )


def retry(db: Database, task: Task, delay: float, error: str, *, counted: bool = True) -> None:
    db.execute(
        "UPDATE tasks SET due_at = ?, error = ?, attempts = ? WHERE id = ?",
        [time.time() + delay, error, task.attempts + counted, task.id],
    )


def set_aside(db: Database, task: Task, error: str) -> None:
    db.execute("UPDATE tasks SET state = 'set_aside', error = ? WHERE id = ?", [error, task.id])


def hasten(db: Database, repository_id: int) -> None:
    """Try a repository's failed tasks again now, since their cause may be gone."""
    db.execute(
        """UPDATE tasks SET state = 'queued', attempts = 0, due_at = ?
           WHERE repository_id = ? AND state != 'done' AND error IS NOT NULL""",
        [time.time(), repository_id],
    )


def all_set_aside(db: Database) -> list[Task]:
    return Task.select(db, "SELECT * FROM tasks WHERE state = 'set_aside' ORDER BY id")


def revive_set_aside(db: Database) -> int:
    revive = "UPDATE tasks SET state = 'queued', attempts = 0, error = NULL WHERE state = 'set_aside'"
    return db.execute(revive).rowcount
