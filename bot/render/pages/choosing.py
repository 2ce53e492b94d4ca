"""Which results speak for a test, and in what order. The repository page shows the first of them."""

from dataclasses import replace

from sqlite_utils import Database

from analyzers.same_size import of_same_check
from bot.common.calendar import WEEK
from bot.findings.finding import Finding
from bot.findings.fixed import MergedFix
from bot.findings.pull import finding_from
from bot.render.pages.results import Result, explained_by, of_bug_beside, of_finding, of_job
from bot.store import runs, sightings
from bot.store.jobs import StoredJob
from bot.views.history import after_fix, no_answer
from bot.views.standing import Standing

MOST_FAULTS = 5


def with_other_faults(db: Database, finding: Finding) -> list[Finding]:
    """It, and one finding for each other way in which CI saw the test fail at that commit."""
    others = [
        finding_from(db, run, [seen], list(finding.jobs))
        for seen in sightings.faults_at(db, finding.run, finding.failure.case.full)
        if seen.signature != finding.diagnosis.signature
        if (run := runs.get(db, finding.run.repository_id, seen.run_id))
    ]
    return [finding, *others]


def choose_results(
    test: str, findings: list[Finding], its_jobs: list[StoredJob], fix: MergedFix | None, commit: str | None
) -> list[Result]:
    """The gravest comes first. With a commit, `its_jobs` are those that it led to."""
    results = [of_finding(one) for one in findings]
    if not any(one.standing is Standing.BUG for one in results):
        results += list(filter(None, map(of_bug_beside, findings)))[:1]
    on_branch = [job for job in its_jobs if job.purpose and job.side == "base" and job.so_far.conclusion]
    on_branch += [fix.proving] if fix else []
    if job := next(iter(on_branch), None):
        results = [explained_by(job, one) if _explains(job, one, fix, commit) else one for one in results]
        asked_here = commit in (None, job.sha, fix and fix.confirming.sha)
        if asked_here and _adds_to(job, results):
            results.append(of_job(job))
    ran = [job for job in its_jobs if job.side == "head" and not job.unfinished and job.so_far.counted]
    if not results:
        results = [of_job(job) for job in sorted(ran, key=lambda job: not job.so_far.conclusion)[:1]]
    elif not any(one.evidence.investigation for one in results):
        # A name is kept as typed only where CI had no such failure, so no finding holds these.
        results += [of_job(job) for job in ran if job.so_far.conclusion and not job.work.case.classname][:1]
    if not results:
        return [Result(no_answer(test), commit=commit)]
    results = [_after(fix, one) if fix else one for one in results]
    return sorted(results, key=lambda one: _gravity(one, commit))[:MOST_FAULTS]


def _explains(job: StoredJob, result: Result, fix: MergedFix | None, commit: str | None) -> bool:
    """The same check, with an error of a size that the job saw. A failure after the fix is a new question."""
    finding, found = result.finding, job.so_far.conclusion
    if not (finding and found and result.unexplained) or (fix and fix.predates(finding.run)):
        return False
    studied = finding.fault.groups_studied(job.so_far, found)
    groups = of_same_check(studied, finding.diagnosis)
    size = finding.fault.match_sizes(groups)
    # Where no size is stated, another pull request's failure may be anything.
    ours = commit is None or job.sha == finding.run.sha
    return bool(groups) and not size.excess and (ours or size.same)


def _adds_to(job: StoredJob, results: list[Result]) -> bool:
    """Nothing else has a cause, or the job has lately found a bug that the others missed."""
    if all(one.unexplained and not one.evidence.investigation for one in results):
        return True
    lately = all(job.created_at > one.finding.run.finished_at - WEEK for one in results if one.finding)
    return (
        lately
        and of_job(job).standing is Standing.BUG
        and Standing.BUG not in (one.standing for one in results)
    )


def _after(fix: MergedFix, result: Result) -> Result:
    """A fix is for the flake that came before it, and never for a bug or a change's own doing."""
    finding = result.finding
    earlier = not fix.predates(finding.run) if finding else result.commit == fix.proving.work.source.commit
    if not (earlier and result.standing is Standing.FLAKY):
        return result
    fixed = fix.state == "held" and not fix.failed_since
    return replace(result, answer=after_fix(result.answer, fix, fixed=fixed), merged_in=fix.pull, fixed=fixed)


def _gravity(result: Result, commit: str | None) -> int:
    """An author hears first what the change broke. The test's own page is first about the test."""
    if result.standing is Standing.CAUSED_BY_CHANGE:
        return 0 if commit else 4
    if result.standing in (Standing.BUG, Standing.ALWAYS_FAILS):
        return 1
    return 3 if result.standing is Standing.FLAKY else 2
