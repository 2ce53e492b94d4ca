"""Is it this change? Compares a test's failures on two commits, run on the same seeds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from analyzers.failures.model import Diagnosis
from analyzers.investigations import Investigation
from analyzers.reruns import FailureGroup, RerunResult

# Blaming a change by chance is a confident wrong answer, so the evidence has to be strong.
SIGNIFICANCE = 0.01
# With 100,000 trials a rise of a tenth is significant, and of no interest.
WORSE_RATIO = 1.5


class Change(Enum):
    BROKEN = auto()
    WORSE = auto()
    FAILED_BEFORE = auto()
    # It failed more on the change, but so seldom that the base may only have been lucky.
    TOO_RARE = auto()
    NOT_REPRODUCED = auto()
    # On one side most trials failed in some other way.
    UNUSABLE = auto()

    @property
    def is_rise(self) -> bool:
        return self in (Change.BROKEN, Change.WORSE)


@dataclass(frozen=True)
class Tally:
    """The failures of one fault in one rerun."""

    failures: int
    trials: int
    # Trials that failed in some other way, perhaps before they could reach this fault.
    other_failures: int = 0

    @property
    def rate(self) -> float:
        return self.failures / self.trials

    @property
    def always(self) -> bool:
        return self.failures == self.trials

    @property
    def masked(self) -> bool:
        return 2 * self.other_failures > self.trials


def groups_like(
    result: RerunResult, fault: Diagnosis, other_faults: Sequence[FailureGroup] = ()
) -> list[FailureGroup]:
    """Those with the fault's signature, else with its kind: an edit can move or reword a check.

    `other_faults` come from another commit. A group with the signature or seeds of one is that fault.
    """
    if same := [group for group in result.groups if group.diagnosis.signature == fault.signature]:
        return same
    signatures = {other.diagnosis.signature for other in other_faults}
    seeds = {seed for other in other_faults for seed in other.seeds}
    return [
        group
        for group in result.groups
        if (
            group.diagnosis.kind is fault.kind or (fault.lineage and group.diagnosis.lineage == fault.lineage)
        )
        and group.diagnosis.signature not in signatures
        and 2 * len(seeds.intersection(group.seeds)) <= len(group.seeds)
    ]


def groups_unlike(result: RerunResult, fault: Diagnosis) -> list[FailureGroup]:
    like = groups_like(result, fault)
    return [group for group in result.groups if group not in like]


def tally(result: RerunResult, fault: Diagnosis | None, other_faults: Sequence[FailureGroup] = ()) -> Tally:
    """With no fault to look for, every failure counts."""
    if fault is None:
        return Tally(result.failures, result.trials)
    return tally_of(result, groups_like(result, fault, other_faults))


def tally_of(result: RerunResult, groups: Sequence[FailureGroup]) -> Tally:
    failures = sum(group.count for group in groups)
    return Tally(failures, result.trials, result.failures - failures)


def has_interval(counted: Tally, rerun: RerunResult) -> bool:
    """Not where trials shared their inputs, passed state on, or mostly failed before the check."""
    one_input = rerun.pinned and counted.failures in (0, counted.trials)
    return not (one_input or (rerun.carried_over and counted.failures) or counted.masked)


def explains(
    found: Investigation,
    fault: Diagnosis,
    other_faults_in: Callable[[RerunResult], Sequence[FailureGroup]] = lambda _: (),
) -> bool:
    """One test can fail in two ways, and the cause of one says nothing of the other."""
    failing = [rerun for rerun in (found.rerun, found.unpinned_rerun) if rerun and rerun.failures]
    return not failing or any(groups_like(rerun, fault, other_faults_in(rerun)) for rerun in failing)


def compare(head: Tally, base: Tally) -> Change:
    if not head.failures and (not base.failures or _chance_of_so_many(base, head) < SIGNIFICANCE):
        # Whatever failed on the base is gone, so it does not account for CI's failure.
        return Change.NOT_REPRODUCED
    # Near 100% a rate cannot rise by half, so there the passes are compared.
    much = head.rate > base.rate and (
        head.rate >= WORSE_RATIO * base.rate or 1 - base.rate >= WORSE_RATIO * (1 - head.rate)
    )
    if base.masked or (head.masked and not much):
        return Change.UNUSABLE
    if not much:
        return Change.FAILED_BEFORE
    if _chance_of_so_many(head, base) >= SIGNIFICANCE:
        # A rise that cannot be shown does not clear the change.
        return Change.TOO_RARE
    return Change.BROKEN if head.always or not base.failures else Change.WORSE


def _chance_of_so_many(head: Tally, base: Tally) -> float:
    """Fisher's exact test, one-sided: that the head draws this many of the failures at equal rates."""
    from scipy.stats import hypergeom

    trials, failures = head.trials + base.trials, head.failures + base.failures
    return float(hypergeom.sf(head.failures - 1, trials, failures, head.trials))
