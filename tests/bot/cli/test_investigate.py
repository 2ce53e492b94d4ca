import json

import pytest

from tests.support.system import numflake
from tests.support.trials import NO_PLUGINS, Project

ALWAYS_ROUNDS = "def test_it():\r\n    assert 0.1 + 0.2 == 0.3  # \x1b[31m[red]\r\n"
REPORT = """<testsuite>
<testcase classname="test_it" name="test_it"><failure message="assert 0.30000000000000004 == 0.3"/></testcase>
<testcase classname="test_gone" name="test_it"><failure message="assert 1 == 2"/></testcase>
</testsuite>"""


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path, "")
    (project.folder / "test_it.py").write_bytes(ALWAYS_ROUNDS.encode())
    return project.folder


def investigate(folder, *args):
    return numflake("investigate", "--budget", 3000, *args, cwd=folder, env=NO_PLUGINS)


def test_a_report_gives_json_with_a_proven_patch_and_changes_no_file(project):
    (project / "junit.xml").write_text(REPORT)
    done = investigate(project, "junit.xml", "--json", "--patch-file", "../fix.patch")
    assert done.returncode == 0, done.stderr
    assert "Subject: [PATCH] Fix test_it\n" in (project.parent / "fix.patch").read_text()
    [found] = json.loads(done.stdout)["investigations"]
    assert (found["test"], found["cause"], found["flaky"]) == ("test_it.py::test_it", "tolerance", False)
    assert (found["fix"]["kind"], found["fix"]["proven"]) == ("relative_tolerance", True)
    assert (found["rerun"]["rate"], found["experiments"][0]["name"]) == (1, "replay")
    assert "Left out test_gone::test_it" in done.stderr
    assert (project / "test_it.py").read_bytes().decode() == ALWAYS_ROUNDS


def test_apply_writes_the_patch_after_the_cause_the_diff_the_proof_and_the_evidence(project):
    done = investigate(project, "test_it.py::test_it", "--apply")
    places = [
        done.stdout.index(words)
        for words in ("fails every time.", "What to do:", "+++ b/", "How it was proven", "Evidence")
    ]
    assert places == sorted(places)
    assert "\x1b" not in done.stdout
    assert "[red]" in done.stdout
    text = (project / "test_it.py").read_bytes().decode()
    assert "import pytest\r\n" in text
    assert text.count("\n") == text.count("\r\n")
    assert numflake("rerun", "test_it.py::test_it", "-n", 1, cwd=project, env=NO_PLUGINS).returncode == 0


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["test_it.py::test_none"], "finds no test"),
        (["missing.xml"], "missing.xml"),
        (["test_it.py::test_it", "--budget", "nan"], "--budget"),
    ],
)
def test_bad_input_is_one_sentence_and_exit_2(project, args, words):
    done = investigate(project, *args)
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr
    assert "Traceback" not in done.stderr


def test_a_test_that_only_skips_prints_its_result_says_why_and_exits_2(tmp_path):
    project = Project(tmp_path, "def test_it():\n    pytest.skip('no GPU')\n")
    done = investigate(project.folder, "test_it.py::test_it", "--json")
    assert (done.returncode, json.loads(done.stdout)["investigations"][0]["cause"]) == (2, "inconclusive")
    assert "no GPU" in done.stderr
