"""A session gives what fresh processes would, for one import."""

import os
import shutil
import threading
from dataclasses import replace
from functools import partial

import psutil
import pytest

from gpu_runner.trials import harness_process
from gpu_runner.trials.errors import CannotCollect, NoSuchTest
from gpu_runner.trials.rerun import rerun
from gpu_runner.trials.session import Session
from tests.support.trials import LIBRARIES_PYTHON, Project, counts, kinds

# A process with a second thread cannot fork, so it serves its runs in place.
THREAD = "import threading\nthreading.Thread(target=threading.Event().wait, daemon=True).start()\n"
STARTS = (
    "import os\nwith open(os.environ['SEEN'] + '.starts', 'a') as log:\n    log.write(f'{os.getpid()} ')\n"
)
both_ways = pytest.mark.parametrize("conftest", [STARTS, STARTS + THREAD], ids=["forked", "warm"])

PROBE = """
import os, sys
from . import Probe

class Spy(Probe):
    def __init__(self):
        self.events = ["test_it" in sys.modules, os.environ.get("SPY")]
        os.environ["SPY"] = "left behind"

    def collected(self, config, item):
        self.events.append("collected")

    def before_trial(self, seed):
        self.events.append(self.position)

    def after_trial(self, seed, error):
        events, self.events = self.events, []
        return events

    def close(self):
        del os.environ["SPY"]

def create(options):
    return Spy()
"""


def starts(project):
    return [int(pid) for pid in project.log.with_suffix(".jsonl.starts").read_text().split()]


def seen(project, subject, seeds, **options):
    project.log.write_text("")
    result = rerun(subject, seeds, **options)
    assert result.trials == len(seeds) and not result.error
    return project.seen


def edited(project, name, old, new):
    path = project.folder / name
    assert old in path.read_text()
    return {str(path): path.read_text().replace(old, new)}


@both_ways
def test_a_seed_gives_the_inputs_that_it_gives_alone(tmp_path, conftest):
    source = """
        import numpy as np
        random.seed(3)
        PINNED, FREE, TABLE = np.random.RandomState(1), np.random.default_rng(), np.random.rand(2)

        @pytest.fixture(scope="module")
        def wide():
            return [random.random(), PINNED.rand()]

        @pytest.mark.parametrize("rows", [[]])
        def test_it(wide, rows):
            rows.append(np.random.default_rng(4).random())
            see(wide, rows, TABLE, PINNED.rand(), FREE.random(), np.random.rand(), random.random())
    """
    project = Project(tmp_path, source, conftest=conftest)
    plain = project.subject("test_it[rows0]")
    overlay = edited(project, "test_it.py", "def test_it", "# A comment.\ndef test_it")
    alone = {unpin: seen(project, replace(plain, unpin=unpin), [7]) for unpin in (False, True)}
    with Session(plain) as session:
        for change in (
            {},
            {"unpin": True},
            {},
            {"overlay": overlay},
            {"overlay": overlay, "unpin": True},
            {},
        ):
            variant = replace(plain, **change)
            assert seen(project, variant, [1, 2, 3, 4, 5, 7], session=session)[-1:] == alone[variant.unpin]
    assert len(starts(project)) == 2 + 1
    assert not psutil.pid_exists(starts(project)[-1])


@both_ways
def test_a_crash_a_hang_or_a_stop_does_not_reach_the_next_run(tmp_path, conftest):
    source = """
        import signal
        def test_it():
            if seed() == 1:
                os.abort()
            if seed() == 2:
                signal.pause()
    """
    project = Project(tmp_path, source, conftest=conftest)
    subject = project.subject(seed_env=("SEED",))
    with Session(subject) as session:
        result = rerun(replace(subject, timeout=0.3), range(4), session=session)
        assert kinds(result) == {"crash": (1,), "timeout": (2,)}
        assert all("in test_it" in group.text for group in result.groups)
        stop = threading.Event()
        result = rerun(subject, range(3, 10**8), session=session, stop=stop, on_trial=lambda _: stop.set())
        assert result.partial
        assert counts(rerun(subject, [0, 3], session=session)) == (2, 0, 0)
    assert len(starts(project)) == (3 if THREAD in conftest else 1)


@both_ways
def test_a_fresh_run_finds_no_trace_of_a_trial(tmp_path, conftest):
    project = Project(
        tmp_path, "RUNS = []\ndef test_it():\n    see(RUNS)\n    RUNS.append(1)", conftest=conftest
    )
    with Session(project.subject()) as session:
        for _ in range(2):
            assert seen(project, session.subject, [0], session=session, fresh=True) == [[[]]]


@both_ways
def test_each_run_has_its_own_probes(tmp_path, monkeypatch, conftest):
    harness = shutil.copytree(harness_process.HARNESS, tmp_path / "harness")
    (harness / "probes" / "spy.py").write_text(PROBE)
    monkeypatch.setattr(harness_process, "HARNESS", harness)
    project = Project(tmp_path, "DATA = random.random()\ndef test_it():\n    DATA", conftest=conftest)

    def events(subject, count):
        trials = []
        rerun(subject, [5] * count, session=session, probes={"spy": {}}, on_trial=trials.append)
        return [event for trial in trials for event in trial.probes["spy"]]

    with Session(project.subject()) as session:
        assert events(session.subject, 30) == [True, None, "collected", *range(30)]
        unpinned = replace(session.subject, unpin=True)
        assert events(unpinned, 2) == [True, None, "collected", 0, "collected", 1, "collected"]


@both_ways
def test_an_overlay_is_loaded_in_place_of_the_file(tmp_path, conftest):
    source = "from lib import BOUND\ndef test_it():\n    assert 5 < BOUND"
    project = Project(tmp_path, source, conftest=conftest, lib="BOUND = 6", unused="X = 1")
    subject = project.subject()
    in_test, in_lib = edited(project, "test_it.py", "5 <", "7 <"), edited(project, "lib.py", "6", "4")
    unused = edited(project, "unused.py", "1", "2")
    with Session(subject) as session:

        def run(overlay, session=session):
            result = rerun(replace(subject, overlay=overlay), range(6), session=session)
            return result.failures, result.overlaid, "".join(group.text for group in result.groups)

        failures, overlaid, text = run(in_test)
        assert (failures, overlaid) == (6, tuple(in_test))
        assert "assert 7 < BOUND" in text and "assert 7 < 6" in text
        assert run({}) == (0, (), "")
        assert len(starts(project)) == 1
        assert run(in_lib | unused)[:2] == run(in_lib | unused)[:2] == (6, tuple(in_lib))
        assert run({}) == (0, (), "")
        assert len(starts(project)) == 2
        assert run(in_test | in_lib, None)[:2] == (6, (*in_lib, *in_test))
        with pytest.raises(CannotCollect, match="SyntaxError"):
            run(edited(project, "test_it.py", "5 <", "5 5 <"))
    assert not list(project.folder.rglob("*.pyc"))


def test_an_overlay_reaches_an_installed_test(tmp_path):
    project = Project(tmp_path, "")
    test = tmp_path / "site-packages" / "kernels" / "test_sum.py"
    test.parent.mkdir(parents=True)
    (test.parent / "__init__.py").touch()
    test.write_text("def test_it():\n    assert 0")
    subject = replace(
        project.subject(env={"PYTHONPATH": str(test.parents[1])}, pytest_args=("--pyargs",)),
        test="kernels.test_sum::test_it",
    )
    with Session(subject) as session:
        result = rerun(replace(subject, overlay={str(test): "def test_it(): pass"}), [0], session=session)
    assert (counts(result), result.overlaid) == ((1, 0, 0), (str(test),))


def test_another_subject_gets_a_fresh_process_and_a_missing_test_is_refused(tmp_path):
    project = Project(tmp_path, "def test_it():\n    see(os.environ.get('MODE'))")
    with Session(project.subject()) as session:
        for mode in (None, "other", None):
            variant = project.subject(env={"MODE": mode} if mode else {})
            assert seen(project, variant, [0], session=session) == [[mode]]
    with Session(project.subject("test_gone")) as session, pytest.raises(NoSuchTest):
        rerun(session.subject, [0], session=session)


def test_a_suite_runs_unseeded_with_the_overlay(tmp_path):
    source = "def test_it():\n    see(os.environ.get('SEED'))\n    assert 1\ndef test_next(): pass"
    project = Project(tmp_path, source, ini="addopts = -x")
    before = set(os.listdir(project.folder))
    with Session(project.subject(seed_env=("SEED",))) as session:
        run = partial(
            session.run_suite, ["test_it.py"], edited(project, "test_it.py", "assert 1", "assert 0")
        )
        assert b'failures="1" skipped="0" tests="2"' in run(60, None)
        assert run(0, None) is None
    assert project.seen == [[None]] and set(os.listdir(project.folder)) == before


def test_an_overlay_may_change_the_parameter_that_names_the_test(tmp_path):
    project = Project(
        tmp_path, "@pytest.mark.parametrize('bound', [1, 2])\ndef test_it(bound):\n    see(bound)"
    )
    variant = project.subject("test_it[2]", overlay=edited(project, "test_it.py", "2]", "5]"))
    with Session(project.subject("test_it[2]")) as session:
        assert seen(project, variant, [0], session=session) == seen(project, variant, [0]) == [[5]]


def test_a_library_that_the_test_imports_loads_in_one_fork_only(tmp_path):
    project = Project(
        tmp_path, "import sys\ndef test_it():\n    see('colorsys' in sys.modules)\n    import colorsys"
    )
    with Session(project.subject()) as session:
        assert [seen(project, session.subject, [0], session=session) for _ in range(2)] == [
            [[False]],
            [[True]],
        ]


@pytest.mark.libraries
@pytest.mark.parametrize(
    ("library", "draw", "processes"),
    [("torch", "torch.randn(300, 300).sum()", 3), ("jax", "jax.random.normal(jax.random.key(0))", 1)],
)
def test_torch_is_forked_and_jax_is_kept_warm(tmp_path, library, draw, processes):
    project = Project(tmp_path, f"import {library}\ndef test_it():\n    see(os.getpid(), float({draw}))")
    with Session(project.subject(python=LIBRARIES_PYTHON, unpin=True)) as session:
        last = [seen(project, session.subject, seeds, session=session)[-1] for seeds in ([7], [1, 7], [7])]
    assert (len({pid for pid, _ in last}), len({value for _, value in last})) == (processes, 1)
