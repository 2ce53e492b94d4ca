"""Handing jobs to runners: who gets which, for how long, and what happens when a runner goes quiet."""

import json
import secrets
import time

from sqlite_utils import Database

from bot.store import jobs, runners, tasks
from bot.store.database import transaction
from bot.store.jobs import StoredJob
from bot.store.tasks import Duty
from gpu_runner.protocol import LEASE_SECONDS, Heartbeat, Offer, Outcome

# A rerun that has had this long gives way to waiting jobs, and goes on afterwards from its checkpoint.
TURN_SECONDS = 60
# An idle runner would have claimed a job that has waited this long.
WAITING_SECONDS = 5
# A job that takes its runner down this often, with nothing to show, is the likely cause.
MAX_LOST_LEASES = 3
# After an outage a job waits this long, then twice as long each time: about three hours in all.
FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS, MAX_RETRIES = 10, 600, 24
# The worker gets this long to plan what follows a job, before a later pull request takes the runner.
PLANNING_SECONDS = 5

NO_GPU = Outcome(problem="needs_gpu", detail="It failed on a GPU, and no runner has one.")
KEEPS_FAILING = f"It was set aside after its runner stopped answering {MAX_LOST_LEASES} times."


def claim(db: Database, runner: str, offer: Offer) -> StoredJob | None:
    if offer.blocked or not _waiting(db, offer):
        return None
    with transaction(db):
        for job in _waiting(db, offer):
            if not job.needs_gpu or runners.has_gpu(offer):
                return start(db, job, runner, LEASE_SECONDS)
            # Without a GPU the test might fall back to the CPU, and a pass would mean nothing.
            if not any(known.offer.devices for known in runners.recently_seen(db)):
                jobs.close(db, job, NO_GPU)
    return None


def _waiting(db: Database, offer: Offer) -> list[StoredJob]:
    """Commands go first. Repositories then take turns, and each finishes one verdict before the next."""
    sql = """SELECT * FROM jobs AS job WHERE state = 'queued' AND workflow IS NULL AND retry_at <= ?3
             AND NOT EXISTS (SELECT 1 FROM json_each(work, '$.labels')
                             WHERE value NOT IN (SELECT value FROM json_each(?1, '$.labels')))
             AND (urgent OR NOT EXISTS (SELECT 1 FROM json_each(?4) JOIN jobs AS ended ON ended.id = value
                                        WHERE ended.repository_id = job.repository_id
                                        AND ended.queued_at < job.queued_at))
             ORDER BY needs_gpu AND NOT ?2, urgent DESC,
                      (SELECT max(leased_at) FROM jobs WHERE repository_id = job.repository_id),
                      queued_at, id LIMIT 20"""
    now = time.time()
    unplanned = [int(key) for key in tasks.keys_queued_since(db, Duty.FOLLOW_JOB, now - PLANNING_SECONDS)]
    return StoredJob.select(
        db, sql, offer.model_dump_json(), runners.has_gpu(offer), now, json.dumps(unplanned)
    )


def start(db: Database, job: StoredJob, runner: str, seconds: float) -> StoredJob:
    now = time.time()
    lease = {"lease": secrets.token_urlsafe(16), "leased_at": now, "lease_until": now + seconds}
    jobs.update(db, job, state="running", runner=runner, progressed=False, stage="", **lease)
    [started] = jobs.where(db, "id = ?", job.id)
    return started


def held(db: Database, job_id: int, lease: str, runner: str) -> StoredJob | None:
    matching = jobs.where(
        db, "id = ? AND state = 'running' AND lease = ? AND runner = ?", job_id, lease, runner
    )
    return next(iter(matching), None)


def renew(db: Database, job: StoredJob, beat: Heartbeat) -> bool:
    """Save the checkpoint. False where the job has gone back to the queue."""
    now = time.time()
    seeds_tried = _seeds_tried(beat.checkpoint)
    advanced = seeds_tried > _seeds_tried(job.outcome)
    jobs.update(db, job, stage=beat.stage, lease_until=now + LEASE_SECONDS)
    if advanced and beat.checkpoint:
        jobs.update(db, job, outcome=beat.checkpoint.model_dump_json(), progressed=True, setback=None)
    if beat.release:
        jobs.update(db, job, state="queued", lease=None)
        return False
    # Only with a fresh checkpoint: a build or an investigation would have to start over.
    if advanced and seeds_tried < job.work.trials and _has_had_its_turn(db, job, now):
        jobs.update(db, job, state="queued", lease=None, urgent=False, queued_at=now)
        return False
    return True


def finish(db: Database, job: StoredJob, outcome: Outcome) -> None:
    """After an outage the job goes back to the queue, with its place and its last checkpoint."""
    if not outcome.transient or job.retries >= MAX_RETRIES:
        jobs.close(db, job, outcome)
        return
    retry_at = time.time() + min(FIRST_RETRY_SECONDS * 2**job.retries, LONGEST_RETRY_SECONDS)
    waiting = {"setback": outcome.detail, "retries": job.retries + 1, "retry_at": retry_at}
    with transaction(db):
        jobs.update(db, job, state="queued", lease=None, stage="", **waiting)
        tasks.request(db, Duty.FOLLOW_JOB, job.repository_id, job.id)


def _has_had_its_turn(db: Database, job: StoredJob, now: float) -> bool:
    runner = runners.get(db, job.runner or "")
    if runner is None or now - (job.leased_at or now) < TURN_SECONDS:
        return False
    able = (
        other for other in _waiting(db, runner.offer) if not other.needs_gpu or runners.has_gpu(runner.offer)
    )
    return any(now - other.queued_at > WAITING_SECONDS for other in able)


def _seeds_tried(outcome: Outcome | None) -> int:
    return outcome.rerun.seeds_tried if outcome and outcome.rerun else 0


def recover(db: Database, runner: str | None = None) -> None:
    """Requeue jobs whose lease ran out, and those of a runner that is known to be gone."""
    lost = "state = 'running' AND (lease_until < ? OR runner = ?)"
    if not jobs.where(db, lost, time.time(), runner):
        return
    with transaction(db):
        for job in jobs.where(db, lost, time.time(), runner):
            losses = 0 if job.progressed else job.lost_leases + 1
            if job.workflow:
                jobs.close(db, job, Outcome(problem="runner", detail="Its workflow run never finished."))
            elif losses >= MAX_LOST_LEASES:
                jobs.close(
                    db, job, job.so_far.model_copy(update={"problem": "runner", "detail": KEEPS_FAILING})
                )
            else:
                jobs.update(db, job, state="queued", lease=None, lost_leases=losses)
