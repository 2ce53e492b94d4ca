"""Fills fresh memory with zeros, and with NaN. A result that follows them reads unwritten memory."""

from collections.abc import Sequence

from analyzers.causes.evidence import Evidence, Fault, Filled
from analyzers.causes.observations import Observation
from analyzers.failures.model import Kind
from gpu_runner.experiments.instruments import Instruments

SEEDS = 3
_ZEROS, _POISON = ({"kind": "fill", "poison": poison} for poison in (False, True))


def run(instruments: Instruments, evidence: Evidence, faults: Sequence[Fault]) -> None:
    instruments.lab.stage("filling fresh memory")
    seeds = [
        *(
            seed
            for fault in evidence.faults
            if fault.kind is not Kind.TIMEOUT
            for seed in list(fault.margins)[:SEEDS]
        ),
        *instruments.failing[:SEEDS],
    ]
    seeds = list(dict.fromkeys(seeds))
    seen = instruments.observe(
        [seed for seed in seeds for _ in range(2)], 0.1, [_ZEROS, _POISON] * len(seeds), mode="fill"
    )
    pairs = [pair for pair in zip(seen[::2], seen[1::2], strict=False) if pair[0].seed == pair[1].seed]
    reached = [
        poisoned
        for zeroed, poisoned in pairs
        if poisoned.altered and _is_poisoned(poisoned) and not _is_poisoned(zeroed)
    ]
    allocation = None
    if reached:
        lines = reached[0].allocations
        plan = [{**_POISON, "only": line} for line in lines]
        alone = instruments.observe([reached[0].seed] * len(lines), 0.1, plan, mode="fill")
        allocation = next((lines[one.position] for one in alone if _is_poisoned(one)), None)
    if pairs:
        evidence.filled = Filled(len(pairs), len(reached), allocation)


def _is_poisoned(seen: Observation) -> bool:
    return any(check.form == "non_finite" for check in seen.culprits) or (
        seen.kind is Kind.NON_FINITE and not seen.culprits
    )
