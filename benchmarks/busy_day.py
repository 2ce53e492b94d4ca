"""One flake in 50 pull requests, and a repository beside others that misbehave. Part of `service`."""

import json
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from bot.store import jobs
from tests.standin import GitHub
from tests.standin.repository import Event, Pull
from tests.support.reports import TOLERANCE, junit, red
from tests.support.service import ServedBot
from tests.support.system import ROOT, clean_environment, numflake, wait_for

PULLS = 50
TEST = "tests/test_pooling.py::test_sum_pool"
SEEDING = "import os, numpy\ndef pytest_runtest_call():\n    numpy.random.seed(int(os.environ['SEED']))\n"
SLOW_ARTIFACT_SECONDS, REPORTS, FAILURES = 90, 40, 2000


def example_project() -> dict[str, str]:
    examples = ROOT / "examples"
    paths = [examples / "pytest.ini", *examples.glob("tinyops/*.*"), *examples.glob("tests/*.py")]
    return {str(path.relative_to(examples)): path.read_text() for path in paths} | {"README.md": "tinyops\n"}


def change(number: int, files: dict[str, str]) -> dict[str, str]:
    """In turn: the manual, code that the test does not load, a new file, and the module under test."""
    path = ("README.md", "tinyops/ranges.py", f"notes/{number}.md", "tinyops/pooling.py")[number % 4]
    return {path: f"{files.get(path, '')}\n# Change {number}.\n"}


def failed_in_ci(pull: Pull, seed: int, folder: Path) -> Event:
    """With the report of a real pytest run on a seed that fails."""
    checkout = folder / f"ci-{pull.number}"
    pull.repository.git("worktree", "add", "-q", "--detach", str(checkout), pull.merge)
    (checkout / "conftest.py").write_text(SEEDING)
    command = [sys.executable, "-m", "pytest", TEST, "--junitxml=junit.xml", "--disable-plugin-autoload"]
    subprocess.run(command, cwd=checkout, env=clean_environment(SEED=seed), capture_output=True)
    report = {"junit.xml": (checkout / "junit.xml").read_bytes(), "GITHUB_SHA": pull.merge}
    return pull.finish_run({"junit": report})


def one_flake_everywhere(folder: Path) -> None:
    """With the default budgets and the sandbox. Each CI run fails on a seed that no rerun tries."""
    files = example_project()
    with GitHub(folder / "github") as github, ServedBot(github, folder, "--python", sys.executable) as bot:
        github.page_size = 100
        repo = github.create_repository(files=files)
        found = numflake("rerun", TEST, "-n", 10_000, "--seed", 10**6, "--json", cwd=ROOT / "examples")
        seeds = json.loads(found.stdout)["failing_seeds"]
        pulls = [repo.open_pull(change(number, files)) for number in range(PULLS)]
        events = [failed_in_ci(pull, seed, folder) for pull, seed in zip(pulls, seeds, strict=False)]
        began, times = time.monotonic(), {}
        bot.deliver(*events)

        def all_told() -> bool:
            for pull in pulls:
                if any("rtol=" in body and "```diff" in body for body in pull.bot_comments("pull")):
                    times.setdefault(pull.number, time.monotonic() - began)
            time.sleep(0.25)
            return len(times) == PULLS or (not bot.count("jobs", jobs.UNFINISHED) and bot.idle())

        wait_for(all_told, "the verdicts", 3600)
        done = jobs.where(bot.db, "state = 'done'")
        ran = [job.task for job in done if not job.so_far.reused_from]
        writes = github.count(r"(POST|PATCH) /repos/")
    print(f"One flake in {PULLS} pull requests")
    print(f"  {len(times)} comments have the patch: the first after {min(times.values()):.0f} s,")
    print(f"  the last after {max(times.values()):.0f} s, in {writes} writes to GitHub")
    print(f"  of {len(done)} jobs, these ran: {dict(Counter(ran))}")


@contextmanager
def peak_memory(pid: int) -> Iterator[list[float]]:
    """Of a process and all beneath it, in MB, counting shared pages once."""
    peak, over = [0.0], threading.Event()

    def watch() -> None:
        while not over.wait(0.1):
            with suppress(psutil.Error):
                family = [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
                peak[0] = max(peak[0], sum(one.memory_full_info().pss for one in family) / 1e6)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peak
    finally:
        over.set()
        watcher.join()


def beside_bad_neighbours(folder: Path) -> None:
    with GitHub(folder / "github") as github, ServedBot(github, folder, "--runner", "none") as bot:
        github.page_size = 100
        slow, hanging, huge, quiet = (
            github.create_repository(f"acme/{name}") for name in ("slow", "hanging", "huge", "quiet")
        )
        slow.download_seconds = SLOW_ARTIFACT_SECONDS
        hang = github.hang("/repos/acme/hanging")
        reports = {
            f"junit-{shard}": junit({f"test_{shard}_{index}": TOLERANCE for index in range(FAILURES)})
            for shard in range(REPORTS)
        }
        trouble = [red(slow.open_pull()), red(hanging.open_pull())]
        trouble += [huge.open_pull().finish_run(reports) for _ in range(3)]
        pulls = [quiet.open_pull() for _ in range(20)]
        answers, comments = [], []
        with peak_memory(bot.process.pid) as peak:
            for event, pull in [*((one, None) for one in trouble), *((red(one), one) for one in pulls)]:
                began = time.monotonic()
                bot.deliver(event)
                answers.append(time.monotonic() - began)
                if pull:
                    wait_for(pull.bot_comments, "a first comment")
                    comments.append(time.monotonic() - began)
                    time.sleep(0.25)
            wait_for(lambda: all(one.bot_comments() for one in huge.pulls.values()), "the huge runs")
        hang.release()
    print(f"Beside a {SLOW_ARTIFACT_SECONDS} s download, a hanging API, and 3 runs of {REPORTS} reports")
    print(f"with {FAILURES:,} failures each, the slowest of another repository's {len(pulls)} pull requests")
    print(f"  first comment: {max(comments):.1f} s; webhook: {max(answers):.2f} s")
    print(f"  the service's memory at its peak, without a runner: {peak[0]:.0f} MB")
