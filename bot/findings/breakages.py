"""The pull requests that broke a test. Their failures are the test doing its job, and no cost of a flake."""

from sqlite_utils import Database

from bot.findings.pull import finding_from
from bot.store import jobs, runs, sightings

# Where both sides failed alike on the same seeds nobody is to blame. That is most of a flake's jobs.
_DIFFERING = f"""
    SELECT DISTINCT head.test, head.pull, head.sha FROM jobs AS head
    CROSS JOIN jobs AS base INDEXED BY jobs_by_pull USING (repository_id, pull, sha, test)
    WHERE head.repository_id = ?1 AND head.side = 'head' AND base.side = 'base'
    AND head.{jobs.EXPLAINS} AND base.{jobs.EXPLAINS} AND base.task = 'rerun'
    AND (?3 IS NULL OR head.test = ?3)
    AND head.pull IN (SELECT pull FROM runs WHERE repository_id = ?1 AND finished_at > ?2)
    AND json_extract(head.outcome, '$.rerun.failures') > 0
    AND json_extract(head.outcome, '$.rerun.failures', '$.rerun.trials', '$.rerun.failing_seeds')
        IS NOT json_extract(base.outcome, '$.rerun.failures', '$.rerun.trials', '$.rerun.failing_seeds')"""


def broken_by_pulls(
    db: Database, repository_id: int, since: float, test: str | None = None
) -> set[tuple[str, int]]:
    """Each test and pull request, among the pull requests with a CI run `since` a time."""
    broken: set[tuple[str, int]] = set()
    for name, pull, sha in db.execute(_DIFFERING, [repository_id, since, test]).fetchall():
        if (name, pull) not in broken and _broke(db, repository_id, name, pull, sha):
            broken.add((name, pull))
    return broken


def _broke(db: Database, repository_id: int, test: str, pull: int, sha: str) -> bool:
    last = sightings.last_failure(db, repository_id, test, sha)
    if not (last and (run := runs.get(db, repository_id, last.run_id))):
        return False
    its_jobs = jobs.of_test_at(db, repository_id, test, pull, sha)
    return any(
        finding_from(db, run, [fault], its_jobs).caught_a_change
        for fault in sightings.faults_at(db, run, test)
    )
