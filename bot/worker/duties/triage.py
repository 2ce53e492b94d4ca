"""From a finished CI run to stored sightings, a comment and the first reruns."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace

from github import GithubException, UnknownObjectException

from analyzers.quarantine.gate import rule_on_all
from analyzers.triage import Triage
from bot.common.calendar import DAY, today
from bot.findings.pull import suspects
from bot.github import lookups
from bot.github.payloads import PullPayload, RunEvent, WorkflowRun
from bot.github.refusals import rate_limit_wait
from bot.store import retention, runs, sightings, tasks, uploads
from bot.store.database import transaction
from bot.store.pulls import Pull
from bot.store.runs import RunFacts
from bot.store.tasks import Duty, Task
from bot.store.uploads import Upload
from bot.worker.context import Context, optional
from bot.worker.duties.publishing import note_pull
from bot.worker.intake import COMMIT_PROPERTY, Intake, read_run, read_upload
from bot.worker.planning import plan_first_reruns
from bot.worker.withdrawals import withdraw_fixes

log = logging.getLogger(__name__)

SHA = re.compile(r"(?<![0-9a-f])[0-9a-f]{40}(?![0-9a-f])")
# Runs for other events, such as a comment, are filed under the default branch but may test a fork's code.
BRANCH_EVENTS = ("push", "schedule", "workflow_dispatch", "repository_dispatch", "")


def triage_run(context: Context, task: Task) -> None:
    run, repository = RunEvent.model_validate(task.payload).workflow_run, context.repository
    if runs.exists(context.db, repository.id, str(run.id), run.run_attempt):
        return
    on_default_branch = _on_default_branch(context, run)
    pull = None if on_default_branch else lookups.pull_of_run(context.api, repository.id, run)
    if pull is None and not on_default_branch:
        return
    if (intake := read_run(context, run, task.attempts + 1)) is None:
        return
    facts = RunFacts(
        external_id=str(run.id),
        attempt=run.run_attempt,
        # One workflow can run twice on a commit, for the push and for the pull request.
        workflow=f"{run.workflow_id or run.path or run.name}/{run.event}",
        title=run.name or "CI",
        pull=pull.number if pull else None,
        sha=run.head_sha,
        passed=run.conclusion == "success",
        created_at=run.created_at.timestamp(),
        finished_at=_believable(run.updated_at.timestamp(), task.queued_at),
        seconds=max(0, (run.updated_at - (run.run_started_at or run.created_at)).total_seconds()),
        url=run.html_url,
    )
    named = _named_commits(intake.triage, intake.names)
    _record(context, pull, facts, intake, merge_sha=next((sha for sha in named if sha != facts.sha), None))


def _believable(stated: float, heard_at: float) -> float:
    """No event comes before its run ends, or months after: such a time would put the run in no week."""
    return stated if 0 <= heard_at - stated < retention.RESULTS_DAYS * DAY else heard_at


def _on_default_branch(context: Context, run: WorkflowRun) -> bool:
    repository = context.repository
    own = run.head_repository is None or run.head_repository.same_as(repository.id, repository.full_name)
    return own and run.head_branch == repository.default_branch and run.event in BRANCH_EVENTS


def triage_upload(context: Context, task: Task) -> None:
    db, repository = context.db, context.repository
    upload = Upload.model_validate(task.payload)
    if not runs.exists(db, repository.id, task.key, 1):
        context.refresh_repository_settings()
        pull = _pull_of_upload(context, upload)
        if pull or (upload.pull is None and upload.branch in (None, repository.default_branch)):
            _record_upload(context, pull, task.key, upload)
    uploads.discard(db, repository.id, task.key)


def _pull_of_upload(context: Context, upload: Upload) -> PullPayload | None:
    repository = context.repository
    if upload.pull is not None:
        try:
            return lookups.pull(context.api, upload.pull)
        except UnknownObjectException:
            return None
    if upload.branch in (None, repository.default_branch):
        return None
    return lookups.pull_of_branch(context.api, repository.full_name, upload.branch, upload.commit)


def _record_upload(context: Context, pull: PullPayload | None, key: str, upload: Upload) -> None:
    intake = read_upload(uploads.files(context.db, context.repository.id, key, context.settings.data_dir))
    triage = intake.triage
    # Whoever has the token, a fork's CI job perhaps, can name any commit, and GitHub serves forks' too.
    on_branch = pull is None and _is_on_default_branch(context, upload.commit)
    if pull is None and on_branch is False:
        log.warning(
            "an upload names no pull request, and its commit is not on the default branch",
            extra={"repository": context.repository.full_name},
        )
        return
    named = _named_commits(triage, [upload.commit])
    merge_sha = pull.merge_commit_sha if pull and pull.merge_commit_sha in named else None
    sha = upload.commit
    if pull and sha != pull.head.sha:
        # Jenkins names the merge commit that it tested, and one of its parents is the head.
        parents = _parents(context, upload.commit) or upload.parents
        if len(parents) == 2 and pull.head.sha in parents if parents else sha == merge_sha:
            sha = pull.head.sha
        elif triage.failures:
            intake = replace(intake, remarks=(_why_no_rerun(sha, pull, is_known=bool(parents)),))
    facts = RunFacts(
        external_id=key,
        attempt=1,
        workflow=f"upload/{upload.job}",
        title=upload.job,
        pull=pull.number if pull else None,
        sha=sha,
        passed=triage.tests > triage.skipped and not triage.gaps and _all_excused(context, triage),
        created_at=upload.received_at,
        finished_at=upload.received_at,
        seconds=triage.seconds,
        url=upload.url,
        build=upload.build or "",
    )
    _record(context, pull, facts, intake, merge_sha=merge_sha, rerun=bool(pull or on_branch))


def _parents(context: Context, sha: str) -> list[str]:
    """Empty where GitHub does not know the commit. In an outage the task is tried again."""
    try:
        return lookups.parents(context.api, sha)
    except GithubException as error:
        if error.status in (403, 404, 422) and rate_limit_wait(error) is None:
            return []
        raise


def _why_no_rerun(sha: str, pull: PullPayload, *, is_known: bool) -> str:
    if is_known:
        return (
            f"Nothing was rerun: CI tested `{sha[:7]}`, which is neither this pull request's head,"
            f" `{pull.head.sha[:7]}`, nor a merge of it."
        )
    return (
        f"Nothing was rerun: CI tested `{sha[:7]}`, which GitHub does not know, as with a merge that Jenkins"
        " makes itself. Run `numflake upload` inside the checkout, or send the merge's `parents` with it."
    )


def _all_excused(context: Context, triage: Triage) -> bool:
    """An upload does not say whether its job passed, so this asks what the gate would have said."""
    # It takes no log.
    entries = [] if triage.logs else context.repository.quarantine
    rulings = rule_on_all(triage, entries, today(), lambda _: None)
    return not triage.unlisted and all(ruling.excused for ruling in rulings)


def _is_on_default_branch(context: Context, sha: str) -> bool | None:
    """None where GitHub cannot tell."""
    return optional(lambda: lookups.merge_base(context.api, context.repository.default_branch, sha) == sha)


def _record(
    context: Context,
    payload: PullPayload | None,
    facts: RunFacts,
    intake: Intake,
    *,
    merge_sha: str | None,
    rerun: bool = True,
) -> None:
    """All in one transaction, so that a run is either unknown or wholly taken up."""
    db, repository = context.db, context.repository
    triage, ignores = intake.triage, repository.settings.ignores
    quarantined = {entry.name for entry in repository.quarantine}
    # On a green run, a failure is one that CI itself allows. A quarantined test's stays in its history.
    counted = (one for one in triage.failures if not facts.passed or one.case.full in quarantined)
    triage = replace(
        triage,
        failures=tuple(one for one in counted if not ignores(one.case)),
        retried=tuple(one for one in triage.retried if not ignores(one.case)),
    )
    with transaction(db):
        pull = note_pull(context, payload) if payload else None
        run = runs.add(
            db,
            repository.id,
            facts,
            merge_sha=merge_sha,
            notes=intake.notes,
            reading=intake.reading,
            unlisted=triage.unlisted,
            machines=triage.properties.get("hostname", ""),
            properties=triage.properties,
            broken_environment=triage.broken_environment is not None,
        )
        sightings.add_all(db, run, triage)
        withdraw_fixes(db, run)
        if pull:
            tasks.request(db, Duty.PUBLISH_COMMENT, repository.id, pull.number)
        if pull and facts.passed and repository.settings.audit:
            tasks.request(db, Duty.AUDIT_WHEN_GREEN, repository.id, pull.number)
        if rerun and triage.failures and not facts.passed and _still_wanted(pull, facts.sha):
            plan_first_reruns(context, pull, run, suspects(db, [run]))
            tasks.add_once(db, Duty.LOOK_UP_CONTEXT, repository.id, run.id)


def _still_wanted(pull: Pull | None, sha: str) -> bool:
    return pull is None or (pull.open and sha == pull.head_sha)


def _named_commits(triage: Triage, names: Sequence[str]) -> list[str]:
    """Candidates for the merge commit: the runner checks that it has the head as a parent."""
    stated = [value for name, value in triage.properties.items() if COMMIT_PROPERTY.fullmatch(name)]
    return [sha for text in (*stated, *names) for sha in SHA.findall(text.lower())]
