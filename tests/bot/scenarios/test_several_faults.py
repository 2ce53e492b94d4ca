"""One fault's rate and cause must not excuse another in the same test."""

import pytest

from analyzers.failures.diagnose import diagnose
from analyzers.investigations import Cause
from bot.findings.fault import Fault
from bot.store.runs import Run
from tests.support.reports import (
    NOT_NUMERIC,
    SHAPE,
    TOLERANCE,
    breach,
    green,
    investigated,
    junit,
    red,
    reran,
)

OTHER_LINE = TOLERANCE.replace(":12:", ":40:")


def matrix(pr, *texts):
    return pr.finish_run({f"junit-{index}": junit({"test_sum": text}) for index, text in enumerate(texts)})


def show_a_flake(runner, text=TOLERANCE):
    runner.answer(reran(100, 10_000, text), reran(90, 10_000, text), investigated(Cause.TOLERANCE, text=text))


@pytest.mark.parametrize(
    ("other", "headline"),
    [(OTHER_LINE, "It did not fail again."), (NOT_NUMERIC, "It failed in a way that is not numeric.")],
)
def test_a_flake_in_one_matrix_job_does_not_excuse_another_jobs_failure(bot, pr, runner, other, headline):
    bot.deliver(matrix(pr, TOLERANCE, other))
    show_a_flake(runner)

    assert pr.findings.splitlines()[1].endswith(f"1 test failed. {headline}")
    assert pr.findings.count("is flaky, and not because") == pr.findings.count("Because.") == 1


@pytest.mark.parametrize(
    ("in_ci", "on_the_runner", "tested", "counted"),
    [
        (breach("check(gradient)", 40), breach("check(total)", 12), "head", 0),
        (breach("check(total)", 40), breach("check(total)", 12), "head", 100),
        (OTHER_LINE, TOLERANCE, "merge", 0),
        (OTHER_LINE, TOLERANCE, "head", 100),
    ],
)
def test_another_lines_failures_count_only_if_the_check_may_have_moved(in_ci, on_the_runner, tested, counted):
    fault = Fault(diagnose(in_ci), Run.model_construct(pull=1, merge_sha="merge"), frozenset())
    outcome = reran(100, 10_000, on_the_runner).model_copy(update={"tested_commit": tested})

    assert fault.tally(outcome, outcome.rerun).failures == counted


def test_a_rare_flake_does_not_explain_a_failure_in_every_matrix_job(bot, pr, runner):
    bot.deliver(matrix(pr, *[TOLERANCE] * 3))
    show_a_flake(runner)
    assert "It was already flaky." in pr.findings

    bot.deliver(matrix(pr, *[TOLERANCE] * 6))
    assert "It could not be compared with the base." in pr.findings
    assert "cannot explain a failure in 6 of CI's reports" in pr.findings


def test_a_reply_knows_each_fault_that_ci_saw(bot, pr, runner):
    bot.deliver(matrix(pr, TOLERANCE, SHAPE), pr.comment("/flaky rerun"))
    runner.answer(reran(100, 10_000))

    assert "failed again as it did in CI" in pr.replies[0]


def test_a_test_is_not_fixed_while_one_of_its_faults_was_never_reproduced(bot, pr, runner):
    bot.deliver(matrix(pr, OTHER_LINE, TOLERANCE))
    show_a_flake(runner)
    bot.deliver(pr.push(), green(pr), pr.comment("/flaky rerun"))
    runner.answer(reran(0, 10_000))

    assert "does not show a fix" in pr.replies[0]


@pytest.mark.parametrize("in_ci", [True, False])
def test_a_clean_run_shows_no_fix_on_a_commit_that_has_failed(bot, pr, runner, in_ci):
    bot.deliver(red(pr))
    runner.answer(reran(5000, 10_000))
    bot.deliver(pr.push(), red(pr) if in_ci else pr.comment("/flaky rerun 100k"))
    runner.answer(reran(0 if in_ci else 3, 10_000))
    bot.deliver(pr.comment("/flaky rerun 100"))
    runner.answer(reran(0, 100))

    assert "**is not fixed.**" in pr.replies[-1]
