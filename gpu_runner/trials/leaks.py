"""Finds trials that disturb each other through their process, and counts them again in isolation."""

import threading
import time
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from typing import Any

from analyzers.errors import InputError
from analyzers.failures.model import Kind
from analyzers.reruns import FailureGroup, RerunResult
from gpu_runner.trials.rerun import rerun
from gpu_runner.trials.session import Session
from gpu_runner.trials.subject import Subject
from gpu_runner.trials.trial import Trial

# This many failures at even steps, as in a streak, look like the work of a counter.
REGULAR = 5
UNLIKELY = 1e-4
# A failure of the first trial alone, in this many, may be that of a cold process.
MANY_TRIALS = 20
REPLAYED_SEEDS = 3
REPLAYED_GROUPS = 3
# Where forks are unsafe, each isolated trial pays for a start. So with no budget, isolation gets this long,
# or this many times what the seeds would have taken in one process.
ISOLATED_SECONDS = 120
ISOLATED_SLOWDOWN = 20
# A hang is too slow to replay, and a CUDA fault has a replay of its own.
NOT_REPLAYED = (Kind.TIMEOUT, Kind.CUDA_LAUNCH)

# Takes the arguments of `rerun`.
Run = Callable[..., RerunResult]
# Seeds to replay, and the signature with which they failed; None where they passed.
Suspects = dict[str | None, tuple[int, ...]]


def rerun_undisturbed(
    run: Run,
    subject: Subject,
    seeds: range,
    *,
    budget: float | None = None,
    stop: threading.Event | None = None,
    on_progress: Callable[[RerunResult], None] | None = None,
    **options: Any,
) -> RerunResult:
    """Like `with_leak_check` after `run`, but a run that looks disturbed is checked before it goes on."""
    clock, pause = _Clock(budget), _Pause(stop)

    def watch(so_far: RerunResult) -> None:
        if on_progress:
            on_progress(so_far)
        if _is_in_doubt(subject, so_far):
            pause.set()

    def check(result: RerunResult) -> RerunResult:
        return with_leak_check(subject, result, stop, clock.left, run=run, on_progress=on_progress, **options)

    first = run(subject, seeds, budget=budget, stop=pause, on_progress=watch, **options)
    result = check(first)
    if result is first and pause.wanted and first.partial and not first.error and clock.allows(stop):
        report = on_progress and (lambda part: on_progress(first.followed_by(part)))
        rest = run(
            subject, seeds[first.seeds_tried :], budget=clock.left, stop=stop, on_progress=report, **options
        )
        result = first.followed_by(rest)
        if _suspects(result).keys() - _suspects(first).keys():
            result = check(result)
    return replace(result, seconds=clock.spent)


def with_leak_check(
    subject: Subject,
    result: RerunResult,
    stop: threading.Event | None = None,
    budget: float | None = None,
    *,
    run: Run = rerun,
    **options: Any,
) -> RerunResult:
    """The result itself; or, if its trials disturbed each other, that of its seeds `run` again in isolation.

    `options` are for that run. Where it has no time for a trial, the result is marked as `carried_over`.
    """
    clock = _Clock(budget)
    if not is_disturbed(subject, result, stop, budget, options.get("session")):
        return result
    seeds = range(result.first_seed, result.first_seed + result.requested)
    through = (
        f"through {' and '.join(result.leaks[:3])}" if result.leaks else "by state that they leave behind"
    )
    cause = f"Trials in one process disturb each other, {through}"
    warning = f"{cause}. So each ran in a process of its own, and the count is that of separate pytest runs."

    def explained(isolated: RerunResult) -> RerunResult:
        return replace(isolated, warnings=(warning, *isolated.warnings), leaks=result.leaks)

    if on_progress := options.get("on_progress"):
        options["on_progress"] = lambda so_far: on_progress(explained(so_far))
    if (seconds := clock.left) is None:
        in_one_process = result.trial_seconds * len(seeds) / max(result.seeds_tried, 1)
        seconds = max(ISOLATED_SECONDS, ISOLATED_SLOWDOWN * in_one_process)
    isolated = run(replace(subject, isolate=True), seeds, budget=seconds, stop=stop, **options)
    if isolated.trials:
        return replace(explained(isolated), seconds=result.seconds + clock.spent)
    warning = f"{cause}, so this is not the rate of separate pytest runs. Give it longer to count that."
    return replace(result, warnings=(warning, *result.warnings), carried_over=True)


def is_disturbed(
    subject: Subject,
    result: RerunResult,
    stop: threading.Event | None = None,
    budget: float | None = None,
    session: Session | None = None,
) -> bool:
    """Whether the result, of a range of seeds, needs `isolate`. It runs nothing where that looks sound."""
    if not _is_in_doubt(subject, result):
        return False
    if _is_plainly_disturbed(result):
        return True
    clock, suspects = _Clock(budget), _suspects(result)
    alone: dict[int, list[str | None]] = {seed: [] for seeds in suspects.values() for seed in seeds}

    def note(trial: Trial) -> None:
        alone[trial.seed].append(trial.diagnosis.signature if trial.diagnosis else None)

    def differs(signature: str | None, repeats: int) -> bool:
        """Some seed does otherwise alone, and each does the same every time, as it would not in a race."""
        matches = [[found == signature for found in alone[seed]] for seed in suspects[signature]]
        is_steady = all(len(match) >= repeats and len(set(match)) == 1 for match in matches)
        return is_steady and not all(map(all, matches))

    for repeats, more in ((1, 1), (3, 2)):
        seeds = [seed for signature in suspects for seed in suspects[signature]] * more
        try:
            rerun(
                replace(subject, isolate=True),
                seeds,
                stop=stop,
                budget=clock.left,
                on_trial=note,
                session=session,
            )
        except InputError:
            return False
        suspects = {signature: seeds for signature, seeds in suspects.items() if differs(signature, repeats)}
        if not suspects:
            return False
    return True


def _is_in_doubt(subject: Subject, result: RerunResult) -> bool:
    shares_a_process = subject.command is None and not subject.isolate
    return shares_a_process and (_is_plainly_disturbed(result) or bool(_suspects(result)))


def _is_plainly_disturbed(result: RerunResult) -> bool:
    """Later trials drew nothing; or the harness itself ran out of something."""
    return result.cached_draws or bool(result.error and result.leaks)


def _suspects(result: RerunResult) -> Suspects:
    groups = [group for group in result.groups if _is_suspect(group, result)][:REPLAYED_GROUPS]
    suspects: Suspects = {group.diagnosis.signature: group.seeds[-REPLAYED_SEEDS:] for group in groups}
    if result.failing_seeds == (result.first_seed,) and result.trials >= MANY_TRIALS:
        suspects[None] = tuple(range(result.first_seed + 1, result.first_seed + 1 + REPLAYED_SEEDS))
    return suspects


def _is_suspect(group: FailureGroup, result: RerunResult) -> bool:
    if group.count == result.trials or group.diagnosis.kind in NOT_REPLAYED:
        return False
    steps = [later - earlier for earlier, later in pairwise(group.seeds)]
    is_regular = any(len(set(steps[i : i + REGULAR - 1])) == 1 for i in range(len(steps) - REGULAR + 2))
    began_late = (1 - group.count / result.trials) ** (group.seeds[0] - result.first_seed) < UNLIKELY
    return is_regular or began_late or bool(result.leaks)


class _Clock:
    def __init__(self, budget: float | None) -> None:
        self.budget = budget
        self.began = time.monotonic()

    @property
    def spent(self) -> float:
        return time.monotonic() - self.began

    @property
    def left(self) -> float | None:
        return None if self.budget is None else self.budget - self.spent

    def allows(self, stop: threading.Event | None) -> bool:
        return not (stop and stop.is_set()) and (self.budget is None or self.spent < self.budget)


class _Pause(threading.Event):
    """Reads as set when the caller's `stop` is, too."""

    def __init__(self, stop: threading.Event | None) -> None:
        super().__init__()
        self.stop = stop

    @property
    def wanted(self) -> bool:
        return super().is_set()

    def is_set(self) -> bool:
        return self.wanted or bool(self.stop and self.stop.is_set())
