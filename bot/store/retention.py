"""What is deleted, and when."""

import json

from sqlite_utils import Database

from bot.common.calendar import DAY
from bot.store.database import transaction

RESULTS_DAYS = 180
# Longer than GitHub redelivers, and than the week that a weekly task's key has to last.
DONE_TASKS_DAYS = 14
# Small enough that a webhook never waits long for the write lock.
BATCH = 20

NO_RUNS = "NOT EXISTS (SELECT 1 FROM runs WHERE runs.repository_id = pulls.repository_id AND pull = number)"
NO_JOBS = "NOT EXISTS (SELECT 1 FROM jobs WHERE jobs.repository_id = pulls.repository_id AND pull = number)"
RULES = {
    # A run's sightings go with it.
    "runs": "finished_at < :results",
    "jobs": "created_at < :results",
    "commands": "created_at < :results",
    "proposals": "created_at < :results",
    "posts": "posted_at < :results AND key NOT GLOB 'weekly/*'",
    "runners": "seen_at < :results",
    "pulls": f"{NO_RUNS} AND {NO_JOBS}",
    "tracking_issues": """(repository_id, signature) NOT IN (SELECT repository_id, signature FROM sightings
                          WHERE signature IS NOT NULL)""",
    "tasks": "(state = 'done' AND due_at < :tasks) OR due_at < :results",
    "uploads": "key NOT IN (SELECT key FROM tasks WHERE duty = 'triage_upload' AND state != 'done')",
}


def prune(db: Database, now: float) -> None:
    limits = {"results": now - RESULTS_DAYS * DAY, "tasks": now - DONE_TASKS_DAYS * DAY}
    for table, condition in RULES.items():
        old = [row for (row,) in db.execute(f"SELECT rowid FROM {table} WHERE {condition}", limits)]
        # Another lane may have put a row back to use since.
        delete = f"DELETE FROM {table} WHERE rowid IN (SELECT value FROM json_each(:rows)) AND ({condition})"
        for start in range(0, len(old), BATCH):
            with transaction(db):
                db.execute(delete, limits | {"rows": json.dumps(old[start : start + BATCH])})
