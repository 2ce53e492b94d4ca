"""Runs an investigation's trials in one warm session, within one budget."""

import math
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from analyzers.failures.model import Kind
from analyzers.investigations import Count
from analyzers.reruns import FailureGroup, RerunResult
from gpu_runner.devices.gpu_rerun import rerun
from gpu_runner.trials.errors import CannotCollect, NoSuchTest
from gpu_runner.trials.session import Session
from gpu_runner.trials.subject import MAX_SEED, Subject
from gpu_runner.trials.trial import Trial

# A trial has hung once it takes this many times the usual time, and at least this many seconds.
PATIENCE = 1000
LEAST_PATIENCE = 20.0
# The share of the whole budget that goes on more of the same, once an experiment has enough to decide.
LEISURE = 0.008
# A command pays for a process on each trial, and needs as many to meet a rare bug behind a flake.
LEISURE_FOR_A_COMMAND = 0.025


class TrialExecutor:
    def __init__(
        self,
        session: Session,
        budget: float,
        first_seed: int = 0,
        stop: threading.Event | None = None,
        on_stage: Callable[[str], None] | None = None,
    ) -> None:
        self.session = session
        # The version of the test that is studied: its pin may be lifted.
        self.subject = session.subject
        self.budget = budget
        self.stop = stop or threading.Event()
        self.stage = on_stage or (lambda _: None)
        self.first_seed = first_seed
        self.trial_seconds = 0.0
        self.start_up_seconds = 0.0
        # The first run ended inside a trial that had hung, and which is therefore not counted.
        self.stalled = False
        # Some run was ended by the clock before it had what it needed.
        self.ran_short = False
        self._deadline = time.monotonic() + budget
        self._unused_seed = first_seed
        self._timed = 1

    @property
    def left(self) -> float:
        return 0.0 if self.stop.is_set() else max(self._deadline - time.monotonic(), 0.0)

    @property
    def leisure(self) -> float:
        return self.budget * (LEISURE if self.subject.command is None else LEISURE_FOR_A_COMMAND)

    def extend(self, seconds: float) -> None:
        """Builds are outside the budget."""
        self._deadline += seconds

    def forget_timing(self) -> None:
        self._timed = 1

    def fitting(self, seconds: float) -> int:
        """About how many plain trials take this long."""
        return int(seconds / max(self.trial_seconds, 1e-5))

    def impatient(self, subject: Subject) -> Subject:
        """With a timeout that lets a hang be counted within the budget."""
        slowest = max(self.budget / 10, 100 * self.trial_seconds, 3 * self.start_up_seconds)
        return replace(subject, timeout=min(subject.timeout, math.ceil(min(self._patience, slowest))))

    def seeds(self, count: int) -> range:
        """The first seeds, which every experiment shares."""
        return range(self.first_seed, min(self.first_seed + count, MAX_SEED + 1))

    def fresh_seeds(self, count: int) -> range:
        """Seeds that no run has used, so that nothing was chosen or sized by them."""
        start = self._unused_seed if self._unused_seed + count <= MAX_SEED else 0
        return range(start, start + count)

    def use_up(self, seed: int) -> None:
        self._unused_seed = max(self._unused_seed, seed + 1)

    def run(
        self,
        seeds: Sequence[int],
        share: float,
        *,
        subject: Subject | None = None,
        until: Callable[[Count, float], bool] | None = None,
        until_result: Callable[[RerunResult], bool] | None = None,
        on_trial: Callable[[Trial], None] | None = None,
        is_reported: bool = False,
        **options: Any,
    ) -> RerunResult:
        """Spend about `share` of the time left at most. `options` are those of `rerun`.

        `until` gets the count and the seconds since the first verdict. `until_result` is asked a few times a
        second. `is_reported` is for a run whose failures people read.
        Only the first run raises where the test cannot start: later, that is a failed experiment.
        """
        subject = subject or self.subject
        is_first = not self.start_up_seconds
        nothing = RerunResult(subject.test, 0, 0, 0, 0, 0, 0.0)
        if not is_first and not (self.left and seeds):
            self.ran_short |= bool(seeds)
            return nothing
        is_plain = not (options.get("probes") or subject.overlay)
        if not is_reported and subject.command is None:
            options["probes"] = {"brief": {}, **(options.get("probes") or {})}
        halt, limit, count = threading.Event(), self.left * share, Count(0, 0)
        began = first = last = time.monotonic()
        is_decided = False

        def watch(trial: Trial) -> None:
            nonlocal count, first, last, is_decided
            last = time.monotonic()
            first = first if count.trials else last
            count = Count(count.failures + bool(trial.diagnosis), count.trials + 1)
            if on_trial:
                on_trial(trial)
            is_decided |= bool(until and until(count, last - first))
            if is_decided or last - first > limit:
                halt.set()

        def poll(result: RerunResult) -> None:
            nonlocal is_decided
            if is_first and count.trials:
                usual = (last - first) / (count.trials - 1) if count.trials > 1 else first - began
                waited = time.monotonic() - last
                self.stalled = waited > min(max(LEAST_PATIENCE, PATIENCE * usual), max(limit, 10 * usual))
            is_decided |= (result.skipped > 100 and not result.trials) or bool(
                until_result and until_result(result)
            )
            if self.stop.is_set() or is_decided or (is_first and self.stalled):
                halt.set()

        callbacks: dict[str, Any] = {"on_progress": poll, "on_trial": watch}
        try:
            result = rerun(
                subject, seeds, session=self.session, budget=self.left, stop=halt, **callbacks, **options
            )
        except (CannotCollect, NoSuchTest):
            if is_first:
                raise
            return nothing
        self.ran_short |= result.partial and not (is_decided or is_first or result.error)
        if is_first:
            self.start_up_seconds = self.trial_seconds = max(first - began, 1e-3)
        # The longest plain run gives the best figure, since a worker's first trials are slow.
        if count.trials > self._timed and is_plain:
            self._timed = count.trials
            self.trial_seconds = (last - first) / (count.trials - 1)
        if isinstance(seeds, range):
            self.use_up(seeds.start + result.seeds_tried - 1)
        return result

    def probe(
        self, name: str, options: Mapping[str, Any], seeds: Sequence[int], share: float, **more: Any
    ) -> RerunResult:
        """An altered trial may hang where the plain one did not."""
        subject = more.pop("subject", self.subject)
        subject = self.impatient(subject) if self.trial_seconds else subject
        return self.run(seeds, share, subject=subject, probes={name: options}, **more)

    @property
    def _patience(self) -> float:
        return max(LEAST_PATIENCE, PATIENCE * self.trial_seconds, 3 * self.start_up_seconds)


def count_of(result: RerunResult) -> Count:
    return Count(result.failures, result.trials)


def hangs_of(result: RerunResult) -> list[FailureGroup]:
    return [group for group in result.groups if group.diagnosis.kind is Kind.TIMEOUT]


def failing_seeds(result: RerunResult) -> list[int]:
    """One of each kind first, so that a rare way of failing is never left out. Hangs are too slow."""
    kinds = [seed for index in (0, 1) for group in result.groups for seed in group.seeds[index : index + 1]]
    hung = {seed for group in hangs_of(result) for seed in group.seeds}
    return [seed for seed in dict.fromkeys([*kinds, *result.failing_seeds]) if seed not in hung]
