"""`numflake rerun`, as a person or a script uses it."""

import json
import os
import pty
import shlex
import signal
import subprocess
from contextlib import suppress
from dataclasses import replace

import psutil
import pytest

from analyzers.reruns import RerunResult
from bot.render.terminal.rerun import show
from tests.support.system import NUMFLAKE, clean_environment, numflake, wait_for
from tests.support.trials import NO_PLUGINS, Project

FLAKY = """
    def test_it():
        assert random.random() < 0.95, "\\x1b[31m[bold]too large"

    def test_sound():
        assert random.random() < 1

    @pytest.mark.skip("needs a GPU")
    def test_gpu(): pass

    def test_stuck():
        see(os.getpid())
        if seed() == 10:
            __import__("threading").Event().wait()
    """


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path, FLAKY)


def rerun(project, *args):
    # The project must stay clean even where Python is allowed to write bytecode.
    return numflake("rerun", *args, cwd=project.folder, env={**NO_PLUGINS, "PYTHONDONTWRITEBYTECODE": ""})


def test_json_has_the_fixed_fields_and_nothing_is_left_in_the_project(project):
    done = rerun(project, "test_it.py::test_it", "-n", 200, "--seed", 1000, "--json")
    result = json.loads(done.stdout)
    assert done.returncode == 1
    assert (result["test"], result["trials"], result["skipped"]) == ("test_it.py::test_it", 200, 0)
    assert result["failures"] == len(result["failing_seeds"]) == round(result["rate"] * 200) > 0
    assert result["interval"][0] < 0.05 < result["interval"][1]
    assert min(result["failing_seeds"]) >= 1000
    assert (result["warnings"], result["partial"]) == ([], False)
    assert result["seconds"] > 0
    assert sorted(os.listdir(project.folder)) == ["pytest.ini", "test_it.py"]


def test_the_report_gives_the_cost_and_a_replay_command_that_works(project):
    done = rerun(project, "test_it", "-n", 200, "--", "-W", "error")
    assert "of 200 trials failed" in done.stdout
    assert "CI runs red" in done.stdout
    assert "[bold]too large" in done.stdout
    assert "\x1b" not in done.stdout
    _, *replay = shlex.split(done.stdout.splitlines()[-1])
    assert replay[-3:] == ["--", "-W", "error"]
    replayed = rerun(project, *replay[1:])
    assert replayed.returncode == 1
    assert "assert random.random() < 0.95" in replayed.stdout


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({}, "turns 1 in 10 CI runs red"),
        ({"skipped": 100}, "turns 1 in 20 CI runs red"),
        ({"failures": 100, "skipped": 300}, "turns 25 in 100 CI runs red"),
        ({"unpinned": True}, "CI keeps the pinned seed, so this is not its rate"),
        ({"drawn_once": True}, "CI draws it anew"),
        ({"retried_by": "is_flaky"}, "One attempt fails 10% of the time"),
        ({"unpinned": True, "seeded_by_date": True}, "turns CI red on 1 in 10 days"),
        ({"carried_over": True}, "one after another in the same process"),
        ({"pinned": True, "failures": 0}, "0 of 100 trials failed (all on the same inputs)"),
    ],
)
def test_the_report_gives_a_cost_in_ci_only_where_the_trials_were_like_cis_runs(capsys, settings, said):
    show(replace(RerunResult("test_it", 0, 100, trials=100, failures=10, skipped=0, seconds=1), **settings))
    report = capsys.readouterr().out
    assert said in report
    assert ("CI runs red" in report) == ("CI runs red" in said)


def test_a_clean_run_says_what_it_does_and_does_not_rule_out(project):
    done = rerun(project, "test_it.py::test_sound")
    assert done.returncode == 0
    assert "0 of 1,000 trials failed" in done.stdout
    assert "rules out a rate above 1 in 271" in done.stdout
    assert "does not rule out" in done.stdout


def test_with_no_trial_it_prints_the_result_says_why_and_exits_2(project):
    done = rerun(project, "test_it.py::test_gpu", "-n", 30, "--json")
    result = json.loads(done.stdout)
    assert (done.returncode, result["trials"], result["skipped"], result["interval"]) == (2, 0, 30, [0, 1])
    assert "needs a GPU" in done.stderr


@pytest.mark.parametrize(
    "args", [["-n", 0], ["--seed", 2**32 - 1, "-n", 2], ["--budget", "nan"], ["--command", "true", "--unpin"]]
)
def test_bad_input_exits_2_without_a_traceback(project, args):
    done = rerun(project, "test_it.py::test_it", *args)
    assert (done.returncode, done.stdout) == (2, "")
    assert "Error:" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.fixture
def stuck(project):
    """A run whose eleventh trial hangs, with a terminal for its progress; and its worker."""
    project.log.touch()
    screen, terminal = pty.openpty()
    os.set_blocking(screen, False)
    with subprocess.Popen(
        [*NUMFLAKE, "rerun", "test_it.py::test_stuck", "--seed-env", "SEED", "--json"],
        cwd=project.folder,
        env=clean_environment(SEEN=project.log, TERM="xterm", TMPDIR=project.folder.parent, **NO_PLUGINS),
        stdout=subprocess.PIPE,
        stderr=terminal,
    ) as process:
        shown = bytearray()

        def shows_progress():
            with suppress(BlockingIOError):
                shown.extend(os.read(screen, 1 << 16))
            return b"10 of 1,000 seeds, 0 failed" in shown

        try:
            wait_for(shows_progress, "the progress bar")
            yield process, psutil.Process(project.seen[0][0])
        finally:
            process.kill()
    os.close(screen)
    os.close(terminal)


def test_ctrl_c_gives_the_partial_result_and_leaves_no_process(stuck):
    process, worker = stuck
    process.send_signal(signal.SIGINT)
    result = json.loads(process.communicate()[0])
    assert (process.returncode, result["trials"], result["partial"]) == (0, 10, True)
    assert "--seed 10 goes on" in result["warnings"][0]
    assert not worker.is_running()


def test_a_hung_worker_does_not_outlive_a_killed_numflake(stuck):
    process, worker = stuck
    process.kill()

    def gone():
        with suppress(psutil.NoSuchProcess):
            return worker.status() == psutil.STATUS_ZOMBIE
        return True

    assert wait_for(gone, "the worker to end")
