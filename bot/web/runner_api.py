"""The service's side of the runner protocol: claim, heartbeat, finish."""

import logging
import time

from flask import Blueprint, Response, request
from github import GithubException
from pydantic import BaseModel
from requests import RequestException

from bot.store import leases, repositories, runners, tasks
from bot.store.database import transaction
from bot.store.jobs import StoredJob
from bot.store.tasks import Duty
from bot.web.service import service, token_holder
from gpu_runner.protocol import Finish, Heartbeat, Job, Offer, Reply

log = logging.getLogger(__name__)
routes = Blueprint("runner_api", __name__, url_prefix="/api/v1/runner")

# GitHub allows 500 edits an hour, so progress is shown less often as a job goes on.
PROGRESS_SECONDS = 10
MAX_PROGRESS_SECONDS = 300
PROGRESS_SHARE_OF_AGE = 0.1
NO_TOKEN = {"problem": "checkout", "detail": "GitHub gave no token to fetch the code.", "transient": True}
JOB_ID = "<int(max=9223372036854775807):job_id>"


@routes.post("/claim")
def claim() -> Response:
    runner, db = token_holder("runner"), service().db
    offer = Offer.model_validate_json(request.get_data())
    runners.mark_seen(db, runner, offer)
    job = leases.claim(db, runner, offer)
    repository = job and repositories.by_id(db, job.repository_id)
    if not (job and job.lease and repository):
        return Response(status=204)
    try:
        token = service().github.git_token(repository.installation_id, repository.id)
    except (GithubException, RequestException) as error:
        log.warning("no git token", extra={"job": job.id, "error": error})
        token = None
        if repository.private:
            with transaction(db):
                if leases.held(db, job.id, job.lease, runner):
                    leases.finish(db, job, job.so_far.model_copy(update=NO_TOKEN))
            return Response(status=204)
    _show_progress(job)
    return _answer(Job(id=job.id, lease=job.lease, work=job.work, git_token=token, resume=job.outcome))


@routes.post(f"/jobs/{JOB_ID}/heartbeat")
def heartbeat(job_id: int) -> Response:
    runner, db = token_holder("runner"), service().db
    beat = Heartbeat.model_validate_json(request.get_data())
    with transaction(db):
        runners.mark_seen(db, runner)
        if job := leases.held(db, job_id, beat.lease, runner):
            _show_progress(job)
        proceed = job is not None and leases.renew(db, job, beat)
    return _answer(Reply(proceed=proceed))


@routes.post(f"/jobs/{JOB_ID}/finish")
def finish(job_id: int) -> Response:
    runner, db = token_holder("runner"), service().db
    message = Finish.model_validate_json(request.get_data())
    with transaction(db):
        if job := leases.held(db, job_id, message.lease, runner):
            leases.finish(db, job, message.outcome)
    return _answer(Reply(proceed=job is not None))


def _show_progress(job: StoredJob) -> None:
    if job.command_id is not None:
        age = time.time() - job.created_at
        delay = min(max(PROGRESS_SECONDS, PROGRESS_SHARE_OF_AGE * age), MAX_PROGRESS_SECONDS)
        tasks.request(service().db, Duty.PUBLISH_REPLY, job.repository_id, job.command_id, delay)


def _answer(message: BaseModel) -> Response:
    return Response(message.model_dump_json(), mimetype="application/json")
