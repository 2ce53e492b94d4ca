"""`/flaky fix` and `/flaky quarantine`: a job on the default branch's own code, then a pull request."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

from analyzers.errors import InputError
from analyzers.fixes.patches import is_for_compiled_code, unified_diff
from analyzers.investigations import Cause, Investigation
from analyzers.patch_check import PatchRefused, checked_paths, checked_texts
from analyzers.quarantine.editing import with_entries
from analyzers.quarantine.entries import NOT_MEASURED, Entry, entry_for, why_not_flaky, why_refused
from analyzers.quarantine.file import PATH, parse_quarantine
from analyzers.reports.node_ids import report_name
from analyzers.triage import CaseName, Failure
from bot.common.calendar import today
from bot.findings.finding import Finding
from bot.findings.latest import best_finding
from bot.findings.pull import load_findings
from bot.github import commits
from bot.github.commits import File, NotPlain
from bot.render.comments.markdown import Markdown, join, prose
from bot.render.comments.proposals import render_fix, render_quarantine, with_entries_to_add, with_patch
from bot.store import jobs, proposals, pulls, tasks
from bot.store.database import transaction
from bot.store.jobs import StoredJob
from bot.store.pulls import Pull
from bot.store.tasks import Duty, Task
from bot.views import proposals as words
from bot.views.fix_text import title
from bot.worker.context import Context
from bot.worker.duties.suggestions import suggest
from bot.worker.opening import Draft, NotOpened, open_pull
from bot.worker.planning import branch_source, head_source, needs_gpu, work_for
from bot.worker.posting import digest

Verb = Literal["fix", "quarantine"]
UNFIXABLE = (Cause.BUG, Cause.BROKEN, Cause.APPROXIMATION, Cause.INCONCLUSIVE)


def plan_proposals(
    context: Context,
    verb: Verb,
    suspects: Sequence[Failure | CaseName],
    pull: Pull,
    tip: str | None,
    seconds: float,
    command_id: int,
) -> None:
    """The job gets the test's name and nothing else from the pull request, which may be a fork's."""
    db, repository = context.db, context.repository
    if tip is None:
        raise InputError(f"GitHub knows no branch `{repository.default_branch}`, so nothing was run.")
    source = branch_source(context, repository.default_branch, tip)
    findings = load_findings(db, repository, pull).findings
    for suspect in suspects:
        case = suspect.case if isinstance(suspect, Failure) else suspect
        task = "investigate" if verb == "fix" else "quarantine"
        number = proposals.open_number(db, repository.id, verb, case.full)
        jobs.add(
            db,
            repository,
            work_for(context, case, source, task=task, budget_seconds=seconds),
            pull=pull.number,
            sha=pull.head_sha,
            side="base",
            needs_gpu=needs_gpu(suspect),
            command_id=command_id,
            purpose=verb,
            answer=_objection(context, findings, case.full)
            or (prose(words.already_open(number)) if number else None),
        )


def _objection(context: Context, findings: list[Finding], test: str) -> Markdown | None:
    """What a fix or a quarantine would hide. A rare bug that was caught once may be missed the next time."""
    here = [one for one in findings if one.failure.case.full == test and (one.blames_change or one.real_bug)]
    known = here[0] if here else best_finding(context.db, context.repository.id, test)
    if known and (here or (known.real_bug and (known.run.pull is None or known.clears_change))):
        return prose(words.would_hide(known))
    return None


def propose(context: Context, task: Task) -> None:
    db, repository_id = context.db, context.repository.id
    asked = jobs.where(db, "repository_id = ? AND command_id = ?", repository_id, int(task.key))
    pull = pulls.get(db, repository_id, asked[0].pull) if asked else None
    if pull is None:
        return
    findings = load_findings(db, context.repository, pull).findings
    flakes = []
    for job in (job for job in asked if job.answer is None and not job.unfinished):
        found = job.so_far.conclusion
        test = _test_name(job, found.test) if found else job.test
        if job.purpose == "fix" and job.side == "base" and job.so_far.problem == "no_such_test":
            _hand_to_head(context, pull, job)
        elif (reason := _objection(context, findings, test) or _why_not(context, job)) or not found:
            jobs.update(db, job, answer=reason)
        elif job.purpose == "fix":
            jobs.update(db, job, answer=_fix(context, pull, job, found))
        else:
            flakes.append(job)
    # All in one pull request: several that each add to the file would conflict.
    if flakes and not any(job.unfinished for job in asked):
        _quarantine(context, pull, flakes)
    tasks.request(db, Duty.PUBLISH_REPLY, repository_id, task.key)
    tasks.request(db, Duty.PUBLISH_COMMENT, repository_id, pull.number)


def _hand_to_head(context: Context, pull: Pull, job: StoredJob) -> None:
    """A test that is new in the pull request is fixed there, at the commit that the maintainer saw."""
    if not (pull.open and pull.head_sha == job.sha):
        jobs.update(context.db, job, answer=prose(words.MOVED_ON))
        return
    with transaction(context.db):
        jobs.update(context.db, job, answer="")
        jobs.add(
            context.db,
            context.repository,
            job.work.model_copy(update={"source": head_source(context, pull, job.sha, None)}),
            pull=pull.number,
            sha=job.sha,
            side="head",
            needs_gpu=job.needs_gpu,
            command_id=job.command_id,
            purpose="fix",
        )


def _why_not(context: Context, job: StoredJob) -> Markdown | None:
    """None where the job showed what its pull request needs."""
    outcome, found = job.so_far, job.so_far.investigation
    place = f"`{context.repository.default_branch}`" if job.side == "base" else "this pull request"
    if job.state == "cancelled" or context.repository.settings.watch_only:
        return prose(words.CANCELLED)
    if outcome.problem == "no_such_test" and job.purpose == "quarantine":
        return prose(words.too_new_to_quarantine(place))
    if found is None or outcome.problem or not found.rerun.trials:
        return prose(words.not_investigated(outcome, place))
    if outcome.ran_other_code or outcome.tested_commit != job.work.source.commit:
        return join(words.ran_other_code(outcome, place))
    if job.purpose == "quarantine":
        reason = why_refused(found) or (None if outcome.flakes else NOT_MEASURED)
    elif found.fix and found.fix.proven and found.fix.patch and found.cause not in UNFIXABLE:
        reason = None
    else:
        reason = words.no_patch(found.fix) if found.fix else why_not_flaky(found) or words.NO_PATCH_FOUND
    return join(words.not_opened(place, reason, found)) if reason else None


def _test_name(job: StoredJob, node_id: str) -> str:
    """CI's name for the test, where a person typed only a part of it."""
    return job.test if job.work.case.classname else report_name(node_id)


def _fix(context: Context, pull: Pull, job: StoredJob, found: Investigation) -> Markdown:
    db, repository, commit = context.db, context.repository, job.work.source.commit
    assert found.fix and found.fix.patch
    if is_for_compiled_code(found.fix.patch):
        return with_patch(words.PYTHON_ONLY, found.fix.patch, job.work.recipe.directory)
    tree = commits.tree_of(context.api, commit)
    try:
        files, patch = _patched_files(context, tree, found.fix.patch, job.work.recipe.directory)
    except PatchRefused as refusal:
        return prose(f"Nothing was opened. The patch {refusal}, so the service refused it.")
    if job.side == "head":
        current = pull.open and pull.head_sha == job.sha
        suggested = current and suggest(context, pull.number, job.sha, job.work.case.name, found.fix)
        return with_patch(
            words.for_new_test(found.fix, suggested=bool(suggested)), None if suggested else patch
        )
    test = _test_name(job, found.test)
    if number := proposals.open_number(db, repository.id, "fix", test, digest(patch)):
        proposals.add(db, job, test, number, digest(patch))
        return prose(words.already_open(number))
    # A file with a mistake excuses nothing, and is for a person to mend.
    with suppress(InputError, NotPlain):
        listed = commits.read_file(context.api, tree, PATH)
        if listed and any(entry.name == test for entry in parse_quarantine(listed.content)):
            files[PATH] = File(listed.mode, with_entries(listed.content, test))
    body = render_fix(found, repository.default_branch, commit, pull.number, PATH in files)
    try:
        number = open_pull(context, Draft("fix", [test], title("Fix", [test]), body, commit, files))
    except NotOpened as refusal:
        return with_patch(refusal.reason, patch if refusal.give_change else None)
    proposals.add(db, job, test, number, digest(patch))
    return join(words.opened_fix(number, found.fix))


def _patched_files(context: Context, tree: str, patch: str, directory: str) -> tuple[dict[str, File], str]:
    """The files after the patch, and a diff from the repository's root that the service has made itself."""
    paths = checked_paths(patch, directory)
    before: dict[str, File] = {}
    for named, path in paths.items():
        with suppress(NotPlain):
            if file := commits.read_file(context.api, tree, path):
                before[named] = file
    after = checked_texts(
        patch, {named: before[named].content if named in before else None for named in paths}
    )
    old = {paths[named]: file.content.decode() for named, file in before.items()}
    diff = unified_diff(old, {paths[named]: text for named, text in after.items()})
    return {paths[named]: File(before[named].mode, text.encode()) for named, text in after.items()}, diff


def _quarantine(context: Context, pull: Pull, flakes: list[StoredJob]) -> None:
    db, repository = context.db, context.repository
    added: dict[str, list[Entry]] = {}
    wanted: list[tuple[StoredJob, str]] = []
    for job in flakes:
        node_id = job.so_far.node_id or job.test
        test = _test_name(job, node_id)
        if number := proposals.open_number(db, repository.id, "quarantine", test):
            jobs.update(db, job, answer=prose(words.already_open(number)))
        else:
            added[test] = [entry_for(one, node_id, test, today()) for one in job.so_far.flakes]
            wanted.append((job, test))
    if not wanted:
        return
    try:
        number = _open_quarantine(context, pull, flakes[0].work.source.commit, added)
    except NotOpened as refusal:
        for job, test in wanted:
            entries = with_entries(b"\n", test, added[test]).decode() if refusal.give_change else None
            jobs.update(db, job, answer=with_entries_to_add(refusal.reason, entries))
        return
    with transaction(db):
        for job, test in wanted:
            proposals.add(db, job, test, number, digest(test))
            jobs.update(db, job, answer=join(words.opened_quarantine(number, added[test])))


def _open_quarantine(context: Context, pull: Pull, commit: str, added: dict[str, list[Entry]]) -> int:
    try:
        before = commits.read_file(context.api, commits.tree_of(context.api, commit), PATH) or File()
        content = before.content
        for test, entries in added.items():
            content = with_entries(content, test, entries)
        # The entries hold a runner's numbers, so they must pass as any person's would.
        parse_quarantine(content)
    except NotPlain:
        raise NotOpened(prose(f"Nothing was opened: `{PATH}` is not a plain file.")) from None
    except InputError as error:
        raise NotOpened(prose(f"Nothing was opened. {error}")) from None
    if content == before.content:
        raise NotOpened(prose("It is quarantined already, with the same entry."))
    tests, branch = list(added), context.repository.default_branch
    body = render_quarantine([one for each in added.values() for one in each], branch, commit, pull.number)
    files = {PATH: File(before.mode, content)}
    return open_pull(context, Draft("quarantine", tests, title("Quarantine", tests), body, commit, files))
