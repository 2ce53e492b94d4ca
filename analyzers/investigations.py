"""The outcome of looking for a failure's cause by experiment."""

from dataclasses import dataclass
from enum import StrEnum

from analyzers.reruns import RerunResult


class Cause(StrEnum):
    PRECISION = "precision"
    TOLERANCE = "tolerance"
    FMA = "fma"
    TF32 = "tf32"
    THRESHOLD = "threshold"
    SAMPLING = "sampling"
    APPROXIMATION = "approximation"
    NONDETERMINISM = "nondeterminism"
    ORDER = "order"
    DEVICE = "device"
    BUG = "bug"
    BROKEN = "broken"
    STABLE = "stable"
    INCONCLUSIVE = "inconclusive"


@dataclass(frozen=True)
class Count:
    failures: int
    trials: int


@dataclass(frozen=True)
class Experiment:
    """One thing changed, and the failures before and after."""

    name: str
    changed: str
    finding: str
    before: Count | None = None
    # None where the switch could not be shown to take effect.
    after: Count | None = None
    share_explained: float | None = None


@dataclass(frozen=True)
class Histogram:
    title: str
    labels: tuple[str, ...]
    counts: tuple[int, ...]
    # The first bin past the check's bound, where the bound lies on this axis.
    first_failing_bin: int | None = None


@dataclass(frozen=True)
class Fix:
    kind: str
    # A few words for a table cell.
    title: str
    advice: str
    # A unified diff for `git apply`, or None for a note.
    patch: str | None
    proven: bool
    # One sentence for each check that was run on the patch.
    proof: tuple[str, ...] = ()


@dataclass(frozen=True)
class Distances:
    """From the float64 result, in ULP of the data's scale, on a typical failing input."""

    dtype: str
    code: float
    # None where the test expects a constant.
    reference: float | None
    # What one rounding of the inputs and of the result costs.
    floor: float
    # False where nothing tells which side is the reference; `code` is then the check's first value.
    sides_known: bool = True


@dataclass(frozen=True)
class FaultReport:
    """One check failing in one way."""

    # "file:line" in the test, where that is known.
    check: str | None
    cause: Cause
    headline: str
    explanation: str
    flaky: bool
    count: Count
    seeds: tuple[int, ...] = ()
    distances: Distances | None = None
    # Its part of the fix. The patch and its proof are the whole test's.
    fix: Fix | None = None
    advice: str = ""


@dataclass(frozen=True)
class Investigation:
    """Its cause and words are those of the gravest fault."""

    test: str
    cause: Cause
    # The cause in a few words for a table cell, then in a sentence or two.
    headline: str
    explanation: str
    # False for a bug, for a test that always fails and wherever the evidence leaves doubt.
    flaky: bool
    # The test as written, and, where it pins its seed, with the pin lifted.
    rerun: RerunResult
    unpinned_rerun: RerunResult | None = None
    experiments: tuple[Experiment, ...] = ()
    margins: Histogram | None = None
    ulps: Histogram | None = None
    fix: Fix | None = None
    distances: Distances | None = None
    faults: tuple[FaultReport, ...] = ()
    # What to do, where that is not a patch.
    advice: str = ""
    # The seconds that another investigation needs, where this one lacked only time.
    budget_needed: int | None = None
    # The command that compiled the project, which another investigation needs too.
    build: str | None = None
