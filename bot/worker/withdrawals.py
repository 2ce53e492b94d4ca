"""Having the comments that called a test fixed written again, once CI has seen it fail."""

from sqlite_utils import Database

from bot.store import tasks
from bot.store.runs import Run
from bot.store.tasks import Duty


def withdraw_fixes(db: Database, run: Run) -> None:
    """Those are the replies to clean reruns on the run's pull request, and the reports after a merged fix."""
    clean_reruns = """SELECT id, command_id FROM jobs INDEXED BY jobs_by_test WHERE repository_id = ?1
                      AND test IN (SELECT test FROM sightings WHERE run_id = ?2 AND numeric)
                      AND state = 'done' AND json_extract(outcome, '$.rerun.failures') = 0
                      AND iif(?3 IS NULL, purpose = 'confirm', pull = ?3 AND command_id IS NOT NULL)"""
    for job_id, command_id in db.execute(clean_reruns, [run.repository_id, run.id, run.pull]).fetchall():
        if run.pull is None:
            tasks.request(db, Duty.FOLLOW_JOB, run.repository_id, job_id)
        else:
            tasks.request(db, Duty.PUBLISH_REPLY, run.repository_id, command_id)
