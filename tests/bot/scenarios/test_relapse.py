"""A test that was called fixed, and then fails again."""

import time

from analyzers.fixes.patches import unified_diff
from analyzers.investigations import Cause
from tests.support.reports import TOLERANCE, green, investigated, junit, red, reran

FILE, BEFORE = "tests/test_ops.py", "def test_sum():\n    check(rtol=0)\n"
PATCH = unified_diff({FILE: BEFORE}, {FILE: BEFORE.replace("=0", "=1e-6")})


def test_a_reply_stops_saying_fixed_when_a_later_commit_fails(bot, repo, pr, runner):
    first = red(pr)
    bot.deliver(first)
    runner.answer(reran(100, 10_000))
    bot.deliver(pr.push(), green(pr), pr.comment("/flaky rerun"))
    runner.answer(reran(0, 10_000))
    bot.deliver(red(pr, again=first, head_sha=first.payload["workflow_run"]["head_sha"]))
    assert "not fixed" not in pr.replies[0]

    bot.deliver(pr.push(), red(pr))
    assert "is not fixed" in pr.replies[0]
    assert f"failed again in CI on `{pr.head[:7]}`" in pr.replies[0]


def test_a_merged_fix_is_withdrawn_when_the_default_branch_fails_again(bot, github, runner):
    github.registration.permissions["contents"] = "write"
    repo = github.create_repository(files={FILE: BEFORE, ".github/numflake.toml": "budget.tests = 0"})
    pr = repo.open_pull()
    bot.deliver(pr.comment("/flaky fix test_sum"))
    runner.answer(investigated(Cause.TOLERANCE, patch=PATCH))
    [fix] = repo.bot_pulls
    bot.deliver(fix.merge_it())
    runner.answer(reran(0, 1000))
    repo.clock = time.time() + 1
    # This pull request began before the fix.
    bot.deliver(pr.push(), red(pr))
    assert "did not hold" not in fix.bot_comments("held")[0]

    repo.push_main({})
    bot.deliver(repo.finish_run({"junit": junit({"test_sum": TOLERANCE})}, seconds=0))
    [comment] = fix.bot_comments("held")
    assert "did not hold" in comment
    assert repo.main[:7] in comment
