"""Runs one task, and decides what becomes of those that fail."""

import logging
import sqlite3
import time
from collections.abc import Callable

from github import GithubException
from requests import RequestException
from sqlite_utils import Database

from bot.common.logs import scrub
from bot.common.settings import Settings
from bot.github.app import App
from bot.github.pacing import WritesPaused
from bot.github.refusals import rate_limit_wait
from bot.store import faults, gauges, repositories, tasks
from bot.store.tasks import Duty, Task
from bot.worker.context import Context
from bot.worker.duties import (
    actions,
    audits,
    checks,
    commands,
    proposals,
    publishing,
    suggestions,
    tracking,
    triage,
    upkeep,
    weekly,
)

log = logging.getLogger(__name__)

# With the doubling wait, that is about two hours of trying.
MAX_ATTEMPTS = 14
MAX_WAIT_SECONDS = 3600
# A fault of our own does not mend with time, as an outage does.
MAX_ATTEMPTS_AFTER_BUG = 3
# These repeat what a comment says, so they wait while this share of GitHub's allowance of writes is spent.
EXTRAS = (Duty.PUBLISH_CHECK, Duty.SUGGEST_PATCH)
SCARCE_FOR_EXTRAS, EXTRAS_PAUSE_SECONDS = 0.6, 30

REPOSITORY_DUTIES: dict[Duty, Callable[[Context, Task], None]] = {
    Duty.TRIAGE_RUN: triage.triage_run,
    Duty.TRIAGE_UPLOAD: triage.triage_upload,
    Duty.OBEY_COMMAND: commands.obey_command,
    Duty.FOLLOW_PULL: publishing.follow_pull,
    Duty.FOLLOW_REPOSITORY: upkeep.follow_repository,
    Duty.FOLLOW_JOB: publishing.follow_job,
    Duty.LOOK_UP_CONTEXT: tracking.look_up_context,
    Duty.PUBLISH_COMMENT: publishing.publish_comment,
    Duty.PUBLISH_REPLY: publishing.publish_reply,
    Duty.PUBLISH_CHECK: checks.publish_check,
    Duty.SUGGEST_PATCH: suggestions.suggest_patch,
    Duty.AUDIT_WHEN_GREEN: audits.audit_when_green,
    Duty.PROPOSE: proposals.propose,
    Duty.DISPATCH_JOB: actions.dispatch_job,
    Duty.COLLECT_DISPATCHED: actions.collect_dispatched,
    Duty.CANCEL_DISPATCHED: actions.cancel_dispatched,
    Duty.POST_WEEKLY: weekly.post_weekly,
}
SERVICE_DUTIES: dict[Duty, Callable[[Database, App, Task], None]] = {
    Duty.FOLLOW_INSTALLATION: upkeep.follow_installation,
    Duty.FETCH_MISSED: upkeep.fetch_missed,
    Duty.PRUNE: upkeep.prune,
}


class Worker:
    def __init__(self, db: Database, settings: Settings, github: App) -> None:
        self._db, self._settings, self._github = db, settings, github

    def run(self, task: Task) -> None:
        repository = repositories.by_id(self._db, task.repository_id)
        installation = repository.installation_id if repository else tasks.SERVICE
        limited_for = gauges.read(self._db, f"{gauges.RATE_LIMITED_UNTIL}{installation}") - time.time()
        if limited_for > 0:
            tasks.retry(self._db, task, limited_for, "waiting out GitHub's rate limit", counted=False)
        elif task.duty in EXTRAS and self._github.pacer.used(installation) >= SCARCE_FOR_EXTRAS:
            tasks.retry(
                self._db, task, EXTRAS_PAUSE_SECONDS, "pacing writes: comments go first", counted=False
            )
        elif task.attempts >= MAX_ATTEMPTS:
            self._set_aside(task, task.error or "The worker died each time that it ran this task.")
        else:
            try:
                self._perform(task, repository)
            except WritesPaused as pause:
                tasks.retry(self._db, task, pause.seconds, str(pause), counted=False)
            except Exception as error:
                self._recover(task, installation, error)
            else:
                tasks.finish(self._db, task)

    def _perform(self, task: Task, repository: repositories.Repository | None) -> None:
        if task.duty in SERVICE_DUTIES:
            SERVICE_DUTIES[task.duty](self._db, self._github, task)
        elif repository and repository.installed:
            REPOSITORY_DUTIES[task.duty](Context(self._db, self._settings, self._github, repository), task)
            remaining = self._github.requests_left(repository.installation_id)
            if remaining >= 0:
                gauges.put(self._db, f"{gauges.RATE_REMAINING}{repository.installation_id}", remaining)

    def _recover(self, task: Task, installation: int, error: Exception) -> None:
        if faults.is_damage(error):
            raise error
        reason = scrub(f"{type(error).__name__}: {error}")[:500]
        if (wait := rate_limit_wait(error)) is not None:
            gauges.put(self._db, f"{gauges.RATE_LIMITED_UNTIL}{installation}", time.time() + wait)
            tasks.retry(self._db, task, wait, reason, counted=False)
            log.warning("rate limited", extra={"installation": installation, "seconds": wait})
            return
        passing = isinstance(error, GithubException | RequestException | sqlite3.OperationalError)
        log.warning(
            "a task failed", extra={"duty": task.duty, "key": task.key, "error": reason}, exc_info=not passing
        )
        if isinstance(error, GithubException) and error.status in (401, 403, 404) and installation:
            # The token may have been revoked, or the App removed in an event that we never got.
            self._github.forget_token(installation)
            tasks.request(self._db, Duty.FOLLOW_INSTALLATION, tasks.SERVICE, installation)
        if task.attempts + 1 >= (MAX_ATTEMPTS if passing else MAX_ATTEMPTS_AFTER_BUG):
            self._set_aside(task, reason)
        else:
            tasks.retry(self._db, task, min(2.0**task.attempts, MAX_WAIT_SECONDS), reason)

    def _set_aside(self, task: Task, reason: str) -> None:
        tasks.set_aside(self._db, task, reason)
        log.error("a task was set aside", extra={"duty": task.duty, "key": task.key, "error": reason})
