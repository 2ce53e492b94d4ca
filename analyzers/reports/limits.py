"""How much a report may ask of the reader. Reports come from tested code, so they are untrusted."""

from dataclasses import dataclass, field

from analyzers.errors import InputError
from analyzers.reports.quota import Quota

MB = 1 << 20

MAX_FILE_BYTES = 256 * MB
# Of the reports in one archive, nested ones included. A zip's other members are never unpacked.
MAX_UNZIPPED_BYTES = 512 * MB
# Members of one zip, or reports in one folder.
MAX_MEMBERS = 20_000
# Archives around a report: an artifact may hold zips, but those may not.
MAX_ZIP_DEPTH = 2
MAX_XML_DEPTH = 100
# The parser holds a whole tag in memory, attributes included; text between tags streams past.
MAX_TAG_BYTES = 32 * MB
MAX_ATTRIBUTES = 1_000
# For one file, folder or zip. A 100 MB report of the shortest real cases has about two million.
MAX_ELEMENTS = 5_000_000
MAX_SUITES = 100_000
# Later failures are counted, but not diagnosed.
MAX_DIAGNOSED = 20_000

MAX_NAME = 1_000
MAX_EXCERPT = 4_000
MAX_PROPERTIES = 200
MAX_PROPERTY = 500
MAX_PRECEDING = 20


class Unreadable(InputError):
    """The rest of a sentence that starts with the file's name."""


class OverBudget(Unreadable):
    """A whole input is past a limit, not only the file that was being read."""


@dataclass(frozen=True)
class Limits:
    """What one input may ask in all."""

    unpacked_bytes: int = MAX_UNZIPPED_BYTES
    tag_bytes: int = MAX_TAG_BYTES
    # Of a longer log, only the end is read.
    log_bytes: int = 64 * MB
    log_lines: int = 1_000_000
    members: int = MAX_MEMBERS
    elements: int = MAX_ELEMENTS
    suites: int = MAX_SUITES
    # Later passes are counted, but not parsed.
    passes: int = MAX_ELEMENTS
    retries: int = MAX_DIAGNOSED
    # How much of each failure's text is kept.
    excerpt: int = MAX_EXCERPT


@dataclass
class Budget:
    """What has been spent of the limits, by every report that shares them."""

    limits: Limits = field(default_factory=Limits)
    quota: Quota = field(default_factory=lambda: Quota(MAX_DIAGNOSED))
    unpacked_bytes: int = 0
    members: int = 0
    elements: int = 0
    suites: int = 0
    passes: int = 0
    retries: int = 0

    @classmethod
    def for_a_run(cls) -> "Budget":
        """For all of a CI run's reports and logs together, in a service that others are waiting for."""
        limits = Limits(
            unpacked_bytes=256 * MB,
            tag_bytes=4 * MB,
            log_bytes=8 * MB,
            log_lines=40_000,
            members=10_000,
            elements=600_000,
            suites=20_000,
            passes=100_000,
            retries=500,
        )
        return cls(limits, Quota(for_any=1000, for_new_tests=1600, for_new_errors=2000, characters=4000))

    @property
    def is_spent(self) -> bool:
        counts = ("unpacked_bytes", "members", "elements", "suites")
        return any(getattr(self, count) > getattr(self.limits, count) for count in counts)

    def unpack(self, size: int) -> None:
        self.unpacked_bytes += size
        if self.unpacked_bytes > (most := self.limits.unpacked_bytes):
            raise OverBudget(f"is past the limit of {most // MB} MB of unpacked reports; split it.")

    def add_lines(self, count: int) -> None:
        """A line of a log takes about as long to read as two elements of a report."""
        self.elements += 2 * count
        if self.elements > self.limits.elements:
            raise OverBudget(f"is past the limit of {self.limits.elements // 2:,} lines of logs; print less.")

    def add_members(self, count: int) -> None:
        self.members += count
        if self.members > self.limits.members:
            raise too_many_members(self.limits.members)


def too_many_members(most: int = MAX_MEMBERS) -> OverBudget:
    return OverBudget(f"is past the limit of {most:,} files; keep only the reports in it.")


def too_large() -> Unreadable:
    return Unreadable(f"is over the limit of {MAX_FILE_BYTES // MB} MB; split it, or capture less output.")
