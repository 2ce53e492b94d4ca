"""Fills fresh memory with one pattern and another. A result that follows them reads unwritten memory."""

from collections.abc import Sequence

from analyzers.causes.evidence import Evidence, Fault, Filled
from analyzers.causes.observations import Observation
from analyzers.failures.model import Kind
from gpu_runner.experiments.instruments import Instruments, Variant

SEEDS = 3
# A NaN spreads through sums, but a maximum or a comparison drops it. A large number gets through those.
_ZEROS, _NAN, _LARGE = ({"kind": "fill", "pattern": pattern} for pattern in ("", "nan", "400"))
_PLAN = [_ZEROS, _NAN, _LARGE]
# A result that differs from run to run would follow the patterns this often only once in thousands.
REPEATS = 6
MOST_SUSPECTS = 4
_FAR = 10


def run(instruments: Instruments, evidence: Evidence, faults: Sequence[Fault]) -> None:
    instruments.executor.stage("filling fresh memory")
    known = (list(fault.margins)[:SEEDS] for fault in evidence.faults if fault.kind is not Kind.TIMEOUT)
    seeds = list(dict.fromkeys([*(seed for some in known for seed in some), *instruments.failing[:SEEDS]]))
    seen = instruments.observe([seed for seed in seeds for _ in _PLAN], 0.1, _PLAN * len(seeds), mode="fill")
    runs = [found for seed in seeds if len(found := [one for one in seen if one.seed == seed]) == len(_PLAN)]
    suspects = [(run[0], one) for run in runs for one in run[1:] if one.altered and _differs(one, run[0])]
    reached = [pair for pair in suspects[:MOST_SUSPECTS] if _repeats(instruments, *pair)]
    allocation = None
    if reached:
        zeroed, filled = reached[0]
        lines = filled.allocations
        plan: list[Variant] = [{**_pattern(filled), "only": line} for line in lines]
        alone = instruments.observe([filled.seed] * len(lines), 0.1, plan, mode="fill")
        allocation = next((lines[one.position] for one in alone if _differs(one, zeroed)), None)
    if runs:
        evidence.filled = Filled(len(runs), len({zeroed.seed for zeroed, _ in reached}), allocation)


def _pattern(seen: Observation) -> Variant:
    return _PLAN[seen.position % len(_PLAN)]


def _repeats(instruments: Instruments, zeroed: Observation, filled: Observation) -> bool:
    plan = [_ZEROS, _pattern(filled)] * REPEATS
    seen = instruments.observe([filled.seed] * len(plan), 0.1, plan, mode="fill")
    return len(seen) > REPEATS and not any(_differs(one, (zeroed, filled)[one.position % 2]) for one in seen)


def _differs(first: Observation, second: Observation) -> bool:
    """By more than rounding: in the kind of failure, or tenfold in an error."""
    if first.failed != second.failed:
        failing, passing = (first, second) if first.failed else (second, first)
        near = (passing.like(check) for check in failing.culprits if (check.margin or _FAR) < _FAR)
        return not any(near)
    if _outcome(first) != _outcome(second):
        return True
    pairs = zip(first.culprits, second.culprits, strict=True)
    return any(
        a.actual != b.actual
        if a.form == "integers"
        else max(a.largest_error, b.largest_error) > _FAR * min(a.largest_error, b.largest_error)
        for a, b in pairs
    )


def _outcome(seen: Observation) -> tuple[object, ...]:
    return seen.raised, seen.kind is Kind.NON_FINITE, [(check.site, check.form) for check in seen.culprits]
