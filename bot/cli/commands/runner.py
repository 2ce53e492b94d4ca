import json
import math
import os
from pathlib import Path
from typing import Any

import click

from analyzers.errors import InputError
from bot.cli.options import python_option

TOKEN_VARIABLE = "NUMFLAKE_RUNNER_TOKEN"
GIT_TOKEN_VARIABLE = "NUMFLAKE_GIT_TOKEN"
MAX_TOKEN_BYTES = 4096
PATH = click.Path(path_type=Path)


class Gibibytes(click.FloatRange):
    """Gives bytes."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        size = super().convert(value, param, ctx)
        if math.isnan(size):
            self.fail("give a number of GiB.", param, ctx)
        return int(size * 2**30)


GIB = Gibibytes(0.1, 100_000)


@click.command()
@click.option("--url", metavar="URL", help="The service to take jobs from.")
@click.option("--token-file", type=PATH, help=f"Holds this runner's token.  [default: ${TOKEN_VARIABLE}]")
@python_option
@click.option("--label", "labels", multiple=True, help="Also take jobs that ask for this label. Repeatable.")
@click.option("--jobs", type=click.IntRange(1, 256), help="Trials at once.  [default: by cores or GPUs]")
@click.option("--work-dir", type=PATH, help="For checkouts and caches.  [default: ~/.cache/numflake/runner]")
@click.option(
    "--mount",
    "mounts",
    type=click.Path(exists=True, path_type=Path),
    multiple=True,
    help="Let jobs read this path: a toolkit, a dataset, weights. Repeatable.",
)
@click.option("--hide", "hidden", type=PATH, multiple=True, help="Hide this even under a mount. Repeatable.")
@click.option("--pass-env", metavar="NAME", multiple=True, help="Give jobs this variable. Repeatable.")
@click.option(
    "--memory", type=GIB, metavar="GIB", help="Most memory for a job.  [default: 3/4 of the host's]"
)
@click.option(
    "--processes",
    type=click.IntRange(16, 1 << 20),
    default=1024,
    show_default=True,
    help="Most processes for a job.",
)
@click.option(
    "--cache-size", type=GIB, metavar="GIB", default=30, show_default=True, help="Most disk for caches."
)
@click.option("--ray", metavar="ADDRESS", help="Spread reruns over this Ray cluster: HOST:PORT, or auto.")
@click.option("--no-sandbox", is_flag=True, help="Run tested code with this user's full access.")
@click.option("--job-env", metavar="NAME", help="In place of --url: run the one job in this variable.")
@click.option("--result", type=PATH, help="Where --job-env writes its outcome.")
def runner(
    url: str | None,
    token_file: Path | None,
    python: str | None,
    labels: tuple[str, ...],
    jobs: int | None,
    work_dir: Path | None,
    mounts: tuple[Path, ...],
    hidden: tuple[Path, ...],
    pass_env: tuple[str, ...],
    memory: int | None,
    processes: int,
    cache_size: int,
    ray: str | None,
    no_sandbox: bool,
    job_env: str | None,
    result: Path | None,
) -> None:
    """Take jobs from the service and run them on this host, each in a sandbox.

    \b
    Example:
      numflake runner --url https://numflake.example.org --token-file runner.token --label a100
    """
    from bot.common.logs import log_as_json
    from gpu_runner.agent.client import ServiceClient
    from gpu_runner.agent.loop import Agent
    from gpu_runner.agent.single import read_job, run_single
    from gpu_runner.agent.worker import Worker
    from gpu_runner.cluster.connection import check_address
    from gpu_runner.sandbox.interpreter import inspect_interpreter
    from gpu_runner.sandbox.launcher import Isolation, erase_own_variables
    from gpu_runner.sandbox.limits import Limits
    from gpu_runner.trials.interpreter import find_python
    from gpu_runner.workspace.folders import reserve_folders
    from gpu_runner.workspace.prepare import Host

    if bool(url) == bool(job_env) or bool(job_env) != bool(result):
        raise InputError("Give the service's address with --url, or one job with --job-env and --result.")
    if ray is not None:
        check_address(ray)
    client = ServiceClient(url, _read_token(token_file)) if url else None
    job = read_job(job_env, os.environ.get(GIT_TOKEN_VARIABLE)) if job_env else None
    work_dir = work_dir or Path(
        os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "numflake", "runner"
    )
    isolation = Isolation(
        sandboxed=not no_sandbox,
        mounts=tuple(Path(os.path.abspath(mount)) for mount in mounts),
        hidden=tuple(path.resolve() for path in (*hidden, work_dir, token_file, *_service_secrets()) if path),
        passed_variables=pass_env,
        limits=Limits(memory, processes) if memory else Limits(processes=processes),
    )
    erase_own_variables()
    interpreter = inspect_interpreter(find_python(python))
    log_as_json()
    with reserve_folders(work_dir) as folders:
        worker = Worker(Host(folders, interpreter, isolation, ray), jobs, cache_size)
        if client:
            Agent(client, worker, labels).run()
        elif job and result:
            run_single(job, worker, result)


def _read_token(file: Path | None) -> str:
    token = os.environ.get(TOKEN_VARIABLE, "")
    if file:
        try:
            with file.open("rb") as opened:
                content = opened.read(MAX_TOKEN_BYTES)
        except OSError as error:
            raise InputError(f"Cannot read {file} ({error.strerror}): correct --token-file.") from error
        token = content.decode(json.detect_encoding(content), "replace")
    if not token.strip():
        raise InputError(f"The runner has no token: put one in {TOKEN_VARIABLE} or in the --token-file.")
    return token.strip()


def _service_secrets() -> list[Path]:
    """Where a service on this same host keeps them."""
    from bot.common.settings import data_dir

    key_file = os.environ.get("NUMFLAKE_PRIVATE_KEY_FILE")
    return [data_dir(), *([Path(key_file).expanduser()] if key_file else [])]
