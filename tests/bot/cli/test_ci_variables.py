"""Each system's variables, for two shards of a job, a retry of the first, and that job in the next build."""

import pytest

from bot.cli.ci_variables import describe_job
from bot.store.runs import Run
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


def run_of(variables):
    upload = Upload(**describe_job(variables), received_at=0)
    assert (upload.commit, upload.pull) == (SHA, 7)
    return Run.model_construct(
        sha=upload.commit, merge_sha=None, workflow=upload.job, build=upload.build or ""
    )


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_shard_is_no_retry_but_a_retry_and_a_rebuild_are(system):
    job, *changes = SYSTEMS[system]
    shard, retry, rebuild = (run_of(job | change) for change in changes)

    assert not shard.repeats(run_of(job))
    assert retry.repeats(run_of(job)) and rebuild.repeats(run_of(job))


@pytest.mark.parametrize("system", ["GitLab", "Buildkite", "Azure", "Travis"])
def test_shards_that_are_retried_singly_are_jobs_of_their_own(system):
    job, shard, retry, _ = SYSTEMS[system]

    assert not run_of(job | retry).repeats(run_of(job | shard))


def test_a_projects_own_build_number_does_not_pass_for_jenkins():
    job = SYSTEMS["Buildkite"][0]

    assert describe_job(job | {"BUILD_NUMBER": "1", "JOB_NAME": "x"}) == describe_job(job)


def test_a_pull_requests_branch_is_its_source_not_its_target():
    travis = {"TRAVIS_COMMIT": SHA, "TRAVIS_BRANCH": "main", "TRAVIS_PULL_REQUEST_BRANCH": "fix"}

    assert describe_job(travis)["branch"] == "fix"
    assert describe_job(travis | {"TRAVIS_PULL_REQUEST_BRANCH": ""})["branch"] == "main"
