"""Looks for a race where one input gives several results, and for what else could make it do so."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, ValidationError

from analyzers.causes.evidence import (
    Concurrency,
    Evidence,
    Fault,
    Repeats,
    Sanitized,
    Source,
    Study,
    Switched,
)
from analyzers.causes.observations import Check, Observation
from analyzers.causes.races import FEWEST_PASSES
from analyzers.investigations import Count
from gpu_runner.devices import sanitizer
from gpu_runner.devices.replay import BLOCKING, with_blocking_launches
from gpu_runner.experiments.executor import TrialExecutor, count_of
from gpu_runner.experiments.instruments import Instruments, Variant, studies_of
from gpu_runner.experiments.perturbation import SHIFTS, variant
from gpu_runner.trials.trial import Trial

STUDIES = 3
REPEATS = 24
# Each shift falls on the far side of a threshold about half of the time, so ten seldom all miss it.
SALTS = 10
# In epsilons. Random shifts cancel in a long sum, so all of its terms are also moved one way.
SKEW = 256
# A shifted input is run until it passes, which is when no race has struck.
ROUNDS = (1, 3, 12)
WANTED_FAILURES = 30


class _Chance(BaseModel):
    source: Source | None
    threads: bool


def run(instruments: Instruments, evidence: Evidence, faults: Sequence[Fault]) -> None:
    executor = instruments.executor
    executor.stage("looking for a race")
    for study in studies_of([replace(fault, studies=fault.studies[:STUDIES]) for fault in faults]):
        if study.repeats is None and study.check and study.check.form in ("close", "integers"):
            study.repeats = _repeats(instruments, study, study.check)
    seeds = instruments.failing[:STUDIES]
    evidence.concurrency = found = evidence.concurrency or _concurrency(instruments, seeds)
    if found and found.threads and found.source and not found.in_turn:
        executor.stage("running its threads one at a time")
        found.in_turn = _both_ways(executor, evidence.studied, "one thread at a time", probes={"in_turn": {}})
    if found and evidence.on_gpu and not found.blocking:
        executor.stage("making each launch wait for its kernel")
        blocking = with_blocking_launches(executor.subject)
        found.blocking = _both_ways(executor, evidence.studied, f"{BLOCKING}=1", subject=blocking)
        found.sanitized = _sanitized(executor, seeds[0])


def _repeats(instruments: Instruments, study: Study, check: Check) -> Repeats | None:
    runs = _follow(instruments, study, [{}] * REPEATS)
    if sum(not one.failed for _, one in runs) < FEWEST_PASSES:
        runs += _follow(instruments, study, [{}] * 3 * REPEATS)
    if not (passes := [one for _, one in runs if not one.failed]):
        return None
    usual = replace(
        passes[0],
        actual=statistics.median_low(one.actual for one in passes),
        desired=statistics.median_low(one.desired for one in passes),
    )
    # A distance, or a count of mismatches, stays at zero when both sides cross a threshold together.
    shows_values = check.signed and not (check.size == 1 and usual.desired == 0)
    return Repeats(
        Count(len(runs) - len(passes), len(runs)),
        difference=_distance(check, usual),
        scatter=max(_distance(one, usual) for one in passes),
        shifted=_shifted(instruments, study, usual) if shows_values else None,
    )


def _shifted(instruments: Instruments, study: Study, usual: Check) -> float | None:
    """The furthest that shifted inputs move the element. Draws are shifted, or else the code's arguments."""
    shift = SHIFTS[study.dtype]
    skew = variant(study.dtype, min(shift, SKEW), 0)["amount"]
    skews = [{"kind": "skew", "amount": amount} for amount in (skew, -skew)]
    for kind, more in (("perturb", skews), ("perturb_arguments", [])):
        variants = [*({**variant(study.dtype, shift, salt), "kind": kind} for salt in range(SALTS)), *more]
        if not (first := _follow(instruments, study, variants[:1])):
            return None
        study.draws = first[0][0].draws
        if first[0][0].altered:
            return _furthest(instruments, study, variants, usual)
    # With no float anywhere, nothing rounds.
    return None if usual.dtype or first[0][0].narrowest else 0.0


def _furthest(
    instruments: Instruments, study: Study, variants: Sequence[Variant], usual: Check
) -> float | None:
    runs: list[list[Check]] = [[] for _ in variants]
    for repeats in ROUNDS:
        pending = [index for index, checks in enumerate(runs) if all(one.failed for one in checks)] * repeats
        for seen, check in _follow(instruments, study, [variants[index] for index in pending]):
            runs[pending[seen.position]].append(check)
    if not all(runs):
        return None
    # The shift itself fails a check that expects a constant.
    chosen = ([one for one in checks if not one.failed] or checks for checks in runs)
    return max(statistics.median_low(_distance(one, usual) for one in checks) for checks in chosen)


def _follow(
    instruments: Instruments, study: Study, plan: Sequence[Variant]
) -> list[tuple[Observation, Check]]:
    """The failing element in each run that reached it."""
    done = instruments.alter([study], lambda _: plan, "perturb_arguments") if plan else []
    pairs = ((seen, seen.followed) for _, runs in done for seen in runs)
    return [(seen, check) for seen, check in pairs if check and check.form in ("close", "integers")]


def _distance(one: Check, other: Check) -> float:
    """Either side may be the one that varies."""
    return min(max(abs(one.actual - other.actual), abs(one.desired - other.desired)), 1e300)


def _concurrency(instruments: Instruments, seeds: Sequence[int]) -> Concurrency | None:
    trials: list[Trial] = []
    instruments.executor.probe("chance", instruments.places, [*seeds] * 3, 0.1, on_trial=trials.append)
    try:
        seen = [_Chance.model_validate(one.probes["chance"]) for one in trials if "chance" in one.probes]
    except ValidationError:
        return None
    if not seen:
        return None
    source = next((one.source for one in seen if one.source), None)
    return Concurrency(2 * sum(one.threads for one in seen) > len(seen), source)


def _both_ways(executor: TrialExecutor, studied: Count, flag: str, **change: Any) -> Switched:
    """Fresh seeds, with the executor's options changed and as they are."""
    wanted = math.ceil(WANTED_FAILURES * studied.trials / studied.failures)
    seeds = executor.fresh_seeds(min(wanted, max(executor.fitting(executor.left * 0.1), 1)))
    after = executor.run(seeds, 0.2, **change)
    before = executor.run(seeds[: after.seeds_tried], 0.2)
    if not before.trials or before.seeds_tried < after.seeds_tried:
        return Switched(obstacle="the trials did not finish")
    return Switched((flag,), count_of(before), count_of(after))


def _sanitized(executor: TrialExecutor, seed: int) -> list[Sanitized]:
    """A hazard shows whether or not it spoils that run's result, so one trial will do."""
    found, path = [], sanitizer.find_sanitizer()
    for tool in ("racecheck", "initcheck"):
        if path is None:
            found.append(Sanitized(tool, obstacle="it is not on `PATH` or in the CUDA toolkit"))
            continue
        executor.stage(f"running compute-sanitizer's {tool}")
        subject = replace(executor.subject, timeout=min(executor.subject.timeout, max(executor.left / 4, 1)))
        with sanitizer.sanitizing(subject, path, tool) as tried:
            executor.run([seed], 0.25, subject=tried.subject, probes=sanitizer.PROBES)
            found.append(tried.outcome())
    return found
