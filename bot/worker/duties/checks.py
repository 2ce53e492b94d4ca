"""A check run that marks the failing lines. Its conclusion is neutral, so it never blocks a merge."""

import re
from typing import Any

from github import GithubException

from analyzers.failures.labels import describe
from bot.findings.finding import Finding
from bot.github import rest
from bot.github.refusals import is_refusal
from bot.render.comments.answers import render_summary
from bot.store import posts
from bot.store.database import transaction
from bot.store.tasks import Task
from bot.views import pull as view
from bot.views.finding import answer_from_finding
from bot.worker.context import Context, optional
from bot.worker.duties.publishing import standing_findings
from bot.worker.posting import digest

NAME = "numflake"
MAX_TITLE, MAX_ANNOTATIONS = 255, 50
# GitHub counts bytes, and refuses a summary or a message of more than 65,535.
MAX_BYTES = 65_000
# Where GitHub's hosted and self-hosted runners check out: .../work/NAME/NAME/.
WORKSPACE = re.compile(r".*?/(?:_?work|__w|a)/([^/]+)/\1/")


def publish_check(context: Context, task: Task) -> None:
    db, repository_id = context.db, context.repository.id
    if (state := standing_findings(context, int(task.key))) is None:
        return
    findings = [finding for finding in state.findings if finding.run.sha == state.sha]
    key = f"check/{state.pull.number}/{state.sha}"
    summary = render_summary([answer_from_finding(one, one.failure.case.name) for one in findings])
    known = posts.get(db, repository_id, key)
    if known and known.digest == digest(summary):
        return
    # GitHub adds each request's annotations to the earlier ones, so each is sent once.
    marks = {f"{key}/{digest(one.failure.case.full + one.diagnosis.signature)}": one for one in findings}
    fresh = {mark: finding for mark, finding in marks.items() if not posts.get(db, repository_id, mark)}
    check_id = known.github_id if known else None
    unsent = list(fresh.values())
    # With no digest, the last request to create it got no answer.
    if (
        known
        and not known.digest
        and (check_id := optional(lambda: _saved_though_unanswered(context, state.sha, key)))
    ):
        unsent = []
    annotations = [note for finding in unsent if (note := _annotation(context, finding))][:MAX_ANNOTATIONS]
    output = {
        "title": view.summary(state)[:MAX_TITLE],
        "summary": _fitted(summary),
        "annotations": annotations,
    }
    body = {"name": NAME, "status": "completed", "conclusion": "neutral", "output": output}
    try:
        if check_id:
            rest.call(context.api, "PATCH", f"/check-runs/{check_id}", body)
        else:
            posts.save(db, repository_id, key, None)
            check_id = rest.call(
                context.api, "POST", "/check-runs", body | {"head_sha": state.sha, "external_id": key}
            )["id"]
    except GithubException as error:
        # The App may not have been given the checks permission, and the comment says the same.
        if not is_refusal(error):
            raise
        posts.save(db, repository_id, key, check_id, digest(summary))
        return
    with transaction(db):
        for saved in (key, *fresh):
            posts.save(db, repository_id, saved, check_id, digest(summary))


def _fitted(text: str) -> str:
    """Cut between lines, so that a table keeps whole rows."""
    if len(encoded := text.encode(errors="replace")) <= MAX_BYTES:
        return text
    kept = encoded[:MAX_BYTES].decode(errors="ignore")
    kept = kept.rpartition("\n")[0] or kept
    return f"{kept}\n\nThe rest does not fit."


def _saved_though_unanswered(context: Context, sha: str, key: str) -> int | None:
    listed = rest.items(
        context.api, f"/commits/{sha}/check-runs", "check_runs", check_name=NAME, filter="all"
    )
    return next((int(check["id"]) for check in listed if check.get("external_id") == key), None)


def _annotation(context: Context, finding: Finding) -> dict[str, Any] | None:
    facts = finding.diagnosis.facts
    path = facts.file and _repository_path(facts.file, context.repository.settings.directory)
    if not (path and facts.line):
        return None
    return {
        "path": path,
        "start_line": facts.line,
        "end_line": facts.line,
        "annotation_level": "warning",
        "title": f"{finding.failure.case.name}: {describe(finding.diagnosis)}"[:MAX_TITLE],
        "message": _fitted(finding.diagnosis.error or describe(finding.diagnosis)),
    }


def _repository_path(file: str, directory: str) -> str | None:
    path = file.replace("\\", "/").removeprefix("./")
    if inside := WORKSPACE.match(path):
        path = path[inside.end() :]
    elif directory != "." and not path.startswith("/"):
        path = f"{directory.strip('/')}/{path}"
    outside = path.startswith(("/", "../")) or ":" in path or "site-packages/" in path
    return None if outside else path
