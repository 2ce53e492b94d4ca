"""Offering a proven patch as a suggestion, where the pull request's diff holds its lines."""

import posixpath
from contextlib import suppress

from github import GithubException

from analyzers.investigations import Fix
from analyzers.patch_check import PatchRefused, checked_paths
from analyzers.suggestions import Suggestion, suggestion_from
from bot.github import rest
from bot.github.refusals import is_refusal
from bot.render.comments.markdown import MAX_BLOCK, block, bold, code, join
from bot.store import posts
from bot.store.tasks import Task
from bot.worker.context import Context, optional
from bot.worker.duties.publishing import standing_findings
from bot.worker.posting import digest, is_ours, marker


def suggest_patch(context: Context, task: Task) -> None:
    state = standing_findings(context, int(task.key))
    if state is None:
        return
    head = state.pull.head_sha
    offers = [
        (finding.failure.case.name, fix)
        for finding in state.findings
        if finding.run.sha == head and not (finding.blames_change or finding.waiting("rerun"))
        if not finding.commoner_in_ci
        if finding.investigated and finding.investigated[0] == "head"
        if (fix := finding.investigated[1].fix) and fix.proven and fix.patch
    ]
    for name, fix in offers:
        suggest(context, state.pull.number, head, name, fix)


def suggest(context: Context, number: int, head: str, name: str, fix: Fix) -> bool:
    """Whether the patch stands as a suggestion, by now or from before."""
    db, repository, patch = context.db, context.repository, fix.patch or ""
    key = f"suggestion/{number}/{digest(patch)[:16]}"
    known = posts.get(db, repository.id, key)
    # Offered once already, or found not to fit this commit's diff.
    if known and (known.github_id or known.digest == head):
        return bool(known.github_id)
    directory, comment_id = repository.settings.directory, None
    with suppress(PatchRefused):
        checked_paths(patch, directory)
        files = optional(lambda: list(rest.items(context.api, f"/pulls/{number}/files"))) or []
        diffs = {posixpath.relpath(file["filename"], directory): file.get("patch") or "" for file in files}
        if (suggestion := suggestion_from(patch, diffs)) and len(suggestion.text) < MAX_BLOCK:
            intro = join([bold("numflake"), "· Proven fix for", code(name), f"({fix.title}):"])
            comment_id = _post(context, number, head, key, suggestion, intro)
    posts.save(db, repository.id, key, comment_id, head)
    return comment_id is not None


def _post(
    context: Context, number: int, head: str, key: str, suggestion: Suggestion, intro: str
) -> int | None:
    route = f"/pulls/{number}/comments"
    # GitHub may have saved one whose reply never reached us, or the database may be a restored one.
    for comment in rest.items(context.api, route):
        if is_ours(context, comment, key):
            return int(comment["id"])
    body = {
        "body": f"{marker(key)}\n{intro}\n\n{block(suggestion.text, 'suggestion')}",
        "commit_id": head,
        "path": posixpath.normpath(posixpath.join(context.repository.settings.directory, suggestion.path)),
        "line": suggestion.last_line,
        "side": "RIGHT",
    }
    if suggestion.first_line < suggestion.last_line:
        body |= {"start_line": suggestion.first_line, "start_side": "RIGHT"}
    try:
        return int(rest.call(context.api, "POST", route, body)["id"])
    except GithubException as error:
        # The diff may have moved under us. The comment still has the patch.
        if is_refusal(error):
            return None
        raise
