"""`POST /webhook`: check the signature, queue what matters, answer."""

import hashlib
import hmac
import json
from collections.abc import Callable
from typing import Any

from flask import Blueprint, abort, request
from sqlite_utils import Database

from bot.github.payloads import CommentEvent, InstallationEvent, PullEvent, RepositoryEvent, RunEvent
from bot.github.slash import parse_command
from bot.store import jobs, pulls, repositories, tasks
from bot.store.database import transaction
from bot.store.tasks import Duty
from bot.web.service import service

routes = Blueprint("webhook", __name__)

Payload = dict[str, Any]
# A run that times out arrives as cancelled; the worker tells it from one that was stopped.
JUDGED_CONCLUSIONS = ("success", "failure", "timed_out", "cancelled")
REPOSITORY_CHANGES = ("privatized", "publicized", "renamed", "transferred", "edited", "deleted")


@routes.post("/webhook")
def receive() -> tuple[dict[str, bool], int]:
    body = request.get_data()
    digest = hmac.new(service().settings.webhook_secret.encode(), body, hashlib.sha256).hexdigest()
    signature = request.headers.get("X-Hub-Signature-256", "")
    if not hmac.compare_digest(f"sha256={digest}".encode(), signature.encode(errors="replace")):
        abort(401, "The signature does not match: check NUMFLAKE_WEBHOOK_SECRET against the App's.")
    try:
        payload = json.loads(body)
    except (ValueError, RecursionError):
        payload = None
    if not isinstance(payload, dict):
        abort(400, "The body is not a JSON object: set the webhook's content type to application/json.")
    handler = HANDLERS.get(request.headers.get("X-GitHub-Event", ""))
    queued = handler is not None and handler(service().db, payload)
    return {"queued": queued}, 202 if queued else 200


def queue_completed_run(db: Database, payload: Payload) -> bool:
    if payload.get("action") != "completed":
        return False
    event = RunEvent.model_validate(payload)
    run = event.workflow_run
    if run.dispatched_job is not None:
        return _queue(db, event, Duty.COLLECT_DISPATCHED, f"{run.id}/{run.run_attempt}")
    return run.conclusion in JUDGED_CONCLUSIONS and _queue(
        db, event, Duty.TRIAGE_RUN, f"{run.id}/{run.run_attempt}"
    )


def queue_command(db: Database, payload: Payload) -> bool:
    if payload.get("action") != "created":
        return False
    event = CommentEvent.model_validate(payload)
    user = event.comment.user
    if event.issue.pull_request is None or user.type == "Bot" or user.login.endswith("[bot]"):
        return False
    return parse_command(event.comment.body) is not None and _queue(
        db, event, Duty.OBEY_COMMAND, event.comment.id
    )


def queue_pull_change(db: Database, payload: Payload) -> bool:
    if payload.get("action") not in ("synchronize", "closed", "reopened"):
        return False
    event = PullEvent.model_validate(payload)
    with transaction(db):
        if payload["action"] == "synchronize":
            pulls.note_push(db, event.repository.id, event.pull_request.number)
        # The worker asks GitHub for the present state, so the order of these events does not matter.
        tasks.request(db, Duty.FOLLOW_PULL, event.repository.id, event.pull_request.number)
    return True


def queue_installation_change(db: Database, payload: Payload) -> bool:
    event = InstallationEvent.model_validate(payload)
    removed = {one.id for one in event.repositories_removed}
    with transaction(db):
        for repository in repositories.of_installation(db, event.installation.id):
            if event.action in ("deleted", "suspend") or repository.id in removed:
                repositories.set_installation(db, repository.id, None)
                jobs.cancel(db, repository.id)
            elif event.action == "new_permissions_accepted":
                tasks.hasten(db, repository.id)
        # Any other event may be a late one, which the worker puts right. A deleted id never comes back.
        if event.action != "deleted":
            tasks.request(db, Duty.FOLLOW_INSTALLATION, tasks.SERVICE, event.installation.id)
    return True


def note_repository_change(db: Database, payload: Payload) -> bool:
    if payload.get("action") not in REPOSITORY_CHANGES:
        return False
    event = RepositoryEvent.model_validate(payload)
    with transaction(db):
        repositories.note_event(db, event.repository, event.installation.id)
        _ask_about(db, event)
    return True


def _ask_about(db: Database, event: RepositoryEvent) -> None:
    tasks.request(db, Duty.FOLLOW_REPOSITORY, event.repository.id, event.repository.full_name)


def _queue(db: Database, event: RepositoryEvent, duty: Duty, key: object) -> bool:
    with transaction(db):
        if repositories.note_event(db, event.repository, event.installation.id):
            _ask_about(db, event)
        tasks.add_once(db, duty, event.repository.id, key, event.model_dump(mode="json"))
    return True


HANDLERS: dict[str, Callable[[Database, Payload], bool]] = {
    "workflow_run": queue_completed_run,
    "issue_comment": queue_command,
    "pull_request": queue_pull_change,
    "repository": note_repository_change,
    "installation": queue_installation_change,
    "installation_repositories": queue_installation_change,
}
