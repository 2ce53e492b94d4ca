import time

import pytest

from analyzers.investigations import Cause
from bot.common.calendar import WEEK, date, last_due
from bot.store import retention
from bot.worker.schedule import queue_periodic_work
from gpu_runner.protocol import Outcome
from tests.support.reports import LAUNCH, SHAPE, TOLERANCE, green, investigated, junit, red, reran, row
from tests.support.system import numflake

FRIDAY_NOON = last_due("friday", time.time() - 4 * WEEK) + 12 * 3600
MONDAY = FRIDAY_NOON + 2.5 * 24 * 3600
RETRIED = (
    '<testcase classname="tests.test_ops" name="test_retried">'
    f'<flakyFailure message="{SHAPE}">{SHAPE}</flakyFailure></testcase>'
)


@pytest.fixture
def repo(github):
    created = github.create_repository()
    created.clock = FRIDAY_NOON
    return created


def tick(bot, now):
    bot.db.execute("UPDATE repositories SET added_at = 0")
    queue_periodic_work(bot.db, now)
    bot.db.execute("DELETE FROM tasks WHERE duty = 'prune'")
    bot.work()


def test_a_week_is_due_at_the_start_of_its_day():
    assert date(last_due("monday", 1_767_355_200)) == "2025-12-29"  # From Friday 2026-01-02.
    assert last_due("friday", FRIDAY_NOON) == FRIDAY_NOON - 12 * 3600
    assert last_due("never", FRIDAY_NOON) is None


def test_tests_are_ranked_by_cost_with_bugs_and_gpu_faults_apart(bot, repo, runner):
    flaky, buggy, breaking = (repo.open_pull() for _ in range(3))
    bot.deliver(red(flaky, seconds=600))
    runner.answer(reran(100, 10_000), reran(90, 10_000), investigated(Cause.TOLERANCE, patch="+ rtol=1e-6"))
    bot.deliver(red(buggy, {"test_bug": TOLERANCE}))
    runner.answer(reran(100, 10_000), reran(90, 10_000), investigated(Cause.BUG))
    bot.deliver(red(breaking, {"test_caught": TOLERANCE}))
    runner.answer(reran(10_000, 10_000), reran(0, 10_000))
    bot.deliver(
        red(repo.open_pull(), seconds=600),
        red(repo.open_pull(), {"test_nms": SHAPE}, seconds=3000),
        red(repo.open_pull(), {"test_range": LAUNCH}, jobs=("gpu",)),
        repo.finish_run({"junit": junit({"test_main": TOLERANCE})}),
        repo.finish_run({"junit": junit(extra=RETRIED)}, conclusion="success"),
    )
    tick(bot, MONDAY + 60)

    [issue] = repo.issues.values()
    bugs, ranked, faults, _ = issue["body"].split("\n### ")[1:]
    names = [line.split("`")[1].partition("::")[2] for line in ranked.splitlines() if line.startswith("| `")]
    assert names == ["test_sum", "test_nms", "test_main", "test_retried"]
    assert "| 2 | 20 min | 2 | new | tolerance at work | 100 of 10,000" in row(
        ranked, "tests.test_ops::test_sum"
    )
    assert "use a relative tolerance, with the proven patch" in row(ranked, "tests.test_ops::test_sum")
    assert "1 on the default branch" in row(ranked, "tests.test_ops::test_main")
    assert "1 passed on a retry" in row(ranked, "tests.test_ops::test_retried")
    assert "fix the code" in row(bugs, "tests.test_ops::test_bug")
    assert "CUDA launch failure" in row(faults, "gpu-host")
    assert "broken by a pull request: `tests.test_ops::test_caught`" in faults
    assert "+ rtol=1e-6" in issue["body"]


def test_each_week_gets_one_issue_that_closes_the_last_and_tells_what_changed(bot, github, repo, pr):
    weeks = [
        ["test_back", "test_stays"],
        ["test_stays", "test_gone"],
        ["test_stays", "test_back", "test_fresh"],
    ]
    github.fail("POST .*/issues$", saved=True)
    for index, names in enumerate(weeks):
        repo.clock = FRIDAY_NOON + index * WEEK
        bot.deliver(red(pr, dict.fromkeys(names, TOLERANCE)))
        tick(bot, MONDAY + index * WEEK + 60)
        tick(bot, MONDAY + index * WEEK + 7200)

    assert [issue["state"] for issue in repo.issues.values()] == ["closed", "closed", "open"]
    body = list(repo.issues.values())[-1]["body"]
    assert "new this week: `tests.test_ops::test_fresh`.\n" in body
    assert "returned after a quiet week: `tests.test_ops::test_back`.\n" in body
    assert "not in this week's 1 CI run: `tests.test_ops::test_gone`" in body
    assert "level" in row(body, "tests.test_ops::test_stays")


def test_a_summary_missed_in_downtime_is_posted_late(bot, repo, pr):
    bot.deliver(red(pr))
    tick(bot, MONDAY + 5 * 24 * 3600)

    [issue] = repo.issues.values()
    assert issue["title"].endswith(date(MONDAY))


@pytest.mark.parametrize(
    ("settings", "run"), [("", green), ("watch_only = true", red), ('weekly_day = "never"', red)]
)
def test_a_quiet_week_or_a_setting_posts_nothing(bot, repo, pr, settings, run):
    repo.configure(settings)
    bot.deliver(run(pr))
    tick(bot, MONDAY + 60)

    assert repo.issues == {}


def test_the_summary_command_prints_then_posts_then_edits(bot, repo, pr):
    repo.clock = time.time() - 3600
    bot.deliver(red(pr))
    printed = numflake("summary", "ACME/kernels", env=bot.env)
    assert "test_sum" in printed.stdout
    assert repo.issues == {}

    # Asserted by each issue's week, since a new week can begin between the two posts.
    numflake("summary", "acme/kernels", "--post", env=bot.env)
    bot.deliver(red(pr, {"test_nms": SHAPE}, workflow="GPU"))
    numflake("summary", "acme/kernels", "--post", env=bot.env)
    [issue] = [issue for issue in repo.issues.values() if issue["state"] == "open"]
    assert "test_nms" in issue["body"]
    assert len({one["body"].splitlines()[0] for one in repo.issues.values()}) == len(repo.issues)


def test_the_summary_of_an_unknown_repository_is_one_sentence(bot):
    done = numflake("summary", "acme/typo", env=bot.env)

    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "not installed on acme/typo" in done.stderr


def test_results_are_pruned_after_180_days_and_not_before(bot, repo, pr):
    repo.clock = time.time()
    bot.deliver(red(pr), pr.comment("/flaky help"))
    tables = ("runs", "sightings", "jobs", "commands", "posts", "pulls")

    retention.prune(bot.db, time.time() + 179 * 24 * 3600)
    assert all(map(bot.count, tables))
    retention.prune(bot.db, time.time() + 181 * 24 * 3600)
    assert not any(map(bot.count, (*tables, "tasks")))


@pytest.mark.parametrize("now", [TOLERANCE.replace(":12:", ":40:"), TOLERANCE])
def test_an_old_flake_lends_no_cause_to_a_new_fault_or_to_a_test_that_now_always_fails(
    bot, repo, pr, runner, now
):
    bot.deliver(red(pr))
    runner.answer(reran(100, 10_000), reran(90, 10_000), investigated(Cause.TOLERANCE, patch="+ rtol=1e-6"))
    bot.deliver(repo.finish_run({"junit": junit({"test_sum": now})}))
    if now == TOLERANCE:
        runner.answer(reran(10_000, 10_000))
    tick(bot, MONDAY + 60)

    [issue] = repo.issues.values()
    assert "tolerance at work" not in issue["body"]
    assert "proven" not in issue["body"]


def test_the_default_branch_reruns_each_fault_once_a_week(bot, repo):
    for text in (TOLERANCE, TOLERANCE, SHAPE):
        repo.push_main({})
        bot.deliver(repo.finish_run({"junit": junit({"test_sum": text})}))

    assert bot.count("jobs") == 2


def test_a_pass_before_the_failure_is_no_retry(bot, repo):
    bot.deliver(
        repo.finish_run({"junit": junit()}, conclusion="success", event="schedule"),
        repo.finish_run({"junit": junit({"test_sum": TOLERANCE})}, event="schedule"),
    )
    tick(bot, MONDAY + 60)

    [issue] = repo.issues.values()
    assert "retry" not in row(issue["body"], "tests.test_ops::test_sum")


def test_an_old_flake_that_only_pull_requests_broke_this_week_is_not_ranked(bot, repo, pr, runner):
    bot.deliver(red(pr))
    runner.answer(reran(100, 10_000), reran(90, 10_000), investigated(Cause.TOLERANCE))
    repo.configure("[budget]\ninvestigate_seconds = 0")
    repo.clock += WEEK
    for _ in range(2):
        bot.deliver(red(repo.open_pull()))
        runner.answer(reran(10_000, 10_000), reran(90, 10_000))
    tick(bot, MONDAY + WEEK + 60)

    assert repo.issues == {}


@pytest.mark.parametrize(("failures", "issues"), [(10_000, 0), (100, 1)])
def test_a_new_test_is_ranked_only_if_it_sometimes_passes(bot, repo, pr, runner, failures, issues):
    bot.deliver(red(pr))
    runner.answer(reran(failures, 10_000), Outcome(problem="no_such_test", detail="No such test."))
    tick(bot, MONDAY + 60)

    assert len(repo.issues) == issues


def test_a_bug_stays_a_bug_in_its_week_whatever_flakes_follow(bot, repo, pr, runner, monkeypatch):
    monkeypatch.setattr("bot.findings.latest.RECENT_COMMITS", 1)
    bot.deliver(red(pr))
    runner.answer(reran(100, 10_000), reran(90, 10_000), investigated(Cause.BUG))
    bot.deliver(repo.finish_run({"junit": junit({"test_sum": TOLERANCE})}))
    runner.answer(reran(100, 10_000), investigated(Cause.TOLERANCE))
    tick(bot, MONDAY + 60)

    [issue] = repo.issues.values()
    assert "### Real bugs" in issue["body"]
    assert "### Flaky" not in issue["body"]


def test_a_flake_that_comes_to_fail_every_run_on_the_default_branch_is_rerun_once_more(bot, repo, runner):
    def push(failures):
        repo.push_main({})
        bot.deliver(
            repo.finish_run({"junit": junit(failures)}, conclusion="failure" if failures else "success")
        )

    push({"test_sum": TOLERANCE})
    runner.answer(reran(100, 10_000), investigated(Cause.TOLERANCE))
    push({})
    counts = []
    for _ in range(4):
        push({"test_sum": TOLERANCE})
        counts.append(bot.count("jobs", "state = 'queued'"))

    assert counts == [0, 0, 1, 1]


def test_a_breaking_pull_requests_next_push_is_not_ranked_for_want_of_a_rerun(bot, repo, pr, runner):
    bot.deliver(red(pr))
    runner.answer(reran(10_000, 10_000), reran(0, 10_000))
    bot.deliver(pr.push(), red(pr), pr.close())
    tick(bot, MONDAY + 60)

    assert repo.issues == {}


def test_a_pass_on_a_newer_merge_is_no_retry(bot, repo, pr):
    bot.deliver(
        pr.finish_run({f"junit-{pr.merge}": junit({"test_sum": TOLERANCE})}),
        pr.finish_run({f"junit-{'a' * 40}": junit()}, conclusion="success"),
    )
    tick(bot, MONDAY + 60)

    [issue] = repo.issues.values()
    assert "retry" not in row(issue["body"], "tests.test_ops::test_sum")


def test_a_restored_database_finds_the_issues_that_it_has_no_record_of(bot, repo, pr):
    for week in (0, 0, 1):
        repo.clock = FRIDAY_NOON + week * WEEK
        bot.deliver(red(pr))
        tick(bot, MONDAY + week * WEEK + 60)
        bot.db.executescript("DELETE FROM posts; DELETE FROM tasks")

    assert [issue["state"] for issue in repo.issues.values()] == ["closed", "open"]


def test_a_new_weekly_day_posts_no_issue_on_an_older_week(bot, repo, pr):
    repo.clock = FRIDAY_NOON - 24 * 3600
    bot.deliver(red(pr))
    tick(bot, MONDAY + 60)
    repo.configure('weekly_day = "friday"')
    bot.deliver(green(pr))
    tick(bot, MONDAY + 7200)

    assert len(repo.issues) == 1
