"""What became of the bot's fix for a test: whether it merged, and whether it has held."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal

from sqlite_utils import Database

from analyzers.changes import tally
from analyzers.rates import trials_to_show_fix
from analyzers.reruns import RerunResult
from bot.findings.finding import Measured
from bot.findings.relapses import relapse_after
from bot.store import jobs, proposals, runs, sightings
from bot.store.jobs import StoredJob
from bot.store.runs import Run
from gpu_runner.protocol import Outcome

FixState = Literal["unconfirmed", "held", "failed_again"]


class Doubt(Enum):
    """Why a clean rerun does not show a fix."""

    PINNED = auto()
    OTHER_HARDWARE = auto()
    TOO_FEW = auto()


def doubt_of_fix(before: Measured, after: Outcome, clean: RerunResult) -> Doubt | None:
    if before.rerun.pinned or clean.pinned:
        return Doubt.PINNED
    if {one.name for one in before.outcome.devices} != {one.name for one in after.devices}:
        return Doubt.OTHER_HARDWARE
    return (
        Doubt.TOO_FEW
        if clean.trials < trials_to_show_fix(before.tally.failures, before.tally.trials)
        else None
    )


@dataclass(frozen=True)
class MergedFix:
    pull: int
    # The investigation that proved the patch, and the rerun after the merge.
    proving: StoredJob
    confirming: StoredJob
    # The default branch's first CI failure since.
    relapse: Run | None
    # The last CI failure since, anywhere. A pull request may lack the fix.
    failed_since: Run | None

    @property
    def state(self) -> FixState:
        before, after = self.proving.so_far, self.confirming.so_far
        rerun = None if after.ran_other_code else after.counted
        if self.relapse or (rerun and rerun.failures):
            return "failed_again"
        if self.confirming.unfinished or not (rerun and before.counted):
            return "unconfirmed"
        earlier = Measured(before, before.counted, tally(before.counted, None))
        return "held" if earlier.tally.failures and not doubt_of_fix(earlier, after, rerun) else "unconfirmed"

    def predates(self, run: Run) -> bool:
        return run.created_at > self.confirming.created_at or run.sha == self.confirming.sha


def merged_fix(db: Database, repository_id: int, test: str) -> MergedFix | None:
    """None where a newer fix is open."""
    proposal = proposals.standing(db, repository_id, "fix", test)
    if not (proposal and proposal.state == "merged" and (proving := jobs.get(db, proposal.job_id))):
        return None
    # The jobs may have the name that a person typed, where the proposal has CI's.
    after_merge = "repository_id = ? AND pull = ? AND test = ? AND purpose = 'confirm'"
    for job in jobs.newest(db, 1, after_merge, repository_id, proposal.number, proving.test):
        relapse = relapse_after(db, job)
        last = sightings.last_failure(db, repository_id, test, None)
        run = runs.get(db, repository_id, last.run_id) if last else None
        since = run if run and run.created_at > job.created_at else None
        return MergedFix(proposal.number, proving, job, relapse, since)
    return None
