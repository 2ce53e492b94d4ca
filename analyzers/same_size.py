"""Whether a failure is of the size that a rerun's failures had. A larger one may be another fault."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from analyzers.failures.model import Diagnosis
from analyzers.quarantine.sizes import Sizes, sizes_of
from analyzers.reruns import FailureGroup, largest_of

# The next failure of a flake may exceed those seen so far, and by more where only a few were seen.
MANY_FAILURES = 20
ROOM_AFTER_MANY, ROOM_AFTER_FEW = 3, 8


@dataclass(frozen=True)
class Excess:
    """One measure in which a failure is too large for the failures that were measured."""

    measure: str
    size: float
    largest_measured: float


@dataclass(frozen=True)
class SizeMatch:
    # False where the two texts state no measure in common, as with a bare `assert allclose(a, b)`.
    comparable: bool
    excess: Excess | None = None

    @property
    def same(self) -> bool:
        return self.comparable and self.excess is None


def match_sizes(failures: Sequence[Sizes], groups: Iterable[FailureGroup]) -> SizeMatch:
    """The groups have to account for each of the failures."""
    # A group stored before its sizes were kept has only its first failure's text.
    samples = [
        (group.largest, group.count) if group.largest else (sizes_of(group.diagnosis, group.text), 1)
        for group in groups
    ]
    largest = largest_of(sizes for sizes, _ in samples)
    room = ROOM_AFTER_MANY if sum(count for _, count in samples) >= MANY_FAILURES else ROOM_AFTER_FEW
    excesses = (
        Excess(measure, size, largest[measure])
        for measure, size in largest_of(failures).items()
        if measure in largest and size > room * largest[measure]
    )
    comparable = bool(failures) and all(sizes.keys() & largest.keys() for sizes in failures)
    return SizeMatch(comparable, next(excesses, None))


def of_same_check(groups: Iterable[FailureGroup], fault: Diagnosis) -> list[FailureGroup]:
    return [group for group in groups if _is_same_check(group.diagnosis, fault)]


def _is_same_check(one: Diagnosis, other: Diagnosis) -> bool:
    """Its line may have moved, but it has not been reworded."""
    return one.lineage == other.lineage if one.lineage and other.lineage else one.signature == other.signature
