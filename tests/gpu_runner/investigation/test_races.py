"""Real threads, with a counter in place of their timing, so that a machine's load changes no rate."""

import pytest

from gpu_runner.experiments import race
from gpu_runner.investigation.investigate import investigate
from tests.support.trials import Project

THREADS = """
    import hashlib, os, threading
    import numpy as np

    def turn(limit):
        # Like a scheduler, it follows no seed and does not start over in a new process.
        with open(os.environ["SEEN"], "ab") as turns:
            turns.write(b".")
            return int(hashlib.sha1(b"%d" % turns.tell()).hexdigest(), 16) % limit

    def in_threads(work, parts):
        threads = [threading.Thread(target=work, args=(part,)) for part in parts]
        for thread in threads:
            thread.start()
            thread.join()

    def losing_total(x, loses=lambda: turn(6) == 0):
        parts = []
        in_threads(lambda part: parts.append(part.sum()), np.split(x, 4))
        return sum(parts[loses() :])

    def unawaited_total(x):
        parts, gate = [], threading.Event()
        thread = threading.Thread(target=lambda: (gate.wait(0.05), parts.append(x.sum())))
        if turn(3):
            gate.set()
        thread.start()
        if gate.is_set():
            thread.join()
        total = sum(parts, x[0] * 0)
        gate.set()
        thread.join()
        return total

    def reordered_total(x, sometimes=False):
        parts, start = [], 0 if sometimes and turn(4) else turn(len(x))
        in_threads(lambda part: parts.append(np.cumsum(part)[-1]), [np.roll(x, start)])
        return parts[0]

    def chaotic(value):
        for _ in range(60):
            value = 3.9 * value * (1 - value)
        return value
"""
HEAD = "import time\nimport numpy as np\nfrom numpy.testing import assert_allclose\nfrom work import *\n"


def run(tmp_path, *lines):
    source = HEAD + "def test_it():\n" + "".join(f"    {line}\n" for line in lines)
    return investigate(Project(tmp_path, source, work=THREADS).subject(), budget=3000)


@pytest.fixture(autouse=True)
def few_studies(monkeypatch):
    monkeypatch.setattr(race, "STUDIES", 1)


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_a_lost_update_is_a_race_and_gets_no_patch(tmp_path, dtype):
    result = run(
        tmp_path,
        f"x = np.random.rand(64).astype('{dtype}')",
        "assert_allclose(losing_total(x), x.sum(), 5e-3)",
    )
    assert (result.cause, result.headline, result.fix) == ("bug", "real bug: there is a race", None)


def test_the_same_loss_by_the_clock_is_not_convicted(tmp_path):
    result = run(
        tmp_path,
        "x, loses = np.random.rand(64), lambda: time.time() and turn(6) == 0",
        "assert_allclose(losing_total(x, loses), x.sum())",
    )
    assert (result.cause, result.flaky) == ("nondeterminism", False)
    assert "reads the clock at `test_it.py:" in result.explanation


def test_a_clock_that_only_times_the_code_does_not_excuse_a_race(tmp_path):
    result = run(
        tmp_path, "x, _ = np.random.rand(64), time.time()", "assert_allclose(unawaited_total(x), x.sum())"
    )
    assert (result.cause, result.experiments[-1].name, result.experiments[-1].after.failures) == (
        "bug",
        "in_turn",
        0,
    )


@pytest.mark.parametrize(
    "check",
    [
        "assert_allclose(chaotic(reordered_total(x, True) / 999), chaotic(np.cumsum(x)[-1] / 999))",
        "assert_allclose(*(1 + total * 512 // 1 % 7 for total in (reordered_total(x), np.cumsum(x)[-1])))",
    ],
    ids=["iteration", "threshold"],
)
def test_a_reordering_that_is_amplified_is_no_race(tmp_path, check):
    result = run(tmp_path, "x = np.random.rand(999).astype('float32')", check)
    assert (result.cause, result.flaky) == ("nondeterminism", False)
    assert "may amplify the order" in result.explanation


@pytest.mark.parametrize(("dtype", "terms", "bound"), [("float32", 40_000, 5e-6), ("float16", 24, 1e-3)])
def test_a_sum_that_is_only_reordered_gets_a_tolerance(tmp_path, dtype, terms, bound):
    result = run(
        tmp_path,
        f"x = np.random.rand({terms}).astype('{dtype}')",
        f"assert_allclose(reordered_total(x), np.cumsum(x)[-1], rtol={bound})",
    )
    assert (result.cause, result.flaky, result.fix.kind) == ("nondeterminism", True, "relative_tolerance")
