"""Starting a job's workflow run once, and knowing which run it is."""

from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

from github import GithubException

from bot.github import rest
from bot.github.pacing import WritesPaused
from bot.github.payloads import WorkflowRun
from bot.store import posts
from bot.store.jobs import StoredJob
from bot.worker.context import Context

# What became of the last request. With neither, GitHub may or may not have started a run.
ACCEPTED, NOT_SENT = "accepted", "not sent"


def _key(job: StoredJob) -> str:
    return f"dispatch/{job.id}"


def _workflow(job: StoredJob) -> str:
    return f"/actions/workflows/{quote((job.workflow or '').rpartition('/')[2], safe='')}"


def last_request(context: Context, job: StoredJob) -> str:
    known = posts.get(context.db, job.repository_id, _key(job))
    return known.digest if known else ""


def note_not_sent(context: Context, job: StoredJob) -> None:
    posts.save(context.db, job.repository_id, _key(job), None, NOT_SENT)


def known_run(context: Context, job: StoredJob) -> int | None:
    known = posts.get(context.db, job.repository_id, _key(job))
    return known.github_id if known else None


def find_run(context: Context, job: StoredJob) -> int | None:
    """By its title, where GitHub gave no id. A new run takes a while to be listed."""
    if run_id := known_run(context, job):
        return run_id
    # A minute's slack, for the difference between GitHub's clock and ours.
    since = datetime.fromtimestamp((job.leased_at or job.created_at) - 60, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    listed = rest.items(context.api, f"{_workflow(job)}/runs", "workflow_runs", created=f">={since}")
    titled = (one for one in map(WorkflowRun.model_validate, listed) if one.dispatched_job == job.id)
    # A job that is tried again has earlier runs, which have ended.
    run = next((one for one in titled if not (job.retries and one.conclusion)), None)
    if run:
        posts.save(context.db, job.repository_id, _key(job), run.id, ACCEPTED)
    return run.id if run else None


def start_run(context: Context, job: StoredJob, inputs: dict[str, str]) -> None:
    posts.save(context.db, job.repository_id, _key(job), None)
    try:
        details = _request(context, job, {"ref": context.repository.default_branch, "inputs": inputs})
    except (GithubException, WritesPaused) as error:
        if isinstance(error, WritesPaused) or error.status < 500:
            note_not_sent(context, job)
        raise
    posts.save(context.db, job.repository_id, _key(job), (details or {}).get("workflow_run_id"), ACCEPTED)


def _request(context: Context, job: StoredJob, body: dict[str, Any]) -> Any:
    route = f"{_workflow(job)}/dispatches"
    try:
        return rest.call(context.api, "POST", route, body | {"return_run_details": True})
    except GithubException as error:
        # Enterprise Server refuses the key, and without it answers 204.
        if error.status not in (400, 422):
            raise
        return rest.call(context.api, "POST", route, body)


def cancel_run(context: Context, run_id: int) -> bool:
    """False where it is too early."""
    try:
        rest.call(context.api, "POST", f"/actions/runs/{run_id}/cancel")
    except GithubException as error:
        if error.status != 409:
            raise
        # GitHub answers the same for a run that has ended and for one that it has not queued yet.
        return bool(rest.call(context.api, "GET", f"/actions/runs/{run_id}").get("status") == "completed")
    return True
