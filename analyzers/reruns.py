"""The outcome of running one test once per seed."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from analyzers import rates
from analyzers.failures.model import Diagnosis

KEPT_SEEDS = 100
KEPT_GROUP_SEEDS = 10

# A test that fails this often once its pinned seed is lifted relies on its exact data.
RELIES_ON_ITS_DATA = 0.9


@dataclass(frozen=True)
class FailureGroup:
    """The failed trials that share a signature."""

    diagnosis: Diagnosis
    count: int
    # The lowest seeds of the group.
    seeds: tuple[int, ...]
    text: str
    # The largest error of its failures, in each measure that their texts state.
    largest: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class RerunResult:
    test: str
    first_seed: int
    requested: int
    trials: int
    failures: int
    skipped: int
    seconds: float
    # The lowest 100.
    failing_seeds: tuple[int, ...] = ()
    groups: tuple[FailureGroup, ...] = ()
    warnings: tuple[str, ...] = ()
    # True where every trial saw the same inputs, so that the count says nothing about others.
    pinned: bool = False
    # True where the trials varied a seed that CI keeps: by `--unpin`, or a global one set before the test.
    unpinned: bool = False
    # True where the trials shared data, from an import or a wider fixture, that each CI run draws anew.
    drawn_once: bool = False
    # Top-level module name to the file that it was loaded from.
    module_origins: dict[str, str] = field(default_factory=dict)
    # Python's version and those of the numeric libraries that the test loaded.
    versions: dict[str, str] = field(default_factory=dict)
    # Why the first skipped seed was skipped.
    skip_reason: str | None = None
    # Why the run could not go on, such as an error in a module-scoped fixture.
    error: str | None = None
    # What a replay needs besides the test and the seed, such as ("--unpin", "--", "--pyargs").
    replay_options: tuple[str, ...] = ()
    # `seconds` less the start-up, for estimates of the time left.
    trial_seconds: float = 0.0
    # True where the trials disturbed each other, and there was no time to isolate them.
    carried_over: bool = False
    # Names the plugin or hook that kept the trials off the fast paths.
    speed_hint: str | None = None
    # True where some or all of the data was the same in every trial, which `--unpin` may vary.
    has_pins: bool = False
    # The paths in the subject's overlay that were loaded from it.
    overlaid: tuple[str, ...] = ()
    # True where a pinned seed follows the date, so that CI's inputs change from day to day.
    seeded_by_date: bool = False
    # The decorator that retries the test. Each trial is then one attempt.
    retried_by: str | None = None
    # True where each trial had a process of its own.
    isolated: bool = False
    # What grew with each trial in one process, such as "open file descriptors". It may be harmless.
    leaks: tuple[str, ...] = ()
    # True where only a worker's first trial drew the data that each pytest run would draw anew.
    cached_draws: bool = False
    # In how many trials a process that the test forked failed, whatever the trial's verdict.
    child_failures: int = 0
    # True where a trial drew from a generator that numflake seeds.
    drew: bool = False

    @property
    def seeds_tried(self) -> int:
        return self.trials + self.skipped

    @property
    def partial(self) -> bool:
        return self.seeds_tried < self.requested

    @property
    def rate(self) -> float:
        return self.failures / self.trials if self.trials else 0.0

    @property
    def interval(self) -> tuple[float, float]:
        return rates.interval(self.failures, self.trials)

    def followed_by(self, later: "RerunResult") -> "RerunResult":
        """This run and one that went on from its next seed, as a single run."""
        ran = [part for part in (self, later) if part.trials] or [later]
        return replace(
            self,
            requested=max(self.requested, self.seeds_tried + later.requested),
            trials=self.trials + later.trials,
            failures=self.failures + later.failures,
            skipped=self.skipped + later.skipped,
            seconds=self.seconds + later.seconds,
            trial_seconds=self.trial_seconds + later.trial_seconds,
            failing_seeds=tuple(sorted(self.failing_seeds + later.failing_seeds)[:KEPT_SEEDS]),
            groups=merge_groups(self.groups + later.groups),
            warnings=tuple(dict.fromkeys(self.warnings + later.warnings)),
            pinned=all(part.pinned for part in ran),
            unpinned=self.unpinned or later.unpinned,
            drawn_once=self.drawn_once or later.drawn_once,
            carried_over=self.carried_over or later.carried_over,
            module_origins=self.module_origins | later.module_origins,
            versions=self.versions | later.versions,
            skip_reason=self.skip_reason or later.skip_reason,
            error=later.error,
            speed_hint=self.speed_hint or later.speed_hint,
            has_pins=self.has_pins or later.has_pins,
            overlaid=tuple(sorted({*self.overlaid, *later.overlaid})),
            seeded_by_date=self.seeded_by_date or later.seeded_by_date,
            retried_by=self.retried_by or later.retried_by,
            isolated=all(part.isolated for part in ran),
            leaks=self.leaks or later.leaks,
            cached_draws=self.cached_draws or later.cached_draws,
            child_failures=self.child_failures + later.child_failures,
            drew=self.drew or later.drew,
        )


def merge_groups(groups: Iterable[FailureGroup]) -> tuple[FailureGroup, ...]:
    """One group for each signature, with the earliest one's text; the largest comes first."""
    merged: dict[str, FailureGroup] = {}
    for group in groups:
        if earlier := merged.get(group.diagnosis.signature):
            seeds = tuple(sorted(earlier.seeds + group.seeds)[:KEPT_GROUP_SEEDS])
            largest = largest_of((earlier.largest, group.largest))
            group = replace(earlier, count=earlier.count + group.count, seeds=seeds, largest=largest)
        merged[group.diagnosis.signature] = group
    return tuple(sorted(merged.values(), key=lambda group: -group.count))


def largest_of(samples: Iterable[dict[str, float]]) -> dict[str, float]:
    largest: dict[str, float] = {}
    for sample in samples:
        largest |= {measure: max(size, largest.get(measure, size)) for measure, size in sample.items()}
    return largest


def replay_command(result: RerunResult, seed: int) -> str:
    """The shell command that runs this one seed again."""
    return shlex.join(
        ["numflake", "rerun", result.test, "--seed", str(seed), "-n", "1", *result.replay_options]
    )
