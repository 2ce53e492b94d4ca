"""CI runs: one row for each attempt of a workflow, and for each upload from another CI system."""

import json
from typing import Any, Literal

from pydantic import BaseModel, Json
from sqlite_utils import Database

from bot.store.database import Row, insert

# How much of what a run's tests did is known. "absent" is a run that left no report, and no tests in a log.
Reading = Literal["whole", "partial", "unreadable", "absent"]


class RunFacts(BaseModel):
    """What the CI system says of a run, before its reports are read."""

    external_id: str
    attempt: int
    # What stays the same from one commit to the next, and its name for people.
    workflow: str
    title: str
    pull: int | None
    sha: str
    passed: bool
    # A new attempt keeps its run's creation time, so this orders commits.
    created_at: float
    finished_at: float
    seconds: float
    url: str | None
    # An upload's build, which all its shards share; empty where it names none.
    build: str | None = None


class Run(Row, RunFacts):
    id: int
    repository_id: int
    merge_sha: str | None
    failed_jobs: Json[list[str]]
    machines: str
    notes: Json[list[str]]
    properties: Json[dict[str, str]]
    broken_environment: bool
    reading: Reading = "whole"
    # Failures past the limit for one run, which have no sighting.
    unlisted: int = 0


def add(db: Database, repository_id: int, facts: RunFacts, **from_reports: Any) -> Run:
    values = facts.model_dump() | {"repository_id": repository_id}
    for name, value in from_reports.items():
        values[name] = json.dumps(value) if isinstance(value, list | dict) else value
    [run] = Run.select(db, "SELECT * FROM runs WHERE id = ?", insert(db, "runs", values))
    return run


def exists(db: Database, repository_id: int, external_id: str, attempt: int) -> bool:
    sql = "SELECT 1 FROM runs WHERE repository_id = ? AND external_id = ? AND attempt = ?"
    return db.execute(sql, [repository_id, external_id, attempt]).fetchone() is not None


def get(db: Database, repository_id: int, run_id: int) -> Run | None:
    return Run.first(db, "SELECT * FROM runs WHERE repository_id = ? AND id = ?", repository_id, run_id)


def of_pull(db: Database, repository_id: int, pull: int) -> list[Run]:
    """Oldest first. GitHub's times are whole seconds, and its run ids break a tie."""
    sql = """SELECT * FROM runs WHERE repository_id = ? AND pull = ?
             ORDER BY created_at, CAST(external_id AS INTEGER), attempt, id"""
    return Run.select(db, sql, repository_id, pull)


def of_branch_until(db: Database, run: Run, most: int) -> list[Run]:
    """This run and its workflow's runs on the default branch before it, newest first."""
    sql = """SELECT * FROM runs INDEXED BY runs_by_time WHERE repository_id = ? AND finished_at <= ?
             AND workflow = ? AND pull IS NULL ORDER BY finished_at DESC, id DESC LIMIT ?"""
    return Run.select(db, sql, run.repository_id, run.finished_at, run.workflow, most)


def name_failed_jobs(db: Database, run: Run, machine_by_job: dict[str, str]) -> None:
    machines = ", ".join(sorted(set(filter(None, machine_by_job.values())))) or run.machines
    sql = "UPDATE runs SET failed_jobs = ?, machines = ? WHERE id = ?"
    db.execute(sql, [json.dumps(list(machine_by_job)), machines, run.id])


def properties_until(db: Database, run: Run, most: int) -> dict[int, dict[str, str]]:
    """Of this run and its workflow's runs before it, by id, newest first."""
    sql = """SELECT id, properties FROM runs WHERE repository_id = ? AND finished_at <= ? AND workflow = ?
             AND NOT broken_environment ORDER BY finished_at DESC, id DESC LIMIT ?"""
    rows = db.execute(sql, [run.repository_id, run.finished_at, run.workflow, most])
    return {run_id: json.loads(stated) for run_id, stated in rows}
