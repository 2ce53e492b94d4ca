"""Where a failure's text cannot tell, a short rerun decides whether the bot speaks."""

from analyzers.failures.diagnose import diagnose
from gpu_runner.protocol import Outcome
from tests.support.reports import NOT_NUMERIC, TOLERANCE, red, reran, row

BARE = ">       assert ok\nE       assert False\n\ntests/test_ops.py:12: AssertionError"
EXIT = "Test failed with exit code 1"


def screened(outcome, text):
    return outcome.model_copy(update={"screened": diagnose(text)})


def test_the_bot_is_silent_until_a_bare_assertion_proves_numeric(bot, pr, runner):
    bot.deliver(red(pr, {"test_sum": BARE}))
    job = runner.claim()
    assert job.work.screen
    assert pr.bot_comments("pull") == []

    runner.finish(job, screened(reran(100, 10_000, BARE), BARE))
    bot.work()
    base = runner.claim()
    assert not base.work.screen
    runner.finish(base, reran(90, 10_000, BARE))
    bot.work()
    assert "not because of this pull request" in row(pr.findings, "test_sum")

    bot.deliver(red(pr, {"test_sum": BARE}))
    assert "not because of this pull request" in row(pr.findings, "test_sum")


def test_it_stays_silent_and_asks_once_where_no_numbers_are_behind_it(bot, pr, runner):
    bot.deliver(red(pr, {"test_sum": BARE, "test_name": NOT_NUMERIC}))
    runner.answer(Outcome())
    bot.deliver(red(pr, {"test_sum": BARE}))
    assert (pr.bot_comments("pull"), runner.claim()) == ([], None)

    bot.deliver(red(pr, {"test_sum": TOLERANCE}))
    assert not runner.claim().work.screen


def test_an_exit_status_takes_the_name_of_what_the_program_prints(bot, pr, runner):
    bot.deliver(red(pr, {"test_sum": EXIT}))
    runner.answer(screened(reran(100, 10_000), TOLERANCE), reran(0, 10_000))
    assert "is broken by this pull request" in row(pr.findings, "test_sum")
