"""What callers of `rerun` build on: resuming, probes, launchers and clear errors."""

import shutil
from dataclasses import replace

import pytest

from analyzers.errors import InputError
from gpu_runner.trials import harness_process
from gpu_runner.trials.errors import AmbiguousTest, CannotCollect, NoSuchTest
from gpu_runner.trials.subject import DirectLauncher
from tests.support.trials import Project, counts

PROBE = """
from . import Probe, when_imported

BEFORE_IMPORTS = True

class Spy(Probe):
    def collected(self, config, item):
        self.name = item.name

    def after_trial(self, seed, error):
        if seed == 7:
            raise RuntimeError("the device has faulted")
        return [type(error).__name__, float("nan")]

    def finish(self):
        return self.name

def create(options):
    when_imported("colorsys", lambda module: setattr(module, "PATCH", options))
    return Spy()
"""


def test_a_run_in_two_parts_equals_the_whole(tmp_path):
    project = Project(
        tmp_path,
        """
        def test_it():
            draw = random.random()
            if draw < 0.1:
                pytest.skip("unlucky")
            assert draw < 0.9
            assert draw < 0.7, "other"
        """,
    )
    whole = project.rerun(500)
    joined = project.rerun(123).followed_by(project.rerun(range(123, 500)))
    assert len(whole.failing_seeds) == 100 < whole.failures

    def comparable(result):
        groups = [(group.diagnosis.signature, group.count, group.seeds) for group in result.groups]
        return replace(result, seconds=0, trial_seconds=0, groups=groups)

    assert comparable(joined) == comparable(whole)


def test_a_probe_loads_first_reports_each_trial_and_can_fail_one(tmp_path, monkeypatch):
    harness = shutil.copytree(harness_process.HARNESS, tmp_path / "harness")
    (harness / "probes" / "spy.py").write_text(PROBE)
    monkeypatch.setattr(harness_process, "HARNESS", harness)
    project = Project(
        tmp_path,
        "def test_it():\n    assert seed() != 5",
        conftest="from colorsys import PATCH\nassert PATCH == 42",
    )
    trials, reports = [], {}
    hooks = {"probes": {"spy": 42}, "on_trial": trials.append, "on_probe_report": reports.__setitem__}
    result = project.by_seed([9, 5, 5, 1, 2, 7, 5], run=hooks)
    passed, failed = {"spy": ["NoneType", None]}, {"spy": ["AssertionError", None]}
    assert [trial.probes for trial in trials] == [passed, failed, failed, passed, passed, {}, failed]
    assert (counts(result), result.failing_seeds, reports) == ((7, 4, 0), (5, 7), {"spy": "test_it"})
    assert "the device has faulted" in trials[5].text


def test_earlier_tests_run_once_in_the_same_process(tmp_path):
    project = Project(
        tmp_path,
        "import state\ndef test_it():\n    assert state.LEAKS == [1]",
        state="LEAKS = []",
        test_other="import state\ndef test_it():\n    state.LEAKS.append(1)\n    assert False",
    )
    assert counts(project.rerun(8, run={"run_first": ["test_other.py::test_it"]})) == (8, 0, 0)


def test_every_worker_starts_through_the_launcher_with_its_own_variables(tmp_path):
    launches = []

    class Recorder(DirectLauncher):
        def prepare(self, launch):
            launches.append(launch)
            argv, env = super().prepare(launch)
            return ["env", "WRAPPED=yes", *argv], env

    project = Project(tmp_path, "def test_it():\n    assert os.environ['WRAPPED'] and os.environ['DEVICE']")
    devices = [{"DEVICE": "0"}, {"DEVICE": "1"}]
    assert counts(project.rerun(4, launcher=Recorder(), run={"jobs": 2, "worker_env": devices})) == (4, 0, 0)
    assert [launch.env["DEVICE"] for launch in launches] == ["0", "1"]
    assert all("OPENBLAS_NUM_THREADS" in launch.env and "PATH" not in launch.env for launch in launches)
    assert not any(folder.exists() for launch in launches for folder in launch.writable)


@pytest.mark.parametrize(
    ("source", "settings", "error", "words"),
    [
        ("def test_other(): pass", {}, NoSuchTest, "finds no test test_it.py::test_it"),
        ("", {"test": "missing.py::test_it"}, NoSuchTest, "finds no test missing.py::test_it"),
        ("def test_it(): pass", {"pytest_args": ("-m", "slow")}, NoSuchTest, "deselect"),
        ("@pytest.mark.parametrize('n', [1, 2])\ndef test_it(n): pass", {}, AmbiguousTest, "test_it[2]"),
        ("import no_such_library", {}, CannotCollect, "No module named 'no_such_library'"),
        ("os.abort()", {}, CannotCollect, "SIGABRT"),
        ("", {"pytest_args": ("--no-such-option",)}, CannotCollect, "unrecognized arguments"),
        ("def test_it(): pass", {"seed_hook": "os:nothing"}, InputError, "seed hook os:nothing"),
        ("", {"seed_env": ("A=1",)}, InputError, "not a variable's name"),
        ("", {"timeout": float("nan")}, InputError, "timeout"),
    ],
)
def test_a_test_that_cannot_start_is_an_error_that_names_the_cause(tmp_path, source, settings, error, words):
    with pytest.raises(InputError) as raised:
        Project(tmp_path, source).rerun(3, **settings)
    assert type(raised.value) is error
    assert words in str(raised.value)
