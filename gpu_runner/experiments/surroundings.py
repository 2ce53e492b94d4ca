"""Experiments on what surrounds a trial: earlier trials, the process and earlier tests."""

from collections.abc import Sequence
from dataclasses import replace

from analyzers.causes.evidence import Repeated
from analyzers.errors import InputError
from analyzers.investigations import Count
from analyzers.reruns import RerunResult
from analyzers.triage import CaseName
from gpu_runner.experiments.executor import TrialExecutor, count_of
from gpu_runner.trials.locate import locate_all, tests_before

ORDER_TRIALS = 300
NEIGHBOURS = 20
HASH_SEEDS = 6


def same_sequence(executor: TrialExecutor, studied: RerunResult) -> Repeated | None:
    """Seeds that fail in the same sequence, and not alone, depend on what earlier trials left behind."""
    executor.stage("replaying the whole sequence")
    seeds = range(studied.first_seed, studied.failing_seeds[:8][-1] + 1)
    again = executor.run(seeds, 0.3, fresh=True)
    expected = tuple(seed for seed in studied.failing_seeds if seed < seeds.start + again.seeds_tried)
    repeats = 2 <= len(expected) < again.trials and again.failing_seeds == expected
    return Repeated(count_of(again), repeats) if again.trials else None


def other_processes(executor: TrialExecutor, studied: RerunResult) -> Repeated | None:
    """All trials of a run share one process, and with it the order of every set of strings."""
    executor.stage("trying other processes")
    seeds = studied.failing_seeds[:1] or executor.seeds(3)
    runs = [
        executor.run(
            seeds,
            0.02,
            subject=replace(executor.subject, env={**executor.subject.env, "PYTHONHASHSEED": str(number)}),
        )
        for number in range(1, HASH_SEEDS + 1)
        if executor.start_up_seconds < executor.left / 10
    ]
    total = Count(sum(run.failures for run in runs), sum(run.trials for run in runs))
    return Repeated(total, _turns(studied, total), len(runs)) if total.trials else None


def after_earlier_tests(
    executor: TrialExecutor, studied: RerunResult, preceded_by: Sequence[CaseName]
) -> Repeated | None:
    subject = executor.subject
    if not executor.left:
        return None
    executor.stage("running after the earlier tests")
    try:
        found = locate_all(subject, preceded_by) if preceded_by else tests_before(subject)[-NEIGHBOURS:]
    except InputError:
        return None
    earlier = [test for test in found if test and test != subject.test]
    seeds, tried = executor.seeds(min(ORDER_TRIALS, studied.seeds_tried)), len(earlier)

    def after(tests: Sequence[str]) -> Count:
        return count_of(
            executor.run(seeds, 0.1, run_first=tests, until=lambda count, _: count.failures >= 20)
        )

    count = after(earlier) if earlier else Count(0, 0)
    if not _turns(studied, count):
        return Repeated(count, False, tried) if count.trials else None
    while len(earlier) > 1:
        halves = earlier[len(earlier) // 2 :], earlier[: len(earlier) // 2]
        if not (half := next((half for half in halves if _turns(studied, after(half))), None)):
            break
        earlier = half
    return Repeated(count, True, tried, tuple(earlier))


def _turns(studied: RerunResult, count: Count) -> bool:
    """For a test whose trials all agreed."""
    return count.failures != (count.trials if studied.failures else 0)
