"""`/flaky fix`: from a verdict to one pull request, and to word of whether it held."""

import os

import pytest

from analyzers.fixes.patches import unified_diff
from analyzers.investigations import Cause
from gpu_runner.protocol import Outcome
from tests.support.reports import TOLERANCE, investigated, red, reran, row

FILE = "tests/test_ops.py"
BEFORE, AFTER = (f"def test_sum():\r\n    check(rtol={rtol})  # µ\r\n" for rtol in ("0", "1e-6"))
PATCH = unified_diff({FILE: BEFORE}, {FILE: AFTER})
WORKFLOW = ".github/workflows/ci.yml"
PROVEN = investigated(Cause.TOLERANCE, patch=PATCH)
NO_SUCH_TEST = Outcome(problem="no_such_test", detail="No such test.")
WRITES = r"POST .*/git/"


@pytest.fixture
def repo(github):
    github.registration.permissions["contents"] = "write"
    files = {FILE: BEFORE, WORKFLOW: BEFORE, "src/ops.py": BEFORE, ".github/test_ci.py": BEFORE}
    return github.create_repository(files=files | {".github/numflake.toml": "budget.tests = 0"})


@pytest.fixture
def ask(bot, runner, pr):
    bot.deliver(red(pr))

    def run(*outcomes, on=pr, text="/flaky fix"):
        bot.deliver(on.comment(text))
        claimed = runner.answer(*outcomes)
        assert runner.claim() is None
        return claimed

    return run


def test_a_forks_command_opens_a_fix_made_from_the_default_branch_alone(bot, github, repo, runner, ask):
    fork = repo.open_pull({FILE: BEFORE + "# The fork's own line.\n"}, fork=True)
    bot.deliver(red(fork, {"test_sum": f"{TOLERANCE}\nseed=123"}))
    repo.git("checkout", "-q", "--detach", "main")
    (repo.path / FILE).chmod(0o755)
    repo.push_main({"NEWS": "The branch has moved on."})

    [job] = ask(PROVEN, on=fork)

    source = job.work.source
    assert (source.commit, source.ref, source.merge_commit) == (repo.main, "refs/heads/main", None)
    assert (job.work.preceded_by, job.work.ci_seed, job.work.earlier) == ((), None, None)
    assert github.grants[job.git_token] == {"contents": "read"}
    [fix] = repo.bot_pulls
    assert repo.git("rev-parse", f"{fix.head}^") == repo.main
    assert repo.git("diff", "--raw", repo.main, fix.head).split()[:2] == [":100755", "100755"]
    assert repo.git_bytes("show", f"{fix.head}:{FILE}") == AFTER.encode()
    assert fix.title == "Fix test_sum"
    assert all(words in fix.body for words in ("10 of 1,000", "Because.", "It held.", "--seed 0 -n 1"))
    assert f"Opened #{fix.number}" in fork.replies[-1]
    assert f"open in #{fix.number}" in row(fork.findings, "test_sum")


def test_asking_again_anywhere_links_the_same_pull_request(bot, repo, pr, ask):
    ask(PROVEN)
    other = repo.open_pull()
    bot.deliver(red(other))

    ask(on=other)
    # By another name, and with no record of the first, as after a restore.
    bot.db.execute("DELETE FROM proposals")
    ask(PROVEN, on=repo.open_pull(), text="/flaky fix tests/test_ops.py::test_sum")

    [fix] = repo.bot_pulls
    assert f"#{fix.number} is already open" in other.replies[-1]
    assert f"open in #{fix.number}" in row(other.findings, "test_sum")


def test_one_patch_for_two_parameters_is_one_pull_request(bot, repo, pr, ask):
    pr.push()
    bot.deliver(red(pr, {"test_sum[a]": TOLERANCE, "test_sum[b]": TOLERANCE}))

    ask(PROVEN, PROVEN)

    [fix] = repo.bot_pulls
    assert f"open in #{fix.number}" in row(pr.findings, "test_sum[b]")


@pytest.mark.parametrize("route", ["/git/commits", "/git/refs", "/pulls"])
def test_a_lost_reply_makes_no_second_branch_or_pull_request(github, repo, pr, ask, route):
    github.fail(f"POST .*{route}$", saved=True)

    ask(PROVEN)

    [fix] = repo.bot_pulls
    assert set(repo.branches) == {"main", fix.branch}
    assert f"Opened #{fix.number}" in pr.replies[-1]


def test_a_declined_fix_stays_declined_and_a_branch_of_someone_else_is_left_alone(bot, repo, pr, ask):
    ask(PROVEN)
    [first] = repo.bot_pulls
    bot.deliver(first.close())

    ask(PROVEN)
    assert f"#{first.number} was closed unmerged" in pr.replies[-1]

    theirs = repo.commit({"src/ops.py": "theirs"}, repo.main)
    repo.point(f"refs/heads/{first.branch}", theirs)
    ask(PROVEN)
    assert repo.branches[first.branch] == theirs
    assert repo.bot_pulls[-1].branch == f"{first.branch}-2"


@pytest.mark.parametrize(
    ("after", "words"), [(reran(0, 1000), "is fixed."), (reran(3, 1000), "The fix did not hold")]
)
def test_after_the_merge_a_rerun_says_whether_it_held(bot, repo, runner, ask, after, words):
    ask(PROVEN)
    [fix] = repo.bot_pulls

    merged = fix.merge_it()
    bot.deliver(merged)
    bot.deliver(merged)
    [job] = runner.answer(after)

    assert runner.claim() is None
    assert (job.work.task, job.work.source.commit, job.work.trials) == ("rerun", repo.main, 1000)
    [comment] = fix.bot_comments("held")
    assert words in comment


def test_the_fix_outlives_the_pull_request_that_asked_for_it(bot, repo, runner, pr, ask):
    bot.deliver(pr.comment("/flaky fix"))
    bot.deliver(pr.merge_it())

    runner.answer(PROVEN)

    assert len(repo.bot_pulls) == 1


def test_without_the_permission_the_reply_has_the_patch_and_the_way_to_grant_it(github, repo, pr, ask):
    github.registration.permissions["contents"] = "read"

    ask(PROVEN)

    assert not repo.bot_pulls
    assert "`contents: write`" in pr.replies[-1]
    assert "+    check(rtol=1e-6)" in pr.replies[-1]

    github.registration.permissions["contents"] = "write"
    ask(PROVEN)
    assert len(repo.bot_pulls) == 1


@pytest.mark.parametrize(
    ("path", "words"),
    [
        (WORKFLOW, "not a test file"),
        ("tests/test_gone.py", "missing, a link"),
        ("tests/test_link.py", "missing, a link"),
        ("linked/tests/test_ci.py", "missing, a link"),
    ],
)
def test_a_patch_outside_the_plain_test_files_is_refused(github, repo, pr, ask, path, words):
    repo.git("checkout", "-q", "--detach", "main")
    os.symlink(f"../{WORKFLOW}", repo.path / "tests/test_link.py")
    (repo.path / "linked").mkdir()
    os.symlink("../.github", repo.path / "linked/tests")
    repo.push_main({})

    ask(investigated(Cause.TOLERANCE, patch=PATCH + PATCH.replace(FILE, path)))

    assert words in pr.replies[-1]
    assert "rtol" not in pr.replies[-1]
    assert (repo.bot_pulls, github.count(WRITES)) == ([], 0)


@pytest.mark.parametrize(
    ("outcome", "words"),
    [
        (investigated(Cause.BUG, patch=PATCH), "Nothing was opened"),
        (investigated(Cause.BUG), "real bug"),
        (investigated(Cause.STABLE), "It did not fail"),
        (investigated(Cause.FMA), "No patch was found"),
        (PROVEN.model_copy(update={"code_from_commit": False}), "did not run the code of `main`"),
        (Outcome(problem="build", detail="The build failed."), "The build failed."),
    ],
)
def test_with_no_proven_fix_on_the_default_branch_nothing_is_opened(github, pr, ask, outcome, words):
    ask(outcome)

    assert words in pr.replies[-1]
    assert github.count(WRITES) == 0


def test_a_change_that_broke_the_test_gets_no_fix_and_a_stranger_no_job(bot, repo, runner, pr):
    repo.configure("")
    bot.deliver(red(pr))
    runner.answer(reran(900, 1000), reran(10, 1000), PROVEN)

    bot.deliver(pr.comment("/flaky fix"), pr.comment("/flaky quarantine", "stranger"))

    assert runner.claim() is None
    assert "fails more often because of this pull request" in pr.replies[0]
    assert "write permission" in pr.replies[1]


def test_a_new_test_gets_a_suggestion_in_its_own_pull_request(bot, github, repo, ask):
    new = repo.open_pull({"tests/test_new.py": BEFORE}, fork=True)
    bot.deliver(red(new))

    _, job = ask(NO_SUCH_TEST, investigated(Cause.TOLERANCE, patch=PATCH.replace("_ops", "_new")), on=new)

    assert (job.work.source.commit, job.work.source.trusted) == (new.head, False)
    [suggestion] = repo.review_comments
    assert "```suggestion\n    check(rtol=1e-6)" in suggestion["body"]
    assert "offered as a suggestion" in new.replies[-1]
    assert github.count(WRITES) == 0
