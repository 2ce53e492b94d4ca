"""Posting the weekly issue, and closing the ones before it."""

import fcntl
import logging
import re

from github import GithubException
from sqlite_utils import Database

from analyzers.errors import InputError
from bot.common.calendar import DAY, date, week_name
from bot.findings.weekly.summary import Summary, summarise
from bot.github import rest
from bot.render.comments.weekly import render_weekly, weekly_title
from bot.store import posts
from bot.store.repositories import Repository
from bot.store.tasks import Task
from bot.worker.context import Context
from bot.worker.posting import digest, is_ours, marker

PREFIX = "weekly/"
KEY = re.compile(rf"{PREFIX}\d{{4}}-W\d\d")
CLOSED, ISSUES_OFF = "closed", "issues off"

log = logging.getLogger(__name__)


class IssuesOff(InputError):
    pass


def words_for_issues_off(full_name: str) -> str:
    return (
        f"{full_name} has Issues switched off, so it gets no weekly issue: switch them on in its settings, "
        'or set `weekly_day = "never"`.'
    )


def was_refused(db: Database, repository: Repository) -> bool:
    """Whether the latest weekly issue found Issues switched off, and another is still wanted."""
    latest = posts.under(db, repository.id, PREFIX)[-1:]
    return repository.settings.weekly_day != "never" and any(one.digest == ISSUES_OFF for one in latest)


def post_weekly(context: Context, task: Task) -> None:
    context.refresh_repository_settings()
    settings = context.repository.settings
    summary = summarise(context.db, context.repository, float(task.key))
    # A new `weekly_day` makes its last occurrence due, which may be before the last issue.
    posted = posts.under(context.db, context.repository.id, PREFIX)
    overtaken = any(one.key > _key(summary) for one in posted)
    if not (settings.watch_only or settings.weekly_day == "never" or summary.quiet or overtaken):
        try:
            publish_summary(context, summary)
        except IssuesOff as error:
            log.warning("no weekly issue", extra={"error": error})


def publish_summary(context: Context, summary: Summary) -> int:
    """Create this week's issue, or edit it if there is one. Gives its number."""
    try:
        return _publish(context, summary)
    except GithubException as error:
        if error.status != 410:
            raise
        posts.save(context.db, context.repository.id, _key(summary), None, ISSUES_OFF)
        raise IssuesOff(words_for_issues_off(context.repository.full_name)) from error


def _publish(context: Context, summary: Summary) -> int:
    db, repository_id = context.db, context.repository.id
    key = _key(summary)
    text = render_weekly(summary, context.links)
    content = {"title": weekly_title(summary), "body": f"{marker(key)}\n{text}"}
    # `numflake summary --post` can run beside the worker.
    with (context.settings.data_dir / "weekly.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        _adopt_unrecorded(context)
        known = posts.get(db, repository_id, key)
        number = known and known.github_id
        if not (number and _edit(context, number, content)):
            number = int(rest.call(context.api, "POST", "/issues", content)["number"])
        posts.save(db, repository_id, key, number, digest(text))
    for earlier in posts.under(db, repository_id, PREFIX):
        if earlier.key < key and earlier.github_id and earlier.digest != CLOSED:
            _edit(context, earlier.github_id, {"state": "closed"})
            posts.save(db, repository_id, earlier.key, earlier.github_id, CLOSED)
    return number


def _key(summary: Summary) -> str:
    return f"{PREFIX}{week_name(summary.until)}"


def _adopt_unrecorded(context: Context) -> None:
    """GitHub may have saved an issue whose reply never reached us, or the database may be a restored one."""
    db, repository = context.db, context.repository
    known = posts.under(db, repository.id, PREFIX)
    numbers = {one.key: one.github_id or 0 for one in known}
    since = max((one.posted_at for one in known), default=repository.added_at) - DAY
    for issue in rest.items(context.api, "/issues", state="open", since=f"{date(since)}T00:00:00Z"):
        named = KEY.search(issue.get("body") or "")
        if not (named and is_ours(context, issue, named[0])):
            continue
        # A higher number replaced an issue that was deleted.
        if issue["number"] > numbers.get(named[0], 0):
            numbers[named[0]] = issue["number"]
            posts.save(db, repository.id, named[0], issue["number"])


def _edit(context: Context, number: int, changes: dict[str, str]) -> bool:
    """False where the issue has been deleted."""
    try:
        rest.call(context.api, "PATCH", f"/issues/{number}", changes)
    except GithubException as error:
        if error.status in (404, 410):
            return False
        raise
    return True
