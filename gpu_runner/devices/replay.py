"""Replaying a seed that ended in a CUDA fault, to find the launch and the access that caused it."""

import threading
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from analyzers.errors import InputError
from analyzers.explanations.races import describe_sanitized
from analyzers.failures.model import Kind
from analyzers.investigations import Count, Experiment
from analyzers.reruns import RerunResult
from analyzers.words import printable
from gpu_runner.devices import sanitizer
from gpu_runner.devices.gpu_rerun import rerun
from gpu_runner.devices.watch import used_gpu
from gpu_runner.trials.subject import Subject

# For each replay. A kernel can run a hundred times slower under the sanitizer.
REPLAY_SECONDS = 120.0
BLOCKING = "CUDA_LAUNCH_BLOCKING"


def faulting_seed(result: RerunResult) -> int | None:
    """The lowest seed that ended in a CUDA fault on a real GPU."""
    groups = [group for group in result.groups if group.diagnosis.kind is Kind.CUDA_LAUNCH]
    return min((group.seeds[0] for group in groups), default=None) if used_gpu(result) else None


def replay_fault(
    subject: Subject, seed: int, stop: threading.Event | None = None, seconds: float = REPLAY_SECONDS
) -> tuple[Experiment, ...]:
    def replay(altered: Subject, probes: Mapping[str, Any]) -> RerunResult | None:
        try:
            result = rerun(altered, [seed], budget=seconds, stop=stop, probes=probes)
        except InputError:
            # The run that found the fault is still worth reporting.
            return None
        return result if result.trials else None

    blocking = with_blocking_launches(subject)
    experiments = [_with_blocking(replay(blocking, {}), seed)]
    if path := sanitizer.find_sanitizer():
        with sanitizer.sanitizing(blocking, path, "memcheck") as tried:
            replay(tried.subject, sanitizer.PROBES)
            experiments.append(describe_sanitized(tried.outcome()))
    return tuple(experiments)


def with_replay(subject: Subject, result: RerunResult, stop: threading.Event | None = None) -> RerunResult:
    """The result, with what a replay of its first CUDA fault showed, if it had one."""
    seed = faulting_seed(result)
    if seed is None or (stop and stop.is_set()):
        return result
    findings = (experiment.finding for experiment in replay_fault(subject, seed, stop))
    return replace(result, warnings=(*result.warnings, *findings))


def with_blocking_launches(subject: Subject) -> Subject:
    return replace(subject, env={**subject.env, BLOCKING: "1"})


def _with_blocking(result: RerunResult | None, seed: int) -> Experiment:
    if result is None:
        outcome = "could not be replayed"
    elif result.groups:
        diagnosis = result.groups[0].diagnosis
        facts = diagnosis.facts
        place = f" at {printable(facts.file)}:{facts.line}" if facts.file and facts.line else ""
        outcome = f"fails again{place}: {printable(diagnosis.error).rstrip('.')}"
    else:
        outcome = "passes, so the fault depends on timing or on an earlier trial"
    return Experiment(
        name="launch_blocking",
        changed="each kernel launch waits for its kernel",
        finding=f"With CUDA_LAUNCH_BLOCKING=1, seed {seed} {outcome}.",
        before=Count(1, 1),
        after=Count(result.failures, result.trials) if result else None,
    )
