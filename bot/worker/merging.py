"""What follows when one of the bot's pull requests merges: a rerun that shows whether its fix held."""

from analyzers.changes import tally
from analyzers.rates import trials_to_show_fix
from bot.findings.command import Background
from bot.findings.finding import Measured
from bot.findings.relapses import relapse_after
from bot.github.payloads import PullPayload
from bot.render.comments.proposals import render_confirmation
from bot.store import jobs, proposals
from bot.store.database import transaction
from bot.store.jobs import StoredJob
from bot.store.proposals import Proposal
from bot.worker.context import Context
from bot.worker.planning import branch_source, work_for
from bot.worker.posting import post_comment

FEWEST_TRIALS = 1000


def follow_proposals(context: Context, proposed: list[Proposal], pull: PullPayload) -> None:
    """`proposed` are the pull request's rows, as they were before it changed."""
    db, repository_id = context.db, context.repository.id
    if not pull.merged_at:
        proposals.set_state(db, repository_id, pull.number, "open" if pull.state == "open" else "closed")
        return
    context.refresh_repository_settings()
    with transaction(db):
        proposals.set_state(db, repository_id, pull.number, "merged")
        for one in proposed:
            if one.purpose == "fix" and one.state != "merged" and (proving := jobs.get(db, one.job_id)):
                _plan_confirmation(context, pull, proving)


def _plan_confirmation(context: Context, pull: PullPayload, proving: StoredJob) -> None:
    budget, before = context.repository.settings.budget, proving.so_far.counted
    if not (before and pull.merge_commit_sha):
        return
    needed = trials_to_show_fix(before.failures, before.trials) if before.failures else 0
    work = work_for(
        context,
        proving.work.case,
        branch_source(context, pull.base.ref, pull.merge_commit_sha),
        task="rerun",
        trials=min(max(needed, FEWEST_TRIALS), budget.command_trials),
        budget_seconds=budget.command_seconds,
    )
    jobs.add(
        context.db,
        context.repository,
        work,
        pull=pull.number,
        sha=pull.merge_commit_sha,
        side="base",
        needs_gpu=proving.needs_gpu,
        purpose="confirm",
    )


def report_confirmation(context: Context, job: StoredJob) -> None:
    for proposal in proposals.of_pull(context.db, job.repository_id, job.pull or 0):
        proving = jobs.get(context.db, proposal.job_id)
        if proving and proving.test == job.test and (before := proving.so_far.counted):
            earlier = Measured(proving.so_far, before, tally(before, None)) if before.failures else None
            relapse = relapse_after(context.db, job)
            known = Background(earlier=earlier, earlier_commit=proving.work.source.commit, relapse=relapse)
            post_comment(context, proposal.number, f"held/{job.id}", render_confirmation(job, known))
