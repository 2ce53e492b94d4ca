"""Auditing a pull request's new and changed tests: on a command, or by a setting once its CI is green."""

from analyzers.triage import CaseName
from bot.findings.audits import audits_of
from bot.github import rest
from bot.store import jobs, pulls, runs
from bot.store.pulls import Pull
from bot.store.tasks import Task
from bot.worker.context import Context, optional
from bot.worker.planning import base_commit, branch_source, head_source, work_for

# Stands where a job has its test's name.
CHANGED_TESTS = "new and changed tests"


def audit_when_green(context: Context, task: Task) -> None:
    db, repository = context.db, context.repository
    pull = pulls.get(db, repository.id, int(task.key))
    if not (pull and pull.open) or pull.fork or not repository.settings.audit or repository.settings.command:
        return
    at_head = (run for run in runs.of_pull(db, repository.id, pull.number) if run.sha == pull.head_sha)
    latest = {run.workflow: run.passed for run in at_head}
    earlier = [job for job in audits_of(db, pull) if job.state != "cancelled"]
    if not (latest and all(latest.values())) or any(job.sha == pull.head_sha for job in earlier):
        return
    # After an earlier audit, even an empty one is news: it takes back what that one found.
    if earlier or optional(lambda: _touches_tests(context, pull)) is not False:
        plan_audit(context, pull, None, base_commit(context, pull, pull.head_sha, task.attempts))


def _touches_tests(context: Context, pull: Pull) -> bool:
    """A rough look, which spares most pull requests a checkout and a build."""
    paths = (file["filename"].lower() for file in rest.items(context.api, f"/pulls/{pull.number}/files"))
    return any("test" in path and path.endswith(".py") for path in paths)


def plan_audit(
    context: Context, pull: Pull, test: str | None, base: str, command_id: int | None = None
) -> None:
    """With no test named, it takes those that differ from `base`."""
    work = work_for(
        context,
        CaseName("", test or CHANGED_TESTS),
        head_source(context, pull, pull.head_sha, None),
        task="audit",
        budget_seconds=context.repository.settings.budget.audit_seconds,
        changed_since=None if test else branch_source(context, pull.base_ref, base),
    )
    jobs.add(
        context.db,
        context.repository,
        work,
        pull=pull.number,
        sha=pull.head_sha,
        side="head",
        needs_gpu=False,
        command_id=command_id,
        purpose="audit",
    )
