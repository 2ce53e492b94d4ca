"""One quarantined fault, and making it from an investigation."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from analyzers.failures.labels import format_number, kind_label
from analyzers.failures.model import Diagnosis, Kind
from analyzers.investigations import Cause, Count, Investigation
from analyzers.quarantine.sizes import MEASURES, Sizes, limits_from
from analyzers.reports.node_ids import report_name
from analyzers.reruns import FailureGroup, RerunResult
from analyzers.words import printable

DEFAULT_DAYS = 30
EXPIRING_DAYS = 7
# A NaN, a crash or a GPU fault has no size that would tell the next one from it.
EXCUSABLE = (Kind.TOLERANCE, Kind.SHAPE_MISMATCH, Kind.OTHER)
NO_SIZE = (
    "Its failure's text has no size to compare, so any failure of that check is excused, a regression"
    " included. A check that prints its error, such as `assert_allclose`, would close that gap."
)
OVERLAPS = (
    "It checks a random statistic, so a regression of a few standard errors looks like the flake on some"
    " runs, and is excused on those. Its fix would close that gap."
)
NOT_MEASURED = "It did not fail again when run alone, with one error, so its failures have no known size."
_NOT_FLAKY = {
    Cause.BUG: "It is a real bug ({headline}), which a quarantine would hide: fix the code.",
    Cause.BROKEN: "It is broken, not flaky ({headline}): fix the code or the test.",
    Cause.STABLE: "It did not fail, so nothing shows that it is flaky.",
    Cause.INCONCLUSIVE: "The investigation was inconclusive ({headline}), so it may be a real bug.",
}


@dataclass(frozen=True)
class Entry:
    # A node id from pytest's root folder, or the test's name in a report.
    test: str
    kind: Kind
    signature: str
    cause: str
    rate: float
    # The last day, in UTC, on which it excuses anything.
    expires: date
    # Empty where the failure's text has no size.
    largest: Sizes
    lineage: str | None = None

    @property
    def name(self) -> str:
        return report_name(self.test)

    def is_live(self, today: date) -> bool:
        return today <= self.expires

    def is_expiring(self, today: date) -> bool:
        return 0 <= (self.expires - today).days <= EXPIRING_DAYS

    @property
    def caveat(self) -> str | None:
        """What it would excuse besides the flake."""
        if not self.largest:
            return NO_SIZE
        return OVERLAPS if self.cause.startswith(Cause.SAMPLING) else None

    @property
    def limits_in_words(self) -> str:
        limits = (f"{MEASURES[name]} {format_number(size, 3)}" for name, size in self.largest.items())
        return ", ".join(limits) or "any size"


@dataclass(frozen=True)
class Measurement:
    """One fault of a flaky test: how often it came, and how large it was."""

    diagnosis: Diagnosis
    cause: str
    count: Count
    largest: Sizes
    # How many failures were sized.
    sized: int


def why_not_flaky(found: Investigation) -> str | None:
    """None for a flake."""
    if found.flaky:
        return None
    if found.cause in _NOT_FLAKY:
        return _NOT_FLAKY[found.cause].format(headline=found.headline.removeprefix("real bug: "))
    if found.rerun.rate == 1:
        return f"It fails every time ({found.headline}), so it needs its fix and is no flake."
    return f"It was not shown to be flaky ({found.headline})."


def why_refused(found: Investigation) -> str | None:
    """None where the test may be quarantined."""
    written = found.rerun
    if reason := why_not_flaky(found):
        return reason
    if written.pinned and not (written.failures or written.seeded_by_date):
        return "It passes on its pinned seed, so a failure in CI would be a change and not this flake."
    if kinds := [one.diagnosis.kind for one in studied(found).groups if one.diagnosis.kind not in EXCUSABLE]:
        return f"It fails with {kind_label(kinds[0])}, which a quarantine never excuses."
    return None


def studied(found: Investigation) -> RerunResult:
    unpinned = found.unpinned_rerun
    return unpinned if unpinned and unpinned.failures else found.rerun


def measurement(
    found: Investigation, group: FailureGroup, diagnosis: Diagnosis, count: Count, samples: Sequence[Sizes]
) -> Measurement:
    fault = next((one for one in found.faults if set(one.seeds) & set(group.seeds)), found)
    return Measurement(
        diagnosis, f"{fault.cause}: {fault.headline}", count, limits_from(samples), len(samples)
    )


def entry_for(measured: Measurement, node_id: str, name: str, today: date, days: int = DEFAULT_DAYS) -> Entry:
    """`name` is the test's in CI's reports. The node id is easier to read, where it comes to the same."""
    diagnosis, count = measured.diagnosis, measured.count
    return Entry(
        test=node_id if report_name(node_id) == name else name,
        kind=diagnosis.kind,
        signature=diagnosis.signature,
        lineage=diagnosis.lineage,
        cause=printable(measured.cause)[:200],
        rate=float(f"{count.failures / max(count.trials, 1):.2g}"),
        expires=today + timedelta(days=days),
        largest=measured.largest,
    )
