"""`/flaky audit`, and the setting that audits a green pull request."""

import pytest

from analyzers.audits import Audit, AuditedTest, Status
from gpu_runner.agent.job import JobRun
from gpu_runner.protocol import Outcome
from tests.support.reports import green, red
from tests.support.workspaces import make_host, needs_sandbox

OLD = "import random\n\ndef test_old():\n    assert 0\n"
NEW = f"{OLD}\ndef test_new():\n    assert random.random() > 1\n"
SETTINGS = """audit = true
ignore = "test_ignored"
directory = "python"
pytest_args = "--disable-plugin-autoload"
budget.tests = 0
"""
FILE = "python/test_ops.py"


def audited(status, name="test_new"):
    test = AuditedTest(
        f"test_ops.py::{name}", status, 1000, 10 * (status is Status.FLAKY), 0.01, ci_rate=0.01
    )
    return Outcome(audit=Audit((test,), 3.0), code_from_commit=True)


@pytest.fixture
def repo(github):
    return github.create_repository(files={FILE: OLD, ".github/numflake.toml": SETTINGS})


@pytest.fixture
def pr(repo):
    return repo.open_pull({FILE: NEW})


@needs_sandbox
def test_a_runner_audits_only_what_the_pull_request_adds(bot, repo, runner, pr, tmp_path):
    repo.push_main({"python/test_later.py": OLD})
    bot.deliver(green(pr))
    job, host = runner.claim(), make_host(tmp_path / "work")
    host.folders.reset_job()

    runner.finish(job, JobRun(job, host, 1, lambda *_: None).outcome())
    bot.work()

    assert "1 test audited" in pr.findings
    assert "| `test_ops.py::test_new` | **broken** |" in pr.findings


def test_it_speaks_once_in_the_one_comment_and_takes_it_back(bot, runner, pr):
    bot.deliver(green(pr), green(pr, workflow="Docs"))
    runner.answer(audited(Status.FLAKY))
    assert runner.claim() is None
    assert "It failed 10 of 1,000" in pr.findings

    pr.push()
    bot.deliver(red(pr), green(pr, workflow="Docs"))
    assert runner.claim() is None
    assert pr.findings.index("1 test failed") < pr.findings.index("It failed 10 of 1,000")

    pr.push()
    bot.deliver(green(pr))
    runner.answer(audited(Status.SOUND))
    assert "audited" not in pr.findings


@pytest.mark.parametrize(
    "outcome",
    [
        audited(Status.SOUND),
        audited(Status.FLAKY, "test_ignored"),
        Outcome(problem="build", detail="It failed."),
    ],
)
def test_with_nothing_found_nothing_is_said(bot, runner, pr, outcome):
    bot.deliver(green(pr))

    runner.answer(outcome)

    assert pr.bot_comments() == []


def test_nothing_runs_without_a_changed_test_or_without_the_setting(bot, repo, runner, pr):
    bot.deliver(green(repo.open_pull({"python/ops.py": ""})))
    repo.configure("")
    bot.deliver(green(pr))

    assert runner.claim() is None


def test_a_fork_waits_for_a_maintainer_who_always_gets_a_reply(bot, repo, runner):
    fork = repo.open_pull({FILE: NEW}, fork=True)
    bot.deliver(green(fork), fork.comment("/flaky audit", "stranger"))
    assert runner.claim() is None

    bot.deliver(fork.comment("/flaky audit"), fork.comment("/flaky audit test_gone"))
    changed, named = runner.answer(
        audited(Status.SOUND), Outcome(problem="no_such_test", detail="Not found.")
    )

    assert (changed.work.source.trusted, changed.work.changed_since.commit) == (False, fork.base)
    assert (named.work.case.name, named.work.changed_since) == ("test_gone", None)
    assert "1 sound" in fork.replies[1]
    assert "Not found." in fork.replies[2]
