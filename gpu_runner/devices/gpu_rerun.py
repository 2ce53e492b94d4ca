"""The engine's `rerun`, with the care that a GPU needs. On a host without one, it adds nothing."""

import os
import threading
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from analyzers.reruns import RerunResult
from gpu_runner.devices.crowding import Crowding, Stopwatch
from gpu_runner.devices.inventory import Gpus, SickDevice, describe_fault, host_gpus
from gpu_runner.devices.watch import PROBE, FellSick, Watch
from gpu_runner.trials import rerun as engine
from gpu_runner.trials.listing import Listing
from gpu_runner.trials.session import Session
from gpu_runner.trials.subject import Subject
from gpu_runner.trials.trial import Trial

# Names the results of Triton's autotuner that all of this command's processes share.
_TUNING = uuid.uuid4().hex
# JAX takes three quarters of a GPU as it starts, which would leave a second process no room.
_SHARING = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}


def warm_up(session: Session, stop: threading.Event | None = None) -> Listing:
    """List a session's tests, in the process that `rerun` will then use."""
    gpus = host_gpus()
    return session.list_tests(stop, gpus.worker_env() if gpus.devices else ())


def rerun(
    subject: Subject,
    seeds: Sequence[int],
    *,
    jobs: int = 1,
    tune: bool = False,
    gpus: Gpus | None = None,
    budget: float | None = None,
    stop: threading.Event | None = None,
    on_progress: Callable[[RerunResult], None] | None = None,
    on_trial: Callable[[Trial], None] | None = None,
    probes: Mapping[str, Any] | None = None,
    **options: Any,
) -> RerunResult:
    """With `tune`, `jobs` is the most workers, and a test that uses a GPU gets as many as make it faster.

    Trials that a sick GPU failed are not counted, and run again on the others. Raises SickDevice when there
    are no others.
    """
    gpus = gpus or host_gpus()
    if not gpus.devices:
        callbacks: dict[str, Any] = {"on_progress": on_progress, "on_trial": on_trial}
        return engine.rerun(
            subject, seeds, jobs=jobs, budget=budget, stop=stop, probes=probes, **callbacks, **options
        )
    if (session := options.get("session")) and session.covers(subject):
        jobs, tune = 1, False
    crowding = Crowding(len(gpus.in_use) if tune and gpus.in_use else jobs, jobs)
    options["probes"] = wanted = {PROBE: {}, **(probes or {})}
    wanted[PROBE] = {"tuning": _TUNING, **wanted[PROBE]}
    # A command has no probe to say whether it uses the GPU, so it is taken to.
    watch = Watch(gpus, on_gpu=subject.command is not None)
    run = _Run(subject, seeds, watch, crowding, stop or threading.Event(), on_progress, on_trial, options)
    return run.finish(budget)


@dataclass
class _Run:
    """Goes in stretches: a new one starts when the workers or the GPUs change."""

    subject: Subject
    seeds: Sequence[int]
    watch: Watch
    crowding: Crowding
    stop: threading.Event
    on_progress: Callable[[RerunResult], None] | None
    on_trial: Callable[[Trial], None] | None
    options: Mapping[str, Any]
    began: float = field(default_factory=time.monotonic)
    # All that is known to be sound, and how many seeds `on_trial` has had.
    so_far: RerunResult | None = None
    announced: int = 0

    def finish(self, budget: float | None) -> RerunResult:
        while True:
            try:
                result, retuned = self._stretch(None if budget is None else budget - self._seconds)
            except FellSick:
                if not self.watch.gpus.healthy:
                    faults = " ".join(map(describe_fault, self.watch.gpus.devices))
                    raise SickDevice(f"{faults} Reset it, or use another host.") from None
                continue
            spent = budget is not None and self._seconds >= budget
            if not (retuned and result.partial) or result.error or spent or self.stop.is_set():
                return self.watch.annotate(result)

    @property
    def _seconds(self) -> float:
        return time.monotonic() - self.began

    def _stretch(self, budget: float | None) -> tuple[RerunResult, bool]:
        """The whole run so far, and whether this stretch ended because its pace had been measured."""
        earlier, enough = self.so_far, threading.Event()
        position = earlier.seeds_tried if earlier else 0
        stopwatch = Stopwatch()
        self.watch.memory_share = None

        def keep(part: RerunResult) -> RerunResult:
            self.so_far = replace(earlier.followed_by(part) if earlier else part, seconds=self._seconds)
            return self.so_far

        def see_trial(trial: Trial) -> None:
            nonlocal position
            self.watch.see(trial)
            position += 1
            if self.on_trial and position > self.announced:
                self.announced = position
                self.on_trial(trial)
                if self.stop.is_set():
                    enough.set()

        def see_progress(part: RerunResult) -> None:
            whole = keep(part)
            if not self.crowding.settled:
                stopwatch.see(part.seeds_tried, part.seconds)
            if self.on_progress:
                self.on_progress(self.watch.annotate(whole))
            if stopwatch.pace or self.stop.is_set():
                enough.set()

        sharing = {name: os.environ.get(name, value) for name, value in _SHARING.items()}
        part = engine.rerun(
            self.subject,
            self.seeds[position:],
            jobs=self.crowding.workers,
            budget=budget,
            stop=enough,
            on_progress=see_progress,
            on_trial=see_trial,
            worker_env=[sharing | own for own in self.watch.gpus.worker_env()],
            first_position=position,
            **self.options,
        )
        if pace := stopwatch.pace:
            self.crowding.measured(pace, on_gpu=self.watch.on_gpu, memory_share=self.watch.memory_share)
        return keep(part), bool(pace)
