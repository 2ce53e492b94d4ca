import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from click.testing import CliRunner

from bot.admin.serving import only_service
from bot.cli import main
from bot.store import database, gauges, tokens
from tests.support.reports import SHAPE, red
from tests.support.service import SteppedBot


def backup(data_dir, *args):
    env = {"NUMFLAKE_DATA_DIR": str(data_dir)}
    return CliRunner().invoke(main, ["backup", *map(str, args)], env=env, catch_exceptions=False)


@pytest.fixture
def data_dir(tmp_path):
    with closing(database.prepare(tmp_path / "data")) as db:
        gauges.put(db, "mark", 1)
    return tmp_path / "data"


def mark_in(data_dir):
    with closing(database.connect(data_dir)) as db:
        return gauges.read(db, "mark")


def test_a_restored_service_goes_on_with_its_queue_tokens_and_comment(github, tmp_path, pr):
    with SteppedBot(github, tmp_path / "old") as old:
        token = old.runner_token()
        old.deliver(red(pr))
        github.deliver(red(pr, {"test_nms": SHAPE}, workflow="GPU"))
        assert backup(old.settings.data_dir, tmp_path / "copy.db").exit_code == 0
    assert "test_nms" not in pr.findings

    assert backup(tmp_path / "new" / "data", "--restore", tmp_path / "copy.db").exit_code == 0

    with SteppedBot(github, tmp_path / "new") as new:
        new.work()
        assert tokens.holder(new.db, "runner", token) == "gpu-1"
    assert "test_sum" in pr.findings and "test_nms" in pr.findings


def test_a_live_copy_holds_what_was_committed_and_waits_for_no_writer(data_dir, tmp_path):
    with closing(database.connect(data_dir)) as db:
        gauges.put(db, "mark", 2)
        with database.transaction(db):
            gauges.put(db, "mark", 3)
            (tmp_path / "copies").mkdir()
            copy = Path(backup(data_dir, tmp_path / "copies").stdout.strip())

    with closing(sqlite3.connect(copy)) as opened:
        assert opened.execute("SELECT value FROM gauges").fetchall() == [(2,)]
    assert list(copy.parent.iterdir()) == [copy]
    assert copy.stat().st_mode & 0o777 == 0o600


def test_a_restore_keeps_the_replaced_database_and_replays_none_of_its_log(data_dir, tmp_path):
    backup(data_dir, tmp_path / "copy.db")
    with closing(database.connect(data_dir)) as db:
        gauges.put(db, "mark", 2)
        as_if_killed = {path: path.read_bytes() for path in data_dir.glob("numflake.db*")}
    for path, content in as_if_killed.items():
        path.write_bytes(content)

    assert backup(data_dir, "--restore", tmp_path / "copy.db").exit_code == 0

    [kept] = data_dir.glob("replaced-*")
    assert (mark_in(data_dir), mark_in(kept)) == (1, 2)


def test_a_running_service_is_not_restored_over(data_dir, tmp_path):
    backup(data_dir, tmp_path / "copy.db")

    with only_service(data_dir):
        result = backup(data_dir, "--restore", tmp_path / "copy.db")

    assert result.exit_code == 2 and "stop it" in result.stderr


def test_root_restores_nothing_into_the_services_folder(data_dir, tmp_path, monkeypatch):
    backup(data_dir, tmp_path / "copy.db")
    os.chown(data_dir, os.geteuid() or 10001, -1)
    monkeypatch.setattr(os, "geteuid", lambda: 0)

    result = backup(data_dir, "--restore", tmp_path / "copy.db")

    assert result.exit_code == 2 and "sudo -u" in result.stderr


def from_a_newer_version(path):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("INSERT INTO _sqlite_migrations (migration_set, name) VALUES ('numflake', 'later')")


@pytest.mark.parametrize(
    "spoil",
    [
        Path.unlink,
        lambda path: path.write_bytes(b""),
        lambda path: path.write_text("not a database" * 100),
        lambda path: path.write_bytes(path.read_bytes()[:20_000]),
        from_a_newer_version,
    ],
    ids=["missing", "empty", "text", "cut off", "newer"],
)
def test_a_bad_copy_replaces_nothing(data_dir, tmp_path, spoil):
    backup(data_dir, copy := tmp_path / "copy #1?.db")
    spoil(copy)

    result = backup(data_dir, "--restore", copy)

    assert result.exit_code == 2 and str(copy) in result.stderr
    assert mark_in(data_dir) == 1
    assert not [path for path in data_dir.iterdir() if path.is_dir()]


@pytest.mark.parametrize("target", ["data/numflake.db", "absent/copy.db", "absent/"])
def test_a_backup_overwrites_nothing_and_makes_no_folder(data_dir, tmp_path, target):
    assert backup(data_dir, f"{tmp_path}/{target}").exit_code == 2
    assert mark_in(data_dir) == 1 and not (tmp_path / "absent").exists()


def test_the_wrong_folder_does_not_yield_an_empty_backup(tmp_path):
    result = backup(tmp_path / "wrong", tmp_path / "copy.db")

    assert result.exit_code == 2 and "NUMFLAKE_DATA_DIR" in result.stderr
    assert not list(tmp_path.iterdir())
