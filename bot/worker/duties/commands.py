"""Obeying a slash command."""

from analyzers.errors import InputError
from analyzers.reports.node_ids import is_named
from analyzers.triage import CaseName, Failure
from analyzers.words import plural
from bot.findings.history import load_history
from bot.findings.pull import suspects
from bot.github import commits, lookups
from bot.github.payloads import Comment, CommentEvent, PullPayload
from bot.github.slash import Command, Mistake, parse_command
from bot.render.comments.reply import read_as, render_answer, render_usage
from bot.store import commands, jobs, pulls, runs, tasks
from bot.store.database import transaction
from bot.store.pulls import Pull
from bot.store.tasks import Duty, Task
from bot.worker.context import Context, optional
from bot.worker.duties.audits import plan_audit
from bot.worker.duties.proposals import plan_proposals
from bot.worker.duties.publishing import note_pull
from bot.worker.planning import head_source, needs_gpu, work_for

MAX_TESTS = 20
INVESTIGATE_SECONDS = 300
NEEDS_WRITE = (
    "Only people with write permission can start or cancel work here. Ask a maintainer to repeat the command."
)
BRANCH_MOVED = (
    "This fork's branch may have changed since your command, so nothing was run. "
    "Look at `{sha}`, then repeat the command."
)


def obey_command(context: Context, task: Task) -> None:
    event = CommentEvent.model_validate(task.payload)
    db, comment, number = context.db, event.comment, event.issue.number
    command = parse_command(comment.body)
    if command is None or commands.get(db, context.repository.id, comment.id):
        return
    context.refresh_repository_settings()
    if context.repository.settings.watch_only:
        return
    wants_work = isinstance(command, Command) and command.verb != "help"
    allowed = wants_work and lookups.may_write(context.api, comment.user.login)
    reaction = "eyes" if allowed or command == Command("help") else "confused"
    optional(lambda: context.api.get_issue(number).get_comment(comment.id).create_reaction(reaction))
    payload = lookups.pull(context.api, number) if allowed else None
    base = _base_for(context, command, payload) if payload and isinstance(command, Command) else None
    with transaction(db):
        answer: str | None
        if isinstance(command, Mistake) or not wants_work:
            answer = _usage(context, command.problem if isinstance(command, Mistake) else None)
        elif payload is None:
            answer = render_answer(read_as(command, NEEDS_WRITE))
        else:
            answer = _carry_out(context, command, comment, payload, task.queued_at, base)
        commands.add(db, context.repository.id, number, comment.id, answer)
        tasks.request(db, Duty.PUBLISH_REPLY, context.repository.id, comment.id)


def _base_for(context: Context, command: Command, pull: PullPayload) -> str | None:
    """The commit that a fix or a quarantine is made on, or that an audit compares the tests with."""
    if command.verb in ("fix", "quarantine"):
        return commits.branch_tip(context.api, context.repository.default_branch)
    if command.verb == "audit":
        return optional(lambda: lookups.merge_base(context.api, pull.base.sha, pull.head.sha))
    return None


def _usage(context: Context, problem: str | None) -> str:
    budget = context.repository.settings.budget
    return render_usage(problem, min(budget.trials, budget.command_trials), budget.command_trials)


def _carry_out(
    context: Context,
    command: Command,
    comment: Comment,
    payload: PullPayload,
    heard_at: float,
    base: str | None,
) -> str | None:
    """The reply, or None where jobs were started and their progress is the reply."""
    saw_head = _commenter_saw_head(context, comment, payload, heard_at)
    pull = note_pull(context, payload)
    if command.verb == "cancel":
        count = jobs.cancel(context.db, pull.repository_id, "pull = ?", pull.number)
        return render_answer(f"Cancelled {plural(count, 'job')}." if count else "Nothing is running here.")
    if not pull.open:
        return render_answer(read_as(command, "This pull request is closed: reopen it to run its tests."))
    if problem := context.repository.settings_error:
        return render_answer(read_as(command, f"Nothing was run. {problem}"))
    if pull.fork and not saw_head:
        return render_answer(read_as(command, BRANCH_MOVED.format(sha=pull.head_sha[:7])))
    try:
        _start(context, command, comment, pull, base)
    except InputError as error:
        return _usage(context, read_as(command, str(error)))
    return None


def _commenter_saw_head(context: Context, comment: Comment, pull: PullPayload, heard_at: float) -> bool:
    """By GitHub's own clocks: the fork has had no push since, or CI was last started for this very commit."""
    # A branch can be pushed back to a commit that CI ran and the maintainer never saw.
    if pulls.push_heard_since(context.db, context.repository.id, pull.number, heard_at):
        return False
    pushed_at = pull.head.repo.pushed_at if pull.head.repo else None
    if pushed_at is None:
        stored = pulls.get(context.db, context.repository.id, pull.number)
        return stored is not None and stored.head_sha == pull.head.sha
    if pushed_at < comment.created_at:
        return True
    known = runs.of_pull(context.db, context.repository.id, pull.number)
    before = [run for run in known if run.created_at <= comment.created_at.timestamp()]
    return bool(before) and before[-1].sha == pull.head.sha


def _start(context: Context, command: Command, comment: Comment, pull: Pull, base: str | None) -> None:
    if command.verb == "audit":
        plan_audit(context, pull, command.test, base or pull.base_sha, comment.id)
        return
    budget = context.repository.settings.budget
    trials = command.trials or min(budget.trials, budget.command_trials)
    if trials > budget.command_trials:
        raise InputError(
            f"{trials:,} trials is over this repository's limit of {budget.command_trials:,}, "
            "which `budget.command_trials` in `.github/numflake.toml` can raise."
        )
    history = load_history(context.db, pull)
    failures = [sighting.failure for sighting in suspects(context.db, history.shown)]
    chosen: list[Failure | CaseName] = [
        one for one in failures if not command.test or is_named(one.case.full, command.test)
    ]
    if not chosen and command.test is None:
        raise InputError("No numeric test has failed on this pull request, so name the test to run.")
    if failures and not chosen and command.test_is_guess:
        raise InputError(
            f"Is `{command.test}` a test? None of that name has failed here. To run those that have, write "
            f"`{Command(command.verb, command.trials)}`. If it is a test, put its name in backticks."
        )
    seconds = (
        budget.command_seconds
        if command.verb == "rerun"
        else max(budget.investigate_seconds, INVESTIGATE_SECONDS)
    )
    chosen = chosen[:MAX_TESTS] or [CaseName("", command.test or "")]
    if command.verb in ("fix", "quarantine"):
        plan_proposals(context, command.verb, chosen, pull, base, seconds, comment.id)
        return
    source = head_source(context, pull, pull.head_sha, history.merge_sha(pull.head_sha))
    for suspect in chosen:
        work = work_for(context, suspect, source, task=command.verb, trials=trials, budget_seconds=seconds)
        jobs.add(
            context.db,
            context.repository,
            work,
            pull=pull.number,
            sha=pull.head_sha,
            side="head",
            needs_gpu=needs_gpu(suspect),
            command_id=comment.id,
        )
