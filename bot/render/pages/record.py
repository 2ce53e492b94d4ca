"""A test's record in CI: its failed runs by day, its distinct faults, and its latest failures."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from sqlite_utils import Database

from analyzers.failures.model import Diagnosis
from bot.common.calendar import DAY, date
from bot.findings.retries import PASSED_AGAIN, retried_sql
from bot.findings.weekly.costs import COUNTED
from bot.store import runs, sightings
from bot.store.database import Row
from bot.store.runs import Run
from bot.store.sightings import GPU_KINDS, Sighting

DAYS = 90
LATEST_SHOWN = 10
FAULTS_SHOWN = 10
# What the weekly issue counts, and GPU faults.
OF_TEST = f"""sightings INDEXED BY sightings_by_test WHERE repository_id = ?1 AND test = ?2
              AND (({COUNTED}) OR (outcome != 'echo' AND kind IN ({GPU_KINDS})))"""
OF_ITS_RUN = "(SELECT {} FROM runs WHERE runs.id = run_id)"
# The weekly issue leaves these out of a test's cost too, but not out of the GPU faults.
COUNTS = f"""(NOT ({COUNTED}) OR (NOT {OF_ITS_RUN.format("broken_environment")}
             AND coalesce(pull, 0) NOT IN (SELECT value FROM json_each(?3))))"""
RETRIED = retried_sql(OF_ITS_RUN.format(PASSED_AGAIN))


@dataclass(frozen=True)
class Day:
    """CI runs, each counted once under the first of these that applies."""

    date: str
    failed: int = 0
    gpu_faults: int = 0
    retried: int = 0

    @property
    def runs(self) -> int:
        return self.failed + self.gpu_faults + self.retried


class FaultCount(Row):
    runs: int
    pulls: int
    last_seen_at: float
    last_sighting: int
    sha: str


@dataclass(frozen=True)
class Seen:
    run: Run
    # None where a report drops the text of a failed try.
    diagnosis: Diagnosis | None
    retried: bool
    excused: bool


@dataclass(frozen=True)
class Record:
    days: list[Day]
    faults: list[tuple[FaultCount, Diagnosis | None]]
    latest: list[Seen]
    # The pull requests that broke the test.
    broken_by: Sequence[int]


def days_of(
    db: Database, repository_id: int, test: str, count: int, now: float, broken_by: Sequence[int]
) -> list[Day]:
    """The last `count` days in UTC, oldest first, without the pull requests that broke the test."""
    first = int(now // DAY) - count + 1
    # The inner rows are a run's wrong results, and apart from them its GPU faults.
    sql = f"""SELECT day, sum(worst = 0), sum(worst = 1), sum(worst = 2) FROM (
                  SELECT day, min(part) AS worst FROM (
                      SELECT run_id, CAST(seen_at / {DAY} AS INTEGER) AS day, NOT ({COUNTED}) AS gpu,
                             iif({COUNTED}, 2 * {RETRIED}, 1) AS part
                      FROM {OF_TEST} AND {COUNTS} AND seen_at >= ?4
                      GROUP BY run_id, gpu
                  ) GROUP BY run_id
              ) GROUP BY day"""
    values = [repository_id, test, json.dumps(broken_by), first * DAY]
    counted = {day: counts for day, *counts in db.execute(sql, values)}
    return [Day(date(day * DAY), *counted.get(day, ())) for day in range(first, first + count)]


def load_record(db: Database, repository_id: int, test: str, now: float, broken_by: Sequence[int]) -> Record:
    by_fault = f"""SELECT *, {OF_ITS_RUN.format("sha")} AS sha FROM (
                       SELECT count(DISTINCT run_id) AS runs,
                              count(DISTINCT iif(outcome = 'excused', NULL, pull)) AS pulls,
                              max(seen_at) AS last_seen_at, id AS last_sighting, run_id
                       FROM {OF_TEST} AND {COUNTS} AND signature IS NOT NULL
                       GROUP BY signature ORDER BY runs DESC, last_seen_at DESC LIMIT {FAULTS_SHOWN})"""
    faults = FaultCount.select(db, by_fault, repository_id, test, json.dumps(broken_by))
    # A run has one sighting for each matrix job, so more are read than are shown.
    newest = f"SELECT * FROM {OF_TEST} ORDER BY seen_at DESC, id DESC LIMIT {20 * LATEST_SHOWN}"
    distinct = {(one.run_id, one.signature): one for one in Sighting.select(db, newest, repository_id, test)}
    retried = f"SELECT {RETRIED} FROM {OF_TEST} AND run_id = ?3"
    return Record(
        days_of(db, repository_id, test, DAYS, now, broken_by),
        [(fault, sightings.diagnosis_of(db, fault.last_sighting)) for fault in faults],
        [
            Seen(
                run,
                sightings.diagnosis_of(db, one.id),
                retried=bool(db.execute(retried, [repository_id, test, run.id]).fetchone()[0]),
                excused=one.outcome == "excused",
            )
            for one in list(distinct.values())[:LATEST_SHOWN]
            if (run := runs.get(db, repository_id, one.run_id))
        ],
        broken_by,
    )


def last_gpu_fault(db: Database, repository_id: int, test: str, sha: str | None) -> Sighting | None:
    sql = f"""SELECT * FROM {OF_TEST} AND outcome = 'failed' AND kind IN ({GPU_KINDS})
              AND (?3 IS NULL OR run_id IN (SELECT id FROM runs WHERE repository_id = ?1 AND sha = ?3))
              ORDER BY seen_at DESC, id DESC"""
    return Sighting.first(db, sql, repository_id, test, sha)
