"""What the commands that run tests have in common: options, and the way to stop."""

import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from analyzers.errors import InputError
from gpu_runner.lifetime import on_stop_signals
from gpu_runner.trials.subject import MAX_SEED

MAX_JOBS = 256
A_WEEK = 7 * 24 * 3600

Command = TypeVar("Command", bound=Callable[..., Any])

python_option = click.option(
    "--python", metavar="PATH", help="The tested project's interpreter.  [default: the active environment's]"
)
first_seed_option = click.option(
    "--seed", type=click.IntRange(0, MAX_SEED), default=0, metavar="S", help="The first seed.  [default: 0]"
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
html_option = click.option(
    "--html",
    type=click.Path(readable=False, path_type=Path),
    metavar="FILE",
    help="Also write the evidence as one page, with charts.",
)
patch_file_option = click.option(
    "--patch-file",
    type=click.Path(readable=False, path_type=Path),
    metavar="FILE",
    help="Write the proven patches as commits for `git am`.",
)
apply_option = click.option("--apply", is_flag=True, help="Write each proven patch to your files.")
jobs_option = click.option(
    "--jobs",
    "-j",
    type=click.IntRange(1, MAX_JOBS),
    default=1,
    metavar="J",
    help="Worker processes.  [default: 1]",
)


def budget_option(scope: str) -> Callable[[Command], Command]:
    return click.option(
        "--budget",
        type=click.FloatRange(0, A_WEEK, min_open=True),
        default=300,
        metavar="SECONDS",
        help=f"The most time to spend on {scope}.  [default: 300]",
    )


def seed_options(command: Command) -> Command:
    variables = click.option(
        "--seed-env", metavar="NAME", multiple=True, help="Put each trial's seed in this variable too."
    )
    hook = click.option(
        "--seed-hook", metavar="MODULE:FUNCTION", help="Call this function with each trial's seed."
    )
    return variables(hook(command))


def check_outputs(as_json: bool, markdown: bool, html: Path | None, patch_file: Path | None) -> None:
    """Asked before minutes of work, and without emptying an earlier page."""
    if as_json and markdown:
        raise click.UsageError("Give either --json or --markdown.")
    for option, path in (("--html", html), ("--patch-file", patch_file)):
        if path and not _can_write(path):
            raise InputError(
                f"Cannot write {path}: give {option} a file in a folder that exists and is writable."
            )


def _can_write(path: Path) -> bool:
    if os.path.exists(path):
        return not os.path.isdir(path) and os.access(path, os.W_OK)
    return os.path.isdir(path.parent) and os.access(path.parent, os.W_OK)


def write_page(path: Path, page: str) -> None:
    try:
        path.write_text(page, encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write {path} ({error.strerror}): give --html another file.") from error


def stop_on_signals() -> threading.Event:
    """Set from now on by Ctrl-C, SIGTERM or a hangup, so that a run can end with its result so far."""
    stop = threading.Event()
    on_stop_signals(stop.set)
    return stop


class PytestCommand(click.Command):
    """Passes what follows `--` to the callback as `pytest_args`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(ctx, args[:end])
        ctx.params["pytest_args"] = tuple(args[end + 1 :])
        return rest

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            # click would exit with 1, which says that a trial failed.
            raise InputError("No trial ran: stopped while looking for the test.") from None

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- PYTEST_ARGS]"]
