"""A case is what gets one verdict: a fault, or those of its inputs that fail for the same reason."""

import itertools
import math
import statistics
from collections.abc import Iterator
from dataclasses import dataclass

from analyzers.causes.evidence import Evidence, Fault
from analyzers.causes.observations import Check
from analyzers.causes.rounding import Input
from analyzers.investigations import Count

# Errors this many times apart, with none between them, are of two kinds.
_GAP = 10


@dataclass(frozen=True)
class Case:
    evidence: Evidence
    # None for a test that did not fail, or whose failures could not be studied.
    fault: Fault | None = None
    inputs: tuple[Input, ...] = ()
    # Its errors stand apart from the rest of the same check's.
    stands_apart: bool = False

    @property
    def check(self) -> Check | None:
        return self.inputs[0].study.check if self.inputs else None

    @property
    def seeds(self) -> list[int]:
        """Those of the fault, each given to the case whose studied error is nearest its own."""
        if self.fault is None:
            return []
        margins, own = self.fault.margins, {one.study.seed for one in self.inputs if not one.study.pinned}
        studied = [study.seed for study in self.fault.studies if not study.pinned]

        def nearest(seed: int) -> int:
            return min(
                studied, key=lambda other: (other != seed, abs(_log(margins[other]) - _log(margins[seed])))
            )

        return sorted(seed for seed in margins if studied and nearest(seed) in own)

    @property
    def count(self) -> Count:
        if self.fault is None:
            return self.evidence.studied
        if not self.fault.margins or not self.seeds:
            return self.evidence.written if self.inputs else self.fault.count
        whole = self.fault.count
        return Count(math.ceil(whole.failures * len(self.seeds) / len(self.fault.margins)), whole.trials)


def cases_of(evidence: Evidence) -> list[Case]:
    return [case for fault in evidence.faults for case in _split(evidence, fault)] or [Case(evidence)]


def _split(evidence: Evidence, fault: Fault) -> Iterator[Case]:
    """One input's experiments are noisy, so it goes with the others unless its error is far larger."""
    inputs = [Input(study, fault) for study in fault.studies]
    rounded = [one for one in inputs if one.is_rounding]
    others = [one for one in inputs if not one.is_rounding]
    if rounded and inputs[0].check and fault.in_command:
        # Nearly all of its failures are studied, by one build in double, which leaves no noise to allow for.
        largest = max(one.ulps for one in rounded)
        apart = [one for one in others if one.is_rounding is False or one.ulps > 3 * largest]
    elif rounded and inputs[0].check:
        usual = statistics.median(one.ulps for one in rounded)
        limit = 3 * max(one.ulps for one in rounded) if len(rounded) > len(others) else _GAP * usual
        apart = [one for one in others if one.ulps > limit]
        if len(rounded) > len(others) or len(apart) == len(others):
            # An input that no experiment reached is set apart only if its error is enormous.
            apart = [one for one in apart if one.is_rounding is False or one.ulps > _GAP * limit]
        else:
            apart = []
    elif rounded:
        apart = [one for one in others if one.is_rounding is False]
    else:
        apart = _beyond_a_gap(fault, inputs)
    rest = tuple(one for one in inputs if not any(one is other for other in apart))
    if apart:
        yield Case(evidence, fault, tuple(apart), stands_apart=True)
    if rest or not apart:
        yield Case(evidence, fault, rest)


def _beyond_a_gap(fault: Fault, inputs: list[Input]) -> list[Input]:
    """A heavy tail often leaves one value far out, but seldom two."""
    margins = sorted(fault.margins.values())
    for index, (below, above) in enumerate(itertools.pairwise(margins), 1):
        if above > below * (_GAP if len(margins) - index > 1 else _GAP**2) > 0:
            return [one for one in inputs if not one.study.pinned and fault.margins[one.study.seed] >= above]
    return []


def _log(margin: float) -> float:
    return math.log(max(margin, 1e-300))
