"""A rerun's progress, on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from analyzers.reruns import RerunResult
from analyzers.words import duration

# In a log, where no bar can be drawn.
SECONDS_BETWEEN_LINES = 10
# pytest's own work takes under a millisecond a trial, so it matters only in a long run of quick ones.
QUICK_TRIAL_SECONDS = 0.005
LONG_RUN_SECONDS = 10


@contextmanager
def progress(total: int) -> Iterator[Callable[[RerunResult], None]]:
    with _display(total) as display:
        hinted = False

        def update(result: RerunResult) -> None:
            nonlocal hinted
            if result.speed_hint and not hinted and _could_gain_time(result):
                hinted = True
                print(f"Note: {result.speed_hint}", file=sys.stderr)
            display(result)

        yield update


def _could_gain_time(result: RerunResult) -> bool:
    is_quick = result.trial_seconds < QUICK_TRIAL_SECONDS * result.seeds_tried
    return is_quick and _seconds_left(result) > LONG_RUN_SECONDS


def _seconds_left(result: RerunResult) -> float:
    return result.trial_seconds * (result.requested / result.seeds_tried - 1)


@contextmanager
def _display(total: int) -> Iterator[Callable[[RerunResult], None]]:
    if not sys.stderr.isatty():
        yield _log_progress()
        return
    from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

    from bot.render.terminal.console import err

    columns = BarColumn(), TextColumn("{task.description}"), TimeRemainingColumn(), TextColumn("left")
    with Progress(*columns, console=err, transient=True, auto_refresh=False) as bar:
        task = bar.add_task("starting", total=total)
        yield lambda result: bar.update(
            task, completed=result.seeds_tried, description=_so_far(result), refresh=True
        )


def _log_progress() -> Callable[[RerunResult], None]:
    last = time.monotonic()

    def log(result: RerunResult) -> None:
        nonlocal last
        if time.monotonic() - last >= SECONDS_BETWEEN_LINES and result.seeds_tried:
            last = time.monotonic()
            print(f"{_so_far(result)}, about {duration(_seconds_left(result))} left", file=sys.stderr)

    return log


def _so_far(result: RerunResult) -> str:
    return f"{result.seeds_tried:,} of {result.requested:,} seeds, {result.failures:,} failed"
