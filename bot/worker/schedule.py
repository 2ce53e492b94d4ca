"""Work that comes with the clock rather than with an event."""

from sqlite_utils import Database

from bot.common.calendar import DAY, last_due
from bot.store import jobs, leases, repositories, tasks
from bot.store.database import transaction
from bot.store.tasks import SERVICE, Duty

FETCH_MISSED_SECONDS = 900


def queue_periodic_work(db: Database, now: float) -> None:
    """Safe to call at any pace: each period's task has its own key, so downtime is caught up once."""
    leases.recover(db)
    with transaction(db):
        tasks.add_once(db, Duty.FETCH_MISSED, SERVICE, int(now // FETCH_MISSED_SECONDS))
        tasks.add_once(db, Duty.PRUNE, SERVICE, int(now // DAY))
        for repository in repositories.installed(db):
            due = last_due(repository.settings.weekly_day, now)
            if due is not None and due > repository.added_at:
                tasks.add_once(db, Duty.POST_WEEKLY, repository.id, int(due))
        # A comment says what a queued job is waiting for, and that changes as runners come and go.
        for repository_id, pull, command_id in jobs.awaited_by(db):
            if command_id is not None:
                tasks.request(db, Duty.PUBLISH_REPLY, repository_id, command_id)
            elif pull is not None:
                tasks.request(db, Duty.PUBLISH_COMMENT, repository_id, pull)
