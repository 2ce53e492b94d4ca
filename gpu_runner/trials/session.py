"""Keeps a test, or many, imported and collected, so that many runs pay for that once."""

import contextlib
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace

from gpu_runner.harness.channel import SUITE_REPORT
from gpu_runner.trees import read_plain_file
from gpu_runner.trials.harness_process import HarnessProcess
from gpu_runner.trials.listing import Listing, collect
from gpu_runner.trials.server import Server
from gpu_runner.trials.steps import wait_for_exit
from gpu_runner.trials.subject import Subject
from gpu_runner.trials.variables import worker_variables

MAX_REPORT_BYTES = 64 << 20
# pytest's exit statuses for all passed, some failed, and none collected.
FINISHED = (0, 1, 5)


class Session:
    """Give it to `rerun`, one run at a time. Nothing starts before the first, or outlives the block."""

    def __init__(self, subject: Subject, collects: Sequence[str] | None = None) -> None:
        """With `collects`, pytest's arguments for many tests, it can turn from one of them to another."""
        self.subject = subject
        self.collects = collects
        self.start_up_seconds = 0.0
        self._main: Server | None = None
        # For the latest overlay that the main one declined.
        self._spare: Server | None = None
        # Found once, since it takes a process or two.
        self.seeded_by_date: bool | None = None

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with contextlib.ExitStack() as stack:
            for server in filter(None, (self._main, self._spare)):
                stack.callback(server.shut_down)

    def list_tests(
        self, stop: threading.Event | None = None, worker_env: Sequence[Mapping[str, str]] = ()
    ) -> Listing:
        """Those that it `collects`. The process stays, for runs that `rerun` gives the same `worker_env`."""
        env = {**worker_variables(self.subject, 1), **(worker_env[0] if worker_env else {})}
        self._main = self._main or Server(self.subject, env, self.collects)
        began = time.monotonic()
        listing = collect(self.subject, list(self.collects or ()), self._main, stop)
        self.start_up_seconds = time.monotonic() - began
        return listing

    def turn_to(self, subject: Subject) -> None:
        """To another of the listed tests."""
        if self._spare:
            self._spare.shut_down()
        self.subject, self._spare, self.seeded_by_date = subject, None, None

    @property
    def is_untouched(self) -> bool:
        """Whether the next run gets a process in which no trial has run."""
        return self._main is None or self._main.untouched

    @property
    def is_warm(self) -> bool:
        return self._main is not None and self._main.is_running

    def covers(self, variant: Subject) -> bool:
        own = self.subject
        alike = replace(
            variant, unpin=own.unpin, timeout=own.timeout, overlay=own.overlay, isolate=own.isolate
        )
        return own.command is None and alike == own

    def server_for(
        self, variant: Subject, env: Mapping[str, str], *, fresh: bool, declined: bool
    ) -> Server | None:
        """None where the run needs a process of its own."""
        if not self.covers(variant):
            return None
        server = self._main = self._main or Server(self.subject, env, self.collects)
        if self._spare and self._spare.subject.overlay == variant.overlay:
            server = self._spare
        elif declined:
            if self._spare:
                self._spare.shut_down()
            server = self._spare = Server(replace(variant, overlay=dict(variant.overlay)), env)
        return server if server.env == env and (server.untouched or not fresh) else None

    def run_suite(
        self,
        targets: Sequence[str],
        overlay: Mapping[str, str],
        seconds: float,
        stop: threading.Event | None = None,
    ) -> bytes | None:
        """The JUnit report of one unseeded pytest run, in a fresh process. None if it did not finish."""
        subject = replace(self.subject, overlay=overlay)
        plan = {"task": "suite", "targets": list(targets)}
        with contextlib.closing(HarnessProcess(subject, plan, worker_variables(subject, 1), ())) as process:
            if wait_for_exit(process, seconds, stop) not in FINISHED:
                return None
            return read_plain_file(process.scratch / SUITE_REPORT, MAX_REPORT_BYTES)
