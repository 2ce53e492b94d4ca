"""A pull request's findings, gathered from the store."""

import time
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from operator import attrgetter

from sqlite_utils import Database

from analyzers.relevance import is_gpu_fault
from bot.findings.fault import fault_of
from bot.findings.finding import Finding
from bot.findings.history import History, load_history
from bot.findings.onset import with_onset
from bot.findings.quarantined import Quarantined, load_quarantine
from bot.findings.retries import passed_again
from bot.findings.variety import varied_first
from bot.store import jobs, proposals, sightings
from bot.store.jobs import StoredJob
from bot.store.pulls import Pull
from bot.store.repositories import Repository
from bot.store.runs import Run
from bot.store.sightings import Sighting

# More rows than this help nobody; the rest are counted.
MAX_FINDINGS = 30


@dataclass(frozen=True)
class PullFindings:
    repository: Repository
    pull: Pull
    history: History
    findings: list[Finding]
    # Counts of tests that are not among the findings.
    unlisted: Counter[str]
    echoes: int
    # Another matrix job may have given one of these a finding too.
    not_numeric: list[str]
    passed_on_retry: list[str]
    quarantine: list[Quarantined]

    @property
    def sha(self) -> str:
        return self.history.shown[-1].sha


def load_findings(db: Database, repository: Repository, pull: Pull) -> PullFindings:
    history = load_history(db, pull)
    runs = {run.id: run for run in history.shown}
    seen = sightings.of_runs(db, history.shown)
    faults: dict[tuple[str, str | None], list[Sighting]] = defaultdict(list)
    for sighting in sorted(seen, key=lambda one: -history.shown.index(runs[one.run_id])):
        if sighting.outcome == "failed" and sighting.numeric:
            faults[sighting.test, sighting.signature].append(sighting)
    jobs_by_test = defaultdict(list)
    for sha in {run.sha for run in history.shown}:
        for job in jobs.at_commit(db, repository.id, pull.number, sha):
            jobs_by_test[sha, job.test].append(job)

    def finding(newest: Sighting) -> Finding:
        run = runs[newest.run_id]
        found = finding_from(
            db, run, faults[newest.test, newest.signature], jobs_by_test[run.sha, newest.test]
        )
        return replace(with_onset(db, found), passed_on_retry=passed_again(db, run))

    ranked = sorted(
        varied_first((group[0] for group in faults.values()), attrgetter("test", "kind")),
        key=lambda one: not jobs_by_test.get((runs[one.run_id].sha, one.test)),
    )
    findings = [finding(one) for one in ranked[:MAX_FINDINGS]]
    listed = {one.test for one in ranked[:MAX_FINDINGS]}
    others = _tests([one for one in seen if not one.numeric], "failed")
    named = listed | set(others)
    unlisted = {one.test: str(one.kind) for one in ranked[MAX_FINDINGS:] if one.test not in named}
    failed = named | unlisted.keys()
    return PullFindings(
        repository=repository,
        pull=pull,
        history=history,
        findings=sorted(findings, key=lambda one: one.rank),
        unlisted=Counter(unlisted.values()),
        echoes=sum(test not in failed for test in _tests(seen, "echo")),
        not_numeric=others,
        passed_on_retry=_only_retried(seen),
        quarantine=load_quarantine(db, repository, time.time()),
    )


def finding_from(db: Database, run: Run, same_fault: list[Sighting], its_jobs: list[StoredJob]) -> Finding:
    """`same_fault` holds the fault's sightings, with the one in `run` first."""
    return Finding(
        failure=same_fault[0].failure,
        fault=fault_of(db, run, same_fault[0]),
        sources=tuple(dict.fromkeys(one.failure.source for one in same_fault)),
        jobs=tuple(its_jobs),
        elsewhere=tuple(sightings.seen_elsewhere(db, run.repository_id, same_fault[0])),
        tracking_issue=sightings.tracking_issue(db, run.repository_id, same_fault[0]),
        fix_pull=proposals.standing(db, run.repository_id, "fix", same_fault[0].test),
    )


def _tests(seen: list[Sighting], outcome: str) -> list[str]:
    return list(dict.fromkeys(one.test for one in seen if one.outcome == outcome))


def _only_retried(seen: list[Sighting]) -> list[str]:
    """Not those that failed for good in another job of the same run."""
    failed = {(one.run_id, one.test) for one in seen if one.outcome == "failed"}
    return _tests([one for one in seen if (one.run_id, one.test) not in failed], "retried")


def suspects(db: Database, runs: list[Run]) -> list[Sighting]:
    """The tests worth running again, one sighting for each."""
    broken = {run.id for run in runs if run.broken_environment}
    by_test: dict[str, Sighting] = {}
    for sighting in sightings.of_runs(db, runs):
        # A rerun says nothing of CI's own machine. The run's other jobs may have had a sound one.
        if sighting.run_id in broken and is_gpu_fault(sighting.kind):
            continue
        if sighting.outcome == "failed" and sighting.numeric and sighting.failure.rerunnable:
            by_test.setdefault(sighting.test, sighting)
    return varied_first(by_test.values(), attrgetter("test", "kind"))
