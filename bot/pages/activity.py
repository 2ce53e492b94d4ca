"""One repository's jobs in words. Nothing here reads another repository's."""

from dataclasses import dataclass

from sqlite_utils import Database

from analyzers.auditing.wording import headline
from bot.comments.evidence import rate_in_words
from bot.comments.rows import WHY_NOT_RERUN
from bot.findings.waiting import progress, waiting_for
from bot.store import jobs, runners
from bot.store.jobs import UNFINISHED, StoredJob
from bot.store.runners import Runner

UNFINISHED_SHOWN = 100
FINISHED_SHOWN = 20


@dataclass(frozen=True)
class Activity:
    # Running jobs, then queued ones in the order of their turns.
    unfinished: list[StoredJob]
    unlisted: int
    finished: list[StoredJob]
    runners: list[Runner]

    @property
    def obstacles(self) -> list[str]:
        return list(dict.fromkeys(filter(None, (waiting_for(job, self.runners) for job in self.unfinished))))


def load_activity(db: Database, repository_id: int) -> Activity:
    waiting = f"FROM jobs INDEXED BY jobs_by_state WHERE {UNFINISHED} AND repository_id = ?"
    in_turn = f"SELECT * {waiting} ORDER BY state DESC, urgent DESC, queued_at, id LIMIT {UNFINISHED_SHOWN}"
    unfinished = StoredJob.select(db, in_turn, repository_id)
    [count] = db.execute(f"SELECT count(*) {waiting}", [repository_id]).fetchone()
    finished = jobs.newest(db, FINISHED_SHOWN, f"repository_id = ? AND NOT {UNFINISHED}", repository_id)
    return Activity(unfinished, max(0, count - len(unfinished)), finished, runners.recently_seen(db))


def share_done(job: StoredJob) -> float | None:
    """None where the end is not known, as during a build or an investigation."""
    rerun = job.so_far.counted if job.task == "rerun" else None
    return min(1.0, rerun.seeds_tried / max(1, job.work.trials)) if rerun else None


def job_in_words(job: StoredJob) -> str:
    if job.unfinished:
        return progress(job)
    outcome, rerun = job.so_far, job.so_far.counted
    if outcome.audit:
        return headline(outcome.audit)
    if rerun is None:
        if job.answer and job.outcome is None:
            return "no run was needed"
        return f"not run: {WHY_NOT_RERUN[outcome.problem]}" if outcome.problem else "no trial ran"
    if found := outcome.conclusion:
        return found.headline
    rate = f"fails {rate_in_words(rerun)}"
    return f"{rate}, on other code" if outcome.ran_other_code else rate
