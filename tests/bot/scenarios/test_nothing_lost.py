import time

import pytest
import requests

from bot.store import gauges, tasks
from bot.store.tasks import Duty
from bot.worker.schedule import queue_periodic_work
from tests.standin.repository import Event
from tests.support.reports import SHAPE, TOLERANCE, green, red, reran


@pytest.mark.parametrize("signature", [None, "", "sha256=" + "0" * 64, "sha256=é"])
def test_a_wrong_signature_gets_401_and_stores_nothing(bot, github, pr, signature):
    body, headers = github.signed(red(pr))
    response = requests.post(
        github.webhook_url, data=body, headers=headers | {"X-Hub-Signature-256": signature}
    )

    assert response.status_code == 401
    assert (bot.count("tasks"), bot.count("repositories")) == (0, 0)


@pytest.mark.parametrize(
    ("event", "status"),
    [
        (Event("ping", {"zen": "x"}), 200),
        (Event("workflow_run", {"action": "completed"}), 400),
        (Event("ping", []), 400),
    ],
)
def test_other_and_malformed_events_are_answered_and_dropped(bot, github, event, status):
    assert github.deliver(event) == status
    assert bot.count("tasks") == 0


def test_a_redelivered_failure_gets_one_comment(bot, repo, pr):
    event = red(pr)
    bot.deliver(event, event)
    bot.deliver(event)

    assert (len(repo.comments), bot.count("runs"), bot.count("jobs")) == (1, 1, 1)


def test_reordered_attempts_give_the_same_comment(bot, pr):
    first = red(pr)
    bot.deliver(green(pr, again=first), first)

    assert "passed on a retry" in pr.findings


def test_a_comment_saved_though_its_reply_was_lost_is_not_posted_again(bot, github, repo, pr):
    for _ in range(7):
        pr.comment("Enough talk to fill some pages.")
    github.fail("POST .*/issues/.*/comments$", saved=True, times=2)
    github.fail("POST .*/check-runs", saved=True)
    bot.deliver(red(pr), pr.comment("/flaky help"))

    assert len(pr.bot_comments()) == 2
    [check] = repo.checks.values()
    assert len(check["annotations"]) == 1


def test_a_comment_that_copies_the_marker_is_not_taken_for_ours(bot, repo, pr):
    forged = pr.comment(f"<!-- numflake:pull/{pr.number} -->\nmine", "stranger").payload["comment"]
    bot.deliver(red(pr))

    assert repo.comments[forged["id"]]["body"].endswith("mine")
    assert "test_sum" in pr.findings


def test_a_deleted_comment_is_posted_again_with_the_next_news(bot, repo, pr, runner):
    bot.deliver(red(pr))
    repo.comments.clear()
    runner.answer(reran(100, 10_000))

    assert "100 of 10,000" in pr.findings


@pytest.mark.parametrize(
    "step", ["access_tokens", "/pulls/", "/contents/", "/artifacts$", "/zip", "/comments$"]
)
def test_a_server_error_at_any_step_only_delays_the_comment(bot, github, pr, step):
    github.fail(step, 503, times=3)
    bot.deliver(red(pr))

    assert "test_sum" in pr.findings


@pytest.mark.parametrize(
    ("status", "headers"),
    [
        (429, {"Retry-After": "600"}),
        (403, {"Retry-After": "600"}),
        (403, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "+600"}),
    ],
)
def test_a_rate_limit_is_waited_out_and_holds_up_no_other_installation(
    bot, github, repo, pr, status, headers
):
    headers = {
        name: str(int(time.time()) + 600) if value == "+600" else value for name, value in headers.items()
    }
    other = github.create_repository("other/project").open_pull()
    github.fail("kernels/pulls/", status, headers=headers)
    bot.deliver(red(pr), pr.comment("/flaky help"), red(other))

    assert "test_sum" in other.findings
    assert github.count("acme/kernels") == 1
    limit = f"{gauges.RATE_LIMITED_UNTIL}{repo.installation}"
    assert gauges.read(bot.db, limit) == pytest.approx(time.time() + 600, abs=120)

    gauges.put(bot.db, limit, 0)
    bot.db.execute("UPDATE tasks SET due_at = 0")
    bot.work()
    assert len(pr.bot_comments()) == 2


def test_an_expired_token_is_replaced(bot, github, pr):
    bot.deliver(red(pr))
    github.tokens.clear()
    bot.deliver(red(pr, {"test_nms": SHAPE}, workflow="GPU"))

    assert "test_nms" in pr.findings


@pytest.mark.parametrize("told", [True, False])
def test_an_uninstalled_app_drops_its_work(bot, repo, pr, runner, told):
    bot.deliver(red(pr))
    later, removal = red(pr, workflow="GPU"), repo.uninstall()
    bot.deliver(*([removal] if told else []), later)

    assert runner.claim() is None
    assert bot.idle()
    assert tasks.all_set_aside(bot.db) == []


def test_a_task_that_keeps_failing_is_set_aside_and_blocks_no_other(bot, github, repo, pr):
    other = repo.open_pull()
    github.fail(f"/pulls/{pr.number}$", 500, times=float("inf"))
    bot.deliver(red(pr), red(other))

    assert "test_sum" in other.findings
    [task] = tasks.all_set_aside(bot.db)
    assert (task.duty, "500" in task.error) == (Duty.TRIAGE_RUN, True)
    assert "numflake_tasks_set_aside 1.0" in requests.get(f"{bot.url}/metrics").text

    github.faults.clear()
    tasks.revive_set_aside(bot.db)
    bot.work()
    assert "test_sum" in pr.findings


def test_deliveries_missed_while_the_service_was_down_are_fetched_once(bot, github, repo):
    pulls = [repo.open_pull() for _ in range(5)]
    bot.deliver(red(pulls[0]))
    github.webhook_url, up = f"{bot.url}/down", github.webhook_url
    for pull in pulls[1:]:
        github.deliver(red(pull))
    github.webhook_url = up

    for later in (0, 1000):
        queue_periodic_work(bot.db, time.time() + later)
        bot.work()
    assert [len(pull.bot_comments()) for pull in pulls] == [1] * 5
    assert github.count("POST .*/attempts") == 4


def test_a_repository_that_turns_private_is_noted_at_once(bot, github, repo, pr):
    bot.deliver(red(pr))
    repo.private = True
    github.deliver(repo.event("repository", "privatized"))

    assert bot.count("repositories", "private") == 1


def test_a_late_event_does_not_make_a_private_repository_public(bot, repo, pr):
    late = red(pr)
    repo.private = True
    bot.deliver(repo.event("repository", "privatized"), late)

    assert bot.count("repositories", "private") == 1


def test_a_delivery_that_we_refuse_or_github_has_dropped_is_not_asked_for_again(bot, github, pr):
    github.deliver(Event("workflow_run", {"action": "completed"}))
    github.webhook_url, up = f"{bot.url}/down", github.webhook_url
    for event in (green(pr, workflow="Old"), red(pr)):
        github.deliver(event)
    github.webhook_url = up
    github.fail(f"/{github.deliveries[1][0]['id']}/attempts", 422, times=float("inf"))
    queue_periodic_work(bot.db, time.time())
    bot.work()

    assert "test_sum" in pr.findings
    assert github.count("POST .*/attempts") == 2


def test_one_repository_never_sees_anothers_data(bot, github, repo, pr, runner):
    theirs = github.create_repository("other/secret", private=True)
    same_number, another = theirs.open_pull(), theirs.open_pull()
    bot.deliver(red(same_number, {"test_sum": TOLERANCE, "test_secret": SHAPE}), red(another))
    job = runner.claim()
    runner.finish(job, reran(123, 10_000))
    bot.deliver(red(pr), pr.comment("/flaky cancel"))

    assert not any(word in pr.findings for word in ("secret", "123 of", "has failed on"))
    assert "Cancelled 1 job." in pr.replies[0]
    assert github.tokens[job.git_token]["repository_ids"] == [theirs.id]
    assert github.tokens[job.git_token]["permissions"] == {"contents": "read"}
