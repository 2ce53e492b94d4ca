"""What each test's failures cost in a span of time, counted in SQL."""

import json
from collections.abc import Collection
from typing import Literal

from sqlite_utils import Database

from bot.findings.retries import PASSED_AGAIN, retried_sql
from bot.store.database import Row
from bot.store.sightings import GPU_KINDS

# A report that drops the text of a failed try leaves no kind to judge by, so that try counts.
COUNTED = f"""outcome != 'echo' AND (kind IS NULL OR outcome = 'excused'
              OR (numeric AND kind NOT IN ({GPU_KINDS})))"""
SPAN = f"""SELECT id, pull, seconds, passed, {PASSED_AGAIN} AS passed_again
          FROM runs WHERE repository_id = ? AND finished_at > ? AND finished_at <= ?
          AND NOT broken_environment"""

# A run's machines are those of all its failed jobs, so they name a fault's own only where one job failed.
MACHINE = """CASE
    WHEN json_array_length(failed_jobs) = 1 AND machines != '' AND outcome = 'failed' THEN machines
    WHEN json_extract(detail, '$.hostname') != '' THEN json_extract(detail, '$.hostname')
    WHEN json_array_length(failed_jobs) = 0 AND outcome = 'failed' AND NOT EXISTS (
        SELECT 1 FROM sightings AS other WHERE other.run_id = runs.id
        AND json_extract(other.detail, '$.source') != json_extract(sightings.detail, '$.source')
    ) THEN machines
    ELSE '' END"""


class Cost(Row):
    test: str
    runs: int
    pulls: int
    on_branch: int
    # Runs in which it passed on a retry, or that passed when they were run again.
    retried: int
    # Runs that stayed green because it is quarantined. They held up no pull request.
    excused: int
    # The whole length of the runs that it turned red.
    seconds: float
    last_sighting: int


class GpuFaults(Row):
    # Empty where it is not known.
    machine: str
    runs: int
    tests: int
    last_sighting: int


def costs(
    db: Database, repository_id: int, since: float, until: float, broken: Collection[tuple[str, int]]
) -> list[Cost]:
    """Dearest first, without the runs of the pull requests that broke a test."""
    return _costs(db, repository_id, since, until, broken, "NOT")


def costs_of_breakages(
    db: Database, repository_id: int, since: float, until: float, broken: Collection[tuple[str, int]]
) -> list[Cost]:
    """Of just those runs."""
    return _costs(db, repository_id, since, until, broken, "") if broken else []


def _costs(
    db: Database,
    repository_id: int,
    since: float,
    until: float,
    broken: Collection[tuple[str, int]],
    negation: Literal["NOT", ""],
) -> list[Cost]:
    sql = f"""WITH span AS MATERIALIZED ({SPAN})
        SELECT test, count(*) AS runs, count(DISTINCT iif(excused, NULL, pull)) AS pulls,
               sum(pull IS NULL) AS on_branch, sum(excused) AS excused, sum(retried) AS retried,
               total(iif(green, 0, seconds)) AS seconds, max(last_sighting) AS last_sighting
        FROM (SELECT test, span.pull, seconds, {retried_sql("passed_again")} AS retried,
                     NOT max(outcome = 'failed') AS green,
                     max(outcome = 'excused') AS excused, max(sightings.id) AS last_sighting
              FROM span CROSS JOIN sightings ON run_id = span.id WHERE {COUNTED} GROUP BY test, span.id)
        WHERE coalesce(pull, 0) || ' ' || test {negation} IN (SELECT value FROM json_each(?))
        GROUP BY test ORDER BY pulls DESC, seconds DESC, runs DESC, test"""
    pairs = json.dumps([f"{pull} {test}" for test, pull in broken])
    return Cost.select(db, sql, repository_id, since, until, pairs)


def gpu_faults(db: Database, repository_id: int, since: float, until: float) -> list[GpuFaults]:
    sql = f"""SELECT {MACHINE} AS machine, count(DISTINCT runs.id) AS runs, count(DISTINCT test) AS tests,
                     max(sightings.id) AS last_sighting
              FROM runs CROSS JOIN sightings ON run_id = runs.id
              WHERE runs.repository_id = ? AND finished_at > ? AND finished_at <= ?
                    AND outcome != 'echo' AND kind IN ({GPU_KINDS})
              GROUP BY machine, signature ORDER BY runs DESC, machine"""
    return GpuFaults.select(db, sql, repository_id, since, until)


def tests_with_bugs(db: Database, repository_id: int) -> set[str]:
    """Those that any investigation has found to be wrong or to fail always."""
    sql = """SELECT DISTINCT test FROM jobs WHERE repository_id = ? AND task = 'investigate'
             AND json_extract(outcome, '$.investigation.cause') IN ('bug', 'broken')"""
    return {test for (test,) in db.execute(sql, [repository_id])}


def seen_before(db: Database, repository_id: int, test: str, moment: float) -> bool:
    sql = f"SELECT 1 FROM sightings WHERE repository_id = ? AND test = ? AND seen_at <= ? AND {COUNTED}"
    return db.execute(sql, [repository_id, test, moment]).fetchone() is not None
