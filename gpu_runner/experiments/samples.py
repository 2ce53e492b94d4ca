"""Raises each likely sample count. Noise shrinks, and a bias stands out."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

from analyzers.causes.evidence import Evidence, Fault, Scaling
from analyzers.causes.margins import spread_of
from analyzers.causes.noise import FEWEST_TRIALS, Noise
from analyzers.causes.observations import Check, Observation
from analyzers.fixes.patches import Texts
from analyzers.fixes.samples import raise_counts
from analyzers.fixes.source import Sources
from gpu_runner.experiments.instruments import Instruments
from gpu_runner.experiments.moved import find_moved

COUNTS_TRIED = 3
TRIALS = 400
# A slow test gets the smaller factor.
FACTORS = (4, 10)
_PAST_OTHER_CHECKS = [{"forgive": "all"}]


def run(instruments: Instruments, evidence: Evidence, faults: Sequence[Fault]) -> None:
    executor = instruments.executor
    executor.stage("raising the sample count")
    factor = FACTORS[executor.fitting(executor.leisure) > FACTORS[1] * 2 * FEWEST_TRIALS]
    # One count often serves several checks.
    runs: dict[frozenset[tuple[str, str]], list[Observation]] = {}
    for fault in faults:
        check = instruments.with_scopes(fault)
        if check is None or fault.spread is None:
            continue
        sources = instruments.sources(check)
        noise, fault.scalings = Noise(fault, check, fault.spread), []
        for raised in itertools.islice(raise_counts(sources, check, factor), COUNTS_TRIED):
            # A z-score hides the shrinking by its own root of the count.
            for texts in filter(None, (raised.texts, raised.under_the_old_bound)):
                if (key := frozenset(texts.items())) not in runs:
                    runs[key] = _observe(instruments, texts)
                checks = _checks(check, sources, texts, runs[key]) if executor.left else []
                if checks is not None and not noise.scaling:
                    spread = spread_of(checks) if len(checks) >= FEWEST_TRIALS else None
                    fault.scalings.append(Scaling(raised.change, factor, spread))
                if noise.scaling:
                    break
            if noise.scaling:
                break


def _observe(instruments: Instruments, texts: Texts) -> list[Observation]:
    executor = instruments.executor
    return instruments.observe(
        executor.seeds(TRIALS),
        0.2,
        _PAST_OTHER_CHECKS,
        texts=texts,
        until=lambda count, seconds: (
            count.failures == count.trials >= 3
            or (count.trials >= 1.5 * FEWEST_TRIALS and seconds > executor.leisure)
        ),
    )


def _checks(check: Check, sources: Sources, texts: Texts, seen: Sequence[Observation]) -> list[Check] | None:
    """None where the change breaks the test, and so was no sample count."""
    moved = find_moved(check, sources.texts, texts, seen)
    if moved is None:
        return None
    checks = [
        found for one in seen if (found := one.like(replace(check, site=moved.site))) and found.is_measured
    ]
    return checks if 2 * len(checks) > len(seen) else None
