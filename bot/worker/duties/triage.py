"""From a finished CI run to stored sightings, a comment and the first reruns."""

import logging
import re
from dataclasses import replace

from github import UnknownObjectException

from analyzers.errors import InputError
from analyzers.quarantine.gate import rule_on_all
from analyzers.reports.read import triage_blobs
from analyzers.triage import Triage
from bot.calendar import DAY
from bot.findings.pull import suspects
from bot.github import artifacts, lookups
from bot.github.payloads import PullPayload, RunEvent, WorkflowRun
from bot.quarantine.checkout import today
from bot.store import retention, runs, sightings, tasks, uploads
from bot.store.database import transaction
from bot.store.pulls import Pull
from bot.store.runs import RunFacts
from bot.store.tasks import Duty, Task
from bot.store.uploads import Upload
from bot.worker.context import Context, optional
from bot.worker.duties.publishing import note_pull
from bot.worker.planning import plan_first_reruns

log = logging.getLogger(__name__)

SHA = re.compile(r"(?<![0-9a-f])[0-9a-f]{40}(?![0-9a-f])")
COMMIT_PROPERTY = re.compile(r"(github|git|merge|commit)?[_.-]?(sha|commit)([_.-](sha|id))?", re.IGNORECASE)
MAX_NOTES = 20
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
    context.refresh_repository_settings()
    wanted = artifacts.of_attempt(context.api, run, context.repository.settings.holds_reports)
    readings = []
    for artifact in wanted:
        try:
            readings.append(triage_blobs([(artifact.name, artifacts.download(context.api, artifact))]))
        except InputError as error:
            readings.append(Triage(0, 0, 0, unreadable=(str(error),)))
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
    triage = _as_one_run(readings)
    named = _named_commits(triage, [artifact.name for artifact in wanted])
    _record(context, pull, facts, triage, merge_sha=next((sha for sha in named if sha != facts.sha), None))


def _as_one_run(readings: list[Triage]) -> Triage:
    """A version on which matrix jobs differ is not the run's. A failed job names the machine and commit."""
    triage = Triage.combined(sorted(readings, key=lambda reading: not reading.failures))
    properties = {
        name: value
        for name, value in triage.properties.items()
        if name == "hostname"
        or COMMIT_PROPERTY.fullmatch(name)
        or all(reading.properties.get(name, value) == value for reading in readings)
    }
    return replace(triage, properties=properties)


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
    try:
        triage = triage_blobs(uploads.files(context.db, context.repository.id, key))
    except InputError as error:
        # Only a large upload by curl gets this far unread.
        log.warning(
            "an upload is unreadable", extra={"repository": context.repository.full_name, "error": error}
        )
        return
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
        # Jenkins names the merge commit that it tested; its second parent is the head.
        parents = optional(lambda: lookups.parents(context.api, upload.commit))
        merges_head = len(parents) == 2 and pull.head.sha in parents if parents else sha == merge_sha
        sha = pull.head.sha if merges_head else sha
    facts = RunFacts(
        external_id=key,
        attempt=1,
        workflow=f"upload/{upload.job}",
        title=upload.job,
        pull=pull.number if pull else None,
        sha=sha,
        passed=triage.tests > triage.skipped and not triage.unreadable and _all_excused(context, triage),
        created_at=upload.received_at,
        finished_at=upload.received_at,
        seconds=triage.seconds,
        url=upload.url,
        build=upload.build or "",
    )
    _record(context, pull, facts, triage, merge_sha=merge_sha, rerun=bool(pull or on_branch))


def _all_excused(context: Context, triage: Triage) -> bool:
    """An upload does not say whether its job passed, so this asks what the gate would have said."""
    rulings = rule_on_all(triage, context.repository.quarantine, today(), lambda _: None)
    return not triage.unlisted and all(ruling.excused for ruling in rulings)


def _is_on_default_branch(context: Context, sha: str) -> bool | None:
    """None where GitHub cannot tell."""
    return optional(lambda: lookups.merge_base(context.api, context.repository.default_branch, sha) == sha)


def _record(
    context: Context,
    payload: PullPayload | None,
    facts: RunFacts,
    triage: Triage,
    *,
    merge_sha: str | None,
    rerun: bool = True,
) -> None:
    """All in one transaction, so that a run is either unknown or wholly taken up."""
    db, repository = context.db, context.repository
    ignores = repository.settings.ignores
    quarantined = {entry.name for entry in repository.quarantine}
    # On a green run, a failure is one that CI itself allows. A quarantined test's stays in its history.
    counted = (one for one in triage.failures if not facts.passed or one.case.full in quarantined)
    triage = replace(
        triage,
        failures=tuple(one for one in counted if not ignores(one.case)),
        retried=tuple(one for one in triage.retried if not ignores(one.case)),
    )
    notes = list(triage.unreadable[:MAX_NOTES])
    if triage.unlisted:
        notes.insert(0, f"Another {triage.unlisted:,} failures were too many to read, and are not counted.")
    with transaction(db):
        pull = note_pull(context, payload) if payload else None
        run = runs.add(
            db,
            repository.id,
            facts,
            merge_sha=merge_sha,
            notes=notes,
            machines=triage.properties.get("hostname", ""),
            properties=triage.properties,
            broken_environment=triage.broken_environment is not None,
        )
        sightings.add_all(db, run, triage)
        if pull:
            tasks.request(db, Duty.PUBLISH_COMMENT, repository.id, pull.number)
        if pull and facts.passed and repository.settings.audit:
            tasks.request(db, Duty.AUDIT_WHEN_GREEN, repository.id, pull.number)
        if rerun and triage.failures and not facts.passed and _still_wanted(pull, facts.sha):
            plan_first_reruns(context, pull, run, suspects(db, [run]))
            tasks.add_once(db, Duty.LOOK_UP_CONTEXT, repository.id, run.id)


def _still_wanted(pull: Pull | None, sha: str) -> bool:
    return pull is None or (pull.open and sha == pull.head_sha)


def _named_commits(triage: Triage, names: list[str]) -> list[str]:
    """Candidates for the merge commit: the runner checks that it has the head as a parent."""
    stated = [value for name, value in triage.properties.items() if COMMIT_PROPERTY.fullmatch(name)]
    return [sha for text in (*stated, *names) for sha in SHA.findall(text.lower())]
