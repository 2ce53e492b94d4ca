"""Checks of what the database knows: itself, the worker, repositories and runners."""

import os
import shutil
import sqlite3
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from sqlite_utils import Database

from analyzers.errors import InputError
from analyzers.words import duration, plural
from bot.admin.doctor.remarks import Remark, fault, note, ok
from bot.store import backups, database, faults, gauges, jobs, repositories, runners, tasks
from bot.views.jobs import waiting_for
from bot.worker.duties import weekly

LOW_DISK_BYTES = 1 << 30
SHOWN_ERRORS = 5


def open_database(folder: Path) -> Database | None:
    """Read-only, since an older service may be using it. None where the service has never run."""
    faults.check_sqlite()
    path = folder / database.FILE_NAME
    nearest = next(parent for parent in (folder, *folder.parents) if os.path.exists(parent))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        raise InputError(f"This user cannot write in {folder}: run as its owner, or set NUMFLAKE_DATA_DIR.")
    if not path.exists():
        return None
    if not os.access(path, os.R_OK | os.W_OK):
        raise InputError(f"This user cannot write {path}: give it to the service's user with chown.")
    try:
        connection = database.open_unchanged(path)
        faults.check_sound(connection)
        db = Database(connection, execute_plugins=False)
        database.refuse_newer(db, path)
    except sqlite3.Error as error:
        advice = faults.advice_on(error) or faults.DAMAGED
        raise InputError(f"Cannot use {path} ({error}). {advice}") from error
    return db


def check_database(db: Database, folder: Path) -> Iterator[Remark]:
    path = folder / database.FILE_NAME
    size = sum(part.stat().st_size for part in map(folder.joinpath, backups.PARTS) if part.exists())
    yield ok(f"{path} is sound ({size / 1e6:,.1f} MB).")
    if (free := shutil.disk_usage(folder).free) < LOW_DISK_BYTES:
        yield fault(f"Its disk has only {free / 1e6:,.0f} MB free: make room.")
    elif not faults.has_room(folder):
        yield fault(faults.FULL)
    errors = Counter(f"{task.duty}: {task.error}" for task in tasks.all_set_aside(db))
    for error, count in errors.most_common(SHOWN_ERRORS):
        yield fault(
            f"{plural(count, 'task')} set aside ({error[:300]}): mend the cause, then restart "
            "`numflake serve` to try again."
        )


def check_worker(db: Database) -> Iterator[Remark]:
    seen_at = gauges.read(db, gauges.WORKER_SEEN_AT)
    silent = time.time() - seen_at
    if not seen_at:
        yield note("The service has not run yet: start `numflake serve`.")
    elif silent > gauges.WORKER_STUCK_SECONDS:
        yield fault(f"The worker has been silent for {duration(silent)}: start or restart `numflake serve`.")
    else:
        yield ok(f"The worker was last active {duration(silent)} ago.")


def check_repositories(db: Database) -> Iterator[Remark]:
    installed = repositories.installed(db)
    if not installed:
        yield note("No repository has finished a CI run yet: `numflake init` shows what its workflow needs.")
    for repository in installed:
        if repository.settings_error:
            yield fault(
                f"{repository.full_name}: {repository.settings_error} Its last valid settings stand until "
                "you correct that on the default branch."
            )
        elif repository.settings.watch_only:
            yield note(f"{repository.full_name} sets watch_only, so nothing is posted there.")
        elif weekly.was_refused(db, repository):
            yield note(weekly.words_for_issues_off(repository.full_name))
    if valid := [repository for repository in installed if not repository.settings_error]:
        more = f" and {len(valid) - 1:,} more" if len(valid) > 1 else ""
        yield ok(f"Watching {valid[0].full_name}{more}.")


def uses_actions_runner(db: Database) -> bool:
    return any(repository.settings.runner_workflow for repository in repositories.installed(db))


def check_runners(db: Database) -> Iterator[Remark]:
    seen = runners.recently_seen(db)
    for runner in seen:
        offer = runner.offer
        if not runner.online:
            gone = duration(time.time() - runner.seen_at)
            yield note(f"{runner.name} was last heard from {gone} ago: start it again, or read its log.")
        elif offer.blocked:
            yield fault(f"{runner.name} takes no job. {offer.blocked}")
        else:
            healthy = sum(device.fault is None for device in offer.devices)
            labels = f", labelled {', '.join(offer.labels)}" if offer.labels else ""
            yield ok(
                f"{runner.name} is online with {plural(healthy, 'GPU') if healthy else 'no GPU'}{labels}."
            )
        for device in offer.devices:
            if device.fault:
                yield fault(
                    f"{runner.name} has taken GPU {device.index} out of use ({device.fault}): run "
                    "`numflake doctor` on that host."
                )
    if any(runner.online for runner in seen):
        reasons = (waiting_for(job, seen) for job in jobs.where(db, "state = 'queued'"))
        for reason, count in Counter(filter(None, reasons)).items():
            yield fault(f"{plural(count, 'job')} cannot start. {reason}")
    elif uses_actions_runner(db):
        yield note("No runner is online, so tests are rerun only where runner_workflow is set.")
    else:
        yield fault("No runner is online, so no test is rerun: start `numflake serve` or `numflake runner`.")


def runs_tests_elsewhere(db: Database) -> bool:
    names = {runner.name for runner in runners.recently_seen(db)}
    return runners.EMBEDDED not in names and (bool(names) or uses_actions_runner(db))
