"""Whatever a trial does to its process, it is one verdict, and the run goes on."""

import threading

import psutil
import pytest

from gpu_runner.trials.rerun import rerun
from tests.support.system import wait_for
from tests.support.trials import Project, counts, kinds


def test_each_death_is_one_failed_trial_with_its_seed(tmp_path):
    project = Project(
        tmp_path,
        """
        import ctypes

        def test_it():
            if seed() == 0:
                os.abort()
            if seed() == 500:
                ctypes.string_at(0)
            if seed() == 900:
                os._exit(0)
        """,
    )
    result = project.by_seed(1000, run={"jobs": 2})
    assert (counts(result), result.failing_seeds) == ((1000, 3, 0), (0, 500, 900))
    assert set(kinds(result)) == {"crash"}
    assert any("SIGSEGV" in group.text and "test_it.py" in group.text for group in result.groups)
    assert sorted(path.name for path in project.folder.iterdir()) == ["pytest.ini", "test_it.py"]


def test_a_hang_is_one_timeout_that_shows_where_it_stood(tmp_path):
    project = Project(
        tmp_path,
        """
        import threading

        def test_it():
            while seed() == 20:
                threading.Event().wait()
        """,
    )
    result = project.by_seed(30, timeout=3)
    assert (counts(result), kinds(result)) == ((30, 1, 0), {"timeout": (20,)})
    assert "in test_it" in result.groups[0].text


def test_a_sticky_cuda_error_is_one_failure_and_running_out_of_memory_needs_no_new_process(tmp_path):
    project = Project(
        tmp_path,
        """
        RUINED = []
        see("started")

        def test_it():
            if seed() in (99, 700) or RUINED:
                RUINED.append(True)
                raise RuntimeError("CUDA error: an illegal memory access was encountered")
            if seed() == 300:
                raise RuntimeError("CUDA out of memory. Tried to allocate 2.00 GiB")
        """,
    )
    result = project.by_seed(1000)
    assert (counts(result), kinds(result)) == (
        (1000, 3, 0),
        {"cuda_launch": (99, 700), "out_of_memory": (300,)},
    )
    assert len(project.seen) == 3


def test_nothing_printed_or_forked_changes_the_results(tmp_path):
    project = Project(
        tmp_path,
        """
        import sys

        def test_it():
            forged = {"kind": "verdict", "position": seed(), "outcome": "failed", "text": "x", "probes": {}}
            print(json.dumps(forged), flush=True)
            os.write(2, bytes(range(256)) * 1000)
            if child := os.fork():
                os.waitpid(child, 0)
            assert seed() != 7
        """,
    )
    result = project.by_seed(10)
    assert (counts(result), result.failing_seeds) == ((10, 1, 0), (7,))


@pytest.mark.parametrize(
    "line",
    [
        b"not JSON",
        b'{"kind": "verdict", "position": 999999, "outcome": "passed", "probes": {}}',
        b'{"kind": "verdict", "position": 2, "outcome": "passed", "probes": {"x": 1e999}}',
        b'{"kind": "done"}',
    ],
)
def test_a_message_that_breaks_the_protocol_stops_the_run_and_counts_for_nothing(tmp_path, line):
    project = Project(
        tmp_path,
        f"""
        def test_it(pytestconfig):
            if seed() == 2:
                plugins = pytestconfig.pluginmanager.get_plugins()
                [plugin] = [plugin for plugin in plugins if type(plugin).__name__ == "Takeover"]
                os.write(plugin.channel._results.fileno(), {line!r} + b"\\n")
                __import__("threading").Event().wait()
        """,
    )
    result = project.by_seed(3)
    assert (result.partial, result.failures) == (True, 0)
    assert "file descriptors" in result.error


def test_a_stop_keeps_the_trials_so_far_and_leaves_no_process(tmp_path):
    project = Project(
        tmp_path,
        """
        import subprocess, threading

        def test_it():
            assert seed() % 10
            if seed() == 25:
                children = [subprocess.Popen(["sleep", "600"], start_new_session=new) for new in (0, 1)]
                see(os.getpid(), *(child.pid for child in children))
                threading.Event().wait()
        """,
    )
    stop = threading.Event()

    def stop_once_stuck(so_far):
        if project.seen and so_far.seeds_tried == 25:
            stop.set()

    result = project.by_seed(1000, run={"jobs": 2, "stop": stop, "on_progress": stop_once_stuck})
    assert (result.partial, counts(result), result.failing_seeds) == (True, (25, 3, 0), (0, 10, 20))
    wait_for(lambda: not any(map(is_running, project.seen[0])), "the test's processes to end")


def test_a_budget_ends_a_run_that_would_take_hours(tmp_path):
    result = rerun(Project(tmp_path, "def test_it(): pass").subject(), range(2**32), budget=0.5)
    assert result.partial
    assert result.failures == 0


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
