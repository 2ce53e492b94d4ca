"""One result on a test's page: a fault's rate, cause, fix and evidence, and where they came from."""

from dataclasses import dataclass, replace

from analyzers.investigations import Cause, Investigation
from bot.comments import rows
from bot.comments.evidence import Evidence, fix_in_words, rate_in_words, rates_in_words, stale_code_warning
from bot.findings.finding import Finding
from bot.pages.folders import in_repository
from bot.pages.standing import Standing, standing_of
from bot.store.jobs import StoredJob


@dataclass(frozen=True)
class Result:
    evidence: Evidence
    # The cells of the comment's table.
    rate: str
    cause: str
    fix: str
    # Where its commands are run, in words.
    folder: str = ""
    # The CI failure that the evidence explains, where there was one.
    finding: Finding | None = None
    commit: str | None = None
    # None with a commit stands for the default branch.
    pull: int | None = None
    # The merged pull request that holds its patch, and whether a rerun showed the fault to be gone.
    merged_in: int | None = None
    fixed: bool = False

    @property
    def standing(self) -> Standing:
        return standing_of(self.finding, self.evidence.investigation)

    @property
    def checkout(self) -> str | None:
        """The code that ran, in words. GitHub's own merge commit is in nobody's clone."""
        if not (tested := self.evidence.outcome and self.evidence.outcome.tested_commit):
            return None
        merged = tested == self.finding.run.merge_sha if self.finding else tested != self.commit
        if merged and self.pull and self.commit:
            return f"`{self.commit[:7]}` checked out and its base branch merged in"
        return f"`{tested[:7]}` checked out"

    @property
    def unexplained(self) -> bool:
        return self.standing in (Standing.NOT_INVESTIGATED, Standing.NOT_REPRODUCED, Standing.NOT_SHOWN_FLAKY)


def of_finding(finding: Finding) -> Result:
    """The comment's dots for what is to come would be unclear alone."""
    rate, cause = rows.rate(finding), rows.cause_alone(finding)
    return Result(
        rows.evidence(finding, finding.failure.case.full, None),
        "being rerun" if rate == "…" else rate,
        "not known yet" if cause == "…" else cause,
        rows.fix(finding),
        in_repository(finding.jobs[-1].work.recipe.directory if finding.jobs else "."),
        finding,
        finding.run.sha,
        finding.run.pull,
    )


def of_investigation(found: Investigation, folder: str) -> Result:
    rate = rates_in_words(found.rerun, found.unpinned_rerun)
    evidence = Evidence(found.test, "", investigation=found)
    return Result(evidence, rate, found.headline, fix_in_words(found), folder)


def of_job(job: StoredJob) -> Result:
    """For a job that ran trials. One for a fix or a quarantine ran the default branch's code."""
    outcome, folder = job.so_far, in_repository(job.work.recipe.directory)
    if found := outcome.conclusion:
        result = of_investigation(found, folder)
        result = replace(result, evidence=replace(result.evidence, outcome=outcome))
    else:
        assert outcome.counted
        stale = stale_code_warning(outcome)
        evidence = Evidence(job.test, "", [stale] if stale else [], rerun=outcome.counted, outcome=outcome)
        rate = rate_in_words(outcome.counted) + (", on other code" if stale else "")
        result = Result(evidence, rate, "not investigated", "none", folder)
    if job.side == "base":
        return replace(result, commit=job.work.source.commit)
    return replace(result, commit=job.sha, pull=job.pull)


def of_bug_beside(finding: Finding) -> Result | None:
    """A real bug that the investigation found at another check than the one that failed in CI."""
    bug, own = finding.bug, finding.investigation
    job = next((job for job in finding.jobs if bug and job.so_far.investigation is bug), None)
    if not (bug and job) or (own and own.cause is Cause.BUG):
        return None
    result = of_job(job)
    if not bug.faults:
        return result
    # Its own count and seeds, and not the whole test's.
    fault, whole = bug.faults[0], bug.unpinned_rerun or bug.rerun
    groups = tuple(group for group in whole.groups if set(group.seeds) & set(fault.seeds))
    failures, trials = fault.count.failures, fault.count.trials
    rerun = replace(whole, failures=failures, trials=trials, failing_seeds=fault.seeds, groups=groups)
    evidence = replace(result.evidence, rerun=rerun, outcome=job.so_far.model_copy(update={"rerun": rerun}))
    return replace(result, evidence=evidence, rate=rate_in_words(rerun))


def explained_by(job: StoredJob, result: Result) -> Result:
    """A CI failure with the cause that a job found on the default branch."""
    theirs, finding = of_job(job), result.finding
    assert finding and theirs.commit
    ci_failure = result.evidence.paragraphs[0]
    note = f"The cause and the experiments are from the default branch, at `{theirs.commit[:7]}`."
    return replace(
        result,
        evidence=replace(theirs.evidence, paragraphs=[ci_failure, note]),
        rate=result.rate
        if finding.head and finding.head.tally.failures
        else f"{theirs.rate}, on the default branch",
        cause=theirs.cause,
        fix=theirs.fix,
        folder=theirs.folder,
    )
