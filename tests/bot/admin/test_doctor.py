import json
import os
import sqlite3
import time
from contextlib import closing

import pytest
from click.testing import CliRunner

from bot.admin.doctor import host
from bot.cli import main
from bot.store import database, gauges, runners
from gpu_runner.protocol import Device, Offer
from tests.support.reports import green, red
from tests.support.system import ROOT, needs


@pytest.fixture
def doctor(bot, pr, runner):
    """Runs it on an installation that is in order until the test breaks it."""
    bot.settings.private_key_file.chmod(0o600)
    bot.deliver(green(pr))
    # Ahead of now, so that neither falls silent however slowly the test runs.
    gauges.put(bot.db, gauges.WORKER_SEEN_AT, time.time() + 600)
    bot.db.execute("UPDATE runners SET seen_at = seen_at + 600")
    env = {name: None for name in os.environ if name.startswith("NUMFLAKE_")}
    env |= bot.env | {"NUMFLAKE_PUBLIC_URL": bot.url}

    def run(*args, **changed):
        result = CliRunner().invoke(main, ["doctor", *args], env=env | changed, catch_exceptions=False)
        assert bot.github.webhook_secret not in result.output and "eyJ" not in result.output
        return result

    return run


def remarks(doctor, status="fault", **changed):
    checks = json.loads(doctor("--json", **changed).stdout)["checks"]
    found = [one for one in checks if one["status"] == status and one["check"] != "gpu"]
    return "\n".join(f"{one['check']}: {one['text']}" for one in found)


def test_a_sound_installation_has_no_fault_and_nothing_is_changed(doctor, bot, github):
    before, asked = list(bot.db.conn.iterdump()), len(github.requests)

    assert remarks(doctor) == remarks(doctor, "skipped") == ""
    assert list(bot.db.conn.iterdump()) == before
    assert all(line.startswith("GET") for line in github.requests[asked:])


@pytest.mark.parametrize(("level", "words"), [("read", "Without the optional"), ("write", "can open pull")])
def test_contents_write_is_reported_and_is_neither_a_fault_nor_spare(doctor, github, level, words):
    github.registration.permissions["contents"] = level

    assert words in remarks(doctor, "ok")
    assert "contents" not in remarks(doctor) + remarks(doctor, "note")


@pytest.mark.parametrize(
    "changed", [{"NUMFLAKE_WEBHOOK_SECRET": None}, {"NUMFLAKE_PRIVATE_KEY_FILE": os.devnull}], ids=str
)
def test_a_bad_setting_exits_2_after_the_other_checks(doctor, changed):
    result = doctor(**changed)

    assert result.exit_code == 2
    assert next(iter(changed)) in result.stdout
    assert "gpu-1 is online" in result.stdout and "\nskipped  github" in result.stdout


def test_an_older_releases_database_is_no_fault_and_is_not_upgraded(doctor, tmp_path):
    path = tmp_path / "older" / database.FILE_NAME
    path.parent.mkdir(mode=0o700)
    with closing(sqlite3.connect(path)) as older:
        older.executescript((ROOT / "tests/bot/store/formats/1.sql").read_text(encoding="utf-8"))
    path.chmod(0o600)
    before, folder = path.read_bytes(), {"NUMFLAKE_DATA_DIR": str(path.parent)}

    assert "an older numflake wrote it" in remarks(doctor, "note", **folder)
    assert "could not finish" not in remarks(doctor, **folder)
    assert path.read_bytes() == before


def test_other_faults_exit_0_and_are_counted(doctor, bot):
    bot.settings.private_key_file.chmod(0o644)

    result = doctor()

    assert result.exit_code == 0 and "chmod 600" in result.stdout and "to mend" in result.stdout
    assert json.loads(doctor("--json").stdout)["ok"] is False


def test_a_missing_permission_or_event_is_named(doctor, github):
    app = github.registration
    app.permissions |= {"issues": "read", "administration": "write"}
    del app.permissions["checks"]
    app.events.remove("workflow_run")

    faults, notes = remarks(doctor), remarks(doctor, "note")

    assert "`issues: write`" in faults and "no workflow_run event" in faults and "checks" not in faults
    assert "`checks: write`" in notes and "`administration: write`" in notes


def test_the_actions_route_needs_actions_write(doctor, bot, repo, pr):
    repo.configure('runner_workflow = "numflake-runner.yml"')
    bot.deliver(green(pr))

    assert "`actions: write`" in remarks(doctor)


@pytest.mark.parametrize(
    ("part", "change", "said"),
    [
        ("installation", {"suspended_at": "2026-01-01T00:00:00Z"}, "acme is suspended"),
        ("installation", {"permissions": {"metadata": "read"}}, "acme has not accepted"),
        ("hook", {"url": "https://numflake.example.org/"}, "does not end in /webhook"),
        ("hook", {"content_type": "form"}, "content_type"),
    ],
)
def test_a_wrong_setting_on_github_is_named(doctor, github, part, change, said):
    getattr(github.registration, part).update(change)

    assert said in remarks(doctor)


def test_an_app_installed_nowhere_gets_the_link(doctor, repo):
    repo.uninstall()

    assert "/apps/numflake/installations/new" in remarks(doctor)


def test_a_refused_delivery_points_to_the_secret_until_one_arrives(doctor, github, pr):
    right, github.webhook_secret = github.webhook_secret, "another secret"
    github.deliver(green(pr))
    github.webhook_secret = right
    assert "got 401: the secrets differ" in remarks(doctor)

    github.deliver(green(pr))
    assert remarks(doctor) == "" and "1 earlier event did not" in remarks(doctor, "note")


def test_the_wrong_apps_key_is_one_fault(doctor):
    [line] = remarks(doctor, NUMFLAKE_APP_ID="8").splitlines()

    assert "refuses the key for App 8" in line


@pytest.mark.parametrize(("status", "said"), [(502, "answered 502"), (200, "could not finish")])
def test_one_odd_answer_stops_no_other_check(doctor, github, status, said):
    github.fail("GET /app/installations", status)

    assert said in remarks(doctor)
    github.fail("GET /app/installations", status)
    assert "deliveries: Every recent event arrived" in remarks(doctor, "ok")


def test_what_the_service_has_given_up_on_is_shown(doctor, bot, github, repo, pr):
    repo.configure("watch_onyl = true")
    github.fail("POST .*/comments", times=100)
    bot.deliver(red(pr))
    gauges.put(bot.db, gauges.WORKER_SEEN_AT, time.time() - 3600)

    faults = remarks(doctor)

    assert "1 task set aside (publish_comment" in faults
    assert "acme/kernels" in faults and "`watch_onyl`" in faults
    assert "worker has been silent" in faults and "/healthz gives no healthy answer from here (503)" in faults


def test_a_damaged_database_points_to_a_restore(doctor, tmp_path):
    (tmp_path / "numflake.db").write_text("not a database" * 100)

    assert "backup --restore" in remarks(doctor, NUMFLAKE_DATA_DIR=str(tmp_path))


def test_before_the_first_start_no_database_is_made(doctor, tmp_path):
    assert remarks(doctor, NUMFLAKE_DATA_DIR=str(tmp_path / "new")).count("database") == 0
    assert not (tmp_path / "new").exists()


def test_runners_that_cannot_work_are_named_in_plain_text(doctor, bot):
    sick = Device(index=1, name="A100", memory_bytes=1, compute_capability="8.0", fault="wrong sums")
    runners.mark_seen(bot.db, "gpu-1", Offer(devices=(sick,), blocked="No \x1b[31m[red]sandbox."))

    bot.db.execute("UPDATE runners SET seen_at = seen_at + 600")

    said = doctor().stdout

    assert "gpu-1 takes no job. No [red]sandbox." in said and "GPU 1 out of use (wrong sums)" in said
    runners.forget(bot.db, "gpu-1")
    assert "No runner is online" in remarks(doctor)


def test_a_missing_sandbox_is_a_fault_only_where_jobs_run(doctor, bot, tmp_path):
    assert "sandbox" not in remarks(doctor, PATH=str(tmp_path))

    runners.mark_seen(bot.db, runners.EMBEDDED)
    assert "sandbox: " in remarks(doctor, PATH=str(tmp_path))


@needs("bwrap", "bubblewrap")
def test_a_working_sandbox_is_found():
    assert [remark.status for remark in host.check_sandbox(needed=True)] == ["ok"]
