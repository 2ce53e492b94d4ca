"""Whether a fault began with a new version of a library, in CI or on the runners. A lead, not a proof."""

from dataclasses import replace

from sqlite_utils import Database

from analyzers.changes import compare, tally
from analyzers.environments import Onset, onset_in_ci, version_changes
from bot.findings.finding import Attribution, Finding
from bot.store import jobs, runs, sightings

# How far back to look.
CI_RUNS = 300
RERUNS = 20


def with_onset(db: Database, finding: Finding) -> Finding:
    if finding.blames_change or finding.attribution is Attribution.NEW:
        return finding
    return replace(finding, onset=_on_the_runners(db, finding) or _in_ci(db, finding))


def _in_ci(db: Database, finding: Finding) -> Onset | None:
    run = finding.run
    if not run.properties:
        return None
    failed = sightings.runs_failing(db, run.repository_id, finding.failure.case.full, finding.diagnosis.kind)
    earlier = runs.properties_until(db, run, CI_RUNS)
    return onset_in_ci(run.properties, [(stated, one in failed) for one, stated in earlier.items()])


def _on_the_runners(db: Database, finding: Finding) -> Onset | None:
    """Against the last rerun in which it failed much less."""
    now = finding.base or finding.head
    if not (now and now.ran_the_commit and now.tally.failures) or now.rerun.pinned:
        return None
    before_these = "repository_id = ? AND test = ? AND task = 'rerun' AND state = 'done' AND id < ?"
    first = min(job.id for job in finding.jobs)
    for job in jobs.newest(
        db, RERUNS, before_these, finding.run.repository_id, finding.failure.case.full, first
    ):
        if (rerun := job.so_far.counted) is None or rerun.pinned or job.so_far.reused_from:
            continue
        then = tally(rerun, finding.diagnosis)
        if compare(now.tally, then).is_rise:
            changed = version_changes(job.so_far.versions, now.outcome.versions)
            return Onset(changed, then, now.tally, in_ci=False) if changed else None
    return None
