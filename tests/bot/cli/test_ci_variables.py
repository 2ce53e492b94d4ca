"""Each system's variables, for two shards of a job, a retry of the first, and that job in the next build."""

import itertools

import pytest

from bot.cli.ci_variables import describe_job
from bot.findings.retries import passed_again
from bot.store import database, runs
from bot.store.runs import RunFacts
from bot.store.uploads import Upload

SHA = "a" * 40
SYSTEMS = {
    "Jenkins": (
        {"GIT_COMMIT": SHA, "CHANGE_ID": "7", "JOB_NAME": "ops/PR-7", "BUILD_NUMBER": "4"},
        {"STAGE_NAME": "gpu"},
        {"BUILD_NUMBER": "5"},
        {"BUILD_NUMBER": "6"},
    ),
    "CircleCI": (
        {"CIRCLE_SHA1": SHA, "CIRCLE_PR_NUMBER": "7", "CIRCLE_JOB": "test", "CIRCLE_BUILD_NUM": "4"},
        {"CIRCLE_NODE_INDEX": "1"},
        {"CIRCLE_BUILD_NUM": "5"},
        {"CIRCLE_BUILD_NUM": "6"},
    ),
    "GitLab": (
        {"CI_COMMIT_SHA": SHA, "CI_EXTERNAL_PULL_REQUEST_IID": "7", "CI_JOB_NAME": "t 1/2", "CI_JOB_ID": "4"},
        {"CI_JOB_NAME": "t 2/2", "CI_JOB_ID": "5"},
        {"CI_JOB_ID": "6"},
        {"CI_JOB_ID": "7"},
    ),
    "Buildkite": (
        {"BUILDKITE_COMMIT": SHA, "BUILDKITE_PULL_REQUEST": "7", "BUILDKITE_LABEL": "test " * 60}
        | {"BUILDKITE_BUILD_ID": "b1", "BUILDKITE_JOB_ID": "j1", "BUILDKITE_PARALLEL_JOB": "0"}
        | {"BUILDKITE_RETRY_COUNT": "0"},
        {"BUILDKITE_JOB_ID": "j2", "BUILDKITE_PARALLEL_JOB": "1"},
        {"BUILDKITE_JOB_ID": "j3", "BUILDKITE_RETRY_COUNT": "1"},
        {"BUILDKITE_JOB_ID": "j4", "BUILDKITE_BUILD_ID": "b2"},
    ),
    "Azure": (
        {"BUILD_SOURCEVERSION": SHA, "SYSTEM_PULLREQUEST_PULLREQUESTNUMBER": "7", "BUILD_BUILDID": "4"}
        | {"SYSTEM_JOBDISPLAYNAME": "Test", "SYSTEM_JOBID": "12f1170f", "SYSTEM_JOBATTEMPT": "1"}
        | {"SYSTEM_STAGENAME": "Linux", "SYSTEM_STAGEATTEMPT": "1"},
        {"SYSTEM_STAGENAME": "Windows", "SYSTEM_JOBID": "3a3a2a60"},
        {"SYSTEM_JOBATTEMPT": "2"},
        {"BUILD_BUILDID": "5"},
    ),
    "Travis": (
        {"TRAVIS_COMMIT": SHA, "TRAVIS_PULL_REQUEST": "7", "TRAVIS_JOB_NAME": "", "TRAVIS_JOB_ID": "90"}
        | {"TRAVIS_JOB_NUMBER": "4.1", "TRAVIS_JOB_RESTARTED": "false"},
        {"TRAVIS_JOB_NUMBER": "4.2", "TRAVIS_JOB_ID": "91"},
        {"TRAVIS_JOB_RESTARTED": "true"},
        {"TRAVIS_JOB_NUMBER": "5.1", "TRAVIS_JOB_ID": "92"},
    ),
}


@pytest.fixture
def is_retry(tmp_path):
    """Whether a job that passes counts as a retry of one that failed before it."""
    db, commits = database.prepare(tmp_path), itertools.count()

    def add(variables, sha, passed):
        upload = Upload(**describe_job(variables), received_at=0)
        assert (upload.commit, upload.pull) == (SHA, 7)
        facts = {
            "external_id": f"{sha}/{passed}",
            "attempt": 1,
            "workflow": upload.job,
            "title": "",
            "pull": 7,
        }
        facts |= {"sha": sha, "passed": passed, "created_at": int(passed), "finished_at": 1, "seconds": 1}
        return runs.add(db, 1, RunFacts(**facts, url=None, build=upload.build or ""))

    def is_retry(later, failed):
        sha = str(next(commits))
        run = add(failed, sha, False)
        add(later, sha, True)
        return passed_again(db, run)

    return is_retry


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_shard_is_no_retry_but_a_retry_and_a_rebuild_are(system, is_retry):
    job, shard, retry, rebuild = SYSTEMS[system]

    assert [is_retry(job | change, job) for change in (shard, retry, rebuild)] == [False, True, True]


@pytest.mark.parametrize("system", ["GitLab", "Buildkite", "Azure", "Travis"])
def test_shards_that_are_retried_singly_are_jobs_of_their_own(system, is_retry):
    job, shard, retry, _ = SYSTEMS[system]

    assert not is_retry(job | retry, job | shard)


def test_a_projects_own_build_number_does_not_pass_for_jenkins():
    job = SYSTEMS["Buildkite"][0]

    assert describe_job(job | {"BUILD_NUMBER": "1", "JOB_NAME": "x"}) == describe_job(job)


def test_a_pull_requests_branch_is_its_source_not_its_target():
    travis = {"TRAVIS_COMMIT": SHA, "TRAVIS_BRANCH": "main", "TRAVIS_PULL_REQUEST_BRANCH": "fix"}

    assert describe_job(travis)["branch"] == "fix"
    assert describe_job(travis | {"TRAVIS_PULL_REQUEST_BRANCH": ""})["branch"] == "main"
