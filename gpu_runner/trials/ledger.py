"""Hands out seeds, and counts verdicts in the seeds' order whatever order they arrive in.

So a result always covers an unbroken run of seeds from the first, and another run can go on from it.
"""

import heapq
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from analyzers.failures.diagnose import diagnose
from analyzers.failures.model import Diagnosis
from analyzers.quarantine.sizes import Sizes, sizes_of
from analyzers.reruns import KEPT_GROUP_SEEDS, KEPT_SEEDS, FailureGroup, largest_of
from gpu_runner.harness.channel import clip
from gpu_runner.trials.trial import Trial

MAX_GROUPS = 50
GROUP_TEXT = 8000
# Sizing a failure reads its text again, which would slow a test that always fails.
MOST_SIZED = 100
# While one worker hangs, the others go no further ahead than this many held verdicts.
MAX_HELD = 20_000


@dataclass
class _Group:
    diagnosis: Diagnosis
    text: str
    count: int = 0
    seeds: list[int] = field(default_factory=list)
    largest: Sizes = field(default_factory=dict)


class Ledger:
    """Seeds are known by their index in the run's sequence, since a seed may come twice."""

    def __init__(self, seeds: Sequence[int], on_trial: Callable[[Trial], None] | None) -> None:
        self.seeds = seeds
        self.counted = self.failures = self.skipped = 0
        self.failing_seeds: list[int] = []
        self.skip_reason: str | None = None
        # When the first seed was handed out.
        self.began: float | None = None
        self._on_trial = on_trial
        self._untaken = [(0, len(seeds))] if seeds else []
        self._finished: dict[int, int] = {}
        self._held: dict[int, Trial] = {}
        self._groups: dict[str, _Group] = {}

    @property
    def complete(self) -> bool:
        return self.counted == len(self.seeds)

    @property
    def available(self) -> bool:
        return bool(self._untaken) and (len(self._held) <= MAX_HELD or self._untaken[0][0] == self.counted)

    @property
    def groups(self) -> tuple[FailureGroup, ...]:
        groups = sorted(self._groups.values(), key=lambda group: -group.count)
        return tuple(FailureGroup(g.diagnosis, g.count, tuple(g.seeds), g.text, g.largest) for g in groups)

    def take(self, most: int) -> range:
        """The earliest indices that nobody is running; empty when there are none to be had just now."""
        if not self.available:
            return range(0)
        self.began = self.began or time.monotonic()
        start, stop = heapq.heappop(self._untaken)
        self.give_back(range(start + most, stop))
        return range(start, min(start + most, stop))

    def give_back(self, indices: range) -> None:
        if indices:
            heapq.heappush(self._untaken, (indices.start, indices.stop))

    def finish(self, indices: range, last: Trial | None = None) -> None:
        """All of these passed, but for the last where its trial is given."""
        if not indices:
            return
        self._finished[indices.start] = indices.stop
        if last:
            self._held[indices[-1]] = last
        while self.counted in self._finished:
            start, self.counted = self.counted, self._finished.pop(self.counted)
            trial = self._held.pop(self.counted - 1, None)
            if trial:
                self._count(trial)
            if self._on_trial:
                for index in range(start, self.counted - bool(trial)):
                    self._on_trial(Trial(self.seeds[index], "passed"))
                if trial:
                    self._on_trial(trial)

    def _count(self, trial: Trial) -> None:
        if trial.outcome == "skipped":
            self.skipped += 1
            self.skip_reason = self.skip_reason or trial.text
        elif trial.diagnosis:
            self.failures += 1
            _keep_lowest(self.failing_seeds, trial.seed, KEPT_SEEDS)
            signature = trial.diagnosis.signature
            if signature not in self._groups and len(self._groups) < MAX_GROUPS:
                self._groups[signature] = _Group(trial.diagnosis, clip(trial.text, GROUP_TEXT))
            if group := self._groups.get(signature):
                group.count += 1
                if group.count <= MOST_SIZED:
                    group.largest = largest_of((group.largest, _sizes(trial, trial.diagnosis)))
                _keep_lowest(group.seeds, trial.seed, KEPT_GROUP_SEEDS)


def _sizes(trial: Trial, diagnosis: Diagnosis) -> Sizes:
    if message := trial.own_message:
        return sizes_of(diagnose(message), message)
    return sizes_of(diagnosis, trial.text)


def _keep_lowest(seeds: list[int], seed: int, most: int) -> None:
    if len(seeds) < most or seed < seeds[-1]:
        seeds[:] = sorted({*seeds, seed})[:most]
