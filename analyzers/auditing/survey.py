"""All that an audit has learnt of one test. It holds no verdict and no prose."""

from dataclasses import dataclass, field

from analyzers.auditing.series import LOOSE, Key, Series, add_to, combined
from analyzers.audits import Prediction
from analyzers.causes.observations import Observation
from analyzers.investigations import Cause, Count, Fix
from analyzers.rates import GAPS_TO_SHOW_FIX
from analyzers.reruns import RerunResult


@dataclass
class Survey:
    test: str
    # How its trials run.
    unpin: bool = True
    isolate: bool = False
    # All of them as one run, and the measured ones by check.
    result: RerunResult | None = None
    series: dict[Key, Series] = field(default_factory=dict)
    measured: int = 0
    # The seeds of the measured trials that failed on a NaN or an infinity.
    non_finite: set[int] = field(default_factory=set)
    # The failures of trials that were only counted.
    plain_failures: int = 0
    # The functions that it runs, by file.
    executed: dict[str, list[str]] = field(default_factory=dict)
    # Seconds: for all of its runs, and the most that one was given without a trial's end.
    spent: float = 0.0
    waited: float = 0.0
    # Whether each check that looks loose let a gross injected error pass.
    missed: dict[Key, bool] = field(default_factory=dict)
    # Whether failing seeds fail again in a process of their own, without the probe. None until tried.
    replays: bool | None = None
    # The failures of trials that shared a process, where they did not replay.
    in_one_process: Count | None = None
    # With its pins in place, for a test that has some.
    as_written: RerunResult | None = None
    # For one that also draws free data: its failing seeds pass with the pins in place.
    pin_matters: bool = False
    # Why it cannot run.
    error: str | None = None
    cause: Cause | None = None
    headline: str = ""
    fix: Fix | None = None

    def add(self, seen: Observation) -> None:
        self.measured += 1
        if seen.non_finite:
            self.non_finite.add(seen.seed)
        add_to(self.series, seen)

    def start_over(self) -> None:
        self.result, self.series, self.measured, self.missed, self.replays = None, {}, 0, {}, None
        self.plain_failures, self.non_finite = 0, set()

    @property
    def trials(self) -> int:
        return self.result.trials if self.result else 0

    @property
    def failures(self) -> int:
        return self.result.failures if self.result else 0

    @property
    def trials_to_clear(self) -> int:
        """How many more isolated trials have to pass, to put its failures down to the shared process."""
        shared = self.in_one_process
        return max(GAPS_TO_SHOW_FIX * shared.trials // shared.failures - self.trials, 0) if shared else 0

    @property
    def fails_only_when_measured(self) -> bool:
        """As a test of garbage collection may, since measuring holds on to values."""
        expected = (self.trials - self.measured) * self.failures / max(self.measured, 1)
        is_clear = self.failures == self.trials or (not self.plain_failures and expected >= GAPS_TO_SHOW_FIX)
        return self.replays is False and is_clear

    @property
    def is_pinned(self) -> bool:
        return bool(self.result and self.result.unpinned and self.result.drew)

    @property
    def varies(self) -> bool:
        return any(one.varies for one in self.series.values())

    @property
    def is_random(self) -> bool:
        return self.varies or bool(self.result and self.result.drew and not self.result.pinned)

    @property
    def predictions(self) -> dict[Key, Prediction | None]:
        clean = 0 if self.failures else self.trials - self.measured
        return {key: one.predict(clean) for key, one in self.series.items()}

    @property
    def prediction(self) -> Prediction:
        return combined(filter(None, self.predictions.values()))

    @property
    def suspects(self) -> list[Key]:
        """The checks that look loose, unless a sharper one has the same values."""
        sharp = [one for one in self.series.values() if (one.detects or LOOSE) < LOOSE * 0.999]
        return [
            key
            for key, one in self.series.items()
            if one.looks_loose and not any(map(one.has_the_values_of, sharp))
        ]

    @property
    def loose(self) -> list[Key]:
        return [key for key in self.suspects if self.missed.get(key)]
