"""`numflake rerun`"""

import json
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from analyzers.errors import InputError
from analyzers.reruns import RerunResult
from bot.cli.options import (
    PytestCommand,
    first_seed_option,
    jobs_option,
    json_option,
    python_option,
    seed_options,
    stop_on_signals,
)
from gpu_runner.trials.errors import AmbiguousTest
from gpu_runner.trials.subject import DEFAULT_TIMEOUT, MAX_SEED, Subject

SECONDS = click.FloatRange(0, math.inf, min_open=True, max_open=True)


@click.command(cls=PytestCommand, short_help="Run a test once per seed, and measure how often it fails.")
@click.argument("tests", metavar="TEST...", nargs=-1, required=True)
@click.option(
    "-n",
    "count",
    type=click.IntRange(1, MAX_SEED),
    default=1000,
    metavar="N",
    help="Seeds to try.  [default: 1000]",
)
@first_seed_option
@jobs_option
@click.option("--unpin", is_flag=True, help="Mix each trial's seed into the seeds that the test pins.")
@click.option(
    "--timeout",
    type=SECONDS,
    default=DEFAULT_TIMEOUT,
    metavar="SECONDS",
    help=f"Fail a trial that takes longer.  [default: {DEFAULT_TIMEOUT:g}]",
)
@click.option(
    "--budget", type=SECONDS, metavar="SECONDS", help="Stop after this long, with a partial result."
)
@click.option(
    "--command", metavar="COMMAND", help="Run this in place of pytest, with {test} and {seed} filled in."
)
@click.option("--ray", metavar="ADDRESS", help="Spread the seeds over this Ray cluster: HOST:PORT, or auto.")
@seed_options
@python_option
@json_option
def rerun(
    tests: tuple[str, ...],
    count: int,
    seed: int,
    jobs: int,
    unpin: bool,
    timeout: float,
    budget: float | None,
    command: str | None,
    ray: str | None,
    seed_env: tuple[str, ...],
    seed_hook: str | None,
    python: str | None,
    as_json: bool,
    pytest_args: tuple[str, ...],
) -> None:
    """Run each TEST once for each of N seeds, and measure how often it fails.

    TEST is a pytest node id or the end of one, or a file, a folder, a class or a test without its parameters.
    Ctrl-C gives the result so far. The exit status is 1 if a trial failed, and 2 if none could run.

    \b
    Examples:
      numflake rerun tests/test_pooling.py::test_sum_pool -n 100000
      numflake rerun tests/test_pooling.py::test_sum_pool --seed 4711 -n 1
      numflake rerun Pool.Sum --command './ops_test --gtest_filter={test}' --seed-env TEST_SEED
    """
    from bot.render.terminal import rerun as terminal
    from bot.render.terminal.rerun_progress import progress
    from bot.views.rerun import rerun_json, why_no_trial
    from gpu_runner.devices.gpu_rerun import warm_up
    from gpu_runner.trials.interpreter import find_python
    from gpu_runner.trials.locate import tests_in
    from gpu_runner.trials.rerun import check_request
    from gpu_runner.trials.session import Session

    subject = Subject(
        tests[0],
        Path.cwd(),
        pytest_args=pytest_args,
        command=command,
        seed_env=seed_env,
        seed_hook=seed_hook,
        unpin=unpin,
        timeout=timeout,
    )
    if command is None:
        subject = replace(subject, python=find_python(python))
    stop, seeds, began = stop_on_signals(), range(seed, seed + count), time.monotonic()
    for test in tests:
        check_request(replace(subject, test=test), seeds, budget)
    results: list[RerunResult] = []

    def run_each(names: Sequence[str], session: Session | None = None) -> None:
        for index, name in enumerate(names):
            if stop.is_set() and results:
                return
            share = budget and (budget - (time.monotonic() - began)) / (len(names) - index)
            options: dict[str, Any] = {"jobs": jobs, "budget": share, "stop": stop}
            if session:
                session.turn_to(replace(subject, test=name))
                options["session"] = session
            with progress(count) as show:
                result = _run(replace(subject, test=name), seeds, ray, on_progress=show, **options)
            if python and command is None:
                result = replace(result, replay_options=("--python", python, *result.replay_options))
            if not as_json:
                terminal.show(result, is_first=not results)
            results.append(result)

    names = list(dict.fromkeys(tests))
    if command is not None:
        run_each(names)
    elif not _ran_as_one(subject, names, run_each):
        names = tests_in(subject, tests, stop)
        with Session(subject, names) as session:
            shares_a_start = len(names) > 1 and jobs == 1 and ray is None
            if shares_a_start:
                warm_up(session, stop)
            run_each(names, session if shares_a_start else None)
    if as_json:
        objects = list(map(rerun_json, results))
        click.echo(json.dumps(objects[0] if len(names) == 1 else {"reruns": objects}, indent=2))
    if not any(result.trials for result in results):
        raise InputError(why_no_trial(results[0]))
    raise SystemExit(
        1 if any(one.failures for one in results) else 2 if any(one.error for one in results) else 0
    )


def _ran_as_one(subject: Subject, tests: Sequence[str], run_each: Callable[[Sequence[str]], None]) -> bool:
    from gpu_runner.trials.locate import is_node_id

    if len(tests) > 1 or not is_node_id(subject, subject.test):
        return False
    try:
        run_each(tests)
    except AmbiguousTest:
        return False
    return True


def _run(subject: Subject, seeds: range, ray: str | None, **options: Any) -> RerunResult:
    if ray is not None:
        from gpu_runner.cluster.cluster_rerun import rerun_working_copy

        return rerun_working_copy(ray, subject, seeds, **options)
    from gpu_runner.devices import gpu_rerun, replay
    from gpu_runner.trials.leaks import rerun_undisturbed

    result = rerun_undisturbed(gpu_rerun.rerun, subject, seeds, **options)
    return replay.with_replay(subject, result, options["stop"])
