"""What a command's job is judged against: the fault that CI saw, and its rate before the last push."""

from dataclasses import dataclass, replace

from sqlite_utils import Database

from analyzers.changes import Tally, tally
from analyzers.failures.model import Diagnosis
from analyzers.reruns import RerunResult
from bot.findings.fault import Fault
from bot.findings.finding import Finding, Measured
from bot.findings.pull import finding_from
from bot.findings.relapses import relapse_after
from bot.store import jobs, runs, sightings
from bot.store.jobs import StoredJob
from bot.store.runs import Run
from bot.store.sightings import Sighting
from gpu_runner.protocol import Outcome


@dataclass(frozen=True)
class Background:
    # None for a test that has not failed on this pull request.
    fault: Diagnosis | None = None
    # Where CI failed at the job's own commit.
    finding: Finding | None = None
    earlier: Measured | None = None
    earlier_commit: str = ""
    # In CI or in any rerun, at the job's own commit.
    has_failed_here: bool = False
    # A CI run in which it failed at this commit or a later one.
    relapse: Run | None = None

    def tally(self, outcome: Outcome, rerun: RerunResult) -> Tally:
        return self.finding.fault.tally(outcome, rerun) if self.finding else tally(rerun, self.fault)


def background_of(db: Database, job: StoredJob) -> Background:
    if job.unfinished:
        return Background()
    its_jobs = jobs.of_test_at(db, job.repository_id, job.test, job.pull, job.sha)
    last = sightings.last_on_pull(db, job.repository_id, job.test, job.pull)
    last_run = last and runs.get(db, job.repository_id, last.run_id)
    if not last_run:
        return Background(None, None, *_earlier_rerun(db, job, None), _any_failed(its_jobs))
    rerun = job.so_far.counted

    def claim(known: Background) -> tuple[int, float]:
        """Of several faults: the one that the job saw most, else the one whose fix is hardest to show."""
        seen = known.tally(job.so_far, rerun).failures if rerun else 0
        return -seen, known.earlier.tally.rate if known.earlier else 0

    faults = sightings.faults_at(db, last_run, job.test)
    known = min((_against(db, job, its_jobs, last_run, one) for one in faults), key=claim)
    return replace(known, relapse=relapse_after(db, job))


def _against(db: Database, job: StoredJob, its_jobs: list[StoredJob], run: Run, seen: Sighting) -> Background:
    finding, here = finding_from(db, run, [seen], its_jobs), run.sha == job.sha
    return Background(
        finding.diagnosis,
        finding if here else None,
        *_earlier_rerun(db, job, finding.fault),
        here or _any_failed(its_jobs),
    )


def _any_failed(its_jobs: list[StoredJob]) -> bool:
    outcomes = (job.so_far for job in its_jobs if job.side == "head" and not job.so_far.ran_other_code)
    return any(outcome.counted and outcome.counted.failures for outcome in outcomes)


def _earlier_rerun(db: Database, job: StoredJob, fault: Fault | None) -> tuple[Measured | None, str]:
    """The longest rerun that saw the fault, on the last earlier commit that has one; and that commit."""
    condition = f"repository_id = ? AND pull = ? AND test = ? AND sha != ? AND id < ? AND {jobs.EXPLAINS}"
    failing = [
        (one, Measured(one.so_far, rerun, counted))
        for one in jobs.where(db, condition, job.repository_id, job.pull, job.test, job.sha, job.id)
        if (rerun := one.so_far.counted) and not one.so_far.ran_other_code
        if (counted := fault.tally(one.so_far, rerun) if fault else tally(rerun, None)).failures
    ]
    if not failing:
        return None, ""
    chosen, measured = max(
        (pair for pair in failing if pair[0].sha == failing[-1][0].sha),
        key=lambda pair: (pair[0].side == "head", pair[1].tally.trials),
    )
    return measured, chosen.sha if chosen.side == "head" else chosen.work.source.commit
