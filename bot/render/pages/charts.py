"""The numbers behind the charts. Lengths are shares from 0 to 1, so a chart fits any width."""

from dataclasses import dataclass

from analyzers.causes.margins import NON_FINITE_LABEL
from analyzers.changes import Tally, has_interval
from analyzers.investigations import Count, Experiment, Histogram, Investigation
from analyzers.rates import format_rate, interval
from analyzers.reruns import RerunResult
from bot.findings.finding import Finding

AXIS_ENDS = (*(step * 10.0**power for power in range(-6, 0) for step in (1, 2, 5)), 1.0)
MOST_BINS = 40


@dataclass(frozen=True)
class Bar:
    label: str
    count: int
    length: float
    fails: bool

    @property
    def non_finite(self) -> bool:
        return self.label == NON_FINITE_LABEL


@dataclass(frozen=True)
class Rate:
    label: str
    count: Count
    # False where the trials are no sample of inputs, so that an interval would mean nothing.
    sampled: bool

    @property
    def value(self) -> float:
        return self.count.failures / self.count.trials

    @property
    def interval(self) -> tuple[float, float] | None:
        return interval(self.count.failures, self.count.trials) if self.sampled else None

    @property
    def words(self) -> str:
        failures, trials = self.count.failures, self.count.trials
        return format_rate(failures, trials) if self.sampled else f"{failures:,} of {trials:,}"


def bars(histogram: Histogram) -> list[Bar]:
    longest, bound = max((*histogram.counts, 1)), histogram.first_failing_bin
    bins = zip(histogram.labels[:MOST_BINS], histogram.counts, strict=False)
    return [
        Bar(label, count, max(0, count) / longest, bound is not None and index >= bound)
        for index, (label, count) in enumerate(bins)
    ]


def experiment_rates(experiment: Experiment, found: Investigation) -> list[Rate]:
    before, after, unpinned = experiment.before, experiment.after, found.unpinned_rerun
    unpinning = experiment.name == "unpin"
    # Some experiments on a pinned test lift the pin. Only mixed verdicts show that this one did.
    pinned = found.rerun.pinned and not (before and 0 < before.failures < before.trials)
    rates = []
    if before and _possible(before):
        # Where every trial failed beforehand, the seeds were chosen for that, or pinned.
        chosen = before.failures == before.trials
        rates.append(Rate("before", before, not chosen and _sampled(before, pinned)))
    if after and _possible(after):
        still_pinned = (unpinned is None or unpinned.pinned) if unpinning else pinned
        # A replay repeats a few seeds, so its trials are not so many samples.
        rates.append(Rate("after", after, _sampled(after, still_pinned or experiment.name == "replay")))
    return rates


def rerun_rate(label: str, counted: Tally, rerun: RerunResult) -> Rate | None:
    count = Count(counted.failures, counted.trials)
    return Rate(label, count, count.trials > 1 and has_interval(counted, rerun)) if _possible(count) else None


def base_and_head(finding: Finding) -> list[Rate]:
    """Empty unless both commits' own code ran."""
    rates = [
        rate
        for label, side in (("base", finding.base), ("head", finding.head))
        if side and side.ran_the_commit and (rate := rerun_rate(label, side.tally, side.rerun))
    ]
    return rates if len(rates) == 2 else []


def axis_end(rates: list[Rate]) -> float:
    """The smallest round rate past every mark."""
    highest = max(rate.interval[1] if rate.interval else rate.value for rate in rates)
    return next(end for end in AXIS_ENDS if end >= highest) if highest else 1.0


def _sampled(count: Count, pinned: bool) -> bool:
    return count.trials > 1 and not (pinned and count.failures in (0, count.trials))


def _possible(count: Count) -> bool:
    """Counts come from a runner, which runs untrusted code."""
    return count.trials > 0 and 0 <= count.failures <= count.trials
