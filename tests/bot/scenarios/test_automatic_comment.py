import re

import pytest

from analyzers.investigations import Cause
from tests.support.reports import (
    LAUNCH,
    NOT_NUMERIC,
    SHAPE,
    TOLERANCE,
    breach,
    green,
    investigated,
    junit,
    red,
    reran,
    row,
)


def test_a_red_run_gets_its_kinds_and_hints_before_anything_is_rerun(bot, pr):
    failures = {"test_sum": TOLERANCE, "test_nms": SHAPE, "test_config": NOT_NUMERIC, "test_range": LAUNCH}
    bot.deliver(red(pr, failures, jobs=("linux", "windows")))

    body = pr.findings
    assert (
        f"`{pr.head[:7]}` · 4 tests failed: 3 were queued for reruns and 1 failed in a way that is not"
        in body
    )
    assert "use a relative tolerance (untested)" in row(body, "test_sum")
    assert "shape mismatch, 461 vs 460" in row(body, "test_nms")
    assert "check whether FMA tips a threshold" in row(body, "test_nms")
    assert "CUDA launch failure" in row(body, "test_range")
    assert "`linux`, `windows`" in body
    assert "Waiting for a runner: none is online" in body


def test_nothing_is_posted_on_a_green_run_or_without_a_numeric_failure(bot, repo, pr):
    bot.deliver(
        green(pr), red(pr, {"test_config": NOT_NUMERIC}, workflow="Lint"), pr.finish_run(workflow="Docs")
    )

    assert (repo.comments, repo.checks, bot.count("jobs")) == ({}, {}, 0)


def test_matrix_jobs_workflows_attempts_and_pushes_share_one_comment(bot, pr):
    first = pr.finish_run({f"junit-py{version}": junit({"test_sum": TOLERANCE}) for version in range(9, 14)})
    bot.deliver(first, red(pr, {"test_nms": SHAPE}, workflow="GPU"))
    assert "2 tests failed" in pr.findings
    assert bot.count("jobs") == 2

    bot.deliver(red(pr, again=first))
    assert "attempt 2" in pr.findings

    pr.push()
    bot.deliver(red(pr, {"test_pad": TOLERANCE}), green(pr, workflow="GPU"))
    assert f"`{pr.head[:7]}` · 1 test failed" in pr.findings
    assert "test_sum" not in pr.findings


def test_a_late_run_of_an_old_commit_never_overwrites_a_newer_one(bot, pr):
    late = red(pr, {"test_old": TOLERANCE})
    pr.push()
    bot.deliver(red(pr, {"test_new": TOLERANCE}), late)

    assert "test_new" in pr.findings
    assert "test_old" not in pr.findings
    assert bot.count("jobs") == 1


def test_a_late_result_for_an_old_commit_is_not_shown_for_the_new_one(bot, pr, runner):
    bot.deliver(red(pr))
    job = runner.claim()
    pr.push()
    bot.deliver(red(pr))

    assert not runner.finish(job, reran(77, 1000))
    bot.work()
    assert "77 of" not in pr.findings


def test_findings_fold_only_once_every_failed_workflow_has_passed_on_a_newer_commit(bot, pr):
    bot.deliver(red(pr), red(pr, {"test_nms": SHAPE}, workflow="GPU"))
    pr.push()

    bot.deliver(green(pr))
    assert "folded" not in pr.findings
    assert "test_nms" in pr.findings

    bot.deliver(green(pr, workflow="GPU"))
    assert pr.findings.splitlines()[1].startswith("<details><summary><b>numflake</b> · CI passed on")
    assert pr.findings.endswith("</details>")


def test_a_newer_commit_that_fails_for_another_reason_is_not_called_passed(bot, pr):
    bot.deliver(red(pr))
    pr.push()
    bot.deliver(red(pr, {"test_config": NOT_NUMERIC}))

    assert "No numeric test failed on" in pr.findings


def test_a_newer_commit_whose_tests_never_ran_folds_nothing(bot, pr):
    bot.deliver(red(pr))
    pr.push()
    bot.deliver(pr.finish_run())

    assert "folded" not in pr.findings


def test_a_failure_that_is_already_past_starts_no_comment(bot, repo, pr):
    late = red(pr)
    pr.push()
    bot.deliver(green(pr), late)

    assert repo.comments == {}


def test_a_pass_on_a_retry_of_the_same_commit_keeps_the_findings(bot, pr):
    first = red(pr)
    bot.deliver(first, green(pr, again=first))

    assert "folded" not in pr.findings
    assert "passed on a retry" in row(pr.findings, "test_sum")


def test_a_new_attempt_does_not_read_the_artifacts_of_the_last(bot, pr):
    first = pr.finish_run({"junit-a": junit({"test_first": TOLERANCE})})
    bot.deliver(pr.finish_run({"junit-b": junit({"test_second": TOLERANCE})}, again=first))

    assert "test_second" in pr.findings
    assert "test_first" not in pr.findings


def test_a_late_event_does_not_read_the_artifacts_of_the_next_attempt(bot, pr):
    first = pr.finish_run({"junit-a": junit({"test_first": TOLERANCE})})
    pr.finish_run({"junit-b": junit({"test_second": TOLERANCE})}, again=first)
    bot.deliver(first)

    assert "test_second" not in pr.findings


def test_long_results_still_fit(bot, pr, runner):
    bot.deliver(red(pr, {f"test_{index}": TOLERANCE for index in range(10)}))
    runner.answer(*[investigated(Cause.TOLERANCE, headline="&" * 1500)] * 10)

    assert pr.findings.endswith("The rest does not fit.")


def test_five_thousand_failures_fit_and_start_a_bounded_number_of_jobs(bot, pr):
    failures = {f"test_{'long_' * 30}[{index}]": TOLERANCE for index in range(4999)} | {"test_nms": SHAPE}
    bot.deliver(pr.finish_run({"junit": junit(failures, passing=5000)}))

    assert len(pr.findings) < 65_536
    assert "Another 3,999 failures went unread" in pr.findings
    assert "`test_nms`" in pr.findings
    assert bot.count("jobs") == 10


def test_a_broken_environment_is_named_and_nothing_is_rerun(bot, pr):
    no_device = "RuntimeError: CUDA error: no CUDA-capable device is detected"
    bot.deliver(pr.finish_run({"junit": junit({f"test_{index}": no_device for index in range(900)})}))

    assert "one broken environment" in pr.findings
    assert bot.count("jobs") == 0


def test_one_broken_matrix_job_does_not_stop_the_reruns_for_another(bot, pr, runner):
    no_device = "RuntimeError: CUDA error: no CUDA-capable device is detected"
    broken = junit({f"test_{index}": no_device for index in range(50)})
    bot.deliver(pr.finish_run({"junit-gpu": broken, "junit-cpu": junit({"test_sum": TOLERANCE})}))

    assert [job.work.case.name for job in iter(runner.claim, None)] == ["test_sum"]


def test_only_artifacts_that_are_named_like_reports_are_fetched(bot, github, pr):
    names = ["latest-build", "wheels", "contest", "TestResults", "unit_tests", "JUnit (3.11)"]
    bot.deliver(
        pr.finish_run({name: junit({f"test_{index}": TOLERANCE}) for index, name in enumerate(names)})
    )

    assert sorted(re.findall(r"^\| `test_(\d)`", pr.findings, re.MULTILINE)) == ["3", "4", "5"]
    assert github.count("/zip") == 3


def test_an_expired_or_broken_artifact_is_named_and_the_rest_are_read(bot, repo, pr):
    raw = junit({"test_sum": TOLERANCE}).encode()
    event = pr.finish_run({"junit-old": junit(), "junit-cut": "<testsuite><testca", "junit-raw": raw})
    next(one for one in repo.artifacts.values() if one["name"] == "junit-old")["expired"] = True
    bot.deliver(event)

    assert "`junit-old` has expired" in pr.findings
    assert "junit-cut" in pr.findings
    assert "`test_sum`" in pr.findings


@pytest.mark.parametrize("lookup", ["/jobs$", "/search/", "GET .*/issues$", "check-runs", "/compare/"])
def test_a_failed_optional_lookup_never_holds_the_comment_back(bot, github, pr, runner, lookup):
    github.fail(lookup, times=float("inf"))
    bot.deliver(red(pr))
    runner.answer(reran(100, 10_000), reran(90, 10_000))

    assert "not because of this pull request" in row(pr.findings, "test_sum")


def test_the_rate_limit_on_search_holds_back_nothing_else(bot, github, pr, runner):
    github.fail("/search/", 403, headers={"Retry-After": "600"}, times=float("inf"))
    bot.deliver(red(pr, {"test_sum": TOLERANCE, "test_nms": SHAPE}))
    runner.answer(reran(100, 10_000))

    assert "100 of 10,000" in pr.findings
    assert github.count("/search/") == 1


def test_earlier_sightings_and_a_tracking_issue_are_linked_by_fault_not_by_name(bot, repo, pr):
    same_name = repo.open_issue("test_arange is flaky", f"```\n{TOLERANCE}\n```")
    tracker = repo.open_issue("GPU jobs die", f"Seen in test_pool:\n```\n{LAUNCH}\n```")
    same_fault, other_fault = repo.open_pull(), repo.open_pull()
    bot.deliver(red(same_fault, {"test_pool": LAUNCH}), red(other_fault, {"test_arange": TOLERANCE}))
    bot.deliver(red(pr, {"test_arange": LAUNCH}))

    assert set(re.findall(r"#(\d+)\b(?!;)", pr.findings)) == {str(tracker["number"]), str(same_fault.number)}
    assert f"tracked in #{same_name['number']}" in other_fault.findings


def test_a_check_run_marks_each_failing_line_once_and_never_blocks(bot, repo, pr, runner):
    bot.deliver(red(pr))
    runner.answer(reran(100, 10_000), reran(90, 10_000))

    [check] = repo.checks.values()
    assert (check["conclusion"], check["head_sha"]) == ("neutral", pr.head)
    assert [(note["path"], note["start_line"]) for note in check["annotations"]] == [
        ("tests/test_ops.py", 12)
    ]
    assert "100 of 10,000" in check["output"]["summary"]


TEST_FILE = "def test_sum():\n    total = run()\n    check(total, atol=1e-4)\n"
PATCH = """--- a/tests/test_ops.py
+++ b/tests/test_ops.py
@@ -1,3 +1,3 @@
 def test_sum():
     total = run()
-    check(total, atol=1e-4)
+    check(total, rtol=1e-6)
"""


def test_a_proven_patch_is_suggested_once_where_its_lines_are_in_the_diff(bot, github, repo, runner):
    touching, elsewhere = repo.open_pull({"tests/test_ops.py": TEST_FILE}), repo.open_pull()
    github.fail("POST .*/pulls/.*/comments", saved=True)
    for pr in (touching, elsewhere):
        bot.deliver(red(pr))
        runner.answer(reran(100, 10_000), reran(90, 10_000), investigated(Cause.TOLERANCE, patch=PATCH))
        # As after restoring a backup.
        bot.db.execute("DELETE FROM posts")
        bot.deliver(red(pr, workflow="Nightly"))
        assert "+    check(total, rtol=1e-6)" in pr.findings

    [suggestion] = repo.review_comments
    assert (suggestion["path"], suggestion["line"], suggestion["commit_id"]) == (
        "tests/test_ops.py",
        3,
        touching.head,
    )
    assert suggestion["body"].endswith("```suggestion\n    check(total, rtol=1e-6)\n```")


def test_no_patch_is_suggested_over_a_failure_that_the_change_caused(bot, repo, runner):
    pr = repo.open_pull({"tests/test_ops.py": TEST_FILE})
    bot.deliver(red(pr))
    runner.answer(reran(100, 10_000), reran(0, 10_000), investigated(Cause.TOLERANCE, patch=PATCH))

    assert repo.review_comments == []
    assert "Look for the cause in this pull request" in row(pr.findings, "test_sum")


def test_watch_only_mode_records_and_reruns_but_posts_nothing(bot, github, repo, pr, runner):
    repo.configure("watch_only = true")
    bot.deliver(red(pr), pr.comment("/flaky help"))
    runner.answer(reran(100, 10_000))

    assert bot.count("sightings") == 1
    assert github.count("(POST|PATCH) /repos") == 0


def test_settings_come_from_the_default_branch_alone(bot, repo, runner):
    repo.configure('artifacts = "out-*"\nignore = ["test_nms"]\nbuild = "make"\n[budget]\ntrials = 50')
    pr = repo.open_pull({".github/numflake.toml": 'build = "steal"'})
    bot.deliver(pr.finish_run({"out-1": junit({"test_sum": TOLERANCE, "test_nms[a]": SHAPE})}))

    work = runner.claim().work
    assert (work.case.name, work.recipe.build, work.trials) == ("test_sum", "make", 50)
    assert "test_nms" not in pr.findings


def test_an_error_in_the_settings_is_reported_with_the_nearest_key(bot, repo, pr):
    repo.configure("[budget]\ntrails = 5")
    bot.deliver(red(pr))

    assert "`budget.trails` is not a setting (the nearest is `budget.trials`)" in pr.findings


def test_a_fault_is_linked_across_pull_requests_after_its_line_has_moved(bot, repo):
    first, moved, another = repo.open_pull(), repo.open_pull(), repo.open_pull()
    bot.deliver(red(first, {"test_sum": breach("check(total)", 12)}))
    bot.deliver(red(moved, {"test_sum": breach("check(total)", 20)}))
    bot.deliver(red(another, {"test_sum": breach("check(gradient)", 30)}))

    assert "has failed on" in moved.findings
    assert "has failed on" not in another.findings
