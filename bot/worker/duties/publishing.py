"""Keeping the comment and the replies in step with stored state."""

import time

from bot.findings.audits import standing_audit
from bot.findings.command import background_of
from bot.findings.history import load_history
from bot.findings.pull import PullFindings, load_findings
from bot.findings.quarantined import alarms_on
from bot.github import lookups
from bot.github.payloads import PullPayload
from bot.render.comments.audit_job import render_audit_reply, render_audit_result
from bot.render.comments.proposals import render_proposal_reply
from bot.render.comments.pull import one_comment, render_alarms, render_open_questions, render_pull_comment
from bot.render.comments.reply import render_reply
from bot.store import commands, jobs, posts, proposals, pulls, runners, tasks
from bot.store.database import transaction
from bot.store.jobs import StoredJob
from bot.store.pulls import Pull
from bot.store.tasks import Duty, Task
from bot.worker.context import Context
from bot.worker.merging import follow_proposals, report_confirmation
from bot.worker.planning import note_screening, plan_after
from bot.worker.posting import post_comment

# Results that arrive this close together share one edit.
EDIT_PAUSE_SECONDS = 3
# With this share of GitHub's allowance of writes spent, progress is shown only this often.
SCARCE_FOR_PROGRESS, SCARCE_PAUSE_SECONDS = 0.4, 300
COMMENT_KEY = "pull/{}"


def note_pull(context: Context, payload: PullPayload) -> Pull:
    """Store a pull request's state, and stop the work that it has outlived."""
    with transaction(context.db):
        pull = pulls.remember(context.db, context.repository.id, payload)
        # A fix for the default branch is still wanted once the pull request that asked for it has merged.
        outlived = f"""pull = ? AND (NOT ? OR (command_id IS NULL AND sha != ?))
                       AND ({jobs.EXPLAINS} OR side = 'head')"""
        jobs.cancel(context.db, context.repository.id, outlived, pull.number, pull.open, pull.head_sha)
    return pull


def follow_pull(context: Context, task: Task) -> None:
    db, repository_id, number = context.db, context.repository.id, int(task.key)
    proposed = proposals.of_pull(db, repository_id, number)
    if proposed or pulls.get(db, repository_id, number):
        payload = lookups.pull(context.api, number)
        note_pull(context, payload)
        if proposed:
            follow_proposals(context, proposed, payload)


def follow_job(context: Context, task: Task) -> None:
    db, repository_id = context.db, context.repository.id
    if (job := jobs.get(db, int(task.key))) is None:
        return
    if job.purpose == "confirm":
        report_confirmation(context, job)
    elif job.purpose == "audit" and job.command_id is None:
        tasks.request(db, Duty.PUBLISH_COMMENT, repository_id, job.pull)
    elif job.purpose == "audit":
        tasks.request(db, Duty.PUBLISH_REPLY, repository_id, job.command_id)
    elif job.purpose:
        tasks.request(db, Duty.PROPOSE, repository_id, job.command_id)
    else:
        _follow_evidence(context, job, task.attempts)


def _follow_evidence(context: Context, job: StoredJob, attempts: int) -> None:
    db, repository_id = context.db, context.repository.id
    note_screening(context, job)
    plan_after(context, pulls.get(db, repository_id, job.pull), job, attempts)
    # A base's result can put the change to blame, which the replies on that test then have to say.
    siblings = jobs.of_test_at(db, repository_id, job.test, job.pull, job.sha)
    for command_id in {one.command_id for one in siblings} - {None}:
        tasks.request(db, Duty.PUBLISH_REPLY, repository_id, command_id)
    if job.pull is not None:
        last = posts.get(db, repository_id, COMMENT_KEY.format(job.pull))
        pause = max(0, last.posted_at + EDIT_PAUSE_SECONDS - time.time()) if last else 0
        tasks.request(db, Duty.PUBLISH_COMMENT, repository_id, job.pull, pause)


def standing_findings(context: Context, number: int) -> PullFindings | None:
    """None where the pull request is closed or has had no numeric failure."""
    pull = pulls.get(context.db, context.repository.id, number)
    state = load_findings(context.db, context.repository, pull) if pull and pull.open else None
    return state if state and state.findings else None


def _gives_way(context: Context, pull: Pull) -> bool:
    """Where writes are scarce, progress is not worth an edit. The end of each job asks for one again."""
    db, repository_id = context.db, context.repository.id
    last = posts.get(db, repository_id, COMMENT_KEY.format(pull.number))
    spent = context.github.pacer.used(context.repository.installation_id)
    if not (last and last.github_id) or spent < SCARCE_FOR_PROGRESS:
        return False
    working = jobs.unfinished_since(db, repository_id, pull.number, pull.head_sha)
    # A comment from before this work began is out of date, and not merely behind.
    return working is not None and max(working, time.time() - SCARCE_PAUSE_SECONDS) < last.posted_at


def publish_comment(context: Context, task: Task) -> None:
    db, repository_id, number = context.db, context.repository.id, int(task.key)
    pull, key = pulls.get(db, repository_id, number), COMMENT_KEY.format(number)
    if not (pull and pull.open) or _gives_way(context, pull):
        return
    state = standing_findings(context, number)
    is_red = state is not None and not state.history.superseded_by
    # A red run's findings have their own notes on the quarantine.
    alarms = [] if is_red else alarms_on(db, context.repository, pull)
    audited = standing_audit(db, context.repository.settings, pull)
    news = [render_alarms(pull.head_sha, alarms)] if alarms else []
    news += [render_audit_result(*audited)] if audited else []
    history = state.history if state else load_history(db, pull)
    if not (state or news or history.has_unread_report or posts.get(db, repository_id, key)):
        return
    unknown = [render_open_questions(history)] if history.open_questions else []
    findings = [render_pull_comment(state, runners.recently_seen(db), context.links)] if state else []
    body = one_comment(pull.head_sha, unknown + (findings + news if is_red else news + findings))
    # News of a failure that is already past would only be noise.
    post_comment(context, number, key, body, create=is_red or bool(news) or history.has_unread_report)
    if is_red and not context.repository.settings.watch_only:
        tasks.request(db, Duty.PUBLISH_CHECK, repository_id, number)
        tasks.request(db, Duty.SUGGEST_PATCH, repository_id, number)


def publish_reply(context: Context, task: Task) -> None:
    db, repository_id = context.db, context.repository.id
    if (command := commands.get(db, repository_id, int(task.key))) is None:
        return
    started = jobs.of_command(db, repository_id, command.pull, command.id)
    seen = runners.recently_seen(db)
    if command.answer:
        body = command.answer
    elif started[0].purpose == "audit":
        body = render_audit_reply(started[0], seen, context.links)
    elif started[0].purpose:
        body = render_proposal_reply(started, seen, context.links, command.pull)
    else:
        body = render_reply([(job, background_of(db, job)) for job in started], seen, context.links)
    post_comment(context, command.pull, f"reply/{command.id}", body)
