"""The outcome of auditing tests that pass: how often each will fail, and what it would miss."""

import math
from dataclasses import dataclass
from enum import StrEnum

from analyzers.investigations import Cause, Fix, Histogram

# A test that is predicted to fail more often than this is at risk.
RISKY_RATE = 1e-6
MAIN_CAUSES = 5


class Status(StrEnum):
    """The gravest comes first."""

    BROKEN = "broken"
    FLAKY = "flaky"
    AT_RISK = "at_risk"
    LOOSE = "loose"
    SOUND = "sound"
    UNMEASURED = "unmeasured"


FINDINGS = (Status.BROKEN, Status.FLAKY, Status.AT_RISK, Status.LOOSE)


@dataclass(frozen=True)
class Prediction:
    """A failure rate that is read from the tail of the margins, with its 95% interval. It is no count."""

    rate: float
    low: float
    high: float


@dataclass(frozen=True)
class AuditedCheck:
    # "file:line" in the test.
    place: str
    dtype: str | None
    # The largest error over bound. None where the comparison is exact.
    used: float | None
    # The largest error, and the smallest that it catches, relative to the values, if they have a scale.
    error: float | None = None
    detects: float | None = None
    loose: bool = False
    prediction: Prediction | None = None


@dataclass(frozen=True)
class AuditedTest:
    test: str
    status: Status
    trials: int = 0
    failures: int = 0
    # The counted rate where failures were seen.
    predicted_rate: float | None = None
    predicted_interval: tuple[float, float] | None = None
    # The smallest relative error that it catches; for a loose test, that its loosest check catches.
    detects: float | None = None
    fix: Fix | None = None
    # Why it is unmeasured, the first failure's error, or what else a reader has to know.
    reason: str = ""
    # It pins its seed, and was judged on other seeds.
    pinned: bool = False
    # The share of CI runs that it turns red. CI keeps a pin, so this may be below the rate.
    ci_rate: float = 0.0
    failing_seeds: tuple[int, ...] = ()
    # The shell command that replays a failure.
    replay: str | None = None
    # Where its failures were investigated: the cause, and the same in a few words.
    cause: Cause | None = None
    headline: str = ""
    # The check that decides the status comes first, and the margins are its own.
    checks: tuple[AuditedCheck, ...] = ()
    margins: Histogram | None = None


@dataclass(frozen=True)
class Audit:
    # In pytest's order.
    tests: tuple[AuditedTest, ...]
    seconds: float
    # It was stopped, or the budget ended before every test had run.
    partial: bool = False
    warnings: tuple[str, ...] = ()

    @property
    def findings(self) -> list[AuditedTest]:
        """The tests that need attention, the gravest first."""
        found = (one for one in self.tests if one.status in FINDINGS)
        return sorted(found, key=_gravity)

    @property
    def red_share(self) -> float:
        """The share of CI runs that these tests turn red, if they fail independently."""
        return 1 - math.prod(1 - one.ci_rate for one in self.tests)

    @property
    def main_causes(self) -> list[AuditedTest]:
        """The tests that turn most runs red."""
        red = (one for one in self.tests if one.ci_rate > RISKY_RATE)
        return sorted(red, key=lambda one: -one.ci_rate)[:MAIN_CAUSES]


def _gravity(one: AuditedTest) -> tuple[int, bool, float]:
    is_loose = one.status is Status.LOOSE
    size = one.detects if is_loose else one.predicted_rate
    return FINDINGS.index(one.status), not (is_loose or one.ci_rate), -(size or 0.0)
