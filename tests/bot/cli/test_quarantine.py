import json
import os
import re
import subprocess
import sys
from random import Random

import pytest
from click.testing import CliRunner

from analyzers.quarantine.file import PATH
from bot.cli import main
from tests.support.junit import case, suite
from tests.support.system import clean_environment, numflake
from tests.support.trials import NO_PLUGINS, Project

TESTS = """\
import random
import pytest
from stats import mean

def test_mean():
    assert mean([random.random() for _ in range(100)]) == pytest.approx(0.5, abs=0.05)

def test_broken():
    assert mean([1, 3]) == 5
"""
CODE = "def mean(values):\n    return sum(values) / len(values)\n"
STALE_ENTRY = """\
[[entry]]
test = "tests/test_stats.py::test_broken"
cause = "It was flaky once."
rate = 0.1
largest = {}
expires = 2999-01-01
kind = "other"
signature = "aaaaaaaaaaaa"
"""
CONFTEST = """\
import os, random

def pytest_runtest_call():
    if "CI_SEED" in os.environ:
        random.seed(int(os.environ["CI_SEED"]))
"""


@pytest.fixture
def gate(tmp_path, monkeypatch):
    (tmp_path / ".github").mkdir()
    monkeypatch.chdir(tmp_path)

    def run(report, *more):
        if report is not None:
            (tmp_path / "junit.xml").write_text(report)
        return CliRunner().invoke(main, ["gate", "junit.xml", *more], catch_exceptions=False)

    return run


def failing_seed():
    return next(
        s for s in range(999) if 0.05 < abs(sum(map(Random.random, [Random(s)] * 100)) / 100 - 0.5) < 0.06
    )


def test_a_quarantined_flake_passes_ci_and_a_regression_planted_in_it_does_not(tmp_path):
    project = Project(tmp_path, "", stats=CODE, conftest=CONFTEST)
    folder = project.folder
    project.write("tests/test_stats.py", TESTS)
    project.write(".github/workflows/ci.yml", "jobs: {unit: {steps: [run: pytest -x -k test_mean]}}")
    [line] = re.findall(r"pytest .*numflake gate.*", numflake("init", cwd=folder).stdout)
    path = f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"

    def ci():
        env = clean_environment(**NO_PLUGINS, PATH=path, CI_SEED=failing_seed(), PYTHONDONTWRITEBYTECODE=1)
        return subprocess.run(["bash", "-ec", line], cwd=folder, env=env, capture_output=True, text=True)

    project.write(PATH, STALE_ENTRY)
    tests = ("test_stats.py::test_mean", "test_stats.py::test_broken")
    # From a subfolder, where the node ids are not the ones in CI's report.
    done = numflake("quarantine", *tests, "--budget", 3000, cwd=folder / "tests", env=NO_PLUGINS)

    assert done.returncode == 1, done.stderr
    assert "Not quarantined: test_stats.py::test_broken\n  It is broken" in done.stdout
    assert re.findall(r'test = "(.*)"', (folder / PATH).read_text()) == ["tests/test_stats.py::test_mean"]
    assert (run := ci()).returncode == 0, run.stdout
    assert "Excused: tests.test_stats::test_mean" in run.stdout
    assert "a random statistic" in done.stdout and "a random statistic" in run.stdout

    project.write("stats.py", CODE.replace("len(values)", "(2 * len(values))"))
    assert (run := ci()).returncode == 1
    assert "It is larger than the flake" in run.stdout

    assert numflake("quarantine", "mean", "--remove", cwd=folder).returncode == 0
    assert "[[entry]]" not in (folder / PATH).read_text()
    assert numflake("quarantine", "mean", "--remove", cwd=folder).returncode == 2


@pytest.mark.parametrize(
    ("report", "words"),
    [
        (None, "does not exist"),
        ("", "is empty"),
        (suite(), "lists no test"),
        (suite(case("test_a"), case("test_b"))[:-20], "cut off"),
        (suite(case("test_a"), '<testcase time="0.000"/>'), "interrupted"),
        (f'<testsuite failures="1">{case("test_a")}</testsuite>', "more failures than it lists"),
    ],
)
def test_a_report_that_does_not_tell_of_a_whole_run_exits_2_beside_a_good_one(gate, tmp_path, report, words):
    (tmp_path / "good.xml").write_text(suite(case("test_a")))

    done = gate(report, "good.xml")

    assert done.exit_code == 2
    assert words in done.stderr


def test_with_no_quarantine_a_pass_passes_and_any_failure_fails(gate):
    assert gate(suite(case("test_a"))).exit_code == 0
    assert gate(suite(case("test_a"), "<error>it died</error>")).exit_code == 1

    done = gate(suite(case("test_a", "assert 1 == 2")), "--json")

    [failure] = json.loads(done.stdout)["failures"]
    assert (done.exit_code, failure["excused"], failure["reason"]) == (1, False, "It is not quarantined.")


def test_a_mistake_in_the_file_keeps_ci_red(gate, tmp_path):
    (tmp_path / PATH).write_text("# Ours.\n[[entry]\n")

    done = gate(suite(case("test_a")))

    assert done.exit_code == 2
    assert "line 2" in done.stderr


def test_the_gate_loads_nothing_heavy(tmp_path):
    (tmp_path / "junit.xml").write_text(suite(case("test_a", "assert 1.5 == 2.5")))

    done = numflake("gate", "junit.xml", cwd=tmp_path, env={"PYTHONPROFILEIMPORTTIME": 1})

    loaded = set(re.findall(r"\| +(\w+)$", done.stderr, re.MULTILINE))
    assert "tomllib" in loaded
    assert not loaded & {"numpy", "scipy", "pydantic", "flask", "tomlkit", "requests"}
