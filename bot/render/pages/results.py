"""One result on a test's page: the answer on a fault, and where it came from."""

from dataclasses import dataclass, replace

from analyzers.investigations import Cause, Investigation
from bot.findings.command import Background
from bot.findings.finding import Finding
from bot.store.jobs import StoredJob
from bot.views.answer import Answer
from bot.views.command import answer_from_job
from bot.views.evidence import Evidence
from bot.views.finding import answer_from_finding
from bot.views.folders import in_repository
from bot.views.history import explained_on_branch, from_the_branch
from bot.views.investigation import answer_from_investigation, show_a_failure
from bot.views.rates import brief_rate, rate_sentences
from bot.views.standing import Standing, standing_of


@dataclass(frozen=True)
class Result:
    answer: Answer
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
    def evidence(self) -> Evidence:
        return self.answer.evidence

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
    return Result(
        answer_from_finding(finding),
        in_repository(finding.directory),
        finding,
        finding.run.sha,
        finding.run.pull,
    )


def of_investigation(found: Investigation, folder: str) -> Result:
    return Result(answer_from_investigation(found), folder)


def of_job(job: StoredJob) -> Result:
    """For a job that ran trials. One for a fix or a quarantine ran the default branch's code."""
    answer, folder = answer_from_job(job, Background()), in_repository(job.work.recipe.directory)
    if job.side == "base":
        return Result(from_the_branch(answer), folder, commit=job.work.source.commit)
    return Result(answer, folder, commit=job.sha, pull=job.pull)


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
    answer = replace(
        result.answer,
        rate=rate_sentences(rerun),
        brief=replace(result.answer.brief, rate=brief_rate(rerun)),
        evidence=evidence,
        command=show_a_failure(evidence)[1],
    )
    return replace(result, answer=answer)


def explained_by(job: StoredJob, result: Result) -> Result:
    """A CI failure with the cause that a job found on the default branch."""
    theirs, finding = of_job(job), result.finding
    assert finding and theirs.commit
    keep_rate = bool(finding.head and finding.head.tally.failures)
    answer = explained_on_branch(result.answer, theirs.answer, theirs.commit, keep_rate=keep_rate)
    return replace(result, answer=answer, folder=theirs.folder)
