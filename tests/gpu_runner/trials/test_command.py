"""`--command`: any program, once a trial."""

import shlex
import sys

import pytest

from analyzers.errors import InputError
from gpu_runner.trials.command_output import ran_no_test, skipped_all
from gpu_runner.trials.rerun import rerun
from gpu_runner.trials.subject import Subject
from tests.support.trials import counts, kinds


def run_script(folder, script, seeds, test="Pool.Sum", jobs=1, **settings):
    (folder / "run.sh").write_text(script)
    subject = Subject(test, folder, command="sh run.sh {test} {seed} {junit}", **settings)
    return rerun(subject, range(seeds), jobs=jobs)


def test_the_test_and_the_seed_arrive_as_whole_arguments_and_in_the_environment(tmp_path):
    name = "a b; touch made $(touch made) {seed}"
    result = run_script(tmp_path, 'echo "$1|$2|$OWN_SEED" >> seen', 2, name, seed_env=("OWN_SEED",))
    assert counts(result) == (2, 0, 0)
    assert (tmp_path / "seen").read_text().splitlines() == [f"{name}|0|0", f"{name}|1|1"]
    assert not (tmp_path / "made").exists()


def test_a_name_comes_apart_for_runners_that_want_class_and_name(tmp_path):
    subject = Subject("org.ops.ArangeSuite.steps of 0.1", tmp_path, command="touch {class} {name}")
    rerun(subject, range(1))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["org.ops.ArangeSuite", "steps of 0.1"]


def test_each_way_to_end_is_classified(tmp_path):
    script = """
    case $2 in
      1) echo 'RuntimeError: CUDA error: an illegal memory access was encountered'; exit 1;;
      2) kill -SEGV $$;;
      3) exec sleep 600;;
      4) exit 77;;
      5) echo '<testsuite><testcase name="t"><failure>AssertionError: shapes (3,) and (4,) not aligned
               </failure></testcase></testsuite>' > $3;;
      6) echo '<testsuite><testcase name="t"><skipped/></testcase></testsuite>' > $3;;
      7) mkfifo $3;;
    esac
    """
    result = run_script(tmp_path, script, 8, jobs=2, timeout=3)
    assert counts(result) == (6, 4, 2)
    assert kinds(result) == {"cuda_launch": (1,), "crash": (2,), "timeout": (3,), "shape_mismatch": (5,)}


@pytest.mark.parametrize("script", ["echo '<testsuites tests=\"0\"/>' > $3", "no-such-program"])
def test_a_command_that_ran_no_test_is_not_a_pass(tmp_path, script):
    result = run_script(tmp_path, script, 5)
    assert counts(result) == (0, 0, 0)
    assert "ran no test" in result.error


def test_unittest_is_judged_by_what_it_prints(tmp_path):
    (tmp_path / "checks.py").write_text(
        "import unittest\nclass Case(unittest.TestCase):\n"
        "    def test_skips(self): self.skipTest('no GPU')\n    def test_passes(self): pass\n"
    )

    def run(test):
        command = f"{shlex.quote(sys.executable)} -B -m unittest {{test}}"
        return rerun(Subject(f"checks.Case.{test}", tmp_path, command=command), range(1))

    assert [counts(run(test)) for test in ("test_skips", "test_missing")] == [(0, 0, 1), (0, 0, 0)]
    assert "gets no seed" in run("test_passes").warnings[0]


@pytest.mark.parametrize(
    ("output", "none_ran", "all_skipped"),
    [
        ("Test project /build\nNo tests were found!!!", True, False),
        ("Tests run: 0, Failures: 0, Errors: 0, Skipped: 0", True, False),
        ("[INFO] No tests to run.\nTests run: 2, Failures: 0, Errors: 0, Skipped: 1", False, False),
        ("Tests run: 1, Failures: 0, Errors: 0, Skipped: 1", False, True),
        ("Tests run: 0, Failures: 0\nTotal number of tests run: 1", False, False),
        ("Total number of tests run: 0\nNo tests were executed.", True, False),
        ("[ERROR] COMPILATION ERROR\n[INFO] BUILD FAILURE", True, False),
        ("Tests run: 0, Failures: 0\n[INFO] BUILD FAILURE\nThe forked VM terminated", False, False),
        ("Ran 1 test in 0.001s\n\nOK (SKIP=1)", False, True),
        ("Ran 10 tests in 0.001s\n\nOK (SKIP=1)", False, False),
        ("=== 3 deselected in 0.01s ===", True, False),
        ("=== 1 passed, 1 skipped in 0.01s ===", False, False),
        ("The following tests did not run:\n\t  1 - Pool.Sum (Skipped)", False, True),
    ],
)
def test_runners_say_in_their_own_words_that_nothing_ran(output, none_ran, all_skipped):
    assert (ran_no_test(output), skipped_all(output)) == (none_ran, all_skipped)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("./missing {test}", "Cannot run ./missing"),
        ("make && ./t", "without a shell"),
        ("'a", "quote"),
        (" ", "empty"),
    ],
)
def test_a_command_that_cannot_start_is_bad_input(tmp_path, command, words):
    with pytest.raises(InputError, match=words):
        rerun(Subject("t", tmp_path, command=command), range(1))
