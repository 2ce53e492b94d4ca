"""Against a server that has only the routes and fields that numflake cannot do without."""

import time

import pytest

from bot.common.calendar import DAY
from bot.findings.weekly.summary import summarise
from bot.store import repositories, retention, tasks
from bot.worker.schedule import queue_periodic_work
from tests.standin.repository import Event, Pull
from tests.support.reports import SHAPE, red, reran, row

OPTIONAL = "/search/|/compare/|/git/|/jobs$|check-runs|/deliveries|/installation$|/reactions|GET .*/issues$"


@pytest.fixture(autouse=True)
def sparse(github):
    github.fail(OPTIONAL, 404, times=float("inf"))


def test_the_comment_and_commands_work_and_nothing_is_set_aside(bot, pr, runner):
    event, command = red(pr), pr.comment("/flaky rerun 100k")
    event.payload["workflow_run"]["pull_requests"] = [{"number": pr.number}]
    del event.payload["workflow_run"]["head_repository"]["id"], command.payload["repository"]["clone_url"]
    bot.deliver(event, command)
    queue_periodic_work(bot.db, time.time())
    jobs = runner.answer(reran(1000, 100_000), reran(100, 10_000), reran(1000, 100_000))

    assert all(job.work.source.clone_url for job in jobs)
    assert "not because of this pull request" in row(pr.findings, "test_sum")
    assert "1,000 of 100,000" in pr.replies[0]
    assert tasks.all_set_aside(bot.db) == []


def test_a_missing_route_does_not_uninstall_the_app(bot, github, pr, runner):
    bot.deliver(red(pr))
    github.fail("/pulls/", 404)
    bot.deliver(red(pr, {"test_nms": SHAPE}, workflow="GPU"))

    assert "test_nms" in pr.findings
    assert bot.count("jobs", "state = 'cancelled'") == 0


def test_a_removal_is_taken_from_its_event(bot, repo, pr, runner):
    bot.deliver(red(pr))
    removal = {"action": "removed", "installation": {"id": repo.installation}}
    bot.deliver(Event("installation_repositories", removal | {"repositories_removed": [{"id": repo.id}]}))

    assert runner.claim() is None


def test_a_waiting_job_costs_no_requests(bot, github, pr):
    bot.deliver(red(pr))
    before = github.count("/repos/")
    for _ in range(3):
        queue_periodic_work(bot.db, time.time())
        bot.work()

    assert github.count("/repos/") == before


@pytest.mark.parametrize("years", [-3, 3])
def test_a_run_with_an_impossible_time_counts_in_the_week_that_it_came(bot, repo, pr, years):
    repo.clock += years * 365 * DAY
    bot.deliver(red(pr))
    retention.prune(bot.db, time.time())

    assert len(summarise(bot.db, repositories.by_id(bot.db, repo.id), time.time()).ranked) == 1


def test_commits_keep_their_order_when_their_runs_start_in_the_same_second(bot, pr):
    late = red(pr, {"test_old": SHAPE}, created_at="2025-01-01T00:00:00Z")
    pr.push()
    newer = red(pr, {"test_new": SHAPE}, created_at="2025-01-01T00:00:00Z")
    pr.push()
    bot.deliver(newer, late)

    assert "test_old" not in pr.findings


@pytest.mark.parametrize("pushed", [False, True])
def test_a_fork_with_no_push_time_runs_only_at_the_head_that_was_known(
    bot, repo, runner, monkeypatch, pushed
):
    monkeypatch.setattr(Pull, "source", {"full_name": "stranger/kernels"})
    pr = repo.open_pull(fork=True)
    command = pr.comment("/flaky rerun")
    bot.deliver(red(pr))
    if pushed:
        pr.push()
    bot.deliver(command)

    assert bot.count("jobs", "side = 'head'") == (0 if pushed else 1)
