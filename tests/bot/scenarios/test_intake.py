"""What the bot reads of a run, and what it says of the rest."""

import gzip

import pytest

from bot.github import downloads
from tests.support.junit import case, suite
from tests.support.reports import NOT_NUMERIC, SHAPE, TOLERANCE, junit, red, row

REPORT = junit({"test_sum": TOLERANCE, "test_nms": SHAPE})
TIMED_OUT = "The job has exceeded the maximum execution time of 30m0s"
CANCELLED = "The operation was canceled."
LOG = """\
============================= test session starts ==============================
tests/test_ops.py::test_fine PASSED                                      [ 50%]
tests/test_ops.py::test_sum FAILED                                       [100%]

=================================== FAILURES ===================================
___________________________________ test_sum ___________________________________
>       assert total == pytest.approx(1.0, abs=1e-7)
E       assert 1.0000002 == 1.0 ± 1.0e-07

tests/test_ops.py:12: AssertionError
========================= 1 failed, 1 passed in 0.12s ==========================
##[error]Process completed with exit code 1.
"""


def stamped(log):
    return "\ufeff" + "".join(f"2026-05-28T07:53:37.7827308Z {line}\n" for line in log.splitlines())


def test_a_cut_off_report_gives_its_failures_and_is_named(bot, pr):
    bot.deliver(pr.finish_run({"junit": REPORT[: REPORT.index('name="test_nms"')]}))

    assert "tolerance" in row(pr.findings, "test_sum")
    assert "junit/junit.xml is cut off" in pr.findings


@pytest.mark.parametrize(
    "content",
    [gzip.compress(REPORT.encode()), {"junit.xml.gz": gzip.compress(REPORT.encode())}],
    ids=lambda _: "",
)
def test_a_gzipped_report_is_read(bot, pr, content):
    bot.deliver(pr.finish_run({"junit": content}))

    assert "2 tests failed" in pr.findings


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "junit.xml is empty"),
        ('<testsuite name="a<b"/>', "junit.xml is malformed"),
        ({"junit.xml.gz": gzip.compress(REPORT.encode())[:20]}, "junit.xml.gz is a damaged"),
    ],
    ids=["empty", "malformed", "gzip"],
)
def test_an_unreadable_report_is_named_with_its_cause(bot, pr, content, cause):
    bot.deliver(pr.finish_run({"junit": content}))

    assert cause in pr.findings


def test_half_a_newer_run_is_never_called_free_of_numeric_failures(bot, pr):
    bot.deliver(red(pr))
    pr.push()
    bot.deliver(pr.finish_run({"junit-a": junit({"test_config": NOT_NUMERIC}), "junit-b": REPORT[:100]}))

    assert "No numeric test failed" not in pr.findings
    assert "junit-b/junit.xml is cut off" in pr.findings


def test_a_newer_run_with_no_report_is_named_above_the_old_findings(bot, pr):
    bot.deliver(red(pr))
    pr.push()
    bot.deliver(pr.finish_run())

    assert pr.findings.index(pr.head[:7]) < pr.findings.index("test_sum")


def test_a_run_with_no_report_is_read_from_its_failed_jobs_logs(bot, pr, runner):
    fetch = f"[command]/usr/bin/git fetch --depth=1 origin +{pr.merge}:refs/remotes/pull/{pr.number}/merge\n"
    logs = {"linux": stamped(fetch + LOG), "lint": stamped("E501"), "allowed": LOG.replace("_sum", "_old")}
    bot.deliver(pr.finish_run(jobs={"allowed": "success", "no log": "failure"}, logs=logs))

    assert "1 test failed" in pr.findings
    work = runner.claim().work
    assert (work.case.full, work.source.merge_commit) == ("tests.test_ops::test_sum", pr.merge)


def test_logs_are_read_only_where_no_report_has_a_failure(bot, github, repo, pr):
    bot.deliver(red(pr, logs={"test": LOG}), pr.finish_run(workflow="Lint", logs={"test": "E501"}))
    assert github.count("GET /repos.*/logs") == 1
    assert "not known what failed" not in pr.findings

    crashed = repo.open_pull()
    bot.deliver(crashed.finish_run({"junit-cpu": junit()}, logs={"gpu": LOG}))
    assert "test_sum" in crashed.findings


def test_a_run_that_timed_out_is_read(bot, pr):
    bot.deliver(red(pr, conclusion="cancelled", annotations={"test": [TIMED_OUT, CANCELLED]}))

    assert "tolerance" in row(pr.findings, "test_sum")
    assert "`test` ran past its time limit" in pr.findings


def test_the_log_of_a_job_that_timed_out_names_the_test_that_was_running(bot, pr):
    log = stamped(f"{LOG.partition(' FAILED')[0]} \n##[error]{CANCELLED}")
    bot.deliver(pr.finish_run(conclusion="cancelled", logs={"test": log}, annotations={"test": [TIMED_OUT]}))

    assert "ends before pytest finished, during" in pr.findings
    assert bot.count("jobs") == 0


@pytest.mark.parametrize(
    "annotations",
    [
        {"test": [CANCELLED]},
        {"test": ["Canceling since a higher priority waiting request for 'ci' exists", CANCELLED]},
        {"slow": [TIMED_OUT], "test": ["The run was canceled by @maintainer.", CANCELLED]},
    ],
)
def test_a_run_that_was_stopped_on_purpose_gets_no_comment(bot, repo, pr, annotations):
    bot.deliver(red(pr, conclusion="cancelled", annotations=annotations))

    assert (repo.comments, bot.count("runs"), bot.count("tasks", "error IS NOT NULL")) == ({}, 0, 0)


def test_an_attempt_that_left_nothing_does_not_read_the_next_ones_artifacts(bot, repo, pr):
    first = pr.finish_run()
    red(pr, again=first)
    bot.deliver(first)

    assert (repo.comments, bot.count("sightings")) == ({}, 0)


def test_a_flood_of_failures_is_counted_and_the_odd_one_is_still_read(bot, pr):
    flood = suite(*(case(f"test_a[{index}]", f"assert {index}.5 < 0.1") for index in range(2000)), case("b"))
    bot.deliver(pr.finish_run({f"junit-{index}": flood for index in range(3)} | {"junit-z": REPORT}))

    [(unlisted,)] = bot.db.execute("SELECT unlisted FROM runs")
    assert bot.count("sightings") == 6002 - unlisted < 1100
    assert bot.count("sightings", "test LIKE '%test_nms'") == 1
    assert f"{unlisted:,}" in pr.findings


def test_a_run_with_too_many_unlike_errors_is_not_called_free_of_numeric_ones(bot, pr):
    texts = (f"{'.' * 1000}\n" * 60 + f"KeyError: {'ab'[bit] * size}" for bit in (0, 1) for size in range(80))
    failures = (
        case(f"test_{index}", inside=f'<failure message="{text[60_060:]}">{text}</failure>')
        for index, text in enumerate(texts)
    )
    bot.deliver(pr.finish_run({"junit": suite(*failures, case("test_sum", TOLERANCE))}))

    assert "past the limit for one run" in pr.findings


def test_a_download_that_trickles_is_given_up_and_named(bot, repo, pr, monkeypatch):
    monkeypatch.setattr(downloads, "DEADLINE_SECONDS", 0.3)
    repo.download_seconds = 20
    bot.deliver(red(pr))

    assert "`junit` took too long to download" in pr.findings


@pytest.mark.parametrize(("times", "words"), [(3, "test_sum"), (float("inf"), "could not be downloaded")])
def test_a_download_that_fails_is_retried_and_then_named(bot, github, pr, times, words):
    github.fail("/zip", times=times)
    bot.deliver(red(pr))

    assert words in pr.findings
