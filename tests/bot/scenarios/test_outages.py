"""A fault that passes, on a runner or at GitHub, ends no job for good."""

import time

from bot.store import jobs, leases
from gpu_runner.protocol import Outcome
from tests.support.reports import TOLERANCE, junit, red, reran

OUTAGE = Outcome(problem="checkout", detail="The runner could not reach the repository.", transient=True)


def skip_the_wait(bot):
    """Gives the seconds that were left of it."""
    [(retry_at,)] = bot.db.execute("SELECT max(retry_at) FROM jobs")
    bot.db.execute("UPDATE jobs SET retry_at = 0")
    return retry_at - time.time()


def rerun_ci_later(bot, pr, first):
    bot.db.execute("UPDATE jobs SET finished_at = ?", [pr.repository.clock - 1])
    bot.deliver(red(pr, again=first))


def test_a_job_that_meets_an_outage_is_tried_again_from_its_checkpoint_and_the_comment_says_so(
    bot, pr, runner
):
    bot.deliver(red(pr))
    job = runner.claim()
    runner.beat(job, reran(40, 4000))
    runner.finish(job, OUTAGE)
    bot.work()
    assert "could not reach the repository. numflake keeps trying" in pr.findings

    skip_the_wait(bot)
    [again] = runner.answer(reran(100, 10_000))
    assert (again.id, again.resume.rerun.trials) == (job.id, 4000)
    assert "100 of 10,000" in pr.findings
    assert "keeps trying" not in pr.findings


def test_the_waits_grow_until_it_gives_up_and_then_a_new_ci_run_starts_again(bot, pr, runner):
    first = red(pr)
    bot.deliver(first)
    bot.db.execute("UPDATE jobs SET retries = ?", [leases.MAX_RETRIES - 1])
    runner.answer(OUTAGE)
    assert runner.claim() is None
    assert leases.LONGEST_RETRY_SECONDS / 2 < skip_the_wait(bot) <= leases.LONGEST_RETRY_SECONDS

    runner.answer(OUTAGE)
    assert bot.idle()
    assert "keeps trying" not in pr.findings

    rerun_ci_later(bot, pr, first)
    assert runner.claim().id == 2


def test_a_build_that_fails_by_itself_is_not_tried_again(bot, pr, runner):
    first = red(pr)
    bot.deliver(first)
    runner.answer(Outcome(problem="build", detail="The build command failed with exit status 2."))
    rerun_ci_later(bot, pr, first)

    assert bot.idle()


def test_a_private_repositorys_job_outlasts_a_time_without_tokens(bot, github, runner):
    pr = github.create_repository("acme/secret", private=True).open_pull()
    bot.deliver(red(pr))
    github.fail("access_tokens", times=2 * leases.MAX_LOST_LEASES)
    for _ in range(2 * leases.MAX_LOST_LEASES):
        assert runner.claim() is None
        skip_the_wait(bot)
    bot.work()

    assert "GitHub gave no token" in pr.findings
    assert jobs.get(bot.db, 1).unfinished
    assert runner.claim().git_token


def test_an_outage_does_not_leave_a_merge_commit_compared_with_an_older_base(bot, github, repo, pr, runner):
    repo.push_main({"broken": "since the pull request began"})
    pr.push()
    bot.deliver(
        pr.finish_run({"junit": {"junit.xml": junit({"test_sum": TOLERANCE}), "GITHUB_SHA": pr.merge}})
    )
    github.fail("/git/commits/", times=5)

    _, on_base = runner.answer(reran(50, 50), reran(50, 50))

    assert on_base.work.source.commit == repo.main != pr.base
