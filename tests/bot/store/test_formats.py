"""What an earlier release stored must open, whole. Add a dump to `formats` with each migration."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from sqlite_utils import Database

from bot.findings.pull import load_findings
from bot.github.payloads import RunEvent
from bot.render.comments.pull import render_pull_comment
from bot.store import database, jobs, pulls, repositories, runners
from bot.store.migrations import migrations
from bot.store.tasks import Task
from tests.support.reports import row

DUMPS = sorted(Path(__file__).with_name("formats").glob("*.sql"))


def restore(dump, folder):
    with closing(sqlite3.connect(folder / database.FILE_NAME)) as old:
        old.executescript(dump.read_text(encoding="utf-8"))
    return database.prepare(folder)


def schema(db):
    return sorted(db.execute("SELECT name, sql FROM sqlite_master WHERE sql IS NOT NULL"))


def test_every_format_has_a_dump(tmp_path):
    assert len(DUMPS) == len(migrations.applied(database.prepare(tmp_path)))


@pytest.mark.parametrize("dump", DUMPS, ids=lambda dump: dump.stem)
def test_a_stored_database_comes_up_to_date_with_its_results_and_unfinished_work(dump, tmp_path):
    db = restore(dump, tmp_path)
    assert schema(db) == schema(database.prepare(tmp_path / "new"))

    repository = repositories.by_name(db, "acme/kernels")
    comment = render_pull_comment(load_findings(db, repository, pulls.get(db, repository.id, 1)), [], None)
    assert "is flaky, and not because" in row(comment, "test_sum")
    assert "50 of 5,000" in row(comment, "test_sum")
    assert all(kept in comment for kept in ("+ rtol=1e-6", "Ran in float64", "tracked in #2", "test_retried"))
    assert (repository.settings.build, repository.settings.budget.trials) == ("make", 5000)
    assert runners.get(db, "gpu-1").offer.devices[0].name == "GPU"

    [waiting] = jobs.where(db, "state = 'queued'")
    assert (waiting.work.trials, waiting.outcome.rerun.trials) == (100_000, 25_000)
    [task] = Task.select(db, "SELECT * FROM tasks WHERE state = 'queued'")
    assert RunEvent.model_validate(task.payload).workflow_run.name == "GPU"


def test_the_first_format_keeps_every_value(tmp_path):
    with closing(sqlite3.connect(":memory:")) as stored:
        stored.executescript(DUMPS[0].read_text(encoding="utf-8"))
        old, new = Database(stored), restore(DUMPS[0], tmp_path)

        for table in (table for table in old.tables if not table.name.startswith(("_", "sqlite_"))):
            assert list(new[table.name].rows_where(select=", ".join(table.columns_dict))) == list(table.rows)


def test_the_second_format_keeps_its_quarantine_and_its_pull_requests(tmp_path):
    db = restore(DUMPS[1], tmp_path)

    repository = repositories.by_name(db, "acme/kernels")
    comment = render_pull_comment(load_findings(db, repository, pulls.get(db, repository.id, 1)), [], None)
    assert "open in #3" in row(comment, "test_sum")
    assert "quarantined until 2027-01-28" in comment
    [job] = jobs.where(db, "purpose = 'quarantine'")
    assert (job.answer, job.so_far.flakes[0].largest) == ("Opened #4", {"absolute": 0.0002})
