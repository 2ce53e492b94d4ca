"""What each test's failures cost in a span of time, counted in SQL."""

from sqlite_utils import Database

from bot.store.database import Row
from bot.store.sightings import GPU_KINDS

# A report that drops the text of a failed try leaves no kind to judge by, so that try counts.
COUNTED = f"""outcome != 'echo' AND (kind IS NULL OR outcome = 'excused'
              OR (numeric AND kind NOT IN ({GPU_KINDS})))"""
SPAN = """SELECT id, pull, seconds, passed, EXISTS (
              SELECT 1 FROM runs AS again WHERE again.passed
              AND again.repository_id = runs.repository_id
              AND again.sha = runs.sha AND again.workflow = runs.workflow
              AND (again.created_at, again.attempt) > (runs.created_at, runs.attempt)
              AND coalesce(again.merge_sha = runs.merge_sha, 1)
              AND (again.build IS NULL OR again.build != runs.build)
          ) AS passed_again
          FROM runs WHERE repository_id = ? AND finished_at > ? AND finished_at <= ?
          AND NOT broken_environment"""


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
    machine: str
    runs: int
    tests: int
    last_sighting: int


def costs(db: Database, repository_id: int, since: float, until: float) -> list[Cost]:
    """Dearest first."""
    sql = f"""WITH span AS MATERIALIZED ({SPAN})
        SELECT test, count(*) AS runs, count(DISTINCT iif(excused, NULL, pull)) AS pulls,
               sum(pull IS NULL) AS on_branch, sum(excused) AS excused,
               sum(retried OR passed_again AND NOT excused) AS retried,
               total(iif(retried OR excused, 0, seconds)) AS seconds, max(last_sighting) AS last_sighting
        FROM (SELECT test, span.pull, seconds, passed_again, min(outcome = 'retried') AS retried,
                     max(outcome = 'excused') AS excused, max(sightings.id) AS last_sighting
              FROM span CROSS JOIN sightings ON run_id = span.id WHERE {COUNTED} GROUP BY test, span.id)
        GROUP BY test ORDER BY pulls DESC, seconds DESC, runs DESC, test"""
    return Cost.select(db, sql, repository_id, since, until)


def gpu_faults(db: Database, repository_id: int, since: float, until: float) -> list[GpuFaults]:
    sql = f"""SELECT machines AS machine, count(DISTINCT runs.id) AS runs, count(DISTINCT test) AS tests,
                     max(sightings.id) AS last_sighting
              FROM runs CROSS JOIN sightings ON run_id = runs.id
              WHERE runs.repository_id = ? AND finished_at > ? AND finished_at <= ?
                    AND outcome != 'echo' AND kind IN ({GPU_KINDS})
              GROUP BY machines, signature ORDER BY runs DESC, machines"""
    return GpuFaults.select(db, sql, repository_id, since, until)


def seen_before(db: Database, repository_id: int, test: str, moment: float) -> bool:
    sql = f"SELECT 1 FROM sightings WHERE repository_id = ? AND test = ? AND seen_at <= ? AND {COUNTED}"
    return db.execute(sql, [repository_id, test, moment]).fetchone() is not None
