"""The jobs of a workflow run: which failed, and which ran out of time."""

from datetime import datetime
from itertools import islice

from github import GithubException
from github.Repository import Repository as RepositoryApi

from bot.github import rest
from bot.github.payloads import Identified, WorkflowRun
from bot.github.refusals import rate_limit_wait

# GitHub calls such a job "cancelled", like any other. Only this annotation tells them apart.
TIMED_OUT = "exceeded the maximum execution time"
STOPPED_ON_PURPOSE = ("The run was canceled by", "higher priority waiting request")
# Each costs a request.
MOST_CANCELLED_ASKED = 10
MOST_ANNOTATIONS = 200


class WorkflowJob(Identified):
    name: str
    conclusion: str | None = None
    check_run_url: str | None = None
    started_at: datetime | None = None
    completed_at: datetime | None = None

    @property
    def seconds(self) -> float:
        return (
            (self.completed_at - self.started_at).total_seconds()
            if self.started_at and self.completed_at
            else 0
        )


def of_attempt(api: RepositoryApi, run: WorkflowRun) -> list[WorkflowJob]:
    listed = rest.items(api, f"/actions/runs/{run.id}/attempts/{run.run_attempt}/jobs", "jobs")
    return [WorkflowJob.model_validate(job) for job in listed]


def out_of_time(api: RepositoryApi, jobs: list[WorkflowJob]) -> list[WorkflowJob]:
    """None where a person or a newer push then stopped the run. The longest jobs are the likeliest."""
    cancelled = sorted((job for job in jobs if job.conclusion == "cancelled"), key=lambda job: -job.seconds)
    told = [(job, _annotations(api, job)) for job in cancelled[:MOST_CANCELLED_ASKED]]
    if any(words in text for _, text in told for words in STOPPED_ON_PURPOSE):
        return []
    return [job for job in jobs if job.conclusion == "timed_out"] + [
        job for job, text in told if TIMED_OUT in text
    ]


def _annotations(api: RepositoryApi, job: WorkflowJob) -> str:
    """Empty where the App may not read checks."""
    check = (job.check_run_url or "").rpartition("/")[2]
    listed = rest.items(api, f"/check-runs/{check if check.isdigit() else job.id}/annotations")
    try:
        return "\n".join(one.get("message") or "" for one in islice(listed, MOST_ANNOTATIONS))
    except GithubException as error:
        if error.status in (403, 404) and rate_limit_wait(error) is None:
            return ""
        raise
