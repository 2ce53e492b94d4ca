"""Failures that a retry or a fork keeps from pytest's verdict."""

import random
from dataclasses import replace

import pytest

from gpu_runner.trials.rerun import rerun
from gpu_runner.trials.session import Session
from tests.support.trials import Project, counts

TRIALS = 20
FAILING = tuple(seed for seed in range(TRIALS) if random.Random(seed).random() <= 0.3)
DECORATORS = """
    import contextlib, functools, unittest

    def looping(test):
        def run():
            for _ in range(4):
                with contextlib.suppress(BaseException):
                    return test()
            return test()
        return run

    def recursing(test, left=3):
        @functools.wraps(test)
        def run(*args, left=3, **kwargs):
            try:
                return test(*args, **kwargs)
            except AssertionError:
                if not left:
                    raise
                return run(*args, left=left - 1, **kwargs)
        return run

    class Policy:
        def __init__(self, test):
            self.test = test

        def passes(self, *args):
            try:
                self.test(*args)
            except Exception:
                return False
            return True

    def by_policy(test):
        policy = Policy(test)
        def run(self):
            if not any(policy.passes(type(self)()) for _ in range(5)):
                raise RuntimeError("gave up")
        return run

    def passing_on(test):
        return functools.wraps(test)(lambda *args, **kwargs: test(*args, **kwargs))

    def comparing(test):
        def run():
            for backend in ("cpu", "gpu"):
                with contextlib.suppress(AssertionError):
                    test(backend)
        return run
"""
RETRIED = """
    from unittest import mock
    from helpers import *

    def check():
        assert random.random() > 0.3, "too low"

    @looping
    def test_loop():
        check()

    @passing_on
    @recursing
    @mock.patch("os.getlogin")
    def test_layers(mocked, monkeypatch):
        check()

    test_layers_1 = test_layers

    class TestCase(unittest.TestCase):
        @by_policy
        def test_it(self):
            check()

    @comparing
    def test_compared(backend):
        check()

    @passing_on
    def test_wrapped():
        check()
"""


@pytest.mark.parametrize(
    ("test", "name"),
    [
        ("test_loop", "helpers.looping"),
        ("test_layers_1", "helpers.recursing"),
        ("TestCase::test_it", "helpers.by_policy"),
        ("test_wrapped", None),
    ],
)
def test_a_retry_is_named_and_each_trial_is_one_attempt(tmp_path, test, name):
    result = Project(tmp_path, RETRIED, helpers=DECORATORS).rerun(TRIALS, test)
    assert (result.failing_seeds, result.retried_by) == (FAILING, name)
    [group] = result.groups
    assert "too low" in group.diagnosis.error and "attempts.py" not in group.text
    assert [name in warning for warning in result.warnings] == [True] * bool(name)


def test_a_second_call_with_other_arguments_is_no_retry(tmp_path):
    result = Project(tmp_path, RETRIED, helpers=DECORATORS).rerun(TRIALS, "test_compared")
    assert (result.failures, result.retried_by) == (0, None)


def test_a_test_that_is_imported_for_each_trial_keeps_to_one_attempt(tmp_path):
    source = """
        from helpers import recursing
        X = random.random()

        @recursing
        def test_it():
            see()
            assert X > 0.3
    """
    project = Project(tmp_path, source, helpers=DECORATORS)
    with Session(project.subject()) as session:
        result = rerun(replace(session.subject, unpin=True), range(TRIALS), session=session)
    assert (result.failing_seeds, len(project.seen)) == (FAILING, TRIALS)


CHILDREN = """
    import multiprocessing

    def fork(low):
        if not (pid := os.fork()):
            assert not low, "too low"
            os._exit(0)
        return os.waitpid(pid, 0)[1]

    def test_unchecked():
        fork(random.random() <= 0.3)

    def test_checked():
        assert fork(random.random() <= 0.3) == 0

    def test_process():
        def work(low):
            assert not low, "too low"
        child = multiprocessing.get_context("fork").Process(target=work, args=[random.random() <= 0.3])
        child.start()
        child.join()
"""


@pytest.mark.parametrize(
    ("test", "failing"), [("test_unchecked", ()), ("test_checked", FAILING), ("test_process", ())]
)
def test_a_failure_in_a_forked_child_is_named_and_the_verdict_is_the_parents(tmp_path, test, failing):
    result = Project(tmp_path, CHILDREN).rerun(TRIALS, test)
    assert counts(result) == (TRIALS, len(failing), 0)
    assert (result.failing_seeds, result.child_failures) == (failing, len(FAILING))
    assert "AssertionError: too low" in result.warnings[0]
