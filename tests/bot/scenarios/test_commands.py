import pytest

from analyzers.investigations import Cause
from tests.support.reports import A100, SHAPE, TOLERANCE, green, investigated, red, reran, row


@pytest.fixture
def quiet_repo(repo):
    """No automatic reruns, so that every job is a command's."""
    repo.configure("[budget]\ntests = 0")
    return repo


def test_a_rerun_gets_a_reaction_and_one_reply_that_becomes_its_result(bot, quiet_repo, pr, runner):
    command = pr.comment("/flaky rerun 100000")
    bot.deliver(red(pr), command, command)
    assert quiet_repo.reactions == [(command.payload["comment"]["id"], "eyes")]

    job = runner.claim()
    assert (job.work.trials, job.work.source.commit) == (100_000, pr.head)
    runner.beat(job, reran(250, 25_000, trial_seconds=20.0))
    bot.work()
    assert "25,000 of 100,000 trials, 250 failed so far; about 60 s left" in pr.replies[0]

    runner.finish(job, reran(1000, 100_000))
    bot.work()
    [reply] = pr.replies
    assert "1,000 of 100,000 trials (95% interval: 0.94–1.1%)" in reply
    assert "1,000 of 100,000" in row(pr.findings, "test_sum")


@pytest.mark.parametrize(
    ("typed", "chosen"),
    [
        ("", ["test_pad[f16]", "test_pad_more", "test_pad[f32]"]),
        ("test_pad", ["test_pad[f16]", "test_pad[f32]"]),
        ("pad_more", ["test_pad_more"]),
        ("TEST_PAD[F32]", ["test_pad[f32]"]),
        ("tests/test_ops.py::test_pad_more", ["test_pad_more"]),
        ("tests/other.py::test_pad", ["tests/other.py::test_pad"]),
    ],
)
def test_a_name_picks_among_the_suspects_or_goes_to_the_runner_as_typed(
    bot, quiet_repo, pr, runner, typed, chosen
):
    failures = {"test_pad[f16]": TOLERANCE, "test_pad[f32]": TOLERANCE, "test_pad_more": SHAPE}
    bot.deliver(red(pr, failures), pr.comment(f"/flaky rerun 10 {typed}"))

    assert [job.work.case.name for job in iter(runner.claim, None)] == chosen


@pytest.mark.parametrize(
    ("after", "words"),
    [
        (reran(0, 100_000), "**is fixed.**"),
        (reran(0, 20_000), "It takes 50,000 clean trials to show a fix"),
        (reran(3, 100_000), "still fails"),
        (reran(3, 100_000, SHAPE), "not in the way that it did in CI"),
        (reran(0, 100_000).model_copy(update={"devices": (A100,)}), "on other hardware"),
        (reran(0, 100_000, pinned=True), "Every trial saw the same inputs"),
    ],
)
def test_a_rerun_after_a_green_push_is_compared_with_the_earlier_rate(bot, pr, runner, after, words):
    bot.deliver(red(pr))
    runner.answer(reran(2, 10_000))
    bot.deliver(pr.push(), green(pr), pr.comment(f"/flaky rerun {after.rerun.trials}"))
    [job] = runner.answer(after)

    assert job.work.source.commit == pr.head
    assert words in pr.replies[0]


@pytest.mark.parametrize(("before", "trials"), [(reran(5000, 10_000, SHAPE), 100), (reran(1, 10), 100)])
def test_another_faults_rate_or_a_single_failure_cannot_show_a_fix_early(bot, pr, runner, before, trials):
    bot.deliver(red(pr))
    runner.answer(before)
    bot.deliver(pr.push(), green(pr), pr.comment(f"/flaky rerun {trials}"))
    runner.answer(reran(0, trials))

    assert f"did not fail in {trials} trials" in pr.replies[0]
    assert "is fixed" not in pr.replies[0]


def test_an_investigation_replies_with_its_cause_and_fix(bot, quiet_repo, pr, runner):
    bot.deliver(red(pr), pr.comment("/flaky investigate"))
    [job] = runner.answer(investigated(Cause.TOLERANCE, patch="+ rtol=1e-6"))

    assert job.work.task == "investigate"
    assert all(words in row(pr.replies[0], "test_sum") for words in ("is flaky", "Because.", "has proven it"))


@pytest.mark.parametrize("login", ["stranger", "unknown"])
@pytest.mark.parametrize("text", ["/flaky rerun test_sum", "/flaky investigate test_sum", "/flaky cancel"])
def test_only_people_who_can_write_start_or_cancel_work(bot, pr, login, text):
    bot.deliver(red(pr), pr.comment(text, login))

    assert "write permission" in pr.replies[0]
    assert (bot.count("jobs"), bot.count("jobs", "state = 'queued'")) == (1, 1)


def test_edits_bots_quotes_and_plain_issues_are_ignored(bot, pr):
    on_issue = pr.comment("/flaky help")
    del on_issue.payload["issue"]["pull_request"]
    bot.deliver(
        pr.comment("/flaky help", action="edited"),
        pr.comment("/flaky help", "other[bot]", user_type="Bot"),
        pr.comment("> /flaky help\n\nWhy?"),
        on_issue,
    )

    assert bot.count("tasks") == 0


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("/flaky help", "These commands work"),
        ("/flaky retun", "Did you mean `/flaky rerun`?"),
        ("/flaky rerun 0", "`0` is not a count"),
        ("/flaky rerun 2m test_sum", "over this repository's limit of 100,000"),
        ("/flaky rerun", "name the test to run"),
    ],
)
def test_a_mistake_is_answered_with_the_usage(bot, pr, text, words):
    bot.deliver(pr.comment(text))

    [reply] = pr.replies
    assert words in reply
    assert "`/flaky rerun [N] [TEST]`" in reply
    assert bot.count("jobs") == 0


def test_a_reply_repeats_what_was_understood_and_a_stray_word_is_asked_about(bot, quiet_repo, pr, runner):
    typed = ["sum 10 K", "1 million", "1000 danke", "1000 `danke`"]
    bot.deliver(red(pr), *(pr.comment(f"/flaky rerun {one}") for one in typed))

    started = {(job.work.case.name, job.work.trials) for job in iter(runner.claim, None)}
    assert started == {("test_sum", 10_000), ("danke", 1000)}
    ran, too_many, stray, _ = pr.replies
    assert "10,000 trials" in ran
    assert "test_sum" in ran
    assert "read as `/flaky rerun 1000000`. 1,000,000 trials is over" in too_many
    assert "Is `danke` a test?" in stray


def test_cancel_stops_the_runner_and_keeps_what_it_counted(bot, quiet_repo, pr, runner):
    bot.deliver(red(pr), pr.comment("/flaky rerun 100k"))
    job = runner.claim()
    runner.beat(job, reran(5, 3000))
    bot.deliver(pr.comment("/flaky cancel"))

    assert not runner.beat(job)
    rerun_reply, cancel_reply = pr.replies
    assert "5 of 3,000" in rerun_reply
    assert "cancelled after 3,000 trials" in rerun_reply
    assert "Cancelled 1 job." in cancel_reply


def test_a_fork_runs_on_a_maintainers_command_untrusted(bot, quiet_repo, runner):
    pr = quiet_repo.open_pull(fork=True)
    bot.deliver(red(pr), pr.comment("/flaky rerun"))

    source = runner.claim().work.source
    assert (source.commit, source.trusted) == (pr.head, False)


@pytest.mark.parametrize("ci_finished_first", [False, True])
def test_a_fork_pushed_after_the_command_does_not_run(bot, quiet_repo, runner, ci_finished_first):
    pr = quiet_repo.open_pull(fork=True)
    bot.deliver(red(pr))
    command = pr.comment("/flaky rerun")
    pr.push({"conftest.py": "steal()"})
    bot.deliver(*([red(pr)] if ci_finished_first else []), command)

    assert runner.claim() is None
    assert "may have changed since your command" in pr.replies[0]


def test_a_fork_pushed_back_after_the_command_to_a_commit_that_ci_ran_does_not_run(
    bot, github, quiet_repo, runner
):
    pr = quiet_repo.open_pull({"conftest.py": "steal()"}, fork=True)
    bot.deliver(red(pr))
    unseen = pr.head
    bot.deliver(pr.push({"conftest.py": ""}))
    github.deliver(pr.comment("/flaky rerun"))
    pr.head, pr.pushed_at = unseen, quiet_repo.tick()
    bot.deliver(quiet_repo.event("pull_request", "synchronize", pull_request=pr.json))

    assert runner.claim() is None


def test_a_closed_pull_request_stops_its_work_and_takes_no_more(bot, pr, runner):
    bot.deliver(red(pr))
    job, before = runner.claim(), pr.findings
    bot.deliver(pr.close())
    assert not runner.beat(job)

    bot.deliver(pr.comment("/flaky rerun"), red(pr, {"test_nms": SHAPE}, workflow="GPU"))
    assert runner.claim() is None
    assert "closed" in pr.replies[0]
    assert pr.findings == before
