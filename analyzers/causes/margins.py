"""Sums up one check's comparisons over many seeds: for the judge, and as histograms."""

import bisect
import itertools
import statistics
from collections.abc import Sequence
from dataclasses import replace

from analyzers.causes.evidence import Moments, Spread
from analyzers.causes.observations import Check
from analyzers.investigations import Count, Histogram

_MARGIN_EDGES = (0.001, 0.01, 0.1, 0.3, 1.0, 3.0, 10.0, 1000.0)
_MARGIN_LABELS = (
    "under 0.001", "0.001–0.01", "0.01–0.1", "0.1–0.3", "0.3–1", "1–3", "3–10", "10–1,000", "over 1,000",
)  # fmt: skip
_FIRST_FAILING = _MARGIN_LABELS.index("1–3")
_ULP_EDGES = (0.0, 1.0, 2.0, 4.0, 16.0, 256.0, 4096.0)
_ULP_LABELS = ("0", "1", "2", "3–4", "5–16", "17–256", "257–4,096", "over 4,096")
NON_FINITE_LABEL = "NaN or inf"
_CLOSEST = 300
_HUGE = 1e300


def centre_of(checks: Sequence[Check]) -> float:
    values = [check.value for check in checks if check.form == "one_sided" and check.value is not None]
    return statistics.median(values) if values else 0.0


def error_of(check: Check, centre: float) -> float:
    """A one-sided check has no true value, so its usual one stands in."""
    return abs((check.value or 0.0) - centre) if check.form == "one_sided" else check.largest_error


def margin_of(check: Check, centre: float) -> float:
    """Error over bound. Where the bound is zero, any error is endlessly beyond it."""
    if check.form != "one_sided":
        return check.margin if check.margin is not None else _HUGE * check.failed
    room, moved = (check.limit or 0.0) - centre, (check.value or 0.0) - centre
    return min(max(moved / room, 0.0), _HUGE) if room else _HUGE * check.failed


def usually_agree(scores: Sequence[Check]) -> bool:
    """Do the arrays behind these scores? If not, they merely met on the way, as in `dot(a, a.T)`."""
    pairs = [score.beneath for score in scores if score.beneath]
    return 2 * sum(pair.rms_error > pair.rms_scale / 3 for pair in pairs) <= len(pairs)


def spread_of(checks: Sequence[Check]) -> Spread | None:
    if not checks:
        return None
    centre = centre_of(checks)
    passing = [margin_of(check, centre) for check in checks if not check.failed]
    errors = [min(error_of(check, centre), 1e150) for check in checks]
    scales = [min(check.scale or check.origin_scale, 1e150) for check in checks]
    values = [max(-1e150, min(c.value or 0.0, 1e150)) for c in checks if c.form == "one_sided"] or [0.0]
    return Spread(
        Count(len(checks) - len(passing), len(checks)),
        near_passes=sum(margin >= 0.1 for margin in passing),
        closest=tuple(
            round(margin, 4) for margin in sorted(passing, reverse=True)[:_CLOSEST] if margin >= 0.1
        ),
        usual_error=statistics.median(errors),
        mean_error=statistics.fmean(errors),
        scale=statistics.median(scales),
        scatter=statistics.pstdev(min(check.scale, 1e150) for check in checks),
        residuals=_residuals(checks),
        mean=statistics.fmean(values),
        lowest=min(values),
        highest=max(values),
    )


def _residuals(checks: Sequence[Check]) -> tuple[Moments, ...]:
    signed = [check for check in checks if check.form == "close" and check.signed]
    # A norm that is compared with zero has no sign either.
    if not signed or all(check.desired == 0 <= check.actual for check in signed):
        return ()
    rows = [(check.slope, *check.residuals) for check in signed]
    columns = ([value for value in column if value is not None] for column in itertools.zip_longest(*rows))
    usual = (column for column in columns if 2 * len(column) > len(rows) and max(map(abs, column)) < 1e150)
    return tuple(Moments(statistics.fmean(one), statistics.pstdev(one), len(one)) for one in usual)


def margin_histogram(checks: Sequence[Check]) -> Histogram | None:
    centre = centre_of(checks)
    bounded = [check for check in checks if check.margin is not None or check.form == "one_sided"]
    if not bounded:
        return None
    counts = [0] * len(_MARGIN_LABELS)
    for check in bounded:
        # The verdict decides the side of the bound: a margin is computed in double precision, and may differ.
        index = bisect.bisect_left(_MARGIN_EDGES, margin_of(check, centre))
        counts[max(index, _FIRST_FAILING) if check.failed else min(index, _FIRST_FAILING - 1)] += 1
    used = [index for index, count in enumerate(counts) if count]
    first, last = min(used[0], _FIRST_FAILING - 1), max(used[-1], _FIRST_FAILING) + 1
    non_finite = sum(check.form == "non_finite" for check in checks)
    title = f"Error as a multiple of the bound, in {sum(counts) + non_finite:,} trials"
    finite = Histogram(title, _MARGIN_LABELS[first:last], tuple(counts[first:last]), _FIRST_FAILING - first)
    return with_non_finite(finite, non_finite)


def ulp_histogram(checks: Sequence[Check]) -> Histogram | None:
    """None where the check does not compare floats."""
    floats = [check for check in checks if check.form == "close" and check.ulps is not None]
    if not floats:
        return None
    counts = [0] * len(_ULP_LABELS)
    for check in floats:
        counts[bisect.bisect_left(_ULP_EDGES, round(check.ulps or 0.0))] += 1
    used = [index for index, count in enumerate(counts) if count]
    first, last = used[0], used[-1] + 1
    non_finite = sum(check.form == "non_finite" for check in checks)
    trials = len(floats) + non_finite
    title = f"{floats[0].dtype} ULP between the two sides at the worst element, in {trials:,} trials"
    return with_non_finite(Histogram(title, _ULP_LABELS[first:last], tuple(counts[first:last])), non_finite)


def with_non_finite(histogram: Histogram, trials: int) -> Histogram:
    """Trials that failed on a NaN or an infinity have no size, so they get a last bin of their own."""
    if not trials:
        return histogram
    return replace(
        histogram, labels=(*histogram.labels, NON_FINITE_LABEL), counts=(*histogram.counts, trials)
    )
