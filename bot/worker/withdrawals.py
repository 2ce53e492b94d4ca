"""Having the comments that called a test fixed written again, once CI has seen it fail."""

from sqlite_utils import Database

from bot.store import tasks
from bot.store.runs import Run
from bot.store.tasks import Duty


def withdraw_fixes(db: Database, run: Run) -> None:
    """Those are the replies to clean reruns on the run's pull request, and the reports after a merged fix."""
    failing = "SELECT test FROM sightings WHERE run_id = ?2 AND numeric"
    clean = "repository_id = ?1 AND state = 'done' AND json_extract(outcome, '$.rerun.failures') = 0"
    if run.pull is None:
        fixes = f"SELECT number FROM proposals WHERE repository_id = ?1 AND test IN ({failing})"
        sql = f"SELECT id FROM jobs WHERE {clean} AND purpose = 'confirm' AND pull IN ({fixes})"
        duty, keys = Duty.FOLLOW_JOB, db.execute(sql, [run.repository_id, run.id])
    else:
        sql = (
            f"SELECT command_id FROM jobs WHERE {clean} AND pull = ?3 AND command_id AND test IN ({failing})"
        )
        duty, keys = Duty.PUBLISH_REPLY, db.execute(sql, [run.repository_id, run.id, run.pull])
    for (key,) in keys.fetchall():
        tasks.request(db, duty, run.repository_id, key)
