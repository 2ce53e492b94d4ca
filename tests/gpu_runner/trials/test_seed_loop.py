"""A command that takes many seeds in one process."""

import sys

import pytest

from gpu_runner.trials.rerun import rerun
from gpu_runner.trials.subject import Subject

LOOP = """
import os, sys, time
print(file=open("starts", "a"), flush=True)
results = open(os.environ["NUMFLAKE_RESULTS"], "a", buffering=1)
for seed in map(int, open(os.environ["NUMFLAKE_SEEDS"])):
    verdict = "passed"
    {trial}
    print(verdict, seed, file=results)
{end}
"""


@pytest.fixture
def run(tmp_path):
    def run(trial, seeds, end="", timeout=60, **options):
        (tmp_path / "loop.py").write_text(LOOP.format(trial=trial, end=end))
        subject = Subject("t", tmp_path, command=f"{sys.executable} -S loop.py", timeout=timeout)
        return rerun(subject, seeds, **options), len((tmp_path / "starts").read_text())

    return run


@pytest.mark.parametrize("jobs", [1, 2])
def test_each_seed_gets_its_own_verdict_and_text_from_one_process(run, jobs):
    trial = """if seed % 500 == 7: verdict = f"AssertionError: expected:<1.5> but was:<1.5{seed}>\\nfailed"
    if seed == 9: verdict = 'skipped'"""

    result, starts = run(trial, range(2000), jobs=jobs)

    assert (result.trials, result.skipped, result.failing_seeds) == (1999, 1, (7, 507, 1007, 1507))
    assert [(group.diagnosis.kind, group.count) for group in result.groups] == [("tolerance", 4)]
    assert (starts, result.warnings) == (jobs, ())


@pytest.mark.parametrize(
    ("trial", "kind"),
    [("os.abort()", "crash"), ("time.sleep(600)", "timeout"), ("raise KeyError(seed)", "other")],
)
def test_the_seed_that_was_due_fails_and_a_new_process_takes_the_rest(run, trial, kind):
    result, starts = run(f"if seed == 40: {trial}", range(100), timeout=3 if kind == "timeout" else 60)

    assert (result.trials, result.failing_seeds, starts) == (100, (40,), 2)
    assert result.groups[0].diagnosis.kind == kind


def test_a_loop_that_stops_at_a_failure_that_it_reported_blames_no_other_seed(run):
    result, _ = run("if seed == 4: sys.exit(print('failed 4', file=results) or 1)", range(9))

    assert (result.trials, result.failing_seeds) == (9, (4,))


@pytest.mark.parametrize(
    ("trial", "end", "words"),
    [
        ("if seed == 3: continue", "", "reported seed 4 where seed 3 was due"),
        ("pass", "sys.exit(1)", "reported no failure, though the command exited with 1"),
    ],
)
def test_a_loop_that_cannot_be_believed_is_an_error(run, trial, end, words):
    assert words in run(trial, range(9), end)[0].error
