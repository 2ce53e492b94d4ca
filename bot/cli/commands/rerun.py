"""`numflake rerun`"""

import json
import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from analyzers.errors import InputError
from analyzers.reruns import RerunResult
from bot.cli.options import (
    PytestCommand,
    first_seed_option,
    json_option,
    python_option,
    seed_options,
    stop_on_signals,
)
from gpu_runner.trials.subject import DEFAULT_TIMEOUT, MAX_SEED, Subject

MAX_JOBS = 256
SECONDS = click.FloatRange(0, math.inf, min_open=True, max_open=True)


@click.command(cls=PytestCommand, short_help="Run a test once per seed, and measure how often it fails.")
@click.argument("test")
@click.option(
    "-n",
    "count",
    type=click.IntRange(1, MAX_SEED),
    default=1000,
    metavar="N",
    help="Seeds to try.  [default: 1000]",
)
@first_seed_option
@click.option(
    "--jobs",
    "-j",
    type=click.IntRange(1, MAX_JOBS),
    default=1,
    metavar="J",
    help="Worker processes.  [default: 1]",
)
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
    test: str,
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
    """Run TEST once for each of N seeds, and measure how often it fails.

    TEST is a pytest node id, or the end of one. Ctrl-C gives the result so far. The exit status is 1 if a
    trial failed, and 2 if none could run.

    \b
    Examples:
      numflake rerun tests/test_pooling.py::test_sum_pool -n 100000
      numflake rerun tests/test_pooling.py::test_sum_pool --seed 4711 -n 1
      numflake rerun Pool.Sum --command './ops_test --gtest_filter={test}' --seed-env TEST_SEED
    """
    from bot.terminal import rerun as terminal
    from bot.terminal.rerun_progress import progress
    from gpu_runner.trials.interpreter import find_python

    subject = Subject(
        test,
        Path.cwd(),
        pytest_args=pytest_args,
        command=command,
        seed_env=seed_env,
        seed_hook=seed_hook,
        unpin=unpin,
        timeout=timeout,
    )
    if command is None:
        subject = _with_node_id(replace(subject, python=find_python(python)))
    stop = stop_on_signals()
    with progress(count) as show:
        result = _run(
            subject, range(seed, seed + count), ray, jobs=jobs, budget=budget, stop=stop, on_progress=show
        )
    if python and command is None:
        result = replace(result, replay_options=("--python", python, *result.replay_options))
    if as_json:
        click.echo(json.dumps(terminal.as_json(result), indent=2))
    else:
        terminal.show(result)
    if not result.trials:
        raise InputError(terminal.why_no_trial(result))
    raise SystemExit(1 if result.failures else 2 if result.error else 0)


def _run(subject: Subject, seeds: range, ray: str | None, **options: Any) -> RerunResult:
    if ray is not None:
        from gpu_runner.cluster.run import rerun_working_copy

        return rerun_working_copy(ray, subject, seeds, **options)
    from gpu_runner.devices import replay, run
    from gpu_runner.trials.leaks import rerun_undisturbed

    result = rerun_undisturbed(run.rerun, subject, seeds, **options)
    return replay.with_replay(subject, result, options["stop"])


def _with_node_id(subject: Subject) -> Subject:
    """A bare name, such as test_sum_pool, is looked up among the project's tests."""
    place = subject.test.partition("::")[0]
    if (
        not place.partition("[")[0].isidentifier()
        or Path(place[:255]).exists()
        or "--pyargs" in subject.pytest_args
    ):
        return subject
    from analyzers.triage import CaseName
    from gpu_runner.trials.locate import locate

    return replace(subject, test=locate(subject, CaseName("", subject.test)))
