"""Which jobs a failure calls for: a rerun, then the base on the same seeds, then an investigation."""

import time
from dataclasses import replace
from itertools import takewhile
from typing import Any

from analyzers.changes import Change, compare, tally
from analyzers.quarantine.sizes import sizes_of
from analyzers.relevance import happened_on_gpu
from analyzers.reruns import RerunResult
from analyzers.same_size import match_sizes
from analyzers.triage import CaseName, Failure
from bot.github import lookups
from bot.store import jobs, runs, sightings
from bot.store.jobs import Side, StoredJob
from bot.store.pulls import Pull
from bot.store.runs import Run
from bot.store.sightings import Sighting
from bot.worker.context import Context, optional
from gpu_runner.protocol import CiFailure, Source, Work

# On the default branch a fault is looked into once in this long, however often it fails.
BRANCH_PAUSE_SECONDS = 7 * 24 * 3600
# After this many red runs in a row there, a rate from before them no longer explains it.
STREAK = 3
LONGEST_STREAK = 300
# Enough to see what the base does with a pinned seed that fails every time.
MOST_GROUPS_HANDED_ON = 5
PINNED_TRIALS = 100
# Another base may blame or clear a change wrongly, so a task waits about half an hour for the right one.
BASE_LOOKUP_ATTEMPTS = 11
# These say nothing of the commit, so the next CI run tries again.
HOST_PROBLEMS = ("checkout", "device", "runner")


def head_source(context: Context, pull: Pull | None, sha: str, merge_sha: str | None) -> Source:
    repository, fork = context.repository, bool(pull and pull.fork)
    return Source(
        repository_id=repository.id,
        clone_url=repository.clone_url,
        commit=sha,
        ref=f"refs/pull/{pull.number}/head" if pull else f"refs/heads/{repository.default_branch}",
        # A fork writes its own reports, so it could name any commit as the merge. A branch has no merge
        # to test, and any fork's commit on top of it would pass for one.
        merge_commit=merge_sha if pull and not fork else None,
        trusted=not fork,
    )


def branch_source(context: Context, branch: str, sha: str) -> Source:
    repository = context.repository
    return Source(
        repository_id=repository.id, clone_url=repository.clone_url, commit=sha, ref=f"refs/heads/{branch}"
    )


def work_for(context: Context, suspect: Failure | CaseName, source: Source, **details: Any) -> Work:
    settings = context.repository.settings
    if isinstance(suspect, Failure):
        details |= {"preceded_by": suspect.preceded_by, "ci_seed": suspect.diagnosis.facts.seed}
    case = suspect.case if isinstance(suspect, Failure) else suspect
    return Work(source=source, recipe=settings.recipe, labels=tuple(settings.labels), case=case, **details)


def needs_gpu(suspect: Failure | CaseName) -> bool:
    return isinstance(suspect, Failure) and happened_on_gpu(suspect.diagnosis)


def plan_first_reruns(context: Context, pull: Pull | None, run: Run, suspects: list[Sighting]) -> None:
    """Within this commit's budget of tests. A fork's code waits for a maintainer; its base does not."""
    db, repository, budget = context.db, context.repository, context.repository.settings.budget
    number = pull.number if pull else None
    automatic = [job for job in jobs.at_commit(db, repository.id, number, run.sha) if job.command_id is None]
    for job in automatic:
        note_screening(context, job)
    # Screenings have a budget of their own, so that they never keep a numeric failure from its rerun.
    screened = {job.test for job in automatic if job.work.screen and not _worth_repeating(context, job, run)}
    last_jobs = {job.test: job for job in automatic if not _only_screens(job)}
    planned = {test for test, job in last_jobs.items() if not _worth_repeating(context, job, run)}
    side: Side = "base" if pull and pull.fork else "head"
    source = (
        branch_source(context, pull.base_ref, pull.base_sha)
        if pull and pull.fork
        else head_source(context, pull, run.sha, run.merge_sha)
    )
    queued_at = min((job.queued_at for job in last_jobs.values() if job.unfinished), default=time.time())
    for suspect in (*suspects, *sightings.unclear_in(db, run)):
        tests = planned if suspect.numeric else screened
        if len(tests) >= budget.tests or suspect.test in planned or suspect.test in tests:
            continue
        if pull is None and _looked_into_lately(context, run, suspect):
            continue
        tests.add(suspect.test)
        failure = suspect.failure
        work = work_for(
            context, failure, source, task="rerun", trials=budget.trials, budget_seconds=budget.rerun_seconds
        )
        jobs.add(
            db,
            repository,
            work.model_copy(
                update={
                    "seen": _seen(failure),
                    "screen": not suspect.numeric,
                    "may_stop_early": bool(pull and not pull.fork),
                }
            ),
            pull=number,
            sha=run.sha,
            side=side,
            needs_gpu=needs_gpu(failure),
            queued_at=queued_at,
        )


def _seen(failure: Failure) -> CiFailure:
    return CiFailure(diagnosis=failure.diagnosis, sizes=sizes_of(failure.diagnosis, failure.text))


def _only_screens(job: StoredJob) -> bool:
    return job.work.screen and job.so_far.screened is None


def note_screening(context: Context, job: StoredJob) -> None:
    """Once a screening has shown a failure to be numeric, its sightings count like any other's."""
    if job.work.screen and job.work.seen and (found := job.so_far.screened):
        signature = job.work.seen.diagnosis.signature
        sightings.make_numeric(context.db, job.repository_id, job.pull, job.sha, job.test, signature, found)


def _worth_repeating(context: Context, job: StoredJob, run: Run) -> bool:
    """It was stopped from outside before this run began, or came to nothing under other settings."""
    if job.state == "cancelled" or _met_an_outage(job):
        return (job.finished_at or 0) < run.finished_at - run.seconds
    in_vain = job.state == "done" and (job.so_far.counted is None or job.so_far.ran_other_code)
    return in_vain and job.work.recipe != context.repository.settings.recipe


def _met_an_outage(job: StoredJob) -> bool:
    return job.state == "done" and (job.so_far.transient or job.so_far.problem in HOST_PROBLEMS)


def _looked_into_lately(context: Context, run: Run, suspect: Sighting) -> bool:
    recent = """repository_id = ?1 AND test = ?2 AND pull IS NULL AND created_at > ?3 AND sha IN (
                SELECT sha FROM sightings JOIN runs ON runs.id = run_id
                WHERE sightings.repository_id = ?1 AND signature = ?4 AND test = ?2)"""
    since = time.time() - BRANCH_PAUSE_SECONDS
    db, repository_id = context.db, context.repository.id
    earlier = jobs.where(db, recent, repository_id, suspect.test, since, suspect.signature)
    commits = {job.sha for job in earlier if not _worth_repeating(context, job, run)}
    seen = _seen(suspect.failure)
    measured = [group for job in earlier if job.so_far.counted for group in job.so_far.counted.groups]
    # A far larger error may be a new bug behind an old flake's signature.
    if not commits or (run.sha not in commits and match_sizes([seen.sizes], measured).excess):
        return False
    failing = sightings.runs_failing(db, repository_id, suspect.test, suspect.failure.diagnosis.kind)
    streak = list(
        takewhile(
            lambda one: one.id in failing and not one.passed, runs.of_branch_until(db, run, LONGEST_STREAK)
        )
    )
    return not STREAK <= len(streak) < LONGEST_STREAK or any(one.sha in commits for one in streak)


def plan_after(context: Context, pull: Pull | None, job: StoredJob, attempts: int) -> None:
    """Plan what a finished rerun calls for, unless it is planned already or the pull request has moved on."""
    outcome, rerun = job.so_far, job.so_far.rerun
    if job.state != "done" or not (rerun and rerun.trials) or outcome.problem:
        return
    if outcome.ran_other_code or (pull and not (pull.open and pull.head_sha == job.sha)):
        return
    siblings = jobs.of_test_at(context.db, job.repository_id, job.test, job.pull, job.sha)
    automatic = [one for one in siblings if one.command_id is None and not _only_screens(one)]
    if not automatic:
        return

    def add(side: Side, **changes: Any) -> None:
        work = job.work.model_copy(update=changes | {"may_stop_early": False, "screen": False})
        jobs.add(
            context.db,
            context.repository,
            work,
            pull=job.pull,
            sha=job.sha,
            side=side,
            needs_gpu=job.needs_gpu,
            queued_at=automatic[-1].queued_at,
        )

    if pull and job.side == "head" and rerun.failures:
        tested = outcome.tested_commit or job.sha
        bases = [one for one in siblings if one.side == "base" and one.task == "rerun"]
        # A fork's first base was the branch's tip, which may differ from the head by more than this change.
        commit = base_commit(context, pull, tested, attempts) if pull.fork else None
        if commit:
            bases = [one for one in bases if one.id > job.id or one.work.source.commit == commit]
        if all(_settles_nothing(one, job, rerun) for one in bases):
            same_each_time = rerun.pinned and rerun.failures == rerun.trials
            commit = commit or base_commit(context, pull, tested, attempts)
            add(
                "base",
                source=branch_source(context, pull.base_ref, commit),
                trials=min(rerun.seeds_tried, PINNED_TRIALS) if same_each_time else rerun.seeds_tried,
            )

    seconds = context.repository.settings.budget.investigate_seconds
    # The first rerun is on the head, or for a fork on the base, where a clean run leaves nothing to explain.
    first = [one for one in automatic if one.task == "rerun" and one.side == automatic[0].side][-1]
    worth_it = job.id == first.id and (job.side == "head" or rerun.failures)
    # An earlier one that was cancelled, or that could not run, concluded nothing.
    investigated = any(
        one.id > job.id or one.unfinished or one.so_far.conclusion
        for one in siblings
        if one.task == "investigate"
    )
    if seconds and worth_it and not investigated:
        add(job.side, task="investigate", budget_seconds=seconds, earlier=_in_brief(rerun))


def _in_brief(rerun: RerunResult) -> RerunResult | None:
    """A job may have to fit in a workflow's inputs."""
    if not 0 < rerun.failures < rerun.trials or len(rerun.groups) > MOST_GROUPS_HANDED_ON:
        return None
    return replace(rerun, groups=tuple(replace(group, text="") for group in rerun.groups), module_origins={})


def _settles_nothing(base: StoredJob, head: StoredJob, on_head: RerunResult) -> bool:
    """A base job from before this rerun that gave no result, or too short a one to compare with it."""
    if base.unfinished or base.id > head.id:
        return False
    rerun = base.so_far.counted
    if rerun is None:
        return base.so_far.problem != "no_such_test"
    if rerun.pinned or rerun.seeds_tried >= on_head.seeds_tried:
        return False
    return not rerun.failures or compare(tally(on_head, None), tally(rerun, None)) is Change.TOO_RARE


def base_commit(context: Context, pull: Pull, tested: str, attempts: int) -> str:
    """The commit that differs from the tested one by this change alone: the base branch may have moved."""

    def look_up() -> str:
        if tested != pull.head_sha:
            return lookups.parents(context.api, tested)[0]
        return lookups.merge_base(context.api, pull.base_sha, tested)

    return optional(look_up, patient=attempts < BASE_LOOKUP_ATTEMPTS) or pull.base_sha
