"""One flake in many pull requests is measured once, and no change that matters is taken for none."""

import os
from dataclasses import replace

import pytest

from analyzers.investigations import Cause, Experiment
from analyzers.quarantine.sizes import sizes_of
from gpu_runner.agent.job import JobRun
from gpu_runner.protocol import CiFailure
from gpu_runner.workspace.reads import _records_reads
from tests.support.reports import investigated
from tests.support.workspaces import make_host, make_job, needs_sandbox, preparation, prepare, shell

pytestmark = needs_sandbox
OPS = """
def total(values):
    result = 0.0
    for value in values:
        result += value
    return result
"""
TEST = """
    import math, random
    from ops import total

    def test_kernel():
        values = [random.random() for _ in range(32)]
        assert abs(total(values) - math.fsum(values)) < 3e-15
"""
PROJECT = {"ops.py": OPS, "test_kernel.py": TEST, "other.py": "X = 1\n", "data.txt": "1", "empty": ""}
TRIALS = 1500


@pytest.fixture(autouse=True)
def _needs_access_times(tmp_path):
    if not _records_reads(tmp_path):
        pytest.skip("needs a file system that records reads")


class Runner:
    """Knows the flake at the base, with an investigation that names the test's file."""

    def __init__(self, origin, folder, monkeypatch, files=None, read_by_proof="ops.py"):
        self.origin, self.host, self.stages, self.seen = origin, make_host(folder), [], None
        self.base = origin.commit(PROJECT | (files or {}))
        [group] = self.run(trials=50).rerun.groups
        self.seen = CiFailure(diagnosis=group.diagnosis, sizes=sizes_of(group.diagnosis, group.text))
        self.rate = self.run().rerun
        found = investigated(Cause.TOLERANCE, patch="--- a/test_kernel.py", text=group.text).investigation

        def investigate(*_, **__):
            (self.host.folders.checkout / read_by_proof).read_text()
            return replace(found, experiments=(Experiment("ci_seed", "ran CI's seed, 7", "It fails."),))

        monkeypatch.setattr("gpu_runner.investigation.investigate.investigate", investigate)
        self.run(task="investigate")

    def change(self, files):
        self.origin.git("checkout", "--quiet", "--detach", self.base)
        return self.origin.commit(files)

    def run(self, **work):
        self.stages.clear()
        self.host.folders.reset_job()
        job = make_job(self.origin.source(), **{"trials": TRIALS, "seen": self.seen} | work)
        return JobRun(job, self.host, 1, lambda stage, _: self.stages.append(stage)).outcome()


@pytest.fixture
def runner(origin, tmp_path, monkeypatch):
    return Runner(origin, tmp_path / "work", monkeypatch)


def test_a_change_that_the_test_never_reads_takes_the_rate_and_the_cause(runner):
    head = runner.change({"other.py": "X = 2\n"})

    rerun, found = runner.run(), runner.run(task="investigate")
    assert runner.stages == ["checking out"]
    assert (rerun.rerun, rerun.tested_commit, rerun.reused_from) == (runner.rate, head, runner.base)
    assert (found.investigation.cause, found.reused_from) == (Cause.TOLERANCE, runner.base)
    assert not found.investigation.experiments, "that seed was another CI run's"

    assert runner.run(seen=None, trials=3).rerun.trials == 3, "a command always runs"
    larger = runner.seen.model_copy(update={"sizes": {"absolute": 1.0}})
    assert runner.run(task="investigate", seen=larger).reused_from is None


def test_a_change_that_it_reads_is_run_and_takes_the_cause_only_if_it_fails_alike(runner):
    runner.change({"ops.py": f"{OPS}\nUNUSED = 1\n"})
    short = runner.run(may_stop_early=True)
    assert short.reused_from is None
    assert 0 < short.rerun.failures < short.rerun.trials < TRIALS
    assert not short.rerun.partial
    assert runner.run(task="investigate").reused_from == runner.base

    # The same seeds fail as before, but some of them by far more.
    bug = "return result + (abs(result - math.fsum(values)) > 6e-15)"
    runner.change({"ops.py": "import math\n" + OPS.replace("return result", bug)})
    whole = runner.run(may_stop_early=True).rerun
    assert (whole.trials, whole.failing_seeds) == (TRIALS, runner.rate.failing_seeds)
    assert runner.run(task="investigate").reused_from is None

    runner.change({"test_kernel.py": f"{TEST}\n    UNUSED = 1\n"})
    runner.run(may_stop_early=True)
    assert runner.run(task="investigate").reused_from is None, "the patch was made for another text"


def test_a_patch_for_a_test_that_never_passed_depends_on_what_its_proof_read(origin, tmp_path, monkeypatch):
    never_passing = {"test_kernel.py": "def test_kernel():\n    assert abs(0.5 - 0.25) < 0.125"}
    runner = Runner(origin, tmp_path / "work", monkeypatch, never_passing, read_by_proof="data.txt")

    def cause_comes_from(files):
        runner.change(files)
        runner.run(may_stop_early=True)
        return runner.run(task="investigate").reused_from

    assert cause_comes_from({"other.py": "X = 2\n"}) == runner.base
    assert cause_comes_from({"data.txt": "2"}) is None


def test_whatever_a_build_or_a_trial_reads_counts_even_from_a_cached_build(origin, tmp_path):
    host = make_host(tmp_path / "work")
    origin.commit(PROJECT | {"kernel.c": "int a;", "moved.txt": "1"})
    recipe = {"build": "cat kernel.c > built && mv moved.txt elsewhere"}
    prepare(host, origin.source(), **recipe)

    cached = preparation(host, origin.source(), **recipe)
    workspace = cached.workspace()
    shell(workspace, "cat data.txt")
    assert cached.files_read() == {"kernel.c", "moved.txt", "data.txt", "empty"}

    assert shell(workspace, "git show HEAD:other.py") == "X = 1"
    assert cached.files_read() is None


def test_a_file_that_only_the_set_up_reads_is_part_of_its_cache_and_of_what_was_read(origin, tmp_path):
    host, recipe = make_host(tmp_path / "work"), {"setup": "sh install.sh"}

    def prepared(files):
        origin.commit(files)
        stages = []
        found = preparation(host, origin.source(), stages=stages, **recipe)
        installed = shell(found.workspace(), "cat ~/installed")
        assert "pins" in found.files_read()
        return installed, "setting up" in stages

    assert prepared({"install.sh": "cp pins ~/installed", "pins": "1", "notes": "1"}) == ("1", True)
    assert prepared({"pins": "2"}) == ("2", True)
    assert prepared({"pins": "1", "notes": "2"}) == ("1", False)


def test_a_new_file_a_lost_one_and_a_new_mode_may_matter(origin, tmp_path):
    host, base = make_host(tmp_path / "work"), origin.commit(PROJECT)
    preparation(host, origin.source())

    def may_differ(change, read=frozenset({"data.txt"})):
        origin.git("checkout", "--quiet", "--detach", base)
        change()
        origin.commit({})
        return preparation(host, origin.source()).may_differ(base, read)

    assert may_differ((origin.path / "conftest.py").touch)
    assert may_differ((origin.path / "other.py").unlink)
    assert may_differ(lambda: os.chmod(origin.path / "data.txt", 0o755))
    assert may_differ(lambda: (origin.path / "other.py").write_text("X = 2"), read=None)
    assert not may_differ(lambda: (origin.path / "other.py").write_text("X = 2"))
