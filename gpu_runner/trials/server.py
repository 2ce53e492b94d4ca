"""The host's side of a harness process that collects once, and serves one run after another."""

import contextlib
import json
import socket
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from gpu_runner.harness.channel import ABORT, ENDED, FORKS, KILL, REPLY, RUN
from gpu_runner.trials.harness_process import HarnessProcess, full_plan
from gpu_runner.trials.pool import wait_for_input
from gpu_runner.trials.subject import Subject

# For a fork to end once it is told to, and for the server's own exit hooks.
ENDING_SECONDS = 2
ENDING_TICK_SECONDS = 0.005


class Server:
    """To a guest it is the process of the run in hand: that run's end is its status, and `close` ends it."""

    def __init__(
        self, subject: Subject, env: Mapping[str, str], collects: Sequence[str] | None = None
    ) -> None:
        self.subject = subject
        self.collects = collects
        self.env = env
        self._process: HarnessProcess | None = None
        # Whether the latest run was a fork's. Once one has been served in place, no later one is.
        self._forks = False
        self._hung_up = False
        self._status: int | None = None

    @property
    def untouched(self) -> bool:
        """Whether the next run gets a process in which no trial has run."""
        return self._process is None or self._forks

    @property
    def is_running(self) -> bool:
        return self._process is not None and self._process.status() is None

    def start(self, subject: Subject, plan: Mapping[str, Any], descriptors: Sequence[int]) -> "Server":
        if self._process and not self._order_run(full_plan(subject, plan), descriptors):
            self.shut_down()
        self._status, self._forks = None, False
        if self._process is None:
            self._control, far_end = socket.socketpair()
            self._control.setblocking(False)
            self._hung_up = False
            first = {**plan, "control": far_end.fileno(), "first_overlay": dict(self.subject.overlay)}
            if self.collects is not None:
                first["collect"] = list(self.collects)
            with far_end, contextlib.ExitStack() as on_error:
                on_error.callback(self._control.close)
                self._process = HarnessProcess(subject, first, self.env, descriptors, [far_end.fileno()])
                on_error.pop_all()
        return self

    def _order_run(self, plan: Mapping[str, Any], descriptors: Sequence[int]) -> bool:
        self.drain()
        self.forget_output(but_last=0)
        # Not in the scratch folder, where tested code could have left a link.
        with tempfile.TemporaryFile() as file:
            file.write(json.dumps(plan).encode())
            file.seek(0)
            try:
                socket.send_fds(self._control, [RUN], [file.fileno(), *descriptors])
            except OSError:
                return False
        return True

    @property
    def _running(self) -> HarnessProcess:
        assert self._process
        return self._process

    @property
    def descriptors(self) -> list[int]:
        return self._running.descriptors + ([] if self._hung_up else [self._control.fileno()])

    @property
    def output(self) -> str:
        return self._running.output

    def drain(self) -> int:
        return self._running.drain()

    def forget_output(self, but_last: int) -> None:
        self._running.forget_output(but_last)

    def status(self) -> int | None:
        own = self._running.status()
        with contextlib.suppress(OSError):
            while self._status is None and not self._hung_up:
                self._hear(self._control.recv(REPLY.size))
        return own if self._status is None else self._status

    def _hear(self, reply: bytes) -> None:
        kind, status = REPLY.unpack(reply) if len(reply) == REPLY.size else (None, 0)
        if kind == ENDED:
            self._status = status
        elif kind == FORKS and not self._forks:
            self._forks = True
        else:
            self._hung_up = True

    def abort(self) -> None:
        if not self._end_fork(ABORT):
            self._running.abort()

    def close(self) -> None:
        self.status()
        if self._status is None and not self._end_fork(KILL):
            self.shut_down()

    def _end_fork(self, order: bytes) -> bool:
        if self._forks:
            with contextlib.suppress(OSError):
                self._control.send(order)
                self._wait_for(self.status)
        return self._status is not None

    def wait_until_idle(self, deadline: float) -> None:
        self._wait_for(self.status, deadline)

    def _wait_for(self, status: Callable[[], int | None], deadline: float | None = None) -> None:
        deadline = deadline or time.monotonic() + ENDING_SECONDS
        while status() is None and time.monotonic() < deadline:
            wait_for_input(self._running.descriptors, ENDING_TICK_SECONDS)
            self.drain()
        self.drain()

    def shut_down(self) -> None:
        """End the process with all that it started. A later run starts another."""
        if self._process is None:
            return
        # First, since they can be found only while it lives.
        self._process.kill_strays()
        self._control.close()
        try:
            if self._status is not None:
                self._wait_for(self._process.status)
        finally:
            self._process.close()
            self._process = None
