"""Looks at what the code under test is given, and which lines it runs, on failing and on passing seeds."""

import statistics
from collections.abc import Sequence

from analyzers.causes.evidence import Evidence, Fault
from analyzers.causes.observations import Observation
from analyzers.failures.error_size import EPSILON
from gpu_runner.experiments.instruments import Instruments, reading_of, studies_of

MOST_PASSING, FEWEST_PASSING = 60, 15
# Operands of a comparison that are this many ULP apart are a near miss.
NEAR = 32


def run(instruments: Instruments, evidence: Evidence, faults: Sequence[Fault]) -> None:
    executor = instruments.executor
    if not (studies := [study for study in studies_of(faults) if study.inputs is None]):
        return
    executor.stage("looking at the failing inputs")
    failing = instruments.alter(
        studies, lambda s: [{"kind": "inspect", "amount": NEAR * EPSILON[s.dtype]}], "inspect"
    )
    passing = instruments.observe(
        instruments.passing[:MOST_PASSING],
        0.1,
        [{"kind": "inspect", "amount": 0.0}],
        mode="inspect",
        until=lambda count, seconds: count.trials >= FEWEST_PASSING and seconds > executor.leisure,
    )
    is_enough = len(passing) >= FEWEST_PASSING
    for study, [seen] in failing:
        study.ties, study.near_misses, study.close_call_at = seen.ties, seen.near_misses, seen.close_call_at
        study.inputs = _traits(seen)
        study.region = reading.region if (reading := reading_of(study, seen)) else None
        study.own_lines = sorted(set(seen.lines).difference(*(one.lines for one in passing))) * is_enough
    columns: dict[str, list[float]] = {}
    for seen in passing:
        for name, figure in _traits(seen).items():
            columns.setdefault(name, []).append(figure)
    for name, figures in columns.items():
        if len(figures) >= FEWEST_PASSING:
            cuts = statistics.quantiles(figures, n=20, method="inclusive")
            for fault in faults:
                fault.usual_inputs[name] = (cuts[0], cuts[9], cuts[-1])


def _traits(seen: Observation) -> dict[str, float]:
    return {
        f"{name} {trait}": figure for name, traits in seen.inputs.items() for trait, figure in traits.items()
    }
