import subprocess

import pytest
import requests
from click.testing import CliRunner

from bot.cli import main
from bot.cli.ci_variables import describe_job
from bot.github.payloads import RepositoryPayload
from bot.store import repositories, tokens
from tests.support.reports import TOLERANCE, junit
from tests.support.system import needs, numflake

SHA = "a" * 40


@pytest.fixture
def token(bot, repo):
    repositories.remember(bot.db, RepositoryPayload(**repo.json), repo.installation)
    return tokens.issue(bot.db, "repository", str(repo.id))


@pytest.fixture
def reports(tmp_path):
    (tmp_path / "results").mkdir()
    (tmp_path / "results" / "junit.xml").write_text(junit({"test_sum": TOLERANCE}))
    return tmp_path / "results"


def send(bot, token, report, **fields):
    headers = {"Authorization": f"Bearer {token}"}
    return requests.post(f"{bot.url}/api/v1/reports", params=fields, data=report, headers=headers)


def test_a_jenkins_job_gets_the_same_comment_once(bot, pr, token, reports, runner):
    jenkins = {"GIT_COMMIT": pr.merge, "CHANGE_ID": pr.number, "JOB_NAME": "gpu", "BUILD_NUMBER": 4}
    for _ in range(2):
        done = numflake("upload", reports, "--url", bot.url, env=jenkins | {"NUMFLAKE_TOKEN": token})
        assert done.stdout.startswith(f"Sent 4 tests, 1 failed, for acme/kernels#{pr.number}"), done.stderr
    bot.work()

    assert f"`{pr.head[:7]}` · 1 test failed" in pr.findings
    assert (bot.count("runs"), bot.count("uploads")) == (1, 0)
    assert runner.claim().work.source.merge_commit == pr.merge


@pytest.mark.parametrize("committer", ["nobody@nowhere", "ci@example.org"])
def test_a_merge_that_jenkins_made_itself_stands_for_the_pull_requests_head(
    bot, github, repo, pr, token, reports, runner, committer
):
    clone = reports.parent / "clone"
    repo.push_main({"moved": "on"})
    jenkins = ["git", "-C", clone, "-c", "user.name=Jenkins", "-c", f"user.email={committer}"]
    repo.git("worktree", "add", "--quiet", "--detach", str(clone), pr.head)
    subprocess.run([*jenkins, "merge", "--quiet", "--no-edit", repo.main], check=True)
    merge = subprocess.check_output([*jenkins, "rev-parse", "HEAD"], text=True).strip()

    github.fail(f"/commits/{merge}", 404)
    variables = {"GIT_COMMIT": merge, "CHANGE_ID": pr.number, "NUMFLAKE_TOKEN": token}
    numflake("upload", reports, "--url", bot.url, env=variables, cwd=clone)
    bot.work()

    assert runner.claim().work.source.commit == pr.head != merge


def test_surefires_count_of_failed_attempts_does_not_make_an_upload_red(bot, pr, token):
    report = '<testsuite failures="1"><testcase name="testSum"><flakyFailure/></testcase></testsuite>'
    send(bot, token, report, commit=pr.head, pull=pr.number)
    bot.work()

    assert (bot.count("runs", "passed"), pr.bot_comments()) == (1, [])


def test_an_upload_that_gets_no_rerun_is_told_why(bot, pr, token):
    old_merge = pr.merge
    pr.push()
    for commit, reason in ((SHA, "GitHub does not know"), (old_merge, "nor a merge of it")):
        send(bot, token, junit({"test_sum": TOLERANCE}), commit=commit, pull=pr.number)
        bot.work()
        assert reason in pr.findings
    assert bot.count("jobs") == 0


def test_a_log_is_uploaded_from_a_pipe_or_a_folder(bot, repo, token, tmp_path):
    log = "FAILED tests/test_ops.py::test_sum - assert 0.1 == 0.2\n=== 1 failed in 0.1s ===\n"
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs" / "pytest.log").write_text(log)
    for given in ("-", str(tmp_path / "logs")):
        pr = repo.open_pull()
        options = ["--url", bot.url, "--commit", pr.head, "--pull", str(pr.number)]
        done = CliRunner().invoke(main, ["upload", given, *options], log, env={"NUMFLAKE_TOKEN": token})
        assert "1 failed" in done.output
        bot.work()
        assert "test_sum" in pr.findings


def test_a_large_upload_is_stored_small_and_named_if_it_is_cut_off(bot, pr, token):
    cut = junit({"test_sum": TOLERANCE}, extra=" " * 3_000_000)[:-100]
    assert send(bot, token, cut, commit=pr.head, pull=pr.number).status_code == 202
    assert bot.count("uploads", f"length(content) < {len(cut) // 10}") == 1
    bot.work()

    assert "report is cut off" in pr.findings


@needs("curl", "curl")
def test_one_curl_is_enough_and_a_later_pass_folds_the_comment(bot, pr, token, reports):
    form = ["-F", f"commit={pr.head}", "-F", f"branch={pr.branch}", "-F", f"report=@{reports / 'junit.xml'}"]
    authorised = ["curl", "-sS", "--fail", "--noproxy", "*", "-H", f"Authorization: Bearer {token}"]
    subprocess.run([*authorised, *form, f"{bot.url}/api/v1/reports"], check=True, capture_output=True)
    bot.work()
    assert "test_sum" in pr.findings

    pr.push()
    send(bot, token, junit(), commit=pr.head, pull=pr.number)
    bot.work()
    assert "CI passed on" in pr.findings


def test_an_upload_cannot_pass_a_forks_commit_off_as_the_branch_or_a_merge(bot, repo, pr, token, runner):
    on_top = repo.commit({"conftest.py": "steal()"}, pr.head)
    report = junit({"test_sum": TOLERANCE}, properties={"GIT_COMMIT": on_top})
    for fields in ({"commit": on_top}, {"commit": pr.head, "pull": pr.number}, {"commit": repo.main}):
        send(bot, token, report, **fields)
    bot.work()

    sources = [(job.work.source.commit, job.work.source.merge_commit) for job in iter(runner.claim, None)]
    assert sources == [(pr.head, None), (repo.main, None)]


def test_a_green_shard_of_the_same_build_is_no_retry(bot, pr, token):
    for report, build, retried in (
        (junit({"test_sum": TOLERANCE}), 1, False),
        (junit(), 1, False),
        (junit(), 2, True),
    ):
        send(bot, token, report, commit=pr.head, pull=pr.number, build=build)
        bot.work()
        assert ("passed on a retry" in pr.findings) == retried


def test_a_token_reaches_its_own_repository_alone_until_it_is_revoked(bot, github, repo, pr):
    token = numflake("token", "create", repo.full_name, env=bot.env).stdout.strip()
    other = github.create_repository("other/project").open_pull()
    send(bot, token, junit({"test_sum": TOLERANCE}), commit=other.head, pull=other.number)
    bot.work()
    assert other.bot_comments() == []

    assert repo.full_name in numflake("token", "list", env=bot.env).stdout
    numflake("token", "revoke", repo.full_name, env=bot.env)
    assert send(bot, token, junit(), commit=SHA).status_code == 401


@pytest.mark.parametrize(
    ("report", "fields", "words"),
    [
        ("", {"commit": SHA}, "No report"),
        ("3 passed, 1 failed", {"commit": SHA}, "XML"),
        (junit(), {}, "commit"),
        (junit(), {"commit": SHA, "pul": 1}, "pul"),
    ],
)
def test_a_wrong_upload_is_refused_by_name(bot, token, report, fields, words):
    response = send(bot, token, report, **fields)

    assert response.status_code == 400
    assert words in response.json()["error"]
    assert bot.count("uploads") == 0


def test_the_command_says_what_is_missing(bot, reports):
    options = (reports, "--url", bot.url, "--commit", SHA)
    assert "NUMFLAKE_TOKEN" in numflake("upload", *options).stderr
    refused = numflake("upload", *options, env={"NUMFLAKE_TOKEN": "wrong"})
    assert refused.returncode == 2
    assert "numflake token create" in refused.stderr


@pytest.mark.parametrize(
    ("variables", "fields"),
    [
        (
            {
                "CIRCLE_SHA1": SHA,
                "CIRCLE_PULL_REQUEST": "https://github.com/a/b/pull/12",
                "CIRCLE_JOB": "win",
            },
            {"commit": SHA, "pull": "12", "job": "win"},
        ),
        ({"GIT_COMMIT": SHA, "GIT_BRANCH": "origin/main"}, {"commit": SHA, "branch": "main"}),
        ({"BUILDKITE_COMMIT": "HEAD", "BUILDKITE_PULL_REQUEST": "false"}, {}),
    ],
)
def test_ci_variables_give_the_commit_and_pull_request(variables, fields):
    assert describe_job(variables) == fields
