"""All that a test's page shows, from an investigation alone or from the service's store."""

import time
from dataclasses import dataclass, field

from sqlite_utils import Database

from bot.findings.breakages import broken_by_pulls
from bot.findings.finding import Finding
from bot.findings.fixed import MergedFix, merged_fix
from bot.findings.latest import best_finding
from bot.findings.onset import with_onset
from bot.findings.pull import finding_from
from bot.findings.quarantined import Quarantined, load_quarantine
from bot.render.pages.choosing import choose_results, with_other_faults
from bot.render.pages.names import jobs_of
from bot.render.pages.record import Record, last_gpu_fault, load_record
from bot.render.pages.results import Result
from bot.store import jobs, runs, sightings
from bot.store.jobs import StoredJob
from bot.store.repositories import Repository
from bot.views.investigation import say_other_fault

JOBS_SHOWN = 10


@dataclass(frozen=True)
class Details:
    name: str
    # One for each fault, the gravest first. There is always one.
    results: list[Result]
    fix: MergedFix | None = None
    record: Record | None = None
    jobs: list[StoredJob] = field(default_factory=list)
    quarantine: list[Quarantined] = field(default_factory=list)

    @property
    def investigated(self) -> list[Result]:
        """One result for each investigation. Its charts, patch and experiments are the whole test's."""
        found = {
            id(one.evidence.investigation.rerun): one
            for one in self.results[::-1]
            if one.evidence.investigation
        }
        return list(found.values())[::-1]

    def notes_on(self, result: Result) -> list[str]:
        """Without the notes on faults that have a result of their own on the page."""
        investigations = (one.evidence.investigation for one in self.results)
        shown = {say_other_fault(one.faults[0]) for one in investigations if one and one.faults}
        return [note for note in result.answer.notes if note not in shown]


def load_details(db: Database, repository: Repository, test: str, commit: str | None = None) -> Details:
    """The evidence from one commit, or with none, the best from anywhere."""
    now, broken = time.time(), broken_by_pulls(db, repository.id, 0, test)
    finding = None if commit else best_finding(db, repository.id, test, set_aside=broken)
    finding = finding or _last_failure(db, repository.id, test, commit)
    findings = [with_onset(db, one) for one in with_other_faults(db, finding)] if finding else []
    its_jobs, fix = jobs_of(db, repository.id, test), merged_fix(db, repository.id, test)
    at_commit = jobs_of(db, repository.id, test, commit) if commit else its_jobs
    results = choose_results(test, findings, at_commit, fix, commit)
    return Details(
        test,
        results,
        fix,
        load_record(db, repository.id, test, now, [pull for _, pull in broken]),
        sorted(its_jobs, key=lambda job: not job.unfinished)[:JOBS_SHOWN],
        load_quarantine(db, repository, now, test),
    )


def _last_failure(db: Database, repository_id: int, test: str, commit: str | None) -> Finding | None:
    wrong_result = sightings.last_failure(db, repository_id, test, commit)
    sighting = wrong_result or last_gpu_fault(db, repository_id, test, commit)
    if sighting and (run := runs.get(db, repository_id, sighting.run_id)):
        return finding_from(db, run, [sighting], jobs.of_test_at(db, repository_id, test, run.pull, run.sha))
    return None
