"""`/flaky quarantine`, and what the comment, the weekly issue and the pages say of a quarantined test."""

import time
from dataclasses import replace
from datetime import timedelta

import pytest
import requests

from analyzers.failures.diagnose import diagnose
from analyzers.fixes.patches import unified_diff
from analyzers.investigations import Cause, Count
from analyzers.quarantine.editing import with_entries
from analyzers.quarantine.entries import Measurement, entry_for
from analyzers.quarantine.file import PATH, parse_quarantine
from bot.common.calendar import today
from bot.findings.weekly.summary import summarise
from bot.render.comments.weekly import render_weekly
from bot.store import repositories, tokens
from tests.support.reports import TOLERANCE, green, investigated, junit, red

NAME, FILE = "tests.test_ops::test_sum", "tests/test_ops.py"
MEASURED = Measurement(diagnose(TOLERANCE), "tolerance: @all rounds", Count(10, 1000), {"absolute": 2e-4}, 10)
ENTRY = entry_for(MEASURED, f"{FILE}::test_sum", NAME, today())
LARGER = TOLERANCE.replace("0.00012207", "0.5")


def flake(measured=MEASURED):
    found = {"flakes": (measured,), "node_id": ENTRY.test}
    return investigated(Cause.TOLERANCE).model_copy(update=found)


@pytest.fixture
def repo(github):
    github.registration.permissions["contents"] = "write"
    return github.create_repository(files={FILE: "rtol=0\n", ".github/numflake.toml": "budget.tests = 0"})


def listed(repo, entry=ENTRY):
    repo.push_main({PATH: with_entries(b"# Ours.\n", NAME, [entry])})


def weekly(bot, repo):
    summary = summarise(bot.db, repositories.by_id(bot.db, repo.id), time.time())
    return None if summary.quiet else render_weekly(summary, None)


def test_one_pull_request_adds_the_flakes_and_leaves_out_the_bug(bot, repo, runner, pr):
    repo.push_main({PATH: "# Ours.\n"})
    bot.deliver(red(pr, dict.fromkeys(("test_sum", "test_bug", "test_pad"), TOLERANCE)))

    bot.deliver(pr.comment("/flaky quarantine"))
    job, *_ = runner.answer(flake(), investigated(Cause.BUG), flake(replace(MEASURED, largest={})))
    bot.deliver(pr.comment("/flaky quarantine test_sum"))

    assert (job.work.task, job.work.source.commit) == ("quarantine", repo.main)
    [opened] = repo.bot_pulls
    content = repo.git_bytes("show", f"{opened.head}:{PATH}")
    assert content.startswith(b"# Ours.\n")
    assert parse_quarantine(content) == [ENTRY, replace(ENTRY, test="tests.test_ops::test_pad", largest={})]
    assert all(words in opened.body for words in ("absolute error 0.0002", "no size to compare", "`@all`"))
    assert "`test_bug`: Nothing was opened" in pr.replies[0]
    assert f"#{opened.number} is already open" in pr.replies[1]
    assert runner.claim() is None


@pytest.mark.parametrize(
    ("content", "measured", "permission", "words"),
    [
        ("[[entry]\n", MEASURED, "write", "line 1"),
        ("", replace(MEASURED, largest={"nothing": 1}), "write", "`largest` must be"),
        ("", MEASURED, "read", 'test = "tests/test_ops.py::test_sum"'),
    ],
)
def test_where_it_cannot_be_opened_the_reply_says_why(
    bot, github, repo, runner, pr, content, measured, permission, words
):
    github.registration.permissions["contents"] = permission
    repo.push_main({PATH: content})

    bot.deliver(pr.comment("/flaky quarantine test_sum"))
    runner.answer(flake(measured))

    assert not repo.bot_pulls
    assert words in pr.replies[0]


def test_the_fix_removes_the_entry_and_the_weekly_issue_links_it(bot, repo, runner, pr):
    listed(repo)
    bot.deliver(red(pr), pr.comment("/flaky fix"))

    runner.answer(investigated(Cause.TOLERANCE, patch=unified_diff({FILE: "rtol=0\n"}, {FILE: "rtol=1\n"})))

    [fix] = repo.bot_pulls
    assert repo.git("show", f"{fix.head}:{PATH}") == "# Ours."
    assert "removes the test from the quarantine" in fix.body
    assert weekly(bot, repo).partition("<details>")[0].count(f"open in #{fix.number}") == 2


def test_the_comment_says_that_a_larger_failure_is_not_excused(bot, repo, pr):
    listed(repo)

    bot.deliver(red(pr))
    assert f"is quarantined until {ENTRY.expires}.\n" in pr.findings

    pr.push()
    bot.deliver(red(pr, {"test_sum": LARGER}))
    assert "Its entry does not excuse this failure. It is larger than the flake" in pr.findings


def test_excused_failures_count_and_too_many_raise_the_alarm(bot, repo, runner, pr):
    listed(repo)
    page = f"{bot.url}/repos/{repo.full_name}"

    bot.deliver(green(pr), red(pr, conclusion="success"))
    assert (pr.bot_comments(), runner.claim()) == ([], None)
    assert "| 0 | none | 1 (1 excused) |" in weekly(bot, repo)
    assert "1 of 2 green CI runs |" in weekly(bot, repo)

    bot.deliver(*(red(pr, conclusion="success") for _ in range(3)))
    pages = [requests.get(address, timeout=30).text for address in (page, f"{page}/test?name={NAME}")]
    for text in (pr.findings, weekly(bot, repo), *pages):
        assert "far more often than its entry" in text


def test_an_entry_that_is_about_to_expire_ends_a_quiet_week(bot, repo, pr):
    listed(repo)
    bot.deliver(green(pr))
    assert weekly(bot, repo) is None

    listed(repo, replace(ENTRY, expires=today() + timedelta(3)))
    bot.deliver(red(pr, {"test_other": TOLERANCE}, conclusion="success"))
    assert "**soon, on " in weekly(bot, repo)


@pytest.mark.parametrize(("text", "comments"), [(TOLERANCE, 0), (LARGER, 1)])
def test_an_upload_whose_failures_are_excused_is_a_pass(bot, repo, pr, text, comments):
    listed(repo)
    bot.deliver(green(pr))
    headers = {"Authorization": f"Bearer {tokens.issue(bot.db, 'repository', str(repo.id))}"}

    report = {"report": junit({"test_sum": text})}
    form = {"commit": pr.head, "pull": pr.number}
    assert requests.post(f"{bot.url}/api/v1/reports", form, files=report, headers=headers, timeout=30).ok
    bot.work()

    assert len(pr.bot_comments()) == comments
