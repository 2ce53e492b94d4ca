"""One repository's jobs in words. Nothing here reads another repository's."""

import json
import time
from collections.abc import Sequence
from dataclasses import dataclass

from sqlite_utils import Database

from bot.store import runners
from bot.store.jobs import UNFINISHED, StoredJob
from bot.store.runners import Runner
from bot.views.jobs import waiting_for

UNFINISHED_SHOWN = 100
FINISHED_SHOWN = 20
# Their ids have to fit in a request line.
MOST_WATCHED = 200
PURPOSES = {
    "fix": "look for a fix",
    "quarantine": "measure for the quarantine",
    "confirm": "check the merged fix",
    "audit": "audit",
}


@dataclass(frozen=True)
class Activity:
    # Running jobs, then queued ones in the order of their turns.
    unfinished: list[StoredJob]
    unlisted: int
    # The last to end comes first.
    finished: list[StoredJob]
    runners: list[Runner]
    # The ids that an open page sends back, so that no job leaves it while someone waits for its result.
    watched: list[int]

    @property
    def obstacles(self) -> list[str]:
        return list(dict.fromkeys(filter(None, (waiting_for(job, self.runners) for job in self.unfinished))))


def load_activity(
    db: Database, repository_id: int, pull: int | None = None, watched: Sequence[int] = ()
) -> Activity:
    """Of one pull request, or of all. `watched` jobs are listed even where they are past the limits."""
    ours = "repository_id = ?1 AND (?2 IS NULL OR pull = ?2)"
    waiting = f"FROM jobs INDEXED BY jobs_by_state WHERE {UNFINISHED} AND {ours}"

    def listed(source: str, state: str, order: str, most: int) -> list[StoredJob]:
        sql = f"""SELECT * FROM jobs WHERE id IN (
                      SELECT * FROM (SELECT id {source} ORDER BY {order} LIMIT {most})
                      UNION SELECT value FROM json_each(?3)
                  ) AND +{ours} AND {state} ORDER BY {order}"""
        return StoredJob.select(db, sql, repository_id, pull, json.dumps(watched[-MOST_WATCHED:]))

    # A job that waits out an outage is passed over until then.
    in_turn = f"state DESC, retry_at > {time.time()}, urgent DESC, queued_at, id"
    unfinished = listed(waiting, UNFINISHED, in_turn, UNFINISHED_SHOWN)
    ended = "finished_at IS NOT NULL"
    finished = listed(
        f"FROM jobs WHERE {ours} AND {ended}", ended, "finished_at DESC, id DESC", FINISHED_SHOWN
    )
    [count] = db.execute(f"SELECT count(*) {waiting}", [repository_id, pull]).fetchone()
    # Where there are too many, those that ended longest ago go first.
    kept = [job.id for job in reversed(finished) if job.id in watched] + [job.id for job in unfinished[::-1]]
    unlisted = max(0, count - len(unfinished))
    return Activity(unfinished, unlisted, finished, runners.recently_seen(db), kept[-MOST_WATCHED:])


def kind_of(job: StoredJob) -> str:
    if job.purpose:
        return PURPOSES[job.purpose]
    return f"{job.task} on the {job.side}" if job.pull else job.task


def share_done(job: StoredJob) -> float | None:
    """None where the end is not known, as during a build or an investigation."""
    rerun = job.so_far.counted if job.task == "rerun" else None
    return min(1.0, rerun.seeds_tried / max(1, job.work.trials)) if rerun else None
