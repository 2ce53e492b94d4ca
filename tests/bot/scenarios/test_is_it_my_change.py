import time
from dataclasses import replace

import pytest

from analyzers.investigations import Cause
from gpu_runner.protocol import Outcome
from tests.support.reports import (
    A100,
    LAUNCH,
    SHAPE,
    TOLERANCE,
    RunnerCalls,
    investigated,
    junit,
    red,
    reran,
    row,
)

NO_SUCH_TEST = Outcome(problem="no_such_test", detail="No test is called test_sum.")


@pytest.mark.parametrize(
    ("head", "base", "answer"),
    [
        (reran(100, 10_000), reran(90, 10_000), "It also failed without this pull request."),
        (reran(400, 10_000), reran(90, 10_000), "It was made worse by this pull request."),
        (reran(100, 10_000), reran(0, 10_000), "It was broken by this pull request."),
        (reran(10_000, 10_000), reran(90, 10_000), "It was broken by this pull request."),
        (reran(2, 10_000), reran(0, 10_000), "It failed too rarely to compare with the base."),
        (reran(6, 10_000), reran(1, 10_000), "It failed too rarely to compare with the base."),
        (reran(4, 4), reran(1, 4), "It failed too rarely to compare with the base."),
        (reran(50, 50), reran(50, 50), "It also failed without this pull request."),
        (reran(10_000, 10_000, SHAPE), reran(90, 10_000), "It did not fail again."),
        (
            reran(50, 50, unpinned=True),
            reran(50, 50, unpinned=True),
            "It could not be compared with the base.",
        ),
        (reran(100, 10_000), NO_SUCH_TEST, "It was added by this pull request."),
        (
            reran(100, 10_000),
            reran(10_000, 10_000, "ImportError: no module"),
            "It could not be compared with the base.",
        ),
        (
            reran(100, 10_000),
            Outcome(problem="build", detail="The build failed."),
            "It could not be compared with the base.",
        ),
    ],
)
def test_the_headline_answers_from_both_commits(bot, pr, runner, head, base, answer):
    bot.deliver(red(pr))
    on_head, on_base = runner.answer(head, base)

    assert pr.findings.splitlines()[1].endswith(answer)
    assert (on_base.work.source.commit, on_base.work.first_seed) == (pr.base, on_head.work.first_seed)


@pytest.mark.parametrize(
    ("cause", "flaky"), [(Cause.PRECISION, True), (Cause.BUG, False), (Cause.INCONCLUSIVE, False)]
)
def test_only_an_investigation_can_call_a_test_flaky(bot, pr, runner, cause, flaky):
    bot.deliver(red(pr))
    runner.answer(reran(100, 10_000), reran(90, 10_000))
    assert "already flaky" not in pr.findings

    runner.answer(investigated(cause))
    assert ("already flaky" in pr.findings) == flaky
    assert "guess" not in pr.findings


def test_not_reproduced_is_not_flaky_and_keeps_its_hint(bot, pr, runner):
    bot.deliver(red(pr))
    runner.answer(reran(0, 10_000), investigated(Cause.STABLE))

    assert "It did not fail again." in pr.findings
    assert all(words in row(pr.findings, "test_sum") for words in ("did not fail in 10,000", "`rtol=4.8e-7`"))


def test_another_fault_in_the_same_test_lends_it_neither_rate_nor_fix(bot, pr, runner):
    bot.deliver(red(pr, {"test_sum": SHAPE}))
    runner.answer(reran(100, 10_000), reran(90, 10_000), investigated(Cause.TOLERANCE, patch="+ patch"))

    assert "never failed in this way in 10,000" in row(pr.findings, "test_sum")
    assert "It failed in other ways" in pr.findings
    assert "proven" not in pr.findings.lower()


def test_code_from_elsewhere_gives_no_verdict_and_names_the_setting(bot, pr, runner):
    stale = {"code_from_commit": False, "foreign_modules": {"ops": "/venv/site-packages/ops/__init__.py"}}
    bot.deliver(red(pr))
    runner.answer(reran(100, 10_000).model_copy(update=stale))

    assert "It could not be compared with the base." in pr.findings
    assert "did not load this commit's code" in row(pr.findings, "test_sum")
    assert "Add a `build` command" in pr.findings
    assert runner.claim() is None


def test_trials_that_pass_state_on_get_no_interval(bot, pr, runner):
    bot.deliver(red(pr))
    runner.answer(reran(9000, 10_000, carried_over=True))

    assert "9,000 of 10,000 trials. Those trials shared a process" in row(pr.findings, "test_sum")


@pytest.mark.parametrize(
    ("outcome", "words"),
    [
        (reran(100, 10_000, unpinned=True), "varied a seed that CI keeps fixed"),
        (reran(100, 10_000, drawn_once=True), "shared data that CI draws anew"),
        (reran(0, 10_000, pinned=True, drawn_once=True), "passes on one draw of its data"),
    ],
)
def test_a_rate_on_inputs_unlike_cis_says_so(bot, pr, runner, outcome, words):
    bot.deliver(red(pr))
    runner.answer(outcome)

    assert words in row(pr.findings, "test_sum")


def test_the_rate_with_shared_data_drawn_anew_replaces_that_of_one_draw(bot, pr, runner):
    bot.deliver(red(pr))
    runner.answer(reran(900, 10_000, drawn_once=True), reran(900, 10_000, drawn_once=True))
    runner.answer(investigated(Cause.PRECISION))

    assert "failed 10 of 1,000 trials" in row(pr.findings, "test_sum")


def test_a_pinned_seed_gets_no_interval(bot, pr, runner):
    bot.deliver(red(pr))
    runner.answer(reran(0, 10_000, pinned=True))

    assert "passes on its pinned seed" in row(pr.findings, "test_sum")
    assert "%" not in row(pr.findings, "test_sum")


def test_the_merge_commit_is_compared_with_its_own_base_parent(bot, repo, pr, runner):
    repo.push_main({"moved": "on"})
    pr.push()
    bot.deliver(pr.finish_run({"junit": junit({"test_sum": TOLERANCE}, properties={"GITHUB_SHA": pr.merge})}))
    on_head, on_base = runner.answer(reran(100, 10_000), reran(90, 10_000))

    assert on_head.work.source.merge_commit == pr.merge
    assert on_base.work.source.commit == repo.main != pr.base
    assert f"On the merge commit `{pr.merge[:7]}`" in pr.findings


def test_a_fork_learns_of_a_flake_on_the_base_without_its_code_running(bot, repo, runner):
    pr = repo.open_pull(fork=True)
    bot.deliver(pr.finish_run({"junit": junit({"test_sum": TOLERANCE}, properties={"GITHUB_SHA": pr.merge})}))
    ran = runner.answer(reran(90, 10_000), investigated(Cause.TOLERANCE))

    assert {(job.work.source.commit, job.work.source.merge_commit) for job in ran} == {(pr.base, None)}
    assert runner.claim() is None
    assert "It was already flaky." in pr.findings
    assert "on the base" in row(pr.findings, "test_sum")
    assert "only when a maintainer" in pr.findings


def test_a_runner_that_differs_from_ci_is_pointed_out(bot, pr):
    stated = {"gpu": "Tesla T4", "cudnn_version": "7.6.5", "numpy": "2.1"}
    bot.deliver(pr.finish_run({"junit": junit({"test_sum": TOLERANCE}, properties=stated)}))
    outcome = reran(0, 10_000, versions={"numpy": "2.1.3"}).model_copy(update={"devices": (A100,)})
    RunnerCalls(bot, devices=(A100,)).answer(outcome)

    assert (
        "It has device `NVIDIA A100` where CI has `Tesla T4` and cudnn `8.9` where CI has `7.6.5`."
        in pr.findings
    )


def test_a_gpu_failure_never_passes_on_a_runner_without_one(bot, pr, runner):
    bot.deliver(red(pr, {"test_range": LAUNCH}))

    assert runner.claim() is None
    bot.work()
    assert "because it needs a GPU" in row(pr.findings, "test_range")


def test_a_gpu_failure_waits_for_the_runner_that_has_one(bot, pr, runner):
    with_gpu = RunnerCalls(bot, "gpu-2", devices=(A100,))
    with_gpu.claim()
    bot.deliver(red(pr, {"test_range": LAUNCH}))

    assert runner.claim() is None
    assert with_gpu.claim().work.case.name == "test_range"


def test_a_failed_set_up_is_reported_with_the_end_of_its_log(bot, pr, runner):
    bot.deliver(red(pr))
    runner.answer(
        Outcome(problem="setup", detail="The set-up command failed.", log="x\n" * 5000 + "no such package")
    )

    assert "because the set-up failed" in row(pr.findings, "test_sum")
    assert "no such package\n```" in pr.findings
    assert "`rtol=4.8e-7`" in row(pr.findings, "test_sum")


def failing_at(**lines):
    """A rerun with one tolerance check failing at each line, on the seeds given for it."""
    groups = [
        replace(reran(100, 10_000, TOLERANCE.replace(":12:", f":{line[4:]}:")).rerun.groups[0], seeds=seeds)
        for line, seeds in lines.items()
    ]
    return reran(100 * len(groups), 10_000, groups=tuple(groups))


@pytest.mark.parametrize(
    ("base", "answer"),
    [
        (failing_at(line30=(5, 6)), "broken by this pull request."),
        (failing_at(line28=(5, 6)), "broken by this pull request."),
        (failing_at(line10=(1, 2), line28=(5, 6)), "also failed without this pull request."),
    ],
)
def test_another_check_that_failed_on_the_base_does_not_clear_the_change(bot, pr, runner, base, answer):
    bot.deliver(red(pr))
    runner.answer(failing_at(line12=(1, 2), line30=(5, 6)), base)

    assert pr.findings.splitlines()[1].endswith(answer)


def test_the_replay_command_shows_the_fault_that_ci_saw(bot, pr, runner):
    bot.deliver(red(pr))
    runner.answer(failing_at(line30=(0, 1), line12=(5, 6)))

    assert "--seed 5 -n 1" in pr.findings


def test_trials_that_fail_first_in_another_way_give_no_interval(bot, pr, runner):
    bot.deliver(red(pr))
    runner.answer(reran(10_000, 10_000, SHAPE))

    assert "10,000 trials. It failed in other ways in 10,000 trials." in row(pr.findings, "test_sum")


def test_a_later_investigation_that_misses_a_bug_does_not_make_it_flaky(bot, pr, runner):
    bot.deliver(red(pr))
    runner.answer(reran(100, 10_000), reran(90, 10_000), investigated(Cause.BUG))
    bot.deliver(pr.comment("/flaky investigate"))
    runner.answer(investigated(Cause.TOLERANCE))

    assert "already flaky" not in pr.findings
    assert "Another investigation of this commit found a real bug" in pr.replies[0]


def test_a_forks_test_that_the_runner_cannot_find_is_not_called_new(bot, repo, runner):
    pr = repo.open_pull(fork=True)
    bot.deliver(red(pr))
    runner.answer(NO_SUCH_TEST)

    assert "It was not rerun." in pr.findings
    assert "No test is called" in pr.findings


def test_trials_on_a_gpu_that_turned_out_faulty_are_not_counted(bot, pr, runner):
    bot.deliver(red(pr))
    runner.answer(reran(100, 5000).model_copy(update={"problem": "device"}))

    assert "because the GPU is faulty" in row(pr.findings, "test_sum")


@pytest.mark.parametrize("first_base", [reran(1, 10_000), None])
def test_a_longer_rerun_runs_a_base_again_that_was_too_short_or_cancelled(bot, repo, pr, runner, first_base):
    repo.configure("[budget]\ninvestigate_seconds = 0")
    bot.deliver(red(pr))
    runner.answer(reran(6, 10_000), *filter(None, [first_base]))
    bot.deliver(pr.comment("/flaky cancel"), pr.comment("/flaky rerun 100k"))
    _, base = runner.answer(reran(50, 100_000), reran(9, 100_000))

    assert (base.work.source.commit, base.work.trials) == (pr.base, 100_000)
    assert "It was made worse by this pull request." in pr.findings
    assert "fails more often because of this pull request" in pr.replies[1]


@pytest.mark.parametrize("event", ["push", "issue_comment", "workflow_run"])
def test_a_run_on_the_default_branch_cannot_name_a_forks_commit_to_test(bot, repo, runner, event):
    fork = repo.open_pull(fork=True)
    bot.deliver(repo.finish_run({f"junit-{fork.head}": junit({"test_sum": TOLERANCE})}, event=event))

    sources = [(job.work.source.commit, job.work.source.merge_commit) for job in iter(runner.claim, None)]
    assert sources == ([(repo.main, None)] if event == "push" else [])


def test_a_real_bug_is_counted_as_one_and_comes_before_the_flakes(bot, pr, runner):
    bot.deliver(red(pr, {"test_flake": TOLERANCE, "test_bug": TOLERANCE}))
    rate = reran(100, 10_000)
    runner.answer(rate, rate, rate, investigated(Cause.TOLERANCE), rate, investigated(Cause.BUG))

    assert "2 tests failed: 1 found a real bug and 1 was already flaky." in pr.findings
    assert pr.findings.index("`test_bug`") < pr.findings.index("`test_flake`")


def test_a_pinned_test_lists_no_failing_seeds(bot, pr, runner):
    bot.deliver(red(pr))
    runner.answer(reran(100, 100, pinned=True))

    assert "so any trial shows the failure" in pr.findings
    assert "failing seeds" not in pr.findings


def test_a_fork_is_not_blamed_for_lacking_a_fix_that_its_base_has_gained(bot, repo, runner):
    pr = repo.open_pull(fork=True)
    branched_at = pr.base
    repo.push_main({"the": "fix"})
    pr.base = repo.main
    bot.deliver(red(pr))
    runner.answer(reran(0, 10_000))
    bot.deliver(pr.comment("/flaky rerun"))
    runner.answer(reran(100, 10_000))
    assert "by this pull request" not in pr.findings

    [base] = runner.answer(reran(90, 9000))
    assert base.work.source.commit == branched_at
    assert "It also failed without this pull request." in pr.findings


@pytest.mark.parametrize("mishap", ["closed", "set-up"])
def test_a_new_ci_run_takes_up_what_was_cancelled_or_could_not_be_set_up(bot, repo, pr, runner, mishap):
    bot.deliver(red(pr))
    if mishap == "set-up":
        runner.answer(Outcome(problem="setup", detail="The set-up command failed."))
        repo.configure('setup = "make"')
    else:
        runner.answer(reran(100, 10_000))
        bot.deliver(pr.close())
        pr.state = "open"
    repo.clock = time.time() + 1
    bot.deliver(red(pr, seconds=0), red(pr, workflow="GPU", seconds=0))
    runner.answer(reran(100, 10_000), reran(90, 10_000), investigated(Cause.TOLERANCE))

    assert "It was already flaky." in pr.findings
    assert runner.claim() is None
