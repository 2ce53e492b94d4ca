"""Turns off one source of rounding in compiled code: FMA, TF32 or unordered kernels."""

import math
from contextlib import nullcontext

from analyzers.causes.evidence import Switched
from analyzers.causes.signals import is_main_cause
from analyzers.investigations import Count
from analyzers.reruns import RerunResult
from gpu_runner.devices import gpu_switches as gpu
from gpu_runner.devices.watch import used_gpu
from gpu_runner.experiments.executor import count_of, failing_seeds
from gpu_runner.experiments.instruments import Instruments
from gpu_runner.experiments.rebuilding import has_compiled, rebuild
from gpu_runner.experiments.scratch import scratch_copy
from gpu_runner.trials.trial import Trial

NO_CONTRACTION = "-ffp-contract=off"
ENOUGH_FAILURES = 60
# Enough to give up on a switch that has changed no verdict.
_FEW_FAILURES = 10
_STAGES = {"fma": "FMA off", "tf32": "TF32 off", "deterministic": "deterministic kernels"}


def try_switch(instruments: Instruments, studied: RerunResult, name: str) -> Switched:
    """Fresh seeds run both ways. Seeds that were chosen for failing would improve under any change."""
    executor, root, is_fma = instruments.executor, instruments.project.root, name == "fma"
    executor.stage(f"trying it with {_STAGES[name]}")
    known = failing_seeds(studied)[:30]
    wanted = min(math.ceil(ENOUGH_FAILURES / studied.rate), max(executor.fitting(executor.left * 0.15), 1))
    fresh, verdicts = executor.fresh_seeds(wanted), list[Trial]()

    def cures_none(count: Count, _: float) -> bool:
        is_futile = len(known) >= _FEW_FAILURES and all(trial.diagnosis for trial in verdicts[: len(known)])
        return is_futile and count.failures >= len(known) + _FEW_FAILURES

    with (
        gpu.switched(instruments.in_place, gpu.Switch(name))
        if used_gpu(studied)
        else nullcontext() as on_gpu,
        scratch_copy(
            on_gpu.subject if on_gpu else instruments.in_place,
            root,
            studied.module_origins,
            without_builds=is_fma,
        ) as copy,
    ):
        there, obstacle = rebuild(executor, copy, NO_CONTRACTION if is_fma else "", instruments.build)
        probes = on_gpu.probes if on_gpu else None
        seeds = [] if obstacle else [*known, *fresh]
        ran = executor.run(
            seeds, 0.25, subject=there, probes=probes, on_trial=verdicts.append, until=cures_none
        )
        effect = on_gpu.effect() if on_gpu else gpu.Effect()
        flags = (NO_CONTRACTION,) * (is_fma and has_compiled(copy)) + effect.flags
        foreign, was_rebuilt = copy.foreign_modules(ran.module_origins, root), copy.dropped_builds
    if not obstacle and not ran.trials:
        obstacle = "the test did not run in a fresh copy; give the command that builds it"
    elif not obstacle and (foreign or not flags):
        obstacle = "no kernel was compiled while it ran" if is_fma else "the test does not use that"
        obstacle = f"`{foreign[0]}` was not loaded from the copy" if flags else effect.missed or obstacle
    elif not obstacle and was_rebuilt and not _fails_when_rebuilt(instruments, studied):
        obstacle = "a plain rebuild also cures it, so the old build is stale"
    if obstacle:
        return Switched(obstacle=obstacle)
    thrown = [trial for trial in verdicts[len(known) :] if trial.outcome != "skipped"]
    before = executor.run([trial.seed for trial in thrown], 0.3)
    executor.use_up(fresh[-1])
    after = Count(sum(bool(trial.diagnosis) for trial in thrown[: before.trials]), before.trials)
    cured = tuple(trial.seed for trial in verdicts[: len(known)] if trial.outcome == "passed")
    switched = Switched(flags, count_of(before), after, cured)
    # The failures that remain may come from kernels that the switch never reached.
    return switched if is_main_cause(switched) or not effect.missed else Switched(obstacle=effect.missed)


def _fails_when_rebuilt(instruments: Instruments, studied: RerunResult) -> bool:
    executor = instruments.executor
    with scratch_copy(
        instruments.in_place, instruments.project.root, studied.module_origins, without_builds=True
    ) as copy:
        there, obstacle = rebuild(executor, copy, "", instruments.build)
        return not obstacle and bool(executor.run(studied.failing_seeds[:10], 0.1, subject=there).failures)
