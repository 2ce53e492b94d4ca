import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from bot.cli import main
from tests.support.trials import NO_PLUGINS, Project

SOURCE = """
def test_old():
    assert 1.0 == pytest.approx(2.0)

@pytest.mark.parametrize("x", [1.0, 2.0])
def test_each(x):
    assert x == pytest.approx(x)
"""
NEW = "import pytest\n\ndef test_new():\n    assert 0.1 + 0.2 == pytest.approx(0.3, rel=0.5)\n"


@pytest.fixture
def project(tmp_path, monkeypatch):
    project = Project(tmp_path, SOURCE)
    monkeypatch.chdir(project.folder)
    return project


def run(*arguments):
    return CliRunner(env=NO_PLUGINS).invoke(main, [*arguments, "--python", sys.executable])


def commit():
    for words in ("init -q -b main", "add .", "-c user.name=t -c user.email=t@example.com commit -qm base"):
        subprocess.run(["git", *words.split()], check=True)


def test_a_branchs_new_test_gets_its_tolerance(project):
    commit()
    assert run("audit", "--changed", "main").stdout == "No test was added or edited.\n"
    project.write("test_new.py", NEW)
    project.write("test_it.py", (project.folder / "test_it.py").read_text() + "# a comment\n")

    result = run(
        "audit", "--changed", "main", "--fail-on", "flaky,loose", "--apply", "--json", "--html", "a.html"
    )

    [found] = json.loads(result.stdout)["tests"]
    assert result.exit_code == 1
    assert (found["test"], found["status"], found["failures"]) == ("test_new.py::test_new", "loose", 0)
    assert (found["predicted_rate"], found["predicted_interval"]) == (0, [0, 0])
    assert found["detects"] == pytest.approx(0.5)
    assert (found["fix"]["kind"], found["fix"]["proven"]) == ("tighter_bound", True)
    assert "rel=1e-12" in (project.folder / "test_new.py").read_text()
    assert "numflake has proven it" in (project.folder / "a.html").read_text()


def test_findings_alone_leave_the_exit_status_at_zero(project):
    result = run("audit", "test_it.py", "--fail-on", "at_risk")

    assert result.exit_code == 0
    assert "1 broken, 2 sound" in result.stdout
    assert "  test_it.py::test_old: every CI run" in result.stdout


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--fail-on", "red"], "'red' is not one of broken"),
        (["--changed", "nowhere"], "git cannot compare this folder with nowhere"),
        (["--budget", "nan"], "number of seconds"),
    ],
)
def test_bad_options_are_named(project, options, words):
    result = run("audit", *options)

    assert (result.exit_code, words in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("names", "failures"),
    [
        (["test_it.py"], [3, 0, 0]),
        (["test_it.py::test_each"], [0, 0]),
        (["test_each[2.0]", "test_old"], [0, 3]),
    ],
)
def test_rerun_takes_several_tests(project, names, failures):
    result = run("rerun", *names, "-n", "3", "--json")

    assert [one["failures"] for one in json.loads(result.stdout)["reruns"]] == failures
    assert result.exit_code == (3 in failures)


def test_investigate_takes_a_test_without_its_parameters(project):
    result = run("investigate", "test_it.py::test_each", "--budget", "3", "--json")

    tests = [one["test"] for one in json.loads(result.stdout)["investigations"]]
    assert tests == ["test_it.py::test_each[1.0]", "test_it.py::test_each[2.0]"]
