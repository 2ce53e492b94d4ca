"""All that a test's page shows, from an investigation alone or from the service's store."""

import time
from dataclasses import dataclass, field, replace

from sqlite_utils import Database

from analyzers.investigations import Investigation
from bot.comments import rows
from bot.comments.evidence import Evidence, fix_in_words, rate_in_words, rates_in_words, stale_code_warning
from bot.findings.finding import Finding
from bot.findings.latest import best_finding
from bot.findings.onset import with_onset
from bot.findings.pull import finding_from
from bot.findings.quarantined import Quarantined, load_quarantine
from bot.pages.folders import in_repository
from bot.pages.record import Record, last_gpu_fault, load_record
from bot.pages.standing import Standing, standing_of
from bot.store import jobs, repositories, runs, sightings
from bot.store.jobs import StoredJob

JOBS_SHOWN = 10


@dataclass(frozen=True)
class Details:
    evidence: Evidence
    # The cells of the comment's table.
    rate: str
    cause: str
    fix: str
    # The CI failure that the evidence explains, where there was one.
    finding: Finding | None = None
    commit: str | None = None
    pull: int | None = None
    record: Record | None = None
    jobs: list[StoredJob] = field(default_factory=list)
    quarantine: list[Quarantined] = field(default_factory=list)
    folder: str = ""

    @property
    def standing(self) -> Standing:
        return standing_of(self.finding, self.evidence.investigation)


def cells(finding: Finding) -> tuple[str, str, str]:
    """Its rate, cause and fix as in the comment, whose dots for what is to come would be unclear alone."""
    rate, cause = rows.rate(finding), rows.cause_alone(finding)
    return (
        "being rerun" if rate == "…" else rate,
        "not known yet" if cause == "…" else cause,
        rows.fix(finding),
    )


def of_investigation(found: Investigation) -> Details:
    rate = rates_in_words(found.rerun, found.unpinned_rerun)
    return Details(Evidence(found.test, "", investigation=found), rate, found.headline, fix_in_words(found))


def load_details(db: Database, repository_id: int, test: str, commit: str | None = None) -> Details:
    """The evidence from one commit, or with none, the best from anywhere."""
    of_test = "repository_id = ? AND test = ?"
    if finding := _finding(db, repository_id, test, commit):
        evidence = rows.evidence(with_onset(db, finding), test, None)
        details = Details(evidence, *cells(finding), finding, finding.run.sha, finding.run.pull)
    else:
        asked = f"{of_test} AND sha = coalesce(?, sha) AND side = 'head' AND NOT {jobs.UNFINISHED}"
        details = _of_commands(test, jobs.newest(db, JOBS_SHOWN, asked, repository_id, test, commit))
    repository = repositories.by_id(db, repository_id)
    return replace(
        details,
        quarantine=load_quarantine(db, repository, time.time(), test) if repository else [],
        commit=details.commit or commit,
        folder=in_repository(repository.settings.recipe.directory if repository else "."),
        record=load_record(db, repository_id, test, time.time()),
        jobs=jobs.newest(db, JOBS_SHOWN, of_test, repository_id, test),
    )


def _finding(db: Database, repository_id: int, test: str, commit: str | None) -> Finding | None:
    if commit is None and (best := best_finding(db, repository_id, test)):
        return best
    wrong_result = commit and sightings.last_failure(db, repository_id, test, commit)
    sighting = wrong_result or last_gpu_fault(db, repository_id, test, commit)
    if sighting and (run := runs.get(db, repository_id, sighting.run_id)):
        return finding_from(db, run, [sighting], jobs.of_test_at(db, repository_id, test, run.pull, run.sha))
    return None


def _of_commands(test: str, newest_first: list[StoredJob]) -> Details:
    """For a test that a slash command ran, where CI had no failure to explain."""
    ran = [(job, rerun) for job in newest_first if (rerun := job.so_far.counted)]
    if not ran:
        return Details(Evidence(test, ""), "not rerun", "not investigated", "none")
    job, rerun = next(((job, rerun) for job, rerun in ran if job.so_far.conclusion), ran[0])
    if found := job.so_far.conclusion:
        details = of_investigation(found)
        evidence = replace(details.evidence, name=test, outcome=job.outcome)
        return replace(details, evidence=evidence, commit=job.sha, pull=job.pull)
    stale = stale_code_warning(job.so_far)
    evidence = Evidence(test, "", [stale] if stale else [], rerun=rerun, outcome=job.outcome)
    rate = rate_in_words(rerun) + (", on other code" if stale else "")
    return Details(evidence, rate, "not investigated", "none", commit=job.sha, pull=job.pull)
