"""What the real GitHub does and an agreeable one would not: moves, late events, refusals and limits."""

import time

import pytest
import requests

from analyzers.errors import InputError
from analyzers.investigations import Cause
from bot.common.calendar import WEEK
from bot.findings.weekly.summary import summarise
from bot.github.app import App
from bot.github.pacing import Pacer, WritesPaused
from bot.store import gauges, repositories, tasks
from bot.store.tasks import Duty
from bot.worker.context import Context
from bot.worker.duties import weekly
from bot.worker.schedule import queue_periodic_work
from tests.standin.limits import SECONDARY
from tests.support.reports import SHAPE, TOLERANCE, investigated, red, reran


def page(bot, name="acme/kernels"):
    return requests.get(f"{bot.url}/repos/{name}", timeout=60).status_code


def stored(bot, repo):
    return repositories.by_id(bot.db, repo.id)


def test_a_write_to_a_renamed_repository_is_sent_on(bot, repo, pr, runner):
    bot.deliver(red(pr))
    repo.move("acme/ops")
    runner.answer(reran(100, 10_000))

    assert "100 of 10,000" in pr.findings


def test_a_redirect_to_another_host_is_no_success_and_gets_no_token(bot, github, pr):
    elsewhere = github.hang("/logs/", 0)
    location = {"Location": f"{github.storage_url}/storage/acme/kernels/logs/1"}
    github.fail("POST .*/comments$", 307, headers=location)
    bot.deliver(red(pr))

    assert "test_sum" in pr.findings
    assert github.count("POST .*/comments$") == 2 and not elsewhere.reached.is_set()


@pytest.mark.parametrize(("name", "told"), [("acme/ops", True), ("acme/ops", False), ("other/ops", False)])
def test_a_moved_repository_goes_by_its_new_name_whatever_late_events_say(bot, repo, pr, name, told):
    late, late_edit = red(pr, {"test_nms": SHAPE}, workflow="GPU"), repo.event("repository", "edited")
    bot.deliver(red(pr))
    moved = repo.move(name)
    bot.deliver(*[moved] * told, late)
    bot.deliver(late_edit)

    assert "test_nms" in pr.findings
    assert (page(bot, name), page(bot)) == (200, 404)
    assert stored(bot, repo).installation_id == repo.installation
    assert bot.count("jobs", "state = 'cancelled'") == 0


def test_a_repository_that_takes_over_a_name_is_not_taken_for_its_former_holder(bot, github, repo, pr):
    bot.deliver(red(pr))
    command = pr.comment("/flaky help")
    repo.move("acme/ops")
    successor = github.create_repository("acme/kernels")
    successor.installation = repo.installation
    successor.open_pull()
    bot.deliver(command)

    assert (len(pr.replies), successor.comments) == (1, {})


@pytest.mark.parametrize("action", ["publicized", "edited", "renamed", "transferred"])
def test_a_late_repository_event_never_opens_a_private_repository(bot, github, repo, action):
    late = repo.event("repository", action)
    repo.private = True
    bot.deliver(repo.event("repository", "privatized"))

    github.deliver(late)
    assert page(bot) == 404
    bot.work()
    assert page(bot) == 404


def test_a_late_privatized_event_closes_a_public_repository_only_until_github_is_asked(bot, repo):
    repo.private = True
    late = repo.event("repository", "privatized")
    repo.private = False
    bot.deliver(repo.event("repository", "publicized"), late)

    assert page(bot) == 200


def test_a_late_first_event_shows_nothing_of_a_private_repository(bot, repo, pr):
    late = red(pr)
    repo.private = True
    bot.deliver(late)

    assert "test_sum" in pr.findings and page(bot) == 404


@pytest.mark.parametrize("news", ["run", "unsuspend"])
def test_a_repository_that_turned_private_while_the_app_was_away_stays_closed(bot, github, repo, pr, news):
    late = red(pr, workflow="GPU") if news == "run" else repo.installation_event("unsuspend")
    bot.deliver(red(pr))
    repo.installed = False
    bot.deliver(repo.installation_event("suspend"))
    repo.private = repo.installed = True

    github.deliver(late)
    assert page(bot) == 404
    bot.work()
    assert stored(bot, repo).installed and page(bot) == 404


def test_after_a_long_stop_every_repository_is_looked_up(bot, repo, pr):
    bot.deliver(red(pr))
    repo.private = True
    gauges.put(bot.db, gauges.DELIVERIES_CHECKED_AT, time.time() - WEEK)
    queue_periodic_work(bot.db, time.time())
    bot.work()

    assert page(bot) == 404


def test_with_issues_off_the_weekly_issue_is_given_up_and_explained(bot, github, repo, pr, runner):
    repo.has_issues = False
    bot.deliver(red(pr))
    runner.answer(reran(100, 10_000), reran(100, 10_000))
    tasks.add_once(bot.db, Duty.POST_WEEKLY, repo.id, int(time.time()))
    bot.work()
    assert github.count("POST .*/issues$") == 1 and tasks.all_set_aside(bot.db) == []
    assert weekly.was_refused(bot.db, stored(bot, repo))

    context = Context(bot.db, bot.settings, App(bot.settings), stored(bot, repo))
    week = summarise(bot.db, context.repository, time.time())
    with pytest.raises(InputError, match="acme/kernels has Issues switched off"):
        weekly.publish_summary(context, week)

    repo.has_issues = True
    assert weekly.publish_summary(context, week) in repo.issues
    assert not weekly.was_refused(bot.db, context.repository)


def test_a_newly_granted_permission_is_used_at_once(bot, github, repo, pr, runner):
    del github.registration.permissions["checks"]
    bot.deliver(red(pr))
    assert (repo.checks, github.count("POST .*/check-runs")) == ({}, 1)

    github.registration.permissions["checks"] = "write"
    runner.answer(reran(100, 10_000))
    assert len(repo.checks) == 1


def test_work_that_a_missing_permission_stopped_resumes_when_it_is_granted(bot, github, repo, pr):
    github.registration.permissions["pull_requests"] = "read"
    bot.deliver(red(pr))
    assert pr.bot_comments() == []

    github.registration.permissions["pull_requests"] = "write"
    bot.deliver(repo.installation_event("new_permissions_accepted"))
    assert "test_sum" in pr.findings


@pytest.mark.parametrize(("ours", "refused"), [(3, 0), (80, 1)])
def test_a_burst_of_writes_is_paced_to_stay_inside_githubs_limit(bot, github, pr, monkeypatch, ours, refused):
    github.limits.writes = {60: 3}
    monkeypatch.setattr("bot.github.pacing.WRITE_LIMITS", [(ours, 60)])
    bot.deliver(*(pr.comment("/flaky help") for _ in range(5)))

    assert (github.limits.refused, len(pr.replies)) == (refused, 0 if refused else 5)


def test_the_pacer_allows_bursts_up_to_both_limits_for_each_installation():
    clock, sent = [0.0], []
    pacer = Pacer(lambda: clock[0])
    while len(sent) < 1100:
        try:
            pacer.take(1)
            sent.append(clock[0])
        except WritesPaused as pause:
            assert (pacer.used(1), pacer.wait(2), pacer.used(2)) == (1, 0, 0)
            clock[0] += pause.seconds

    assert sent[79] == 0 and sent[499] < 7 * 60
    for most, seconds in ((80, 60), (500, 3600)):
        assert min(later - earlier for earlier, later in zip(sent, sent[most:], strict=False)) > seconds


@pytest.mark.parametrize(
    ("status", "message", "headers", "first"),
    [
        (403, SECONDARY, {}, 60),
        (429, SECONDARY, {"Retry-After": "100"}, 100),
        (422, "Validation Failed: was submitted too quickly", {}, 60),
    ],
)
def test_the_wait_doubles_while_a_secondary_limit_lasts(
    bot, github, repo, pr, status, message, headers, first
):
    limit = f"{gauges.RATE_LIMITED_UNTIL}{repo.installation}"

    def wait_it_out():
        seconds = gauges.read(bot.db, limit) - time.time()
        github.skipped_seconds += seconds
        gauges.put(bot.db, limit, 0)
        bot.db.execute("UPDATE tasks SET due_at = 0")
        bot.work()
        return seconds

    github.fail("POST .*/comments$", status, times=3, message=message, headers=headers)
    bot.deliver(red(pr))
    assert [wait_it_out() for _ in range(3)] == pytest.approx([first, 2 * first, 4 * first], abs=25)
    assert "test_sum" in pr.findings

    github.fail("POST .*/comments$", status, message=message, headers=headers)
    bot.deliver(pr.comment("/flaky help"))
    assert wait_it_out() == pytest.approx(first, abs=25)


def test_a_check_runs_summary_is_cut_to_the_bytes_that_github_takes(bot, repo, pr, runner):
    bot.deliver(red(pr, {f"test_{index}": TOLERANCE for index in range(10)}))
    for job in [runner.claim() for _ in range(10)]:
        runner.finish(job, investigated(Cause.TOLERANCE, headline="&" * 1200 + "試" * 300))
    bot.work()

    [check] = repo.checks.values()
    assert check["output"]["summary"].endswith(" |\n\nThe rest does not fit.")
