"""Choosing and downloading a workflow run's artifacts."""

import io
import re
from collections.abc import Callable
from typing import IO

from github.Repository import Repository as RepositoryApi

from analyzers.errors import InputError
from bot.github import downloads, rest
from bot.github.downloads import DEADLINE_SECONDS, MAX_BYTES
from bot.github.payloads import Artifact, WorkflowRun

ATTEMPT_IN_NAME = re.compile(r"attempt[-_ ]?(\d{1,4})(?!\d)", re.IGNORECASE)


def of_attempt(api: RepositoryApi, run: WorkflowRun, wanted: Callable[[str], bool]) -> list[Artifact]:
    """GitHub lists every attempt's artifacts together, so their names or times have to tell them apart."""
    listed = map(Artifact.model_validate, rest.items(api, f"/actions/runs/{run.id}/artifacts", "artifacts"))
    started = run.run_started_at if run.run_attempt > 1 else None
    own: dict[str, Artifact] = {}
    late: dict[str, Artifact] = {}
    for artifact in sorted(listed, key=lambda artifact: artifact.created_at or run.updated_at):
        created = artifact.created_at or run.updated_at
        if not wanted(artifact.name):
            continue
        if named := ATTEMPT_IN_NAME.search(artifact.name):
            if int(named[1]) == run.run_attempt:
                own[artifact.name] = artifact
        elif created > run.updated_at:
            late[artifact.name] = artifact
        elif not (started and created < started):
            own[artifact.name] = artifact
    # The clocks of runs and of artifacts may differ, so one dated after the last attempt is still its own.
    if late and not has_later_attempt(api, run):
        own |= late
    return sorted(own.values(), key=lambda artifact: artifact.name)


def has_later_attempt(api: RepositoryApi, run: WorkflowRun) -> bool:
    return int(rest.call(api, "GET", f"/actions/runs/{run.id}").get("run_attempt", 1)) > run.run_attempt


def save(
    api: RepositoryApi, artifact: Artifact, target: IO[bytes], seconds: float = DEADLINE_SECONDS
) -> None:
    """Raises InputError where the artifact can never be had, and other errors where a retry may help."""
    gone = InputError(f"The artifact `{artifact.name}` has expired: re-run the job to make a new one.")
    too_big = InputError(
        f"The artifact `{artifact.name}` is over {MAX_BYTES // 2**20} MB: upload the reports by themselves."
    )
    if artifact.expired:
        raise gone
    if artifact.size_in_bytes > MAX_BYTES:
        raise too_big
    try:
        downloads.fetch(api, f"/actions/artifacts/{artifact.id}/zip", target, seconds)
    except downloads.Gone:
        raise gone from None
    except downloads.TooLarge:
        raise too_big from None


def download(api: RepositoryApi, artifact: Artifact) -> bytes:
    """For a small one."""
    content = io.BytesIO()
    save(api, artifact, content)
    return content.getvalue()
