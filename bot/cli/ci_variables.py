"""What a CI system's environment variables say about the job that is running."""

import re
import subprocess
from collections.abc import Mapping
from contextlib import suppress

# For each field of an upload, the ways to state it, best first. One is used if all its variables are set.
# The same `job` with another `build` on one commit is a retry. So shards share `build`, and where one can
# be retried alone, each also has a `job` of its own.
JENKINS = {
    "commit": ["{ghprbActualCommit}", "{GIT_COMMIT}"],
    "pull": ["{ghprbPullId}", "{CHANGE_ID}"],
    "branch": ["{CHANGE_BRANCH}", "{BRANCH_NAME}", "{GIT_BRANCH}"],
    "job": ["{JOB_NAME}"],
    "build": ["{BUILD_NUMBER}"],
    "url": ["{BUILD_URL}"],
}
CIRCLECI = {
    "commit": ["{CIRCLE_SHA1}"],
    "pull": ["{CIRCLE_PR_NUMBER}", "{CIRCLE_PULL_REQUEST}"],
    "branch": ["{CIRCLE_BRANCH}"],
    "job": ["{CIRCLE_JOB}"],
    "build": ["{CIRCLE_BUILD_NUM}"],
    "url": ["{CIRCLE_BUILD_URL}"],
}
GITLAB = {
    "commit": ["{CI_COMMIT_SHA}"],
    "pull": ["{CI_EXTERNAL_PULL_REQUEST_IID}"],
    "branch": ["{CI_COMMIT_REF_NAME}"],
    # A shard's name ends in its number.
    "job": ["{CI_JOB_NAME}"],
    "build": ["{CI_JOB_ID}"],
    "url": ["{CI_JOB_URL}"],
}
BUILDKITE = {
    "commit": ["{BUILDKITE_COMMIT}"],
    "pull": ["{BUILDKITE_PULL_REQUEST}"],
    "branch": ["{BUILDKITE_BRANCH}"],
    "job": [
        "{BUILDKITE_LABEL:.180} (shard {BUILDKITE_PARALLEL_JOB})",
        "{BUILDKITE_LABEL}",
        "shard {BUILDKITE_PARALLEL_JOB}",
    ],
    "build": ["{BUILDKITE_BUILD_ID}/{BUILDKITE_RETRY_COUNT}", "{BUILDKITE_BUILD_ID}", "{BUILDKITE_JOB_ID}"],
    "url": ["{BUILDKITE_BUILD_URL}"],
}
AZURE = {
    "commit": ["{BUILD_SOURCEVERSION}"],
    "pull": ["{SYSTEM_PULLREQUEST_PULLREQUESTNUMBER}"],
    "branch": ["{SYSTEM_PULLREQUEST_SOURCEBRANCH}", "{BUILD_SOURCEBRANCH}"],
    "job": ["{SYSTEM_STAGENAME:.60} / {SYSTEM_JOBDISPLAYNAME}", "{SYSTEM_JOBDISPLAYNAME}"],
    # SYSTEM_JOBID is the same in every build.
    "build": [
        "{BUILD_BUILDID}/{SYSTEM_STAGEATTEMPT}/{SYSTEM_JOBATTEMPT}",
        "{BUILD_BUILDID}/{SYSTEM_JOBATTEMPT}",
        "{BUILD_BUILDID}",
    ],
    "url": ["{SYSTEM_COLLECTIONURI}{SYSTEM_TEAMPROJECTID}/_build/results?buildId={BUILD_BUILDID}"],
}
TRAVIS = {
    "commit": ["{TRAVIS_COMMIT}"],
    "pull": ["{TRAVIS_PULL_REQUEST}"],
    "branch": ["{TRAVIS_PULL_REQUEST_BRANCH}", "{TRAVIS_BRANCH}"],
    "job": ["{TRAVIS_JOB_NAME:.180} (job {travis_place})", "job {travis_place}", "{TRAVIS_JOB_NAME}"],
    # A restarted job keeps its ids, and nothing counts its restarts.
    "build": ["{travis_build}/{TRAVIS_JOB_RESTARTED}", "{travis_build}", "{TRAVIS_BUILD_ID}"],
    "url": ["{TRAVIS_JOB_WEB_URL}"],
}
# Jenkins is last, since projects on other systems set variables of the same plain names.
SYSTEMS = (CIRCLECI, GITLAB, BUILDKITE, AZURE, TRAVIS, JENKINS)
# What to keep of a value. Some systems write "false" for no pull request, or give its address.
VALUES = {
    "commit": r"^([0-9a-f]{40,64})$",
    "pull": r"(?:^|/pull/)(\d+)/?$",
    "branch": r"^(?:refs/heads/|(?:refs/remotes/)?origin/)?(.+)$",
    "job": r"(.{1,200})",
}
# Who commits the merge that Jenkins makes of a pull request and its target.
JENKINS_COMMITTER = "nobody@nowhere"


def describe_job(environ: Mapping[str, str]) -> dict[str, str]:
    variables = dict(environ)
    # Job 4.1 is the first of build 4.
    build, _, place = variables.get("TRAVIS_JOB_NUMBER", "").partition(".")
    variables |= {"travis_build": build, "travis_place": place}
    # Azure's placeholder for a pipeline that has no stages.
    if variables.get("SYSTEM_STAGENAME") == "__default":
        del variables["SYSTEM_STAGENAME"]
    variables = {name: value.strip() for name, value in variables.items() if value.strip()}
    fields: dict[str, str] = {}
    for system in SYSTEMS:
        for field, ways in system.items():
            for way in ways:
                with suppress(KeyError):
                    if match := re.search(VALUES.get(field, "(.+)"), way.format_map(variables)):
                        fields.setdefault(field, match[1])
    return fields


def pushed_commit(tested: str) -> str:
    """GitHub never sees the merge that Jenkins makes, but knows its first parent: the pull request's head."""
    show = ["git", "show", "--no-patch", "--format=%ce %P", "--end-of-options", tested]
    try:
        found = subprocess.run(show, capture_output=True, text=True, errors="replace").stdout.split()
    except OSError:
        return tested
    return found[1] if len(found) == 3 and found[0] == JENKINS_COMMITTER else tested
