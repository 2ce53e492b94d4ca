"""The service's own chores: installations, missed deliveries and old data."""

import logging
import time
from datetime import datetime
from itertools import takewhile
from typing import Any

from github import GithubException
from sqlite_utils import Database

from bot.github import rest
from bot.github.app import App
from bot.github.refusals import is_refusal
from bot.store import gauges, repositories, retention, tasks
from bot.store.tasks import Duty, Task
from bot.worker.context import Context
from bot.worker.following import follow

log = logging.getLogger(__name__)

# GitHub keeps deliveries for three days; Enterprise Server, for seven.
REDELIVERY_SECONDS = 7 * 24 * 3600
# A delivery is listed a little after it is made.
OVERLAP_SECONDS = 300
# After a longer gap, an event may have expired, or have reached the database that a backup has replaced.
GAP_SECONDS = 3600
# Our answers to a body that we cannot use, which another try would not mend.
REFUSED = (400, 413)


def follow_installation(db: Database, github: App, task: Task) -> None:
    """Asks GitHub rather than trusting the event, which may be late."""
    for repository in repositories.of_installation(db, int(task.key)):
        follow(db, github, repository)


def follow_repository(context: Context, task: Task) -> None:
    """The key is the name that an event gave it."""
    follow(context.db, context.github, context.repository, task.key)


def fetch_missed(db: Database, github: App, task: Task) -> None:
    """GitHub never retries a delivery by itself, so ask again for each one that got no 2xx."""
    now, checked_at = time.time(), gauges.read(db, gauges.DELIVERIES_CHECKED_AT)
    if checked_at and now - checked_at > GAP_SECONDS:
        for repository in repositories.installed(db):
            tasks.request(db, Duty.FOLLOW_REPOSITORY, repository.id, repository.full_name)
    since = max(checked_at - OVERLAP_SECONDS, now - REDELIVERY_SECONDS)
    for delivery in _unanswered(github, since):
        try:
            github.request("POST", f"/app/hook/deliveries/{delivery['id']}/attempts")
            log.info("asked for a missed delivery", extra={"delivery": delivery["guid"]})
        except GithubException as error:
            if not is_refusal(error):
                raise
            log.warning("a missed delivery is no longer kept", extra={"delivery": delivery["guid"]})
    gauges.put(db, gauges.DELIVERIES_CHECKED_AT, now)


def _unanswered(github: App, since: float) -> list[dict[str, Any]]:
    """One try of each, oldest first."""
    newest_first = rest.paged(github.request, "/app/hook/deliveries")
    try:
        tries = list(
            takewhile(
                lambda one: datetime.fromisoformat(one["delivered_at"]).timestamp() >= since, newest_first
            )
        )
    except GithubException as error:
        if error.status != 404:
            raise
        return []
    answered = {one["guid"] for one in tries if (one["status_code"] or 0) in (*range(200, 300), *REFUSED)}
    return list({one["guid"]: one for one in reversed(tries) if one["guid"] not in answered}.values())


def prune(db: Database, github: App, task: Task) -> None:
    retention.prune(db, time.time())
