"""The pull requests that the bot has opened: one row for each test that one fixes or quarantines."""

import time
from typing import Literal

from sqlite_utils import Database

from bot.store.database import Row, insert
from bot.store.jobs import Purpose, StoredJob

State = Literal["open", "merged", "closed"]


class Proposal(Row):
    repository_id: int
    number: int
    test: str
    purpose: Purpose
    job_id: int
    state: State


def add(db: Database, job: StoredJob, test: str, number: int, digest: str) -> None:
    values = {"repository_id": job.repository_id, "number": number, "test": test, "purpose": job.purpose}
    values |= {"job_id": job.id, "digest": digest, "state": "open", "created_at": time.time()}
    insert(db, "proposals", values, "ON CONFLICT DO NOTHING")


def of_pull(db: Database, repository_id: int, number: int) -> list[Proposal]:
    sql = "SELECT * FROM proposals WHERE repository_id = ? AND number = ?"
    return Proposal.select(db, sql, repository_id, number)


def standing(db: Database, repository_id: int, purpose: Purpose, test: str) -> Proposal | None:
    """The test's open one, or else its last that merged."""
    sql = """SELECT * FROM proposals WHERE repository_id = ? AND test = ? AND purpose = ?
             AND state != 'closed' ORDER BY state != 'open', number DESC"""
    return Proposal.first(db, sql, repository_id, test, purpose)


def open_number(
    db: Database, repository_id: int, purpose: Purpose, test: str, digest: str = ""
) -> int | None:
    """For this test, or with this very change: one patch may fix several of a test's parameters."""
    sql = """SELECT * FROM proposals WHERE repository_id = ? AND purpose = ? AND state = 'open'
             AND (test = ? OR digest = ?)"""
    found = Proposal.first(db, sql, repository_id, purpose, test, digest)
    return found.number if found else None


def set_state(db: Database, repository_id: int, number: int, state: State) -> None:
    sql = "UPDATE proposals SET state = ? WHERE repository_id = ? AND number = ?"
    db.execute(sql, [state, repository_id, number])
