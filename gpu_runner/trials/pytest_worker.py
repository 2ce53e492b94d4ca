"""Feeds seeds to one harness process, and turns its messages, its death or its silence into verdicts."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from analyzers.errors import InputError
from analyzers.words import printable
from gpu_runner.harness.channel import MAX_LIKENESSES
from gpu_runner.trials import messages
from gpu_runner.trials.diagnostics import Diagnostics
from gpu_runner.trials.failures import failed_trial, ruins_process
from gpu_runner.trials.guest import START_UP_SECONDS, Garbled, Guest
from gpu_runner.trials.ledger import Ledger
from gpu_runner.trials.process import describe_death, describe_hang
from gpu_runner.trials.server import Server
from gpu_runner.trials.trial import Trial

# Long enough that waiting for the next batch costs nothing, and short enough that workers end together.
BATCH_SECONDS = 0.1
# As JSON, this many seeds fit in a pipe, so sending them never waits for the guest.
MAX_BATCH = 5000
BATCH_GROWTH = 8
CRASH_OUTPUT = 8000


class PytestWorker:
    def __init__(
        self,
        ledger: Ledger,
        diagnostics: Diagnostics,
        plan: Mapping[str, Any],
        on_probe_report: Callable[[str, Any], None] | None,
        env: Mapping[str, str],
        server: Server | None,
        first_position: int,
    ) -> None:
        self.ledger = ledger
        self.diagnostics = diagnostics
        self.subject = diagnostics.subject
        self.on_probe_report = on_probe_report
        self.unreported = set(plan["probes"])
        self.guest = Guest(self.subject, plan, env, server)
        self.server, self.first_position = server, first_position
        self.ruined = False
        self.alive = True
        self.ready = self.idle = self.dismissed = False
        # The indices that it has yet to finish, and how many it has finished before them.
        self.batch = range(0)
        self.position = 0
        self.batch_size = 1
        self.batch_began = self.last_progress = time.monotonic()
        self.preparing = self.printed_before = 0
        self.likenesses: dict[str, Trial] = {}

    @property
    def descriptors(self) -> list[int]:
        return self.guest.descriptors

    @property
    def ending(self) -> bool:
        return self.guest.silent

    def step(self) -> None:
        # In this order: whatever the counters cover has been sent by now, and all is sent once it has died.
        status = self.guest.process.status()
        finished, preparing = self.guest.counters()
        printed = self.guest.process.drain()
        try:
            for message in self.guest.messages():
                self._handle(message)
                if not self.alive:
                    return
            if finished > self.position:
                self._advance(finished - self.position)
                self.guest.process.forget_output(but_last=printed + self.printed_before)
            self.printed_before = printed
            if preparing != self.preparing:
                self.preparing, self.last_progress = preparing, time.monotonic()
            if status is not None:
                self._lose(describe_death(status))
            elif self.idle:
                self._feed()
            elif time.monotonic() - self.last_progress > self._time_limit:
                self.guest.process.abort()
                self._lose(describe_hang(self._time_limit))
        except Garbled:
            # Which trial did it cannot be known, so none is blamed.
            self.alive = False
            self.diagnostics.error = (
                "The test wrote to numflake's own file descriptors, so the run was stopped."
            )

    def dismiss(self) -> None:
        self.dismissed, self.idle, self.last_progress = True, False, time.monotonic()
        self.guest.dismiss()
        if not self.ready:
            self.alive = False

    def close(self) -> None:
        self.ledger.give_back(self.batch)
        count, error = self.guest.child_failures()
        self.diagnostics.child_failures += min(count, self.position)
        self.diagnostics.child_error = self.diagnostics.child_error or error
        self.guest.close()
        if self.ruined and self.server and not self.server.untouched:
            self.server.shut_down()

    @property
    def _in_trial(self) -> bool:
        return bool(self.batch) and self.preparing % 2 == 0

    @property
    def _time_limit(self) -> float:
        return self.subject.timeout + (0 if self._in_trial else START_UP_SECONDS)

    def _feed(self) -> None:
        self.batch = self.ledger.take(self.batch_size)
        if self.batch:
            self.idle = False
            self.batch_size = len(self.batch)
            self.batch_began = self.last_progress = time.monotonic()
            seeds = self.ledger.seeds[self.batch.start : self.batch.stop]
            self.guest.send(self.first_position + self.batch.start, seeds)

    def _advance(self, count: int, last: Trial | None = None) -> None:
        if not 0 < count <= len(self.batch):
            raise Garbled
        finished, self.batch = self.batch[:count], self.batch[count:]
        self.position += count
        self.last_progress = time.monotonic()
        self.ledger.finish(finished, last)

    def _handle(self, message: messages.Message) -> None:
        match message:
            case messages.TrialResult():
                self._record(message)
            case messages.Signal(kind="ready"):
                self.ready = self.idle = not self.batch
            case messages.Signal(kind="done"):
                self._end_batch()
            case messages.Signal(kind="retired"):
                self._catch_up()
                self._retire()
            case messages.Signal(kind="declined") if not (self.ready or self.diagnostics.declined):
                self.diagnostics.declined = self.ready = True
                self.dismiss()
            case messages.Draws():
                self.diagnostics.watch(message)
            case messages.Retried():
                self.diagnostics.retried_by = printable(message.by)
            case messages.Leaks():
                self.diagnostics.leaks = tuple(map(printable, message.names))
            case messages.Slowed():
                self.diagnostics.obstacles = message.obstacles
            case messages.Loaded():
                self.diagnostics.module_origins, self.diagnostics.versions = (
                    message.module_origins,
                    message.versions,
                )
                self.diagnostics.overlaid |= self.subject.overlay.keys() & message.overlaid
            case messages.ProbeReport() if message.name in self.unreported:
                if not self.subject.isolate:
                    self.unreported.remove(message.name)
                if self.on_probe_report:
                    self.on_probe_report(message.name, message.data)
            case messages.LateError():
                self.diagnostics.late_error = message.text
            case messages.Broken():
                diagnosis = failed_trial(0, message.message, message.text).diagnosis
                assert diagnosis
                part = "numflake's harness failed" if message.in_harness else "A wider fixture failed"
                self.diagnostics.error = f"{part}, so the test cannot run: {printable(diagnosis.error)}"
                self._catch_up()
                self._retire()
            case messages.Refused() if not self.ready:
                self._cannot_start(self.guest.refusal(message))
            case _:
                raise Garbled

    def _catch_up(self) -> None:
        """Only while the guest runs no trial, when its counter cannot be ahead of its messages."""
        if (count := self.guest.counters()[0] - self.position) > 0:
            self._advance(count)

    def _retire(self) -> None:
        self.ledger.give_back(self.batch)
        self.batch = range(0)
        self.dismiss()

    def _end_batch(self) -> None:
        self._catch_up()
        if self.dismissed:
            return
        if self.batch or self.idle:
            raise Garbled
        fitting = int(self.batch_size * BATCH_SECONDS / max(time.monotonic() - self.batch_began, 1e-6))
        self.batch_size = max(1, min(fitting, self.batch_size * BATCH_GROWTH, MAX_BATCH))
        self.idle = True

    def _record(self, verdict: messages.TrialResult) -> None:
        offset = verdict.position - self.position
        if not 0 <= offset < len(self.batch):
            raise Garbled
        seed = self.ledger.seeds[self.batch[offset]]
        if verdict.outcome != "failed":
            trial = Trial(seed, verdict.outcome, text=verdict.text or "")
        elif verdict.text is not None:
            trial = failed_trial(seed, verdict.message, verdict.text)
            self.ruined = ruins_process(trial)
            self.alive = not self.ruined
            if verdict.likeness and len(self.likenesses) < MAX_LIKENESSES:
                self.likenesses[verdict.likeness] = trial
        elif verdict.likeness in self.likenesses:
            trial = replace(self.likenesses[verdict.likeness], own_message=verdict.message)
        else:
            raise Garbled
        self._advance(offset + 1, replace(trial, seed=seed, probes=verdict.probes))

    def _lose(self, event: str) -> None:
        """The process is gone, or has to go. The seed that it was on takes the blame."""
        self.alive = False
        output = self.guest.process.output
        if self.dismissed:
            return
        if not self.ready:
            self._cannot_start(self.guest.start_up_failure(output, event))
        elif self._in_trial:
            seed = self.ledger.seeds[self.batch[0]]
            self._advance(1, failed_trial(seed, event, output=output[-CRASH_OUTPUT:]))
        elif self.batch or not self.position:
            self.diagnostics.error = f"The test cannot run. While a wider fixture was set up: {event}."

    def _cannot_start(self, error: InputError) -> None:
        self.alive = False
        if not self.ledger.counted:
            raise error
        # The trials so far are still good.
        self.diagnostics.error = str(error)
