"""`numflake serve` with all its real processes, from a webhook to a comment."""

import json
import os
import random
import signal
import subprocess
import sys
import time

import psutil
import pytest
import requests

from bot.store import gauges, jobs
from tests.standin.repository import Event
from tests.support.reports import red, row
from tests.support.service import ServedBot
from tests.support.system import clean_environment, needs, numflake, wait_for

SETTINGS = "[budget]\ntrials = 300\nrerun_seconds = 600\ninvestigate_seconds = 0\n"
OPS = (
    "import functools, operator\n\n\ndef total(values):\n    return functools.reduce(operator.add, values)\n"
)
BUGGY_OPS = OPS.replace("add, values)", "add, values) + (values[0] > 0.3)")
TESTS = """
import math
import random

from ops import total


def test_sum():
    values = [random.random() for _ in range(32)]
    assert abs(total(values) - math.fsum(values)) < 3e-15
"""
# Slow until the gate opens, so that the run is still going whenever the test gets round to killing it.
GATED = """
import os
import random
import time


def test_gated():
    draw = random.random()
    with open("{log}", "a") as log:
        print(draw, file=log)
    time.sleep(0 if os.path.exists("{gate}") else 0.5)
    assert draw >= 0.1
"""
PROJECT = {"ops.py": OPS, "tests/test_ops.py": TESTS, ".github/numflake.toml": SETTINGS}


def run_ci(pr, folder):
    """The report of a real pytest run, on the first seed that fails."""
    checkout = folder / f"ci-{pr.number}"
    pr.repository.git("worktree", "add", "-q", "--detach", str(checkout), pr.merge)
    [seed, *_] = json.loads(
        numflake("rerun", "tests/test_ops.py::test_sum", "-n", 50, "--json", cwd=checkout).stdout
    )["failing_seeds"]
    (checkout / "conftest.py").write_text(
        f"import random\ndef pytest_runtest_call():\n    random.seed({seed})\n"
    )
    command = [sys.executable, "-m", "pytest", "-k", "test_sum", "--junitxml=junit.xml"]
    subprocess.run(
        command, cwd=checkout, env=clean_environment(PYTEST_DISABLE_PLUGIN_AUTOLOAD=1), capture_output=True
    )
    return pr.finish_run(
        {"junit": {"junit.xml": (checkout / "junit.xml").read_bytes(), "GITHUB_SHA": pr.merge}}
    )


@needs("bwrap", "bubblewrap")
def test_real_reruns_tell_an_old_failure_from_one_that_the_change_made_worse(github, tmp_path):
    repo = github.create_repository(files=PROJECT, private=True)
    innocent, guilty = repo.open_pull(), repo.open_pull({"ops.py": BUGGY_OPS})
    with ServedBot(github, tmp_path, "--python", sys.executable) as bot:
        bot.deliver(run_ci(innocent, tmp_path), run_ci(guilty, tmp_path))
        bot.settle()
        bot.deliver(innocent.comment("/flaky rerun 5,000"))
        bot.settle()
        metrics = requests.get(f"{bot.url}/metrics").text
        parts = psutil.Process(bot.process.pid).children(recursive=True)

        assert bot.stop() == 0
    assert psutil.wait_procs(parts, timeout=60)[1] == []
    assert "not because of this pull request" in row(innocent.findings, "test_sum")
    assert f"On the merge commit `{innocent.merge[:7]}`" in innocent.findings
    assert " of 5,000 trials" in row(innocent.findings, "test_sum")
    assert " of 5,000 trials" in innocent.replies[0]
    assert "fails more often because of this pull request" in row(guilty.findings, "test_sum")
    assert "numflake_runners_online 1.0" in metrics
    assert f'numflake_github_rate_remaining{{installation="{repo.installation}"}} 4000.0' in metrics
    log = bot.log.read_text()
    assert all(json.loads(line)["message"] for line in log.splitlines())
    assert not any(secret in log for secret in (github.webhook_secret, *github.tokens))


def test_a_stale_installed_copy_does_not_pass_a_new_bug_off_as_an_old_flake(github, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    [packages] = (tmp_path / "env").glob("lib/*/site-packages")
    (packages / "ours.pth").write_text(os.path.dirname(pytest.__path__[0]))
    (packages / "ops").mkdir()
    (packages / "ops" / "__init__.py").write_text(OPS)
    files = PROJECT | {"bindings/api/ops/__init__.py": OPS}
    del files["ops.py"]
    pr = github.create_repository(files=files).open_pull({"bindings/api/ops/__init__.py": BUGGY_OPS})
    with ServedBot(github, tmp_path, "--no-sandbox", "--python", tmp_path / "env/bin/python") as bot:
        bot.deliver(red(pr))
        bot.settle()

    assert "It could not be compared with the base." in pr.findings
    assert "Add a `build` command" in pr.findings


def test_killing_the_worker_at_any_step_loses_nothing_and_repeats_nothing(github, tmp_path):
    repo = github.create_repository()
    pr = repo.open_pull()
    with ServedBot(github, tmp_path, "--runner", "none") as bot:
        killed = []

        def kill_worker():
            killed.append(bot.pid("worker"))
            os.kill(killed[-1], signal.SIGKILL)

        for step in ("/zip$", "POST .*/issues/.*/comments$", "POST .*/check-runs", "/reactions$"):
            github.fail(step, saved=True, action=kill_worker)
        bot.deliver(red(pr), pr.comment("/flaky help"))
        wait_for(
            lambda: len(killed) == 4 and not bot.count("tasks", "state = 'queued'"), "the work to be done"
        )
        assert bot.count("jobs") == 1

    assert (len(set(killed)), len(pr.bot_comments()), len(repo.checks)) == (4, 2, 1)


def test_a_delivery_missed_while_the_web_process_was_dead_is_fetched_when_it_is_back(github, pr, tmp_path):
    with ServedBot(github, tmp_path, "--runner", "none") as bot:
        bot.settle()
        github.webhook_url, up = f"{bot.url}/down", github.webhook_url
        github.deliver(red(pr))
        github.webhook_url = up
        os.killpg(bot.pid("web"), signal.SIGKILL)

        wait_for(pr.bot_comments, "the comment")


def test_an_accepted_event_survives_killing_every_process_and_a_missed_one_is_fetched(github, tmp_path):
    repo = github.create_repository()
    accepted, missed = repo.open_pull(), repo.open_pull()
    github.fail("/pulls/", times=float("inf"))
    with ServedBot(github, tmp_path, "--runner", "none") as bot:
        bot.deliver(red(accepted))
        service = psutil.Process(bot.process.pid)
        everything = [service, *service.children(recursive=True)]
        for process in everything:
            process.kill()
        wait_for(lambda: github.deliver(Event("ping", {})) == 0, "the port to close")
        assert github.deliver(red(missed)) == 0
        github.faults.clear()
        bot.process.wait()

        bot.start()
        wait_for(lambda: accepted.bot_comments() and missed.bot_comments(), "both comments")


def test_a_long_rerun_resumes_from_its_last_batch_after_its_runner_is_killed(github, tmp_path):
    gate, log = tmp_path / "gate", tmp_path / "trials"
    pr = github.create_repository(files={"test_gated.py": GATED.format(gate=gate, log=log)}).open_pull()
    with ServedBot(github, tmp_path, "--no-sandbox", "--python", sys.executable) as bot:
        bot.deliver(pr.comment("/flaky rerun 400 test_gated"))
        [job] = wait_for(lambda: jobs.where(bot.db, "outcome ->> '$.rerun.trials' > 0"), "a checkpoint")
        os.kill(bot.pid("web"), signal.SIGKILL)
        os.kill(bot.pid("runner"), signal.SIGKILL)
        wait_for(lambda: jobs.get(bot.db, job.id).lease != job.lease, "the job to be taken back")
        gate.touch()
        bot.settle()

    draws = [random.Random(seed).random() for seed in range(400)]
    assert f"failed {sum(draw < 0.1 for draw in draws)} of 400 trials" in pr.replies[0]
    assert log.read_text().split().count(str(draws[0])) == 1


def test_a_second_service_or_a_taken_port_is_refused_in_a_sentence(github, tmp_path):
    with ServedBot(github, tmp_path, "--runner", "none") as bot:
        same_data = numflake("serve", "--runner", "none", env=bot.env)
        other_data = bot.env | {"NUMFLAKE_DATA_DIR": tmp_path / "other"}
        same_port = numflake("serve", "--runner", "none", "--bind", bot.bind, env=other_data)

    assert (same_data.returncode, same_port.returncode) == (2, 2)
    assert "Another `numflake serve`" in same_data.stderr
    assert "--bind" in same_port.stderr


def test_the_health_check_fails_once_the_worker_has_been_silent(bot):
    gauges.put(bot.db, gauges.WORKER_SEEN_AT, time.time())
    assert requests.get(f"{bot.url}/healthz").status_code == 200

    gauges.put(bot.db, gauges.WORKER_SEEN_AT, time.time() - 301)
    assert requests.get(f"{bot.url}/healthz").status_code == 503
