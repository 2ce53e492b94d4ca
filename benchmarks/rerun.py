"""numflake beside pytest-repeat, pytest-flakefinder and a bare loop: `make bench NAME=rerun`.

Every contender is a fresh process on one core, timed with its start-up. Each must show that it ran the test
as many times as it was asked to.
"""

import json
import os
import platform
import re
import select
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import entry_points, version
from pathlib import Path

import click
import psutil

TESTS = """\
import unittest

import numpy as np
import pytest


def check(x):
    y = np.exp(x - x.max())
    assert abs((y / y.sum()).sum() - 1) < 1e-12


def test_function():
    check(np.random.standard_normal(256))


@pytest.fixture
def data():
    return np.random.standard_normal(256)


def test_fixture(data):
    check(data)


class Case(unittest.TestCase):
    def setUp(self):
        self.data = np.random.standard_normal(256)

    def test_unittest(self):
        check(self.data)
"""
LOOP = """\
import sys
from test_softmax import test_function

for done in range(1, int(sys.argv[1]) + 1):
    test_function()
print(done, "passed")
"""
NODE_IDS = {
    "function": "test_softmax.py::test_function",
    "fixture": "test_softmax.py::test_fixture",
    "unittest": "test_softmax.py::Case::test_unittest",
}
PARTS = (*NODE_IDS, "workers", "jvm")
SCALA_EXAMPLE = Path(__file__).parents[1] / "examples/scala"
JUNIT = Path("/usr/share/java/junit4.jar")
JVMS = 30
# A sample reads all of /proc, and takes its time from the contender where that has every core.
SAMPLE_SECONDS = 0.5


@dataclass(frozen=True)
class Run:
    trials: int
    seconds: float
    cpu_seconds: float
    # The largest sum over the process and its children.
    megabytes: float


def measure(argv: list[str], folder: Path, count: Callable[[str], int], cores: int = 1, **env: str) -> Run:
    allowed = sorted(os.sched_getaffinity(0))[-cores:]
    before, began, peak = os.times(), time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as output:
        process = psutil.Popen(
            argv,
            cwd=folder,
            env={**os.environ, "OPENBLAS_NUM_THREADS": "1", **env},
            stdout=output,
            stderr=subprocess.DEVNULL,
            preexec_fn=lambda: os.sched_setaffinity(0, allowed),
        )
        ended = os.pidfd_open(process.pid)
        while not select.select([ended], [], [], SAMPLE_SECONDS)[0]:
            peak = max(peak, _resident_bytes(process))
        os.close(ended)
        process.wait()
        seconds, after = time.perf_counter() - began, os.times()
        output.seek(0)
        trials = count(output.read())
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return Run(trials, seconds, cpu, peak / 1e6)


def _resident_bytes(process: psutil.Process) -> int:
    try:
        return sum(member.memory_info().rss for member in (process, *process.children(recursive=True)))
    except psutil.NoSuchProcess:
        return 0


def _passed(output: str) -> int:
    return sum(map(int, re.findall(r"(\d+) passed", output)))


def numflake(folder: Path, test: str, trials: int, jobs: int = 1) -> Run:
    argv = [sys.executable, "-m", "bot", "rerun", test, "-n", str(trials), "--jobs", str(jobs), "--json"]
    return measure([*argv, "--python", sys.executable], folder, lambda text: json.loads(text)["trials"], jobs)


def peer(folder: Path, test: str, *options: str) -> Run:
    argv = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *options, test]
    return measure(argv, folder, _passed, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")


def loops(folder: Path, trials: int, count: int = 1) -> Run:
    loop = shlex.join([sys.executable, "-c", LOOP, str(trials // count)])
    return measure(["sh", "-c", f"{loop} & " * count + "wait"], folder, _passed, count)


def show(test: str, tool: str, run: Run, ours: Run | None = None, share: float = 1) -> None:
    """`share` is the part of our trials that a slow contender was asked for."""
    ratio = ""
    if ours:
        ratio = (
            f"{run.seconds / share / ours.seconds:,.1f}×"
            if run.trials == round(share * ours.trials)
            else "wrong count"
        )
    cells = f"{run.trials:,} | {run.seconds:.1f} | {run.cpu_seconds:.1f} | {run.megabytes:.0f}"
    print(f"| {test} | {tool} | {cells} | {ratio} |", flush=True)


def compare(folder: Path, kind: str, trials: int) -> None:
    test = NODE_IDS[kind]
    ours = numflake(folder, test, trials)
    show(kind, "numflake", ours)
    show(kind, "pytest-repeat", peer(folder, test, "-p", "pytest_repeat", f"--count={trials}"), ours)
    # It multiplies a unittest class's methods, so it has to be given the class.
    target = test.rpartition("::")[0] if kind == "unittest" else test
    flakefinder = "-p", "pytest_flakefinder", "--flake-finder", f"--flake-runs={trials}"
    show(kind, "pytest-flakefinder", peer(folder, target, *flakefinder), ours)
    if kind == "function":
        show(kind, "unseeded loop", loops(folder, trials), ours)


def scale(folder: Path, trials: int) -> None:
    """Two loops that share nothing show the most that this machine's second core can give."""
    test = NODE_IDS["function"]
    one, two = numflake(folder, test, trials), numflake(folder, test, trials, jobs=2)
    show("function", "numflake, 2 workers on 2 cores", two)
    show("function", "numflake, 1 worker", one, two)
    one, two = loops(folder, trials), loops(folder, trials, 2)
    show("function", "2 unseeded loops on 2 cores", two)
    show("function", "1 unseeded loop", one, two)


def seed_loop(folder: Path, trials: int) -> None:
    """The Scala example with its seed loop, and with that switched off. Times are compared for each trial."""
    if not (shutil.which("scalac") and JUNIT.exists()):
        print("| Scala | not run: it needs the system packages scala and junit4 | | | | | |")
        return
    folder = shutil.copytree(SCALA_EXAMPLE, folder / "scala")
    subprocess.run(f"scalac -cp {JUNIT} -d arange.jar *.scala", shell=True, cwd=folder, check=True)

    def run(command: str, count: int) -> Run:
        argv = [sys.executable, "-m", "bot", "rerun", "tinyops.ArangeTest.arange", "-n", str(count), "--json"]
        options = ["--command", command, "--seed-env", "TEST_SEED"]
        return measure([*argv, *options], folder, lambda text: json.loads(text)["trials"])

    looped, single = run("./junit {class}", trials), run("env -u NUMFLAKE_SEEDS ./junit {class}", JVMS)
    show("Scala", "numflake, with a seed loop", looped)
    show("Scala", "numflake, a JVM for each trial", single, looped, JVMS / trials)


@click.command(help=__doc__)
@click.option(
    "--trials", default=100_000, help="For each comparison; the run on two workers gets ten times as many."
)
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
def main(trials: int, parts: tuple[str, ...]) -> None:
    libraries = ", ".join(
        f"{name} {version(name)}" for name in ("pytest", "numpy", "pytest-repeat", "pytest-flakefinder")
    )
    machine = f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}"
    plugins = sorted({point.dist.name for point in entry_points(group="pytest11") if point.dist})
    print(f"Python {platform.python_version()}, {libraries}; {machine}")
    print(f"Each peer loads only its own plugin. numflake's run loads all installed: {', '.join(plugins)}.\n")
    print("| Test | Tool | Trials | Wall (s) | CPU (s) | Peak (MB) | Times as slow |")
    print("| --- | --- | --: | --: | --: | --: | --: |")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "test_softmax.py").write_text(TESTS)
        (folder / "pytest.ini").touch()
        # So that the first contender does not pay for a cold disk cache.
        numflake(folder, NODE_IDS["function"], 1)
        for part in parts or PARTS:
            if part == "workers":
                scale(folder, 10 * trials)
            elif part == "jvm":
                seed_loop(folder, trials)
            else:
                compare(folder, part, trials)


if __name__ == "__main__":
    main()
