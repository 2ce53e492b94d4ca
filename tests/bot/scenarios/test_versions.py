"""What the comment says of library versions."""

import pytest

from analyzers.environments import onset_in_ci
from tests.support.reports import TOLERANCE, junit, red, reran, row

OLD, NEW = {"cudnn_version": "7.6.5", "numpy": "2.1"}, {"cudnn_version": "8.0.4", "numpy": "2.1"}
FAILED = {"test_sum": TOLERANCE}


def test_a_failure_that_began_with_a_new_library_in_ci_names_it(bot, repo, pr):
    earlier = repo.open_pull()
    for _ in range(6):
        bot.deliver(earlier.finish_run({"junit": junit(properties=OLD)}, conclusion="success"))
    bot.deliver(earlier.finish_run({"junit": junit(FAILED, properties=NEW)}))
    assert "cudnn" not in earlier.findings

    bot.deliver(pr.finish_run({"junit": junit(FAILED, properties=NEW)}))
    assert "began with `cudnn 8.0.4`" in row(pr.findings, "test_sum")
    assert "CI moved `cudnn` from `7.6.5` to `8.0.4`. The test failed in 0 of 6 CI runs before" in pr.findings


@pytest.mark.parametrize(
    "runs",
    [
        [(NEW, True)] * 5 + [(OLD, False)] * 50 + [(OLD, True)],
        [(NEW, True)] + [(NEW, False)] * 30 + [(OLD, False)] * 30,
        [(NEW, True)] + [({"cudnn_version": f"1.{count}"}, False) for count in range(100)],
        [(NEW, True)] * 5 + [({}, False)] * 50,
    ],
    ids=["failed on the old one too", "may be luck", "differs every time", "not stated before"],
)
def test_a_version_is_no_lead_where_it(runs):
    assert onset_in_ci(NEW, runs) is None


@pytest.mark.parametrize(
    ("earlier", "lead"),
    [
        (reran(0, 10_000, versions={"cudnn": "7.6"}), True),
        (reran(0, 10_000, versions={"cudnn": "8.0"}), False),
        (reran(0, 20, versions={"cudnn": "7.6"}), False),
        (reran(0, 10_000, versions={"cudnn": "7.6"}, pinned=True), False),
    ],
)
def test_a_rate_that_rose_with_a_new_library_on_the_runner_names_it(bot, repo, pr, runner, earlier, lead):
    repo.configure("[budget]\ninvestigate_seconds = 0")
    bot.deliver(red(repo.open_pull()))
    runner.answer(earlier)
    bot.deliver(red(pr))
    runner.answer(*[reran(400, 10_000, versions={"cudnn": "8.0"})] * 2)

    assert ("began with `cudnn 8.0`" in row(pr.findings, "test_sum")) == lead
    assert ("failed in 0 of 10,000 trials before, and in 400 of 10,000 since" in pr.findings) == lead


def test_one_matrix_jobs_version_is_not_taken_for_anothers(bot, pr, runner):
    passing, failing = junit(properties=OLD), junit(FAILED, properties=NEW)
    bot.deliver(pr.finish_run({"junit-a": passing, "junit-b": failing}))
    runner.answer(reran(0, 10_000, versions={"cudnn": "8.0.4", "numpy": "2.2"}))

    assert "It has numpy `2.2` where CI has `2.1`." in pr.findings
