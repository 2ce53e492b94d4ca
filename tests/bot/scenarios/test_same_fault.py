"""An earlier verdict, or the base's, stands only for the same check failing by about as much."""

from dataclasses import replace

import pytest

from analyzers.investigations import Cause, Count, FaultReport
from bot.findings.finding import Attribution
from bot.findings.latest import best_finding
from bot.findings.pull import load_findings
from bot.store import pulls, repositories
from tests.support.reports import TOLERANCE, breach, investigated, junit, red, reran, rerun_result

GROSS = TOLERANCE.replace("0.00012207", "3.5").replace("1.1e-07", "0.5").replace("1 / 64", "64 / 64")
SLIGHTLY_LARGER = TOLERANCE.replace("0.00012207", "0.00024414")
OTHER_LINE = TOLERANCE.replace(":12:", ":40:")
NO_SIZE = breach("assert_close(total, expected)", 12)
PATCH = "+ the old patch"


def findings_on(bot, repo, pr):
    repository = repositories.by_id(bot.db, repo.id)
    return load_findings(bot.db, repository, pulls.get(bot.db, repo.id, pr.number)).findings


@pytest.mark.parametrize(
    ("in_ci", "on_base", "is_the_flake"),
    [
        ([SLIGHTLY_LARGER], TOLERANCE, True),
        ([GROSS], TOLERANCE, False),
        ([TOLERANCE, GROSS], TOLERANCE, False),
        ([OTHER_LINE], TOLERANCE, False),
        ([NO_SIZE], NO_SIZE, False),
    ],
)
def test_a_fork_is_cleared_by_the_base_only_for_the_same_fault(
    bot, repo, runner, in_ci, on_base, is_the_flake
):
    pr = repo.open_pull(fork=True)
    bot.deliver(pr.finish_run({f"junit-{n}": junit({"test_sum": text}) for n, text in enumerate(in_ci)}))
    runner.answer(reran(90, 10_000, on_base), investigated(Cause.TOLERANCE, patch=PATCH, text=on_base))

    [finding] = findings_on(bot, repo, pr)
    assert finding.clears_change == (PATCH in pr.findings) == is_the_flake
    assert is_the_flake or "has not been run" in pr.findings


def test_equal_rates_do_not_clear_a_change_whose_error_in_ci_is_far_larger(bot, repo, pr, runner):
    bot.deliver(red(pr, {"test_sum": GROSS}))
    runner.answer(reran(100, 10_000), reran(90, 10_000), investigated(Cause.TOLERANCE, patch=PATCH))

    [finding] = findings_on(bot, repo, pr)
    assert finding.attribution is Attribution.NOT_COMPARED
    assert "absolute error is 3.5" in pr.findings
    assert PATCH not in pr.findings


@pytest.mark.parametrize(("largest", "cleared"), [(2e-4, True), (5e-5, False)])
def test_many_measured_failures_leave_less_room_than_one(bot, repo, runner, largest, cleared):
    pr, base = repo.open_pull(fork=True), rerun_result(90, 10_000)
    bot.deliver(red(pr, {"test_sum": SLIGHTLY_LARGER}))
    runner.answer(reran(90, 10_000, groups=(replace(base.groups[0], largest={"absolute": largest}),)))

    assert findings_on(bot, repo, pr)[0].clears_change == cleared


@pytest.mark.parametrize(("text", "reused"), [(SLIGHTLY_LARGER, True), (GROSS, False)])
def test_an_old_verdict_is_not_lent_to_a_far_larger_error(bot, repo, pr, runner, text, reused):
    bot.deliver(red(pr))
    runner.answer(reran(100, 10_000), reran(90, 10_000), investigated(Cause.TOLERANCE, patch=PATCH))
    bot.deliver(red(repo.open_pull(fork=True), {"test_sum": text}))

    assert bool(best_finding(bot.db, repo.id, "tests.test_ops::test_sum").investigation) == reused


def test_a_rounding_fault_beside_a_bug_keeps_its_own_cause_and_hides_no_bug(bot, repo, pr, runner):
    rounding, wrong = rerun_result(10, 1000).groups[0], rerun_result(10, 1000, OTHER_LINE).groups[0]
    both = rerun_result(20, 1000, groups=(rounding, replace(wrong, seeds=(70, 71))))
    faults = (
        FaultReport(
            "tests/test_ops.py:40", Cause.BUG, "real bug: a tie", "Ties.", False, Count(10, 1000), (70,)
        ),
        FaultReport(
            "tests/test_ops.py:12", Cause.TOLERANCE, "rounding", "Ulps.", True, Count(10, 1000), (0,)
        ),
    )
    outcome = investigated(Cause.BUG)
    found = replace(outcome.investigation, rerun=both, faults=faults)
    bot.deliver(red(pr))
    runner.answer(reran(100, 10_000), reran(90, 10_000), outcome.model_copy(update={"investigation": found}))

    [finding] = findings_on(bot, repo, pr)
    assert finding.investigation.cause is Cause.TOLERANCE
    assert finding.real_bug
    assert "real bug" in pr.findings.partition("<details>")[0]


@pytest.mark.parametrize(("bug_seed", "cleared"), [(7, True), (700, False)])
def test_an_old_flake_does_not_clear_a_change_of_a_rare_bug_beside_it(
    bot, repo, pr, runner, bug_seed, cleared
):
    check = "tests/test_ops.py:12"
    faults = (
        FaultReport(check, Cause.BUG, "real bug: a tie", "Ties.", False, Count(1, 1000), (bug_seed,)),
        FaultReport(check, Cause.TOLERANCE, "rounding", "Ulps.", True, Count(9, 1000), (0,)),
    )
    outcome = investigated(Cause.BUG)
    outcome = outcome.model_copy(update={"investigation": replace(outcome.investigation, faults=faults)})
    bot.deliver(red(pr))
    runner.answer(reran(11, 1000), reran(10, 1000), outcome)

    [finding] = findings_on(bot, repo, pr)
    assert (finding.real_bug, finding.clears_change) == (True, cleared)


@pytest.mark.parametrize(("on_head", "cleared"), [({"requirements.txt": "old"}, True), ({}, False)])
def test_a_change_to_dependencies_that_were_never_installed_is_not_cleared(bot, pr, runner, on_head, cleared):
    bot.deliver(red(pr))
    sides = (on_head, {"requirements.txt": "old"})
    runner.answer(*(reran(100, 10_000).model_copy(update={"uninstalled": files}) for files in sides))

    assert ("not because of this pull request" in pr.findings) is cleared
    assert ("edits a dependency file" in pr.findings) is not cleared
