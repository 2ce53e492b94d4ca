"""Each failure, and each pass on a retry, that a run's reports hold."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Literal

from pydantic import TypeAdapter
from sqlite_utils import Database

from analyzers.failures.model import Diagnosis, Kind
from analyzers.relevance import GPU_FAULTS, is_gpu_fault, is_numeric
from analyzers.triage import Failure, RetriedPass, Triage
from bot.store.database import Row, upsert
from bot.store.runs import Run

# Past this many failures in a run, the text is dropped: nobody reads it, and it would fill the disk.
FAILURES_KEPT_WHOLE = 200
REPEATS_READ = 50
GPU_KINDS = ", ".join(f"'{kind}'" for kind in sorted(GPU_FAULTS))

_failure = TypeAdapter(Failure)
_retried = TypeAdapter(RetriedPass)


class Sighting(Row):
    id: int
    run_id: int
    pull: int | None
    seen_at: float
    test: str
    outcome: Literal["failed", "echo", "retried", "excused"]
    kind: Kind | None
    signature: str | None
    numeric: bool
    detail: str

    @cached_property
    def failure(self) -> Failure:
        """Parsed on demand, since a comment shows few of a run's thousands. Not for a retried pass."""
        return _failure.validate_json(self.detail)


def add_all(db: Database, run: Run, triage: Triage) -> None:
    rows = []
    for index, failure in enumerate(sorted(triage.failures, key=lambda failure: failure.echo_of is not None)):
        kept = failure if index < FAILURES_KEPT_WHOLE else replace(failure, text="", preceded_by=())
        outcome = "excused" if run.passed else "echo" if failure.echo_of else "failed"
        rows.append(
            (failure.case, outcome, failure.diagnosis, _failure.dump_json(kept, exclude_defaults=True))
        )
    sighted = [
        *rows,
        *((one.case, "retried", one.diagnosis, _retried.dump_json(one)) for one in triage.retried),
    ]
    db.conn.executemany(
        """INSERT INTO sightings (run_id, repository_id, pull, seen_at, test, outcome, kind, signature,
           numeric, detail) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
        (
            (
                *(run.id, run.repository_id, run.pull, run.finished_at, case.full, outcome),
                *((found.kind, found.signature, is_numeric(found)) if found else (None, None, False)),
                detail.decode(),
            )
            for case, outcome, found, detail in sighted
        ),
    )


def of_runs(db: Database, runs: Iterable[Run]) -> list[Sighting]:
    sql = "SELECT * FROM sightings WHERE run_id IN (SELECT value FROM json_each(?)) ORDER BY id"
    return Sighting.select(db, sql, json.dumps([run.id for run in runs]))


def unclear_in(db: Database, run: Run) -> list[Sighting]:
    """The failures whose text does not tell whether they are numeric, and that a rerun could ask."""
    sql = """SELECT * FROM sightings WHERE run_id = ? AND outcome = 'failed' AND NOT numeric
             AND json_extract(detail, '$.diagnosis.unclear') ORDER BY id LIMIT ?"""
    return [one for one in Sighting.select(db, sql, run.id, FAILURES_KEPT_WHOLE) if one.failure.rerunnable]


def make_numeric(
    db: Database, repository_id: int, pull: int | None, sha: str, test: str, signature: str, found: Diagnosis
) -> None:
    """For one unclear failure, in all the runs on a commit. `found` is what a rerun made of it."""
    sql = """SELECT sightings.* FROM runs INDEXED BY runs_by_commit
             CROSS JOIN sightings INDEXED BY sightings_by_run ON run_id = runs.id
             WHERE runs.repository_id = ? AND runs.pull IS ? AND sha = ? AND test = ? AND signature = ?
             AND outcome = 'failed' AND NOT numeric"""
    for one in Sighting.select(db, sql, repository_id, pull, sha, test, signature):
        failure = one.failure if found.signature == signature else replace(one.failure, diagnosis=found)
        detail = _failure.dump_json(failure, exclude_defaults=True).decode()
        db.execute(
            "UPDATE sightings SET numeric = 1, kind = ?, signature = ?, detail = ? WHERE id = ?",
            [failure.diagnosis.kind, failure.diagnosis.signature, detail, one.id],
        )


def last_failure(
    db: Database, repository_id: int, test: str, sha: str | None, but_for_pulls: Sequence[int] = ()
) -> Sighting | None:
    """A test's last wrong result, at one commit or at any."""
    at_commit = "AND run_id IN (SELECT id FROM runs WHERE repository_id = ?1 AND sha = ?4)" if sha else ""
    sql = f"""SELECT * FROM sightings WHERE repository_id = ?1 AND test = ?2 {at_commit}
              AND outcome = 'failed' AND numeric AND kind NOT IN ({GPU_KINDS})
              AND coalesce(pull, 0) NOT IN (SELECT value FROM json_each(?3)) ORDER BY seen_at DESC, id DESC"""
    return Sighting.first(db, sql, repository_id, test, json.dumps(but_for_pulls), *([sha] if sha else []))


def last_on_pull(db: Database, repository_id: int, test: str, pull: int | None) -> Sighting | None:
    sql = """SELECT * FROM sightings WHERE repository_id = ? AND test = ? AND pull = ?
             AND outcome = 'failed' AND numeric ORDER BY seen_at DESC, id DESC"""
    return Sighting.first(db, sql, repository_id, test, pull)


def faults_at(db: Database, run: Run, test: str) -> list[Sighting]:
    """The newest sighting of each numeric fault in a test, in all the runs on this run's commit."""
    sql = """SELECT * FROM sightings WHERE id IN (
                 SELECT max(sightings.id) FROM runs INDEXED BY runs_by_commit
                 CROSS JOIN sightings INDEXED BY sightings_by_run ON run_id = runs.id
                 WHERE runs.repository_id = ? AND runs.pull IS ? AND sha = ?
                 AND test = ? AND outcome = 'failed' AND numeric GROUP BY signature
             ) ORDER BY id DESC"""
    return Sighting.select(db, sql, run.repository_id, run.pull, run.sha, test)


def repeats_at(db: Database, run: Run, sighting: Sighting) -> list[Sighting]:
    """The newest sightings of this one's fault in its test, in all the runs on this run's commit."""
    sql = f"""SELECT sightings.* FROM runs INDEXED BY runs_by_commit
              CROSS JOIN sightings INDEXED BY sightings_by_run ON run_id = runs.id
              WHERE runs.repository_id = ? AND runs.pull IS ? AND sha = ? AND test = ? AND outcome = 'failed'
              AND signature = ? ORDER BY sightings.id DESC LIMIT {REPEATS_READ}"""
    return Sighting.select(db, sql, run.repository_id, run.pull, run.sha, sighting.test, sighting.signature)


def diagnosis_of(db: Database, sighting_id: int) -> Diagnosis | None:
    [sighting] = Sighting.select(db, "SELECT * FROM sightings WHERE id = ?", sighting_id)
    return (_retried if sighting.outcome == "retried" else _failure).validate_json(sighting.detail).diagnosis


def runs_with_failures(db: Database, runs: Iterable[Run], *, numeric: bool) -> set[int]:
    sql = """SELECT value FROM json_each(?) WHERE EXISTS
             (SELECT 1 FROM sightings WHERE run_id = value AND numeric = ? AND outcome = 'failed')"""
    return {run_id for (run_id,) in db.execute(sql, [json.dumps([run.id for run in runs]), numeric])}


def runs_failing(db: Database, repository_id: int, test: str, kind: Kind) -> set[int]:
    """With a failed try whose kind the report dropped, since that may have been the same."""
    sql = "SELECT run_id FROM sightings WHERE repository_id = ? AND test = ? AND coalesce(kind, ?3) = ?3"
    return {run_id for (run_id,) in db.execute(sql, [repository_id, test, kind])}


def excused_lately(db: Database, repository_id: int, test: str, until: float, most: int) -> tuple[int, int]:
    """In how many of the last green runs the test was excused, and their count. Only its workflows count."""
    excused = """SELECT run_id FROM sightings INDEXED BY sightings_by_test
                 WHERE repository_id = ?1 AND test = ?2 AND outcome = 'excused'"""
    if db.execute(f"{excused} LIMIT 1", [repository_id, test]).fetchone() is None:
        return 0, 0
    sql = f"""WITH excused AS MATERIALIZED ({excused}) SELECT total(id IN excused), count(*) FROM (
                  SELECT id FROM runs INDEXED BY runs_by_time
                  WHERE repository_id = ?1 AND finished_at <= ?3 AND passed
                  AND workflow IN (SELECT workflow FROM runs WHERE id IN excused)
                  ORDER BY finished_at DESC, id DESC LIMIT ?4)"""
    failed, runs = db.execute(sql, [repository_id, test, until, most]).fetchone()
    return int(failed), runs


def seen_elsewhere(db: Database, repository_id: int, sighting: Sighting) -> list[int | None]:
    """The other pull requests with this fault, newest first; None stands for a branch.

    A GPU fault is the same fault in any test. A wrong number is the same only in the same test.
    """
    same_test = "" if is_gpu_fault(sighting.kind) else "AND test = :test"
    sql = f"""SELECT pull FROM sightings INDEXED BY sightings_by_signature
              WHERE repository_id = :repository AND signature = :signature {same_test} AND pull IS NOT :pull
              UNION SELECT pull FROM sightings INDEXED BY sightings_by_test
              WHERE :lineage IS NOT NULL AND repository_id = :repository AND test = :test
              AND pull IS NOT :pull AND json_extract(detail, '$.diagnosis.lineage') = :lineage
              ORDER BY pull DESC"""
    values = sighting.model_dump(include={"signature", "test", "pull"}) | {"repository": repository_id}
    # An edit may have moved the failing line, and so changed the signature.
    values["lineage"] = sighting.failure.diagnosis.lineage
    return [pull for (pull,) in db.execute(sql, values)]


def set_tracking_issue(db: Database, repository_id: int, sighting: Sighting, number: int | None) -> None:
    key = {"repository_id": repository_id, "signature": sighting.signature, "test": sighting.test}
    if number is None:
        db.execute(
            "DELETE FROM tracking_issues WHERE (repository_id, signature, test) = (?, ?, ?)", [*key.values()]
        )
    else:
        upsert(db, "tracking_issues", key | {"number": number})


def tracking_issue(db: Database, repository_id: int, sighting: Sighting) -> int | None:
    sql = "SELECT number FROM tracking_issues WHERE (repository_id, signature, test) = (?, ?, ?)"
    row = db.execute(sql, [repository_id, sighting.signature, sighting.test]).fetchone()
    return int(row[0]) if row else None
