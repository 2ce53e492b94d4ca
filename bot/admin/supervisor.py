"""Keeps the service's processes running, and stops them together."""

import logging
import os
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from gpu_runner.lifetime import Shutdown, end_with_parent

log = logging.getLogger(__name__)

POLL_SECONDS = 0.2
STOP_SECONDS = 15
# A process that ends this soon, this often in a row, will not be mended by starting it again.
SHORT_LIFE_SECONDS = 10
MAX_SHORT_LIVES = 5


@dataclass
class Child:
    name: str
    argv: Sequence[str]
    env: Mapping[str, str]
    # Clears up after the last life, before each start.
    before_start: Callable[[], None] = lambda: None
    process: subprocess.Popen[bytes] | None = field(default=None, init=False)
    started_at: float = field(default=0.0, init=False)
    short_lives: int = field(default=0, init=False)

    def start(self) -> None:
        self.before_start()
        self.started_at = time.monotonic()
        # Its own session, so that Ctrl-C reaches the supervisor alone and the stop is orderly.
        self.process = subprocess.Popen(
            self.argv,
            env=self.env,
            stdin=subprocess.DEVNULL,
            start_new_session=True,
            preexec_fn=lambda: end_with_parent(signal.SIGTERM),
        )
        log.info("started", extra={"part": self.name, "pid": self.process.pid})

    def kill_group(self) -> None:
        if self.process:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()


def supervise(children: Sequence[Child]) -> bool:
    """Runs until told to stop. False where it stopped because a process kept dying."""
    shutdown = Shutdown()
    try:
        while not shutdown.requested:
            if not all(map(_keep_alive, children)):
                return False
            time.sleep(POLL_SECONDS)
        return True
    finally:
        _stop(children)


def _keep_alive(child: Child) -> bool:
    if child.process:
        if child.process.poll() is None:
            return True
        child.kill_group()
        short = time.monotonic() - child.started_at < SHORT_LIFE_SECONDS
        child.short_lives = child.short_lives + 1 if short else 0
        log.error("ended", extra={"part": child.name, "status": child.process.returncode})
        if child.short_lives >= MAX_SHORT_LIVES:
            log.error("keeps ending, so the service stops", extra={"part": child.name})
            return False
    child.start()
    return True


def _stop(children: Sequence[Child]) -> None:
    deadline = time.monotonic() + STOP_SECONDS
    # Last started, first stopped: the runner still has a service to send its last checkpoint to.
    for child in reversed(children):
        if child.process:
            child.process.terminate()
            with suppress(subprocess.TimeoutExpired):
                child.process.wait(max(1.0, deadline - time.monotonic()))
            child.kill_group()
    log.info("stopped")
