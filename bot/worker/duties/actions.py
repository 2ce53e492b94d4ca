"""Running a job on a GitHub Actions runner: dispatch a workflow, then read its artifact."""

import io
import time
import zipfile

from github import GithubException
from pydantic import ValidationError

from analyzers.errors import InputError
from bot.github import artifacts
from bot.github.payloads import RunEvent, WorkflowRun
from bot.github.refusals import is_refusal, unless_refused
from bot.store import jobs, leases, tasks
from bot.store.database import transaction
from bot.store.jobs import StoredJob
from bot.store.tasks import Duty, Task
from bot.worker import dispatching
from bot.worker.context import Context
from gpu_runner.protocol import Finish, Job, Outcome

RUNNER = "GitHub Actions"
ARTIFACT, MEMBER = "numflake-outcome", "finish.json"
MAX_OUTCOME_BYTES = 10 * 1024 * 1024
# GitHub cancels a run after a day in its queue, and by default ends a job after six hours.
LEASE_SECONDS = 31 * 3600
# Well inside GitHub's 65,535 characters of inputs.
MAX_PRECEDING_TESTS = 50
# The pauses between looks for a run that GitHub has not listed or queued yet.
LOOK_SECONDS = (5, 10, 15, 30, 60)
CANNOT_DISPATCH = (
    "GitHub would not start `{workflow}` ({status}): put that file in `.github/workflows` on the default "
    "branch, and give the App the permission `actions: write`."
)


def dispatch_job(context: Context, task: Task) -> None:
    job = _job_of(context, task)
    if job is None or not job.unfinished:
        return
    try:
        if job.state != "running" or dispatching.last_request(context, job) == dispatching.NOT_SENT:
            _dispatch(context, job)
        elif not (_has_run(context, job) or _look_again(context, task)):
            # From the first key, so that another lost reply is waited out as well.
            dispatching.note_not_sent(context, job)
            tasks.request(context.db, task.duty, task.repository_id, job.id)
    except GithubException as error:
        if not is_refusal(error):
            raise
        detail = CANNOT_DISPATCH.format(workflow=job.workflow, status=error.status)
        jobs.close(context.db, job, Outcome(problem="runner", detail=detail))


def _job_of(context: Context, task: Task) -> StoredJob | None:
    return jobs.get(context.db, int(task.key.partition("/")[0]))


def _look_again(context: Context, task: Task) -> bool:
    """Queue the task again under the next key: "7", "7/1", "7/2". False once that has gone on long enough."""
    job_id, _, look = task.key.partition("/")
    if (done := int(look or 0)) >= len(LOOK_SECONDS):
        return False
    tasks.request(context.db, task.duty, task.repository_id, f"{job_id}/{done + 1}", LOOK_SECONDS[done])
    return True


def _has_run(context: Context, job: StoredJob) -> bool:
    accepted = dispatching.last_request(context, job) == dispatching.ACCEPTED
    return accepted or dispatching.find_run(context, job) is not None


def _dispatch(context: Context, job: StoredJob) -> None:
    lease = job.lease or leases.start(context.db, job, RUNNER, LEASE_SECONDS).lease or ""
    work = job.work.model_copy(update={"preceded_by": job.work.preceded_by[-MAX_PRECEDING_TESTS:]})
    inputs = {"job_id": str(job.id), "job": Job(id=job.id, lease=lease, work=work).model_dump_json()}
    dispatching.start_run(context, job, inputs)


def collect_dispatched(context: Context, task: Task) -> None:
    run = RunEvent.model_validate(task.payload).workflow_run
    job = jobs.get(context.db, run.dispatched_job or 0)
    if not (job and job.repository_id == context.repository.id and job.workflow and job.state == "running"):
        return
    if run.head_branch != context.repository.default_branch:
        return
    try:
        finish = _read_finish(context, run)
    except InputError as error:
        # Anyone who can start the workflow can give a run this job's title.
        if dispatching.known_run(context, job) in (None, run.id):
            jobs.close(context.db, job, Outcome(problem="runner", detail=str(error)))
        return
    if finish.lease == job.lease:
        _finish(context, job, finish.outcome)


def _finish(context: Context, job: StoredJob, outcome: Outcome) -> None:
    db = context.db
    with transaction(db):
        leases.finish(db, job, outcome)
        # After an outage the job is back in the queue, where no runner would claim it.
        for (retry_at,) in db.execute(
            "SELECT retry_at FROM jobs WHERE id = ? AND state = 'queued'", [job.id]
        ):
            dispatching.note_not_sent(context, job)
            tasks.request(db, Duty.DISPATCH_JOB, job.repository_id, job.id, retry_at - time.time())


def _read_finish(context: Context, run: WorkflowRun) -> Finish:
    found = artifacts.of_attempt(context.api, run, lambda name: name in (ARTIFACT, MEMBER))
    if not found:
        raise InputError(f"Workflow run {run.id} ended ({run.conclusion}) with no result: read its log.")
    content = artifacts.download(context.api, found[0])
    try:
        if zipfile.is_zipfile(io.BytesIO(content)):
            with zipfile.ZipFile(io.BytesIO(content)) as archive, archive.open(MEMBER) as member:
                content = member.read(MAX_OUTCOME_BYTES)
        return Finish.model_validate_json(content[:MAX_OUTCOME_BYTES])
    except (KeyError, zipfile.BadZipFile, ValidationError) as error:
        raise InputError(
            f"The result of workflow run {run.id} is unreadable: install the service's numflake there."
        ) from error


def cancel_dispatched(context: Context, task: Task) -> None:
    job = _job_of(context, task)
    if job is None or dispatching.last_request(context, job) == dispatching.NOT_SENT:
        return
    # The run or its workflow may have been deleted, or the permission taken away.
    with unless_refused():
        run_id = dispatching.find_run(context, job)
        if not (run_id and dispatching.cancel_run(context, run_id)):
            _look_again(context, task)
