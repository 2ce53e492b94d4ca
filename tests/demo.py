"""`make demo`: the whole path on this machine, with the stand-in in GitHub's place."""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bot.render.pages.files import stored_page
from bot.store import jobs, repositories
from bot.views.jobs import progress
from tests.standin import GitHub
from tests.support.service import ServedBot
from tests.support.system import ROOT, clean_environment, wait_for

EXAMPLES = ROOT / "examples"
OUTPUT = ROOT / "build" / "demo"
COMMANDS = ("/flaky rerun 100000 test_sum_pool", "/flaky quarantine test_nms", "/flaky fix test_sum_pool")
# Tighter than the defaults, since one small machine does everything here.
SETTINGS = "[budget]\ntrials = 2000\nrerun_seconds = 10\ninvestigate_seconds = 45\n"
DOING = {"rerun": "Rerunning", "investigate": "Investigating", "quarantine": "Sizing up"}
PATIENCE_SECONDS = 1200

started = time.monotonic()


def say(text):
    print(f"[{time.monotonic() - started:3.0f} s] {text}", flush=True)


def example_files():
    files = (path for path in EXAMPLES.rglob("*") if path.is_file())
    kept = (
        path
        for path in files
        if not any(part.startswith((".", "__pycache__")) for part in path.relative_to(EXAMPLES).parts)
    )
    return {str(path.relative_to(EXAMPLES)): path.read_bytes() for path in kept}


def run_ci(pull, folder):
    """As a `pull_request` workflow does: test the merge commit, and name it beside the report."""
    checkout, report = folder / "ci", folder / "junit.xml"
    pull.repository.git("worktree", "add", "-q", "--detach", str(checkout), pull.merge)
    done = subprocess.run(
        [sys.executable, "ci.py", report],
        cwd=checkout,
        env=clean_environment(),
        capture_output=True,
        text=True,
    )
    if not report.exists():
        sys.exit(f"The examples' CI wrote no report:\n{done.stdout}{done.stderr}")
    lines = done.stdout.splitlines()
    for line in [line for line in lines if line.startswith(("Running", "  tests/", "SKIPPED"))] + lines[-1:]:
        print(f"        {line}")
    say("A launch failure needs a GPU, so it comes from a sample: examples/reports/gpu-sample.xml.")
    artifacts = {
        "junit-cpu": {"junit.xml": report.read_bytes(), "GITHUB_SHA": pull.merge},
        "junit-gpu-sample": {"gpu-sample.xml": (EXAMPLES / "reports" / "gpu-sample.xml").read_bytes()},
    }
    return pull.finish_run(artifacts, jobs=("cpu", "gpu (sample)"))


def follow(bot):
    """Say what the runner is doing until the bot has nothing left to do."""
    told = {}

    def finished():
        for job in jobs.where(bot.db, "state = 'running'"):
            what = f"{DOING[job.task]} {job.work.case.name} on the {job.side}"
            if time.monotonic() - told.get(job.id, -10) > 8:
                say(f"  {what}: {progress(job)}" if job.id in told else what)
                told[job.id] = time.monotonic()
        return bot.healthy() and bot.idle()

    wait_for(finished, f"the bot; its log is {bot.log}", PATIENCE_SECONDS)


def shown(pull):
    parts = [f"## Pull request #{pull.number}: {pull.title}", pull.body, f"```diff\n{pull.diff}\n```"]
    return "\n\n".join([*parts, *pull.bot_comments()])


def main():
    shutil.rmtree(OUTPUT, ignore_errors=True)
    OUTPUT.mkdir(parents=True)
    with tempfile.TemporaryDirectory(prefix="numflake-demo-") as name, GitHub(Path(name, "github")) as github:
        github.registration.permissions["contents"] = "write"
        files = example_files() | {".github/numflake.toml": SETTINGS}
        pull = github.create_repository("example/tinyops", files).open_pull(
            {"NOTES.md": "An unrelated change.\n"}
        )
        say("Starting `numflake serve` and the GitHub stand-in. Only our examples run, so no sandbox.")
        bot = ServedBot(github, Path(name), "--no-sandbox", "--python", sys.executable)
        bot.log = OUTPUT / "serve.log"
        with bot:
            say("A pull request that touches no code runs the examples' CI.")
            event = run_ci(pull, Path(name))
            say("CI is red. Delivering the signed webhook.")
            bot.deliver(event)
            wait_for(pull.bot_comments, "the first comment")
            say("The bot has commented with the kinds. Rates, causes and fixes fill in as they arrive.")
            follow(bot)
            for command in COMMANDS:
                say(f"A maintainer comments: {command}")
                bot.deliver(pull.comment(command))
                follow(bot)
            findings, opened = pull.findings, pull.repository.bot_pulls
            fix = next((one for one in opened if one.title.startswith("Fix")), None)
            if fix:
                say(f"The maintainer merges the bot's pull request #{fix.number}: {fix.title}")
                bot.deliver(fix.merge_it())
                follow(bot)
            proposed = [shown(one) for one in opened]
            tests = [test for (test,) in bot.db.execute("SELECT test FROM sightings ORDER BY id")]
            page = stored_page(bot.db, repositories.by_id(bot.db, pull.repository.id), *tests)
    (OUTPUT / "evidence.html").write_text(page, encoding="utf-8")
    replies = (f"> {command}\n\n{reply}" for command, reply in zip(COMMANDS, pull.replies, strict=True))
    comments = "\n\n---\n\n".join([findings, *replies, *proposed]) + "\n"
    (OUTPUT / "comments.md").write_text(comments, encoding="utf-8")
    print(f"\n{comments}")
    say("Saved as build/demo/comments.md. For the charts, open build/demo/evidence.html.")
    if " of 100,000 trials" not in findings or not (fix and "is fixed." in "".join(fix.bot_comments())):
        sys.exit(
            "The rerun or the fix did not happen: the comments above, and build/demo/serve.log, say why."
        )


if __name__ == "__main__":
    main()
