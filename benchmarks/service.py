"""The service under load: a busy day, webhooks beside a bare Flask route, and a million results.

python -m benchmarks.service [flake] [neighbours] [webhooks] [rendering]
"""

import os
import platform
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import requests
from sqlite_utils import Database

from analyzers.reports.read import triage_blobs
from benchmarks.busy_day import beside_bad_neighbours, one_flake_everywhere
from bot.findings.pull import load_findings
from bot.findings.weekly.summary import summarise
from bot.github.payloads import PullPayload, RepositoryPayload
from bot.render.comments.pull import render_pull_comment
from bot.render.comments.weekly import render_weekly
from bot.store import database, jobs, pulls, repositories, runs, sightings
from bot.store.retention import RESULTS_DAYS
from bot.store.runs import RunFacts
from tests.standin import GitHub
from tests.support.reports import LAUNCH, TOLERANCE, junit, red
from tests.support.service import ServedBot, free_address
from tests.support.system import wait_for

DELIVERIES, CLIENTS = 1000, 16
RESULTS, PER_RUN, TESTS, PULLS = 1_000_000, 50, 2000, 4000
BUSY_TEST = "import random\n\ndef test_busy():\n    assert sum(random.random() for _ in range(20_000)) > 0\n"
BARE_APP = """
from flask import Flask, request
app = Flask(__name__)
app.post("/webhook")(lambda: ({"bytes": len(request.get_data())}, 202))
"""

Delivery = tuple[bytes, dict[str, str]]


def latencies(url: str, deliveries: list[Delivery]) -> str:
    def send(delivery: Delivery) -> float:
        began = time.perf_counter()
        requests.post(url, data=delivery[0], headers=delivery[1], timeout=30).raise_for_status()
        return 1000 * (time.perf_counter() - began)

    with ThreadPoolExecutor(CLIENTS) as pool:
        times = sorted(pool.map(send, deliveries))
    return f"median {statistics.median(times):.0f} ms, 99% within {times[len(times) * 99 // 100 - 1]:.0f} ms"


def bare_route(folder: Path, deliveries: list[Delivery]) -> str:
    """The floor that the clients, Flask and gunicorn set between them."""
    (folder / "bare.py").write_text(BARE_APP)
    bind = free_address()
    options = ["--bind", bind, "--threads", str(CLIENTS), "--no-control-socket", "--log-level", "error"]
    with subprocess.Popen([sys.executable, "-m", "gunicorn", *options, "bare:app"], cwd=folder) as server:
        try:
            wait_for(lambda: answers(f"http://{bind}"), "the bare server")
            return latencies(f"http://{bind}/webhook", deliveries)
        finally:
            server.terminate()


def answers(url: str) -> bool:
    try:
        return requests.get(url, timeout=30).status_code > 0
    except requests.ConnectionError:
        return False


def deliveries_under_load(folder: Path) -> None:
    with (
        GitHub(folder / "github") as github,
        ServedBot(github, folder, "--no-sandbox", "--python", sys.executable) as bot,
    ):
        github.page_size = 100
        pull = github.create_repository(files={"test_busy.py": BUSY_TEST}).open_pull()
        deliveries = [github.signed(red(pull)) for _ in range(DELIVERIES)]
        bot.deliver(pull.comment("/flaky rerun 100000 test_busy"))
        [job] = wait_for(lambda: jobs.where(bot.db, "outcome IS NOT NULL"), "the rerun to start")
        print(f"{DELIVERIES:,} deliveries from {CLIENTS} clients, while a rerun is running")
        print(f"  a bare Flask route:  {bare_route(folder, deliveries)}")
        print(f"  numflake:            {latencies(github.webhook_url, deliveries)}")
        still_running = jobs.where(bot.db, "id = ? AND state = 'running'", job.id)
        stored = bot.count("tasks", "duty = 'triage_run'")
        print(f"  lost: {DELIVERIES - stored}; the rerun was {'still' if still_running else 'NOT'} running")


def fill(db: Database, days: float) -> repositories.Repository:
    """One repository's results, spread evenly over the days, ending with one run of 5,000 failures."""
    draw, now = random.Random(0), time.time()
    payload = RepositoryPayload(id=1, full_name="a/b", clone_url="unused", default_branch="main")
    repository = repositories.remember(db, payload, 1)
    texts = {f"test_{index}": LAUNCH if index % 500 == 499 else TOLERANCE for index in range(5000)}
    whole = triage_blobs([("junit", junit(texts, passing=5000).encode())])
    count = RESULTS // PER_RUN
    with database.transaction(db):
        for index in range(count + 1):
            number, moment = 1 + index * PULLS // count, now - days * 86_400 * (1 - index / count)
            side = {"ref": "branch", "sha": f"{index:040x}", "repo": {"id": 1}}
            pulls.remember(db, 1, PullPayload.model_validate({"number": number, "head": side, "base": side}))
            facts = {"external_id": str(index), "attempt": 1, "workflow": "CI", "title": "CI", "pull": number}
            facts |= {"sha": side["sha"], "passed": False, "created_at": moment, "finished_at": moment}
            run = runs.add(db, 1, RunFacts.model_validate(facts | {"seconds": 600, "url": None}))
            some = tuple(draw.sample(whole.failures[:TESTS], PER_RUN))
            slim = [replace(one, text="", preceded_by=()) for one in some]
            sightings.add_all(db, run, whole if index == count else replace(whole, failures=tuple(slim)))
    return repository


def best_of_three(work: Callable[[], object]) -> str:
    times = []
    for _ in range(3):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return f"{min(times):.2f} s (first {times[0]:.2f} s)"


def rendering(folder: Path) -> None:
    db = database.prepare(folder / "million")
    repository = fill(db, RESULTS_DAYS)
    pull = pulls.get(db, 1, PULLS + 1)
    assert pull is not None
    size = (folder / "million" / database.FILE_NAME).stat().st_size / 2**20
    print(f"{db['sightings'].count:,} results of one repository over {RESULTS_DAYS} days ({size:,.0f} MB)")
    comment = best_of_three(lambda: render_pull_comment(load_findings(db, repository, pull), [], None))
    summary = best_of_three(lambda: render_weekly(summarise(db, repository, time.time()), None))
    print(f"  the comment, with 5,000 failures:  {comment}")
    print(f"  the weekly summary:                {summary}")


def main() -> None:
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    parts = {
        "flake": one_flake_everywhere,
        "neighbours": beside_bad_neighbours,
        "webhooks": deliveries_under_load,
        "rendering": rendering,
    }
    for part in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as name:
            parts[part](Path(name))


if __name__ == "__main__":
    main()
