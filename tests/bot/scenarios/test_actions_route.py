import pytest

from gpu_runner.protocol import Finish, Job, Outcome
from tests.support.reports import TOLERANCE, junit, red, reran

WORKFLOW = "numflake-runner.yml"


@pytest.fixture
def repo(github):
    github.registration.permissions["actions"] = "write"
    files = {
        ".github/numflake.toml": f'runner_workflow = "{WORKFLOW}"',
        f".github/workflows/{WORKFLOW}": "on: x",
    }
    return github.create_repository(files=files)


def complete(repo, dispatch, artifacts):
    return repo.finish_run(artifacts, event="workflow_dispatch", display_title=dispatch["display_title"])


def result(dispatch, outcome, lease=None):
    finish = Finish(lease=lease or Job.model_validate_json(dispatch["inputs"]["job"]).lease, outcome=outcome)
    return {"numflake-outcome": {"finish.json": finish.model_dump_json()}}


def test_a_job_is_dispatched_once_without_a_token_and_read_from_its_artifact(bot, github, repo, pr, runner):
    github.fail("/dispatches", saved=True)
    bot.deliver(red(pr))
    [dispatch] = repo.dispatches
    assert Job.model_validate_json(dispatch["inputs"]["job"]).git_token is None
    assert runner.claim() is None

    bot.deliver(complete(repo, dispatch, result(dispatch, reran(100, 10_000))))
    assert "100 of 10,000" in pr.findings
    assert len(repo.dispatches) == 3, "the base and the investigation follow"


def test_a_result_with_another_lease_is_ignored(bot, repo, pr):
    bot.deliver(red(pr))
    bot.deliver(complete(repo, repo.dispatches[0], result(repo.dispatches[0], reran(100, 10_000), "guess")))

    assert "100 of" not in pr.findings


def test_the_runner_workflow_is_never_triaged_and_its_failure_is_reported(bot, repo, pr):
    bot.deliver(red(pr))
    bot.deliver(complete(repo, repo.dispatches[0], {"junit": junit({"test_inner": TOLERANCE})}))

    assert bot.count("runs") == 1
    assert "with no result" in pr.findings


def test_a_missing_permission_is_named(bot, github, pr):
    github.registration.permissions["actions"] = "read"
    bot.deliver(red(pr))

    assert "`actions: write`" in pr.findings


def test_cancel_reaches_the_workflow_run(bot, repo, pr):
    bot.deliver(red(pr))
    bot.deliver(pr.comment("/flaky cancel"))

    assert repo.dispatches[0]["conclusion"] == "cancelled"


@pytest.mark.parametrize("started", [True, False])
def test_a_dispatch_with_no_answer_gives_one_run_though_github_lists_it_late(bot, github, repo, pr, started):
    github.listing_lag = 3
    github.fail("/dispatches", saved=started, times=2)
    bot.deliver(red(pr))

    assert len(repo.dispatches) == 1


@pytest.mark.parametrize("run_details", ["given", "ignored", "refused"])
def test_cancel_reaches_a_run_that_is_not_listed_or_queued_yet(bot, github, repo, pr, run_details):
    github.run_details, github.listing_lag = run_details, 2
    bot.deliver(red(pr))
    github.fail("/cancel$", 502)
    github.fail("/cancel$", 409, message="Cannot cancel a workflow run that has not been queued yet.")
    bot.deliver(pr.comment("/flaky cancel"))

    assert [one["conclusion"] for one in repo.dispatches] == ["cancelled"]
    assert bool(github.count("GET .*/runs$")) == (run_details != "given")


def test_another_run_with_the_jobs_title_does_not_end_the_job(bot, repo, pr):
    bot.deliver(red(pr))
    title = repo.dispatches[0]["display_title"]
    bot.deliver(repo.finish_run(event="workflow_dispatch", display_title=title, id=1, conclusion="cancelled"))

    assert bot.count("jobs", "state = 'running'") == 1


def test_a_run_that_met_an_outage_is_dispatched_again(bot, repo, pr):
    bot.deliver(red(pr))
    outage = Outcome(problem="checkout", detail="git is unreachable.", transient=True)
    bot.deliver(complete(repo, repo.dispatches[0], result(repo.dispatches[0], outage)))
    [_, again] = repo.dispatches
    bot.deliver(complete(repo, again, result(again, reran(100, 10_000))))

    assert "100 of 10,000" in pr.findings
