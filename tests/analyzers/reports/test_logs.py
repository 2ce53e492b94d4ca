"""Logs that the real runners print, compared with the JUnit report of the same run."""

import gzip
import io
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

from analyzers.errors import InputError
from analyzers.quarantine.gate import why_incomplete
from analyzers.reports import limits
from analyzers.reports import read as reading
from analyzers.reports.read import triage_paths
from gpu_runner.investigation.targets import resolve_targets
from gpu_runner.trials.interpreter import find_python
from gpu_runner.trials.subject import Subject
from tests.support.junit import counts, zipped
from tests.support.system import NUMFLAKE, clean_environment

TESTS = '''\
import unittest, pytest

def test_fine(): pass

def test_sum():
    print("===== a banner =====\\n1 failed in 0.01s\\nFAILED a.py::test_b\\n_____ test_c _____")
    print("===== test session starts =====\\n===== FAILURES =====\\n" + " test_d ".center(80, "_"))
    print("===== 9 failed in 0.01s =====")
    assert 0.1 + 0.2 == pytest.approx(0.3001, abs=1e-6)

@pytest.mark.parametrize("label", ["a - b", "x]y[z", "u::v", "q@r"])
def test_label(label):
    assert 0.25 == pytest.approx(0.2501, abs=1e-6)

class TestNms:
    @pytest.mark.xdist_group("gpu0")
    def test_a_name_so_long_that_its_title_has_room_for_just_one_underscore_on_each_side(self):
        raise RuntimeError("The size of tensor a (461) must match the size of tensor b (460) at dimension 0")

@pytest.fixture
def device():
    raise RuntimeError("CUDA error: no CUDA-capable device is detected")

def test_on_gpu(device): pass

@pytest.mark.skip
def test_skipped(): pass

tries = []

@pytest.mark.flaky(reruns=1)
def test_second_time():
    tries.append(1)
    assert len(tries) == 2

class TestCases(unittest.TestCase):
    def test_passes(self): print("no line end", end="")

    def test_almost(self):
        """Has a (docstring)."""
        self.assertAlmostEqual(1.0, 1.0001)
'''
CRASH = """\
import ctypes
def test_first(): assert 0.1 == 0.2
def test_crash(): ctypes.string_at(0)
"""
GOOGLETEST = """\
#include <gtest/gtest.h>
TEST(Pool, Fine) { printf("no line end"); }
TEST(Pool, Sum) { printf("seed 4\\n"); EXPECT_NEAR(1000.00012, 1000.0, 1e-4); EXPECT_FLOAT_EQ(1.f, 1.001f); }
struct Sizes : testing::TestWithParam<int> {};
TEST_P(Sizes, Scale) { ASSERT_DOUBLE_EQ(0.5 * GetParam(), 1.5000001); }
INSTANTIATE_TEST_SUITE_P(All, Sizes, testing::Values(3));
TEST(Last, Aborts) { fflush(stdout); if (getenv("ABORT")) abort(); }
"""
PYTEST = "-m pytest -p no:cacheprovider -p rerunfailures -p xdist --junitxml=junit.xml"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Gives what a command prints, and the triage of the report that it writes."""
    folder = tmp_path_factory.mktemp("project")
    files = {"test_ops.py": TESTS, "sub/test_other.py": "def test_sum(): {}['name']", "crash.py": CRASH}
    for name, text in (files | {"pool.cc": GOOGLETEST, "pytest.ini": ""}).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    variables = clean_environment(PYTEST_DISABLE_PLUGIN_AUTOLOAD=1, CI="", BUILD_NUMBER="", COLUMNS=80)

    @cache
    def printed(command):
        (folder / "junit.xml").unlink(missing_ok=True)
        command = f"{sys.executable} {command}" if command.startswith("-m") else command
        done = subprocess.run(
            ["sh", "-c", f"exec 2>&1; {command}; true"], cwd=folder, env=variables, stdout=-1
        )
        report = triage_paths([folder / "junit.xml"]) if (folder / "junit.xml").exists() else None
        return done.stdout.decode(), report

    return printed


@pytest.fixture
def read(tmp_path):
    def saved(log):
        (tmp_path / "saved").write_bytes(log.encode() if isinstance(log, str) else log)
        return triage_paths([tmp_path / "saved"])

    return saved


def faults(triage):
    return {one.case.full: (one.diagnosis.kind, one.diagnosis.signature) for one in triage.failures}


def kinds(triage):
    return {one.case.name: one.diagnosis.kind for one in triage.failures}


@pytest.mark.parametrize(
    "options",
    ["", "-v --color=yes", "-q -rN", "-qq --tb=short", "-rA --tb=native", "-rs", "-v -n1 --dist loadgroup"],
)
def test_a_pytest_log_tells_what_its_report_does(run, read, options):
    log, report = run(f"{PYTEST} {options}")
    triage = read(log)

    assert len(faults(report)) == 9
    assert (faults(triage), counts(triage), triage.gaps) == (faults(report), (13, 9, 1), ())


def test_a_verbose_log_has_the_retries_and_the_order(run, read):
    triage = read(run(f"{PYTEST} -v --color=yes")[0])

    assert [(one.case.name, one.failed_attempts) for one in triage.retried] == [("test_second_time", 1)]
    assert triage.failures[1].preceded_by[-1].name == "test_fine"


def test_a_log_without_tracebacks_names_its_failures_and_says_what_it_lacks(run, read):
    log, report = run(f"{PYTEST} --tb=no")
    triage = read(log)

    assert faults(triage).keys() == faults(report).keys()
    assert "--tb=no" in triage.unreadable[0]


@pytest.mark.parametrize(
    "margin",
    [
        "2026-05-28T07:53:37.7827308Z ",
        "test (3.12)\tRun pytest\t2026-05-28T07:53:37.7827308Z ",
        "2026-05-28T07:53:37.782730Z 01O ",
        "[2026-05-28T07:53:37.782Z] ",
        "07:53:37 ",
        "#12 3.141 ",
        "tests-1  | ",
        "7: ",
        "\n",
    ],
)
def test_a_ci_systems_margin_changes_nothing(run, read, margin):
    log, report = run(f"{PYTEST} -v --color=yes")
    assert faults(read("".join(f"{margin}{line}\r\n" for line in log.split("\n")))) == faults(report)


@pytest.mark.parametrize(
    "save",
    [
        lambda log: log.encode("utf-16"),
        lambda log: log.replace("\n", " \r").replace(" ", "\xa0"),
        lambda log: gzip.compress(log.encode()),
        lambda log: zipped({"0_test.txt": log, "test/4_Run pytest.txt": log, "1_lint.txt": "All good"}),
    ],
)
def test_a_log_is_read_once_however_it_was_saved(run, read, save):
    assert counts(read(save(run(f"{PYTEST} ")[0]))) == (13, 9, 1)


def test_a_log_beside_a_report_is_passed_over(run, read):
    triage = read(zipped({"junit.xml": "<testsuite><testcase/></testsuite>", "a.log": run(f"{PYTEST} ")[0]}))
    assert (counts(triage), triage.logs) == ((1, 0, 0), ())


@pytest.mark.parametrize("command", [f"{PYTEST} -v --color=yes", "-m unittest -v test_ops"])
def test_a_log_cut_anywhere_says_so_and_invents_no_failure(run, read, command):
    lines = run(command)[0].rstrip().split("\n")
    whole = faults(read("\n".join(lines)))
    for count in range(1, len(lines) - 2):
        try:
            triage = read("\n".join(lines[:count]))
        except InputError:
            assert count < 3
            continue
        assert triage.unreadable
        assert faults(triage).keys() <= whole.keys()


@pytest.mark.parametrize("most", [{"log_bytes": 30_000}, {"log_lines": 3000}])
def test_of_a_long_log_the_end_is_read(run, read, monkeypatch, most):
    log, report = run(f"{PYTEST} ")
    monkeypatch.setattr(reading, "Budget", lambda *_: limits.Budget(limits.Limits(**most)))
    triage = read("building\n" * 10_000 + log)

    assert faults(triage) == faults(report)
    assert "only its last" in triage.unreadable[0]


def test_a_crash_is_a_failure_of_the_test_that_was_running(run, read):
    triage = read(run(f"{PYTEST} -v crash.py")[0])

    assert kinds(triage) == {"test_first": "other", "test_crash": "crash"}
    assert "ends before pytest finished, during crash.py::test_crash" in triage.unreadable[0]


@pytest.mark.parametrize("options", ["", "-v"])
def test_a_unittest_log_names_its_failures(run, read, options):
    triage = read(run(f"-m unittest {options} test_ops")[0])

    assert (counts(triage), triage.gaps) == ((2, 1, 0), ())
    assert [(one.case.full, one.diagnosis.kind) for one in triage.failures] == [
        ("test_ops.TestCases::test_almost", "tolerance")
    ]


@pytest.mark.skipif(not Path("/usr/include/gtest").exists(), reason="needs the system package libgtest-dev")
def test_a_googletest_log_tells_what_its_report_does(run, read):
    assert run("g++ pool.cc -lgtest -lgtest_main -pthread -o pool")[0] == ""
    for options in ("", "--gtest_brief=1", "--gtest_color=yes --gtest_print_time=0"):
        log, report = run(f"./pool --gtest_output=xml:junit.xml {options}")
        assert (faults(read(log)), counts(read(log)), read(log).gaps) == (faults(report), (4, 2, 0), ())

    assert kinds(read(run("ABORT=1 ./pool")[0])) == {"Sum": "tolerance", "Aborts": "crash"}
    # As `ctest -V -j2` prints two programs at once.
    lines = run("./pool --gtest_output=xml:junit.xml ")[0].split("\n")
    mixed = "".join(f"1: {line}\n2: {line.replace('Pool', 'Lake')}\n" for line in lines)
    assert counts(read(mixed)) == (8, 4, 0)


def test_other_output_is_no_log_of_tests(read):
    with pytest.raises(InputError, match="nor a log with a run of pytest"):
        read("_______ summary _______\nFAILED: build/a.o\nERROR: test (no space)\n3 errors in 0.50s\n")


def test_the_gate_takes_no_log_even_of_a_green_run(run, read):
    green = run(f"{PYTEST} -k test_fine")
    assert why_incomplete(green[1]) is None
    assert "is a log" in why_incomplete(read(green[0]))


def test_the_failed_tests_of_a_log_on_standard_input_are_found_to_be_run(run, tmp_path, monkeypatch):
    (tmp_path / "test_ops.py").write_text("def test_sum(): pass")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(run(f"{PYTEST} ")[0].encode())))
    found = resolve_targets(Subject("", tmp_path, find_python(sys.executable), ()), ["-"])
    assert [target.test for target in found.targets] == ["test_ops.py::test_sum"]


@pytest.mark.parametrize(("command", "status", "words"), [("triage", 0, "9 failed"), ("gate", 2, "is a log")])
def test_a_log_may_come_on_standard_input(run, tmp_path, command, status, words):
    done = subprocess.run(
        [*NUMFLAKE, command, "-"], input=run(f"{PYTEST} ")[0], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.returncode, words in done.stdout + done.stderr) == (status, True)
