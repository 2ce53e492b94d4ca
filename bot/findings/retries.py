"""The one meaning of "passed on a retry", for the comment, the weekly issue and the pages."""

from sqlite_utils import Database

from bot.store.runs import Run

# Of a row of `runs`: the same job later passed on the same code. Another part of one build is no retry.
PASSED_AGAIN = """EXISTS (
    SELECT 1 FROM runs AS again WHERE again.passed
    AND again.repository_id = runs.repository_id AND again.sha = runs.sha AND again.workflow = runs.workflow
    AND (again.created_at, CAST(again.external_id AS INTEGER), again.attempt, again.id)
        > (runs.created_at, CAST(runs.external_id AS INTEGER), runs.attempt, runs.id)
    AND coalesce(again.merge_sha = runs.merge_sha, 1)
    AND (again.build IS NULL OR again.build != runs.build)
)"""


def retried_sql(passed_again: str = PASSED_AGAIN) -> str:
    """Of one test's sightings in one run, grouped. A run that the quarantine kept green was not retried."""
    return f"(min(outcome = 'retried') OR (NOT max(outcome = 'excused') AND {passed_again}))"


def passed_again(db: Database, run: Run) -> bool:
    return bool(db.execute(f"SELECT {PASSED_AGAIN} FROM runs WHERE id = ?", [run.id]).fetchone()[0])
