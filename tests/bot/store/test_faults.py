"""A full disk, a damaged database and an old SQLite."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
import requests
from click.testing import CliRunner

from bot.cli import main
from bot.store import database, gauges, tokens
from tests.support.reports import red
from tests.support.service import Bot, ServedBot, free_address
from tests.support.system import ROOT, needs

RESTORE = "numflake backup --restore"


def command(bot, *args):
    return CliRunner().invoke(main, list(map(str, args)), env=bot.env, catch_exceptions=False)


def overwrite_table(bot, table):
    """From another process: closing the file here would drop this one's locks on it."""
    [(page,)] = bot.db.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", [table])
    bot.db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    path = bot.settings.data_dir / database.FILE_NAME
    zeros = ["dd", "if=/dev/zero", f"of={path}", "bs=4096", f"seek={page - 1}", "count=1", "conv=notrunc"]
    subprocess.run(zeros, check=True, capture_output=True)
    # After any write, other connections drop the pages that they have cached.
    gauges.put(bot.db, "changed", 1)


@needs("bwrap", "bubblewrap")
def test_a_full_disk_is_unhealthy_and_a_webhook_refused_on_it_is_fetched_later(tmp_path):
    small_disk = ["bwrap", "--dev-bind", "/", "/", "--size", str(4 << 20), "--tmpfs", tmp_path / "disk"]
    script = [sys.executable, "-m", "tests.bot.store.on_a_small_disk", tmp_path / "disk"]

    done = subprocess.run([*small_disk, *script], cwd=ROOT, capture_output=True, text=True)

    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
    seen = json.loads(done.stdout)
    assert [seen[step] for step in ("before", "full", "webhook", "after")] == [200, 503, 503, 200]
    assert "make room" in seen["said"] and "test_sum" in seen["comment"]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda whole: b"not a database" * 400,
        lambda whole: whole[:20_000],
        lambda whole: whole.replace(b"CREATE TABLE", b"CREATE \xffABLE"),
        lambda whole: whole[:4096] + bytes(len(whole) - 4096),
    ],
    ids=["header", "cut off", "schema", "pages"],
)
def test_every_command_points_from_a_damaged_database_to_a_restore_that_works(github, tmp_path, spoil):
    bot = Bot(github, tmp_path)
    token = bot.runner_token()
    bot.db.close()
    command(bot, "backup", tmp_path / "copy.db")
    path = bot.settings.data_dir / database.FILE_NAME
    path.write_bytes(spoil(path.read_bytes()))

    for line in (f"serve --bind {free_address()}", "token list", "summary a/b", f"backup {tmp_path}"):
        result = command(bot, *line.split())
        assert result.exit_code == 2 and RESTORE in result.stderr, line

    assert command(bot, "backup", "--restore", tmp_path / "copy.db").exit_code == 0
    with closing(database.prepare(bot.settings.data_dir)) as db:
        assert tokens.holder(db, "runner", token) == "gpu-1"


def test_damage_that_opening_does_not_meet_is_named_by_commands_routes_and_the_health_check(bot, github, pr):
    gauges.put(bot.db, gauges.WORKER_SEEN_AT, 2**40)
    overwrite_table(bot, "tasks")
    overwrite_table(bot, "tokens")

    assert github.deliver(red(pr)) == 503
    health = requests.get(f"{bot.url}/healthz")
    assert health.status_code == 503 and RESTORE in health.json()["status"]
    for line in ("token create gpu-1", f"serve --bind {free_address()}"):
        assert RESTORE in command(bot, *line.split()).stderr


def test_a_running_service_that_meets_damage_stops_and_says_what_to_do(github, tmp_path):
    with ServedBot(github, tmp_path, "--runner", "none") as bot:
        bot.settle()
        overwrite_table(bot, "tasks")
        assert bot.process.wait(120) == 2

    assert RESTORE in bot.log.read_text().splitlines()[-1]
    assert "Traceback" not in bot.log.read_text()


def test_an_old_sqlite_is_refused_before_anything_is_written(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))

    result = CliRunner().invoke(main, ["token", "list"], env={"NUMFLAKE_DATA_DIR": str(tmp_path)})

    assert result.exit_code == 2 and "SQLite 3.35 or newer" in result.stderr
    assert not list(tmp_path.iterdir())
