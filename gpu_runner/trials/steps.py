"""Running a repository's own command, with a time limit, keeping the end of its log."""

import contextlib
import time
from dataclasses import dataclass
from threading import Event

from gpu_runner.trials.pool import wait_for_input
from gpu_runner.trials.process import Process
from gpu_runner.trials.subject import Launch, Launcher

LOG_CHARACTERS = 8000


@dataclass(frozen=True)
class StepResult:
    # None where the command ran out of time, or was stopped.
    status: int | None
    log: str


def run_step(launcher: Launcher, launch: Launch, seconds: float, stop: Event | None = None) -> StepResult:
    with contextlib.closing(Process(launcher, launch)) as process:
        status = wait_for_exit(process, seconds, stop)
        return StepResult(status, process.output[-LOG_CHARACTERS:])


def wait_for_exit(process: Process, seconds: float, stop: Event | None) -> int | None:
    deadline = time.monotonic() + seconds
    # Wait for the command, not for the end of its output: a daemon that it started holds the pipe.
    while (status := process.status()) is None and time.monotonic() < deadline:
        if stop and stop.is_set():
            break
        wait_for_input(process.descriptors)
        process.drain()
    process.drain()
    return status
