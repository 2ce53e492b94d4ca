"""Whose work goes first, on a runner and in the worker."""

import threading
import time
from contextlib import closing

from analyzers.investigations import Cause
from bot.common.calendar import DAY
from bot.render.pages.activity import load_activity
from bot.store import retention, tasks
from bot.store.database import transaction
from bot.worker.lanes import Lanes
from gpu_runner.protocol import Outcome
from tests.support.reports import TOLERANCE, investigated, junit, red, reran
from tests.support.system import wait_for

RATE = reran(100, 10_000)


def test_a_pull_request_gets_its_verdict_before_the_next_one_is_begun(bot, repo, pr, runner):
    second = repo.open_pull()
    bot.deliver(red(pr), red(second))

    done = runner.answer(RATE, RATE, investigated(Cause.TOLERANCE), RATE)

    assert [job.work.source.commit for job in done] == [pr.head, pr.base, pr.head, second.head]


def test_a_runner_that_asks_before_the_next_step_is_planned_begins_no_other_verdict(bot, repo, pr, runner):
    bot.deliver(red(pr), red(repo.open_pull()))
    runner.finish(runner.claim(), RATE)

    bot.db.execute("UPDATE tasks SET queued_at = queued_at + 3600 WHERE state = 'queued'")
    assert runner.claim() is None
    bot.db.execute("UPDATE tasks SET queued_at = queued_at - 7200 WHERE state = 'queued'")
    assert runner.claim(), "a worker that is held up must not idle the runner"


def test_repositories_take_turns_on_a_runner(bot, github, repo, runner):
    quiet = github.create_repository("acme/quiet")
    bot.deliver(*(red(repo.open_pull()) for _ in range(3)))
    runner.answer(RATE)
    bot.deliver(red(quiet.open_pull()))

    done = runner.answer(RATE, RATE, RATE)

    assert [job.work.source.repository_id for job in done] == [quiet.id, repo.id, quiet.id]


def test_where_writes_are_scarce_verdicts_go_before_progress_and_check_runs(bot, github, repo, pr, runner):
    def work_without_waiting():
        bot.db.execute("UPDATE tasks SET due_at = 0")
        while bot.step():
            pass

    bot.deliver(red(pr))
    github.requests.clear()
    for _ in range(60):
        bot.pacer.take(repo.installation)
    for outcome in (RATE, RATE, investigated(Cause.TOLERANCE)):
        assert github.count("PATCH") == 0
        runner.finish(runner.claim(), outcome)
        work_without_waiting()
        work_without_waiting()

    assert (github.count("PATCH .*/comments"), github.count("PATCH .*/check-runs")) == (1, 0)
    assert "100 of 10,000" in pr.findings
    github.skipped_seconds += 120
    work_without_waiting()
    assert github.count("PATCH .*/check-runs") == 1


def test_a_repository_whose_requests_hang_holds_up_no_other(bot, github, pr):
    other = github.create_repository("acme/other").open_pull()
    hanging, released = threading.Event(), threading.Event()
    github.fail("acme/kernels/", action=lambda: hanging.set() or released.wait())
    for event in (red(pr), red(pr), red(other)):
        github.deliver(event)

    with closing(Lanes(bot.db, bot.settings)) as lanes:
        try:
            wait_for(lambda: lanes.advance(0.01) or (hanging.is_set() and other.bot_comments()), "a comment")
            assert github.count("acme/kernels/") == 1, "a repository has one task at a time"
        finally:
            released.set()
        wait_for(lambda: lanes.advance(0.01) or pr.bot_comments(), "the slow repository's comment")


def test_a_known_flake_on_the_default_branch_is_rerun_only_once_its_error_is_far_larger(bot, repo, runner):
    def push(text):
        repo.push_main({})
        bot.deliver(repo.finish_run({"junit": junit({"test_sum": text})}))

    push(TOLERANCE)
    runner.answer(RATE, investigated(Cause.TOLERANCE))
    repo.push_main({})
    bot.deliver(repo.finish_run({"junit": junit()}, conclusion="success"))
    push(TOLERANCE)
    assert runner.claim() is None

    push(TOLERANCE.replace("0.00012207", "0.5"))
    assert runner.claim().work.seen.sizes["absolute"] == 0.5


def test_the_jobs_page_lists_queued_jobs_in_the_order_in_which_they_are_handed_out(bot, repo, pr, runner):
    later = [repo.open_pull() for _ in range(2)]
    bot.deliver(red(pr), *map(red, later))
    runner.finish(runner.claim(), Outcome(problem="checkout", detail="No network.", transient=True))
    bot.db.execute("UPDATE jobs SET retry_at = retry_at + 3600 WHERE retries")
    bot.work()
    runner.answer(RATE)
    bot.deliver(later[1].comment("/flaky rerun"))

    listed = [job.id for job in load_activity(bot.db, repo.id).unfinished]
    handed_out = [job.id for job in iter(runner.claim, None)]
    bot.db.execute("UPDATE jobs SET retry_at = 0")
    assert listed == [*handed_out, runner.claim().id]


def test_a_task_that_keeps_killing_the_worker_takes_no_other_down_with_it(bot, github, pr):
    other = github.create_repository("acme/other").open_pull()
    for event in (red(pr), red(other)):
        github.deliver(event)
    # Both were running each time that the worker died.
    bot.db.execute("UPDATE tasks SET attempts = ?", [tasks.DEATHS_IN_COMPANY])
    hanging = github.hang("acme/kernels")

    with closing(Lanes(bot.db, bot.settings)) as lanes:
        lanes.advance(0)
        started = bot.count("tasks", f"attempts > {tasks.DEATHS_IN_COMPANY}")
        hanging.release()
        wait_for(lambda: lanes.advance(0.01) or other.bot_comments(), "the other's comment")
    assert started == 1


def test_pruning_spares_an_old_task_that_another_lane_has_just_asked_for_again(bot, repo, pr, monkeypatch):
    bot.deliver(red(pr))

    def after_a_request(db):
        tasks.request(db, tasks.Duty.PUBLISH_COMMENT, repo.id, pr.number)
        return transaction(db)

    monkeypatch.setattr(retention, "transaction", after_a_request)
    retention.prune(bot.db, time.time() + (retention.DONE_TASKS_DAYS + 1) * DAY)

    assert bot.count("tasks") == bot.count("tasks", "state = 'queued'") == 1
