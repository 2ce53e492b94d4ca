"""examples/gpu through `numflake investigate` or through the bot: `python -m benchmarks.gpu_examples`.

It exits with 1 if an example gets another cause than causes.toml gives it, and with 77 if none could run.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from benchmarks.gpu import installed
from benchmarks.gpu_report import NOTHING_TO_RUN
from bot.store import jobs
from bot.views.documents import investigation_json as as_json
from gpu_runner.devices.inventory import host_gpus
from gpu_runner.sandbox.check import why_no_sandbox
from gpu_runner.trials.interpreter import find_python
from tests.demo import EXAMPLES, example_files
from tests.standin import GitHub
from tests.support.service import ServedBot
from tests.support.system import NUMFLAKE, clean_environment

LIBRARIES = ("cupy", "triton", "torch", "jax")
CAUSES = tomllib.loads((EXAMPLES / "gpu" / "causes.toml").read_text())
# An investigation needs about this long, and overruns its budget by its last process's start.
LEAST_SECONDS, MOST_SECONDS, OVERRUN_SECONDS = 20, 120, 8
# Each holds a CUDA context or three.
MOST_AT_ONCE = 8


@dataclass(frozen=True)
class Result:
    test: str
    seconds: float
    # None where no investigation came back.
    cause: str | None
    details: str

    @property
    def is_right(self) -> bool:
        return self.cause in CAUSES[self.test.partition("::")[2]]

    def __str__(self) -> str:
        verdict = "right" if self.is_right else "WRONG" if self.cause else "FAILED"
        return f"{verdict}: {self.test}, {self.seconds:.0f} s\n  {self.details}"


def runnable(python: str) -> list[str]:
    """Any four in a row cover every library, so that a run that is cut short still does."""
    found = [name for name in installed(python, LIBRARIES) if name != "cupy" or host_gpus().devices]
    if missing := [name for name in LIBRARIES if name not in found]:
        print(f"Left out, for lack of the library or of a GPU: {', '.join(missing)}.")
    names, tests = list(CAUSES), []
    for turn in range(len(names)):
        for offset, library in enumerate(found):
            name, file = names[(turn + offset) % len(names)], f"gpu/test_{library}.py"
            if f"def {name.partition('[')[0]}(" in (EXAMPLES / file).read_text():
                tests.append(f"{file}::{name}")
    return tests


def investigated(tests: Sequence[str], python: str, deadline: float) -> Iterator[Result]:
    def one(test: str) -> Result | None:
        began = time.monotonic()
        budget = min(deadline - began - OVERRUN_SECONDS, MOST_SECONDS)
        if budget < LEAST_SECONDS:
            return None
        argv = [*NUMFLAKE, "investigate", test, "--json", "--python", python, "--budget", f"{budget:.0f}"]
        done = subprocess.run(argv, cwd=EXAMPLES, env=clean_environment(), capture_output=True, text=True)
        if done.returncode:
            return Result(test, time.monotonic() - began, None, (done.stderr + done.stdout)[-3000:])
        [found] = json.loads(done.stdout)["investigations"]
        return _result(test, began, found)

    with ThreadPoolExecutor(min(max(len(os.sched_getaffinity(0)) // 2, 1), MOST_AT_ONCE)) as pool:
        yield from filter(None, pool.map(one, tests))


def through_the_bot(tests: Sequence[str], python: str, deadline: float) -> Iterator[Result]:
    """One `/flaky investigate` after another, with the stand-in in GitHub's place."""
    if obstacle := why_no_sandbox():
        print(f"FAILED: {obstacle}\nThe examples go on without the sandbox.", flush=True)
    with tempfile.TemporaryDirectory() as name, GitHub(Path(name, "github")) as github:
        pull = github.create_repository("example/kernels", example_files(), private=True).open_pull()
        options = ("--python", python, *["--no-sandbox"] * bool(obstacle))
        with ServedBot(github, Path(name), *options) as bot:
            for test in tests:
                if (began := time.monotonic()) > deadline - LEAST_SECONDS:
                    return
                bot.deliver(pull.comment(f"/flaky investigate `{test}`"))
                while bot.healthy() and not bot.idle() and time.monotonic() < deadline - OVERRUN_SECONDS:
                    time.sleep(0.2)
                job = next(
                    (job for job in jobs.where(bot.db, "side = 'head'") if job.work.case.name == test), None
                )
                if job and job.unfinished:
                    print(f"The time ran out during {test}, at: {job.stage}.")
                    return
                if job and job.so_far.investigation:
                    yield _result(test, began, as_json(job.so_far.investigation))
                else:
                    said = (*pull.replies[-1:], job.so_far.log if job else "", bot.log.read_text()[-1500:])
                    yield Result(test, time.monotonic() - began, None, "\n".join(said))


def _result(test: str, began: float, found: dict[str, Any]) -> Result:
    ran, fix = found["unpinned_rerun"] or found["rerun"], found["fix"]
    lines = [
        f"{found['cause']}: {found['headline']}. It failed {ran['failures']:,} of {ran['trials']:,} trials,"
        f" on {ran['versions'].get('gpu model', 'the CPU')}.",
        f"Fix: {fix['title']}{', proven' * fix['proven']}." if fix else "No fix.",
        found["explanation"],
        *ran["warnings"],
        *(f"{one['name']}: {one['finding']}" for one in found["experiments"]),
    ]
    return Result(test, time.monotonic() - began, found["cause"], "\n  ".join(lines))


@click.command(help=__doc__)
@click.option("--bot", is_flag=True, help="Go through `numflake serve` and its sandbox.")
@click.option("--python", default=sys.executable, help="The interpreter that has the libraries.")
@click.option("--seconds", default=3600.0, help="Start no example that would end later than this.")
@click.option("-k", "word", default="", help="Only the examples whose id holds this word.")
def main(bot: bool, python: str, seconds: float, word: str) -> None:
    deadline, python = time.monotonic() + seconds, find_python(python)
    tests, results = [test for test in runnable(python) if word in test], []
    if not tests:
        sys.exit(NOTHING_TO_RUN)
    for result in (through_the_bot if bot else investigated)(tests, python, deadline):
        print(result, flush=True)
        results.append(result)
    right = sum(result.is_right for result in results)
    print(f"{right} right, {len(results) - right} not, and no time for {len(tests) - len(results)} more.")
    sys.exit(not results or right < len(results) or bool(bot and why_no_sandbox()))


if __name__ == "__main__":
    main()
