"""Whether a test has failed again in CI since a clean rerun or a merged fix, which withdraws "fixed"."""

import json

from sqlite_utils import Database

from bot.store.jobs import StoredJob
from bot.store.runs import Run
from bot.store.sightings import GPU_KINDS


def relapse_after(db: Database, job: StoredJob) -> Run | None:
    """The first CI run with a wrong result from the job's test, at the job's commit or a later one.

    For a merged fix only the default branch counts: a pull request may lack the fix, or break the test anew.
    """
    # An old commit can be run again at any time, so a commit is as old as its first run.
    sql = f"""SELECT * FROM runs WHERE id IN (
                  SELECT run_id FROM sightings INDEXED BY sightings_by_test
                  WHERE repository_id = ?1 AND test IN (SELECT value FROM json_each(?2)) AND pull IS ?3
                  AND outcome != 'echo' AND numeric AND kind NOT IN ({GPU_KINDS})
              ) AND NOT broken_environment AND (sha = ?4 OR (
                  SELECT min(created_at) FROM runs AS first WHERE repository_id = ?1 AND first.sha = runs.sha
              ) > coalesce((SELECT min(created_at) FROM runs WHERE repository_id = ?1 AND sha = ?4), ?5))
              ORDER BY created_at, id"""
    pull = None if job.purpose == "confirm" else job.pull
    return Run.first(db, sql, job.repository_id, json.dumps(_names(db, job)), pull, job.sha, job.created_at)


def _names(db: Database, job: StoredJob) -> list[str]:
    """A job has the name that a person typed, where the pull request with its fix has CI's."""
    sql = """SELECT proposals.test FROM proposals JOIN jobs ON jobs.id = job_id
             WHERE proposals.repository_id = ? AND number = ? AND jobs.test = ?"""
    return [job.test, *(name for (name,) in db.execute(sql, [job.repository_id, job.pull, job.test]))]
