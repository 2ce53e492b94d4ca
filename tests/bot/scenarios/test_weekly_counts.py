"""What the week charges to whom."""

import time

from analyzers.investigations import Cause
from bot.findings.weekly.summary import summarise
from bot.render.comments.weekly import render_weekly
from bot.store import repositories
from tests.support.reports import LAUNCH, SHAPE, TOLERANCE, green, investigated, junit, red, reran

RETRIED = (
    '<testcase classname="tests.test_ops" name="test_sum">'
    f'<flakyFailure message="{SHAPE}">{SHAPE}</flakyFailure></testcase>'
)


def week(bot, repo):
    return summarise(bot.db, repositories.by_id(bot.db, repo.id), time.time())


def test_pull_requests_that_broke_a_flaky_test_are_no_part_of_its_cost(bot, repo, pr, runner, monkeypatch):
    monkeypatch.setattr("bot.findings.latest.RECENT_COMMITS", 1)
    bot.deliver(red(pr, seconds=60))
    runner.answer(reran(100, 10_000), reran(90, 10_000), investigated(Cause.TOLERANCE))
    breaking = repo.open_pull()
    bot.deliver(red(breaking, seconds=600))
    runner.answer(reran(10_000, 10_000), reran(90, 10_000))
    bot.deliver(breaking.push(), red(breaking, seconds=600))

    [entry] = week(bot, repo).ranked
    assert (entry.cost.pulls, entry.cost.runs, entry.cost.seconds) == (1, 1, 60)
    assert entry.finding.investigation.flaky


def test_a_real_bug_is_never_cut_and_comes_first(bot, repo, pr, runner):
    bot.deliver(red(pr, {"test_bug": TOLERANCE}, seconds=1))
    runner.answer(reran(100, 10_000), reran(90, 10_000), investigated(Cause.BUG))
    dearer = {f"test_{n}": TOLERANCE.replace(":12:", f":{n}:") for n in range(100, 170)}
    bot.deliver(repo.open_pull().finish_run({"junit": junit(dearer, passing=500)}, seconds=600))

    summary = week(bot, repo)
    body = render_weekly(summary, None)
    assert (len(summary.bugs), len(summary.ranked), summary.unlisted) == (1, 60, 10)
    assert body.index("test_bug") < body.index("test_100")
    assert "this pull request" not in body.lower()


def test_a_gpu_fault_is_not_charged_to_the_cpu_job_of_its_run(bot, repo, pr):
    reports = {
        "junit-cpu": junit({"test_sum": TOLERANCE}).replace("<testsuite", '<testsuite hostname="cpu-host"'),
        "junit-gpu": junit({"test_range": LAUNCH}).replace("<testsuite", '<testsuite hostname="gpu-host"'),
    }
    unnamed = reports | {"junit-gpu": junit({"test_range": LAUNCH})}
    bot.deliver(*(pr.finish_run(one, jobs=("cpu", "gpu")) for one in (reports, unnamed)))

    assert {fault.machine for fault, _ in week(bot, repo).gpu_faults} == {"gpu-host", ""}


def test_the_comment_and_the_week_count_retries_alike(bot, repo, pr):
    first = pr.finish_run({"junit-a": junit({"test_sum": TOLERANCE}), "junit-b": junit(extra=RETRIED)})
    bot.deliver(first)
    assert (week(bot, repo).ranked[0].cost.retried, "on a retry" in pr.findings) == (0, False)

    bot.deliver(green(pr, again=first))
    assert (week(bot, repo).ranked[0].cost.retried, "on a retry" in pr.findings) == (1, True)
