"""What it takes to call a patch proven, and the sentences that say how it fared."""

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from analyzers.audits import RISKY_RATE, Prediction
from analyzers.causes.formats import Dtype, narrowest_dtype
from analyzers.causes.observations import Check
from analyzers.failures.error_size import EPSILON
from analyzers.failures.labels import format_number
from analyzers.investigations import Count
from analyzers.rates import chance_of_red, format_interval, format_percent, how_often, trials_to_show_fix

WANTED_TRIALS = 10_000
FEWEST_TRIALS = 30
# The patched test must catch an error of this many times the largest one measured.
MUST_CATCH = 10
# For sampling noise, where a wider bound goes blind to a real bias much sooner.
MUST_CATCH_IN_NOISE = 3


@dataclass(frozen=True)
class Sensitivity:
    """Which injected errors a check catches."""

    must_catch: float
    is_relative: bool
    # Each size tried, to whether most seeds then failed: under the patch, and without it.
    after: Mapping[float, bool]
    before: Mapping[float, bool] = field(default_factory=dict)
    # The error went into the random draws, and not into the checked value.
    in_draws: bool = False

    @property
    def sees(self) -> bool:
        return self.after.get(self.must_catch, False)

    @property
    def is_blind(self) -> bool:
        return self.must_catch in self.after and not self.sees

    def __str__(self) -> str:
        if self.must_catch not in self.after:
            return "No error could be injected, so what the test still catches is unknown."
        kind, verb = (
            ("a relative" if self.is_relative else "an absolute"),
            ("caught" if self.sees else "missed"),
        )
        where = " into the random draws" * self.in_draws
        smallest, before = _smallest(self.after), ""
        if self.before:
            was = _smallest(self.before)
            before = ", as before the patch" if was == smallest else f". Before the patch, it was {was}"
        return (
            f"To stand in for a bug, {kind} error of {format_number(self.must_catch)} was injected{where},"
            f" and the test {verb} it. The smallest error that the test catches is {smallest}{before}."
        )


@dataclass(frozen=True)
class Neighbours:
    """How the other tests that a patch may reach fared under it."""

    # None where they could not be run to the end.
    ran: int | None
    broken: str | None = None
    # How many failed with the patch and could not be compared without it.
    in_doubt: int = 0

    def __str__(self) -> str:
        if self.broken:
            return f"It breaks `{self.broken}`, so give this test its own copy of the changed code."
        if self.in_doubt:
            return f"Of the tests beside it, {self.in_doubt:,} failed with it for no known reason. Run them."
        if self.ran is None:
            return "The other tests that may share the changed code were not all tried. Run them."
        if not self.ran:
            return "Of the tests that pytest selects beside it, no other shares the changed code."
        return f"The changed code may also serve other tests. It breaks none of the {self.ran:,} beside it."


@dataclass(frozen=True)
class Proof:
    # The failure rate that the patch is to remove.
    before: Count
    failing_seeds: Count
    sensitivity: Sensitivity
    # On the test's own pinned seed, where the experiments lifted it.
    pinned: Count | None = None
    fresh: Count | None = None
    neighbours: Neighbours | None = None
    # From the patched test's margins, where failures are too rare to count.
    predicted: Prediction | None = None

    @property
    def breaks_a_neighbour(self) -> bool:
        return bool(self.neighbours and self.neighbours.broken)

    @property
    def refuted(self) -> bool:
        still_fails = any(count and count.failures for count in (self.failing_seeds, self.pinned, self.fresh))
        return still_fails or self.sensitivity.is_blind or self.breaks_a_neighbour

    @property
    def holds(self) -> bool:
        enough = self.fresh is not None and self.fresh.trials >= trials_needed(self.before)
        if not self.before.failures:
            # No count can show that a failure which was never seen is gone.
            enough &= self.predicted is not None and self.predicted.rate <= RISKY_RATE
        were_tried = all(count.trials for count in (self.failing_seeds, self.pinned) if count)
        is_cleared = not (self.neighbours and self.neighbours.in_doubt)
        return were_tried and is_cleared and enough and self.sensitivity.sees and not self.refuted

    def sentences(self) -> tuple[str, ...]:
        old = self.failing_seeds
        if not old.trials:
            return ("It could not be tried.",)
        which = "failed" if self.before.failures else "came closest to failing"
        lines = [
            f"Of {old.trials:,} seeds that {which} before the patch, {old.trials - old.failures:,} now pass."
        ]
        if self.pinned and self.pinned.failures:
            return (*lines, "The test fails on its pinned seed.")
        fresh, needed = self.fresh or Count(0, 0), trials_needed(self.before)
        if fresh.trials:
            interval = format_interval(fresh.failures, fresh.trials)
            lines.append(
                f"On fresh seeds, it failed {fresh.failures:,} of {fresh.trials:,} trials"
                f" (95% interval: {interval})."
            )
        if not self.refuted and fresh.trials < needed:
            lines.append(self._shortfall(fresh.trials, needed))
        if self.predicted and not self.refuted:
            lines.append(
                f"From how close it now comes, it is predicted to fail {how_often(self.predicted.rate)}."
            )
        return (*lines, str(self.sensitivity), *([str(self.neighbours)] if self.neighbours else []))

    def _shortfall(self, clean: int, needed: int) -> str:
        if not self.before.failures:
            return f"It takes {needed:,} clean trials to show a fix, so raise `--budget`."
        luck = 1 - chance_of_red(self.before.failures / self.before.trials, clean)
        return (
            f"At the old rate it takes {needed:,} clean trials to show a fix, so raise `--budget`."
            + f" Without the patch, {clean:,} trials would all pass {format_percent(luck)} of the time."
            * (luck > 0.001 and clean > 0)
        )


def trials_needed(before: Count) -> int:
    return max(FEWEST_TRIALS, trials_to_show_fix(before.failures, before.trials) if before.failures else 0)


def must_catch(
    checks: Sequence[Check], is_noise: bool, centre: float | None = None, dtype: Dtype = "float64"
) -> tuple[float, bool]:
    """The error that the patched check has to catch, and whether it is relative to the values."""
    times = MUST_CATCH_IN_NOISE if is_noise else MUST_CATCH
    if centre is not None:
        values = [check.value or 0.0 for check in checks]
        # Values on the safe side of a limit are no errors, but an injected error has to carry them across it.
        side = 1 if checks[0].upper else -1
        room = max(0.0, side * (centre - statistics.median(values)))
        return 2 * room + times * max(*(side * (value - centre) for value in values), math.ulp(centre)), False
    typical = statistics.median(check.scale for check in checks)
    largest = max(check.largest_error / (max(check.scale, typical) or 1.0) for check in checks) or math.ulp(
        1.0
    )
    # Near zero a tiny error exceeds a relative bound. A patch need not see more than that bound ever did.
    rtol, epsilon = min(check.rtol for check in checks), EPSILON[narrowest_dtype(dtype, checks[0].dtype)]
    # A relative bound of a few epsilons is the one that loses least, however small the values that differed.
    least = max(2 * rtol, 4 * epsilon, min(4 * rtol, 16 * epsilon))
    return max(times * largest, 0 if is_noise else least), typical > 0


def kept_sensitivity(checks: Sequence[Check]) -> float:
    """What a patch that leaves the bound alone has to catch, however large the rounding was."""
    typical = statistics.median(check.scale for check in checks) or 1.0
    return 3 * statistics.median(check.rtol + check.atol / typical for check in checks) or math.inf


def ladder(top: float) -> list[float]:
    """Sizes to inject: `top`, and the 1-2-5 steps of the three decades under it."""
    decade = math.floor(math.log10(top))
    steps = [float(f"{digit}e{power}") for power in range(decade - 3, decade + 1) for digit in (1, 2, 5)]
    return [top, *sorted((step for step in steps if top / 1000 <= step < top), reverse=True)]


def _smallest(caught: Mapping[float, bool]) -> str:
    """The smallest size from which on all were caught."""
    missed = max((size for size, is_caught in caught.items() if not is_caught), default=0.0)
    if missed == max(caught):
        return f"over {format_number(missed)}"
    return format_number(min(size for size in caught if size > missed)) + " or less" * (not missed)
