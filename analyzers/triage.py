"""The outcome of one CI run, as its reports tell it."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from analyzers.failures.model import Diagnosis


@dataclass(frozen=True)
class CaseName:
    """A test as a JUnit report names it."""

    classname: str
    name: str
    file: str | None = None

    @property
    def full(self) -> str:
        return f"{self.classname}::{self.name}" if self.classname else self.name


@dataclass(frozen=True)
class Failure:
    case: CaseName
    diagnosis: Diagnosis
    # The report file that it was read from; for a member of a zip, "artifact/member".
    source: str
    # A bounded excerpt of the failure's text.
    text: str
    # False for a suite-level or collection error, where there is no one test to run again.
    rerunnable: bool = True
    # Set on a failure that only echoes an earlier one: that failure's signature.
    echo_of: str | None = None
    # The last tests that ran before it in its suite, in order.
    preceded_by: tuple[CaseName, ...] = ()
    # How many later failures echo this one.
    echoes: int = 0
    # How many more its test case lists, as subtests and soft assertions give.
    further_failures: int = 0
    # The machine that its suite names.
    hostname: str = ""


@dataclass(frozen=True)
class RetriedPass:
    """A test that failed, then passed on a retry in the same run."""

    case: CaseName
    source: str
    failed_attempts: int
    # None where the report drops the text of early attempts.
    diagnosis: Diagnosis | None = None
    hostname: str = ""


@dataclass(frozen=True)
class Triage:
    tests: int
    failed: int
    skipped: int
    failures: tuple[Failure, ...] = ()
    retried: tuple[RetriedPass, ...] = ()
    # One sentence for each file that could not be read, or not to its end.
    unreadable: tuple[str, ...] = ()
    # Set where nearly every test of a job failed alike: the signature of the first, which the rest echo.
    broken_environment: str | None = None
    # The suites' own properties, such as the commit, the device or library versions.
    properties: dict[str, str] = field(default_factory=dict)
    seconds: float = 0.0
    # Failed tests past the limit on diagnoses: they count in `failed`, but are not in `failures`.
    unlisted: int = 0
    reports: int = 0
    # Those of them that were cut off or damaged, and read only up to that place.
    fragments: int = 0
    # One sentence for each report that is well formed, but is from a run that was interrupted.
    unfinished: tuple[str, ...] = ()
    # The reports whose last test failed, as when a run stops at its first failure.
    ended_on_failure: tuple[str, ...] = ()
    # One sentence for each report with no test, or totals above what it lists. Sound writers give both too.
    doubtful: tuple[str, ...] = ()
    # The sources that were a runner's printed output, not a report.
    logs: tuple[str, ...] = ()

    @property
    def gaps(self) -> tuple[str, ...]:
        """Why there may have been failures that are not told of."""
        return (*self.unreadable, *self.unfinished)

    @property
    def first_failures(self) -> tuple[Failure, ...]:
        """The failures that are not echoes of another."""
        return tuple(failure for failure in self.failures if failure.echo_of is None)

    @classmethod
    def combined(cls, parts: Iterable["Triage"]) -> "Triage":
        """Several jobs' outcomes as one. Where two give a property, the first stands."""
        parts = list(parts)
        return cls(
            tests=sum(part.tests for part in parts),
            failed=sum(part.failed for part in parts),
            skipped=sum(part.skipped for part in parts),
            failures=tuple(failure for part in parts for failure in part.failures),
            retried=tuple(retried for part in parts for retried in part.retried),
            unreadable=tuple(sentence for part in parts for sentence in part.unreadable),
            broken_environment=next(filter(None, (part.broken_environment for part in parts)), None),
            properties={name: value for part in reversed(parts) for name, value in part.properties.items()},
            seconds=sum(part.seconds for part in parts),
            unlisted=sum(part.unlisted for part in parts),
            reports=sum(part.reports for part in parts),
            fragments=sum(part.fragments for part in parts),
            unfinished=tuple(sentence for part in parts for sentence in part.unfinished),
            ended_on_failure=tuple(source for part in parts for source in part.ended_on_failure),
            doubtful=tuple(sentence for part in parts for sentence in part.doubtful),
            logs=tuple(source for part in parts for source in part.logs),
        )
