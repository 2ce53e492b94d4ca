"""One check's comparisons over many trials, kept as a few numbers for each."""

import math
from array import array
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from analyzers.audits import Prediction
from analyzers.causes.formats import Dtype, narrowest_dtype
from analyzers.causes.observations import Check, Observation, Site
from analyzers.failures.error_size import EPSILON
from analyzers.fixes.context import from_the_test
from analyzers.tails import FEWEST_MARGINS, RARELY_CAPPED, Tail, Vector

Key = tuple[Site, Dtype | None]

# A check is loose where it would pass this relative error, and that is this many times any that was seen.
LOOSE = 0.01
FAR_BEYOND = 30
# Margins under this cannot reach the bound once in a million, however heavy their tail.
_REMOTE = 1e-9
# The prior chance that values approach a limit and never cross it, as probabilities do at 0 and 1.
_CAPPED_AT_A_NATURAL_LIMIT, _CAPPED_AT_A_LIMIT = 0.99, 0.1
_MOST_CHECKS = 200
_CLOSEST = 20
_HUGE = 1e100


class Series:
    def __init__(self, check: Check) -> None:
        self.check = replace(check, residuals=(), scopes=())
        # The narrowest float type on the way to it.
        self.dtype: Dtype = check.dtype or "float64"
        self.varies = self.has_failed = False
        self.seeds = array("L")
        # A margin and 1; or a one-sided check's value and its limit.
        self._values, self._limits = array("d"), array("d")
        self._errors, self._scales, self._allowed = array("d"), array("d"), array("d")
        self._predicted: tuple[tuple[int, int], Prediction | None] = ((0, 0), None)

    def __len__(self) -> int:
        return len(self.seeds)

    def add(self, seen: Observation, check: Check) -> None:
        first = self.check
        self.varies |= (check.actual, check.desired, check.scale) != (
            first.actual,
            first.desired,
            first.scale,
        )
        self.dtype = narrowest_dtype(self.dtype, seen.narrowest)
        self.has_failed |= check.failed
        self.seeds.append(seen.seed)
        if check.form == "one_sided":
            value, limit = check.value or 0.0, check.limit or 0.0
        else:
            value, limit = check.margin or 0.0, 1.0
        allowed = _allowed(check)
        columns = self._values, self._limits, self._errors, self._scales, self._allowed
        for column, figure in zip(
            columns, (value, limit, check.largest_error, check.scale, allowed), strict=True
        ):
            column.append(max(-_HUGE, min(figure, _HUGE)))

    @property
    def place(self) -> str:
        frame = from_the_test(self.check).site[-1]
        return f"{frame.file}:{frame.line}"

    @property
    def is_exact(self) -> bool:
        return self.check.form == "close" and self.check.margin is None

    @property
    def margins(self) -> Vector:
        """Error over bound. A one-sided check has no true value, so its usual one stands in."""
        values, limits = np.array(self._values), np.array(self._limits)
        if self.check.form != "one_sided":
            return values
        if not self.check.upper and values.min() > 0 and 0 < limits.max() < np.median(values) / 4:
            # A p-value cannot pass zero, so its way to a small limit is measured in factors.
            return np.asarray(np.minimum(limits / values, _HUGE))
        beyond = values - limits if self.check.upper else limits - values
        room = -float(np.median(beyond))
        return np.clip(1 + beyond / max(room, 1 / _HUGE), 0, _HUGE) if room > 0 else np.ones(len(values))

    @property
    def used(self) -> float | None:
        return (
            None
            if self.is_exact or not (self.varies or self.check.form == "close")
            else float(self.margins.max())
        )

    @property
    def closest_seeds(self) -> list[int]:
        return [self.seeds[index] for index in np.argsort(-self.margins)[:_CLOSEST]]

    @property
    def scale(self) -> float:
        return float(np.median(self._scales))

    @property
    def errors(self) -> Vector:
        return np.array(self._errors)

    @property
    def relative_errors(self) -> Vector:
        """Against the data's scale, or its usual scale where a trial's values all happen to be small."""
        return self.errors / np.maximum(self._scales, self.scale or 1.0)

    @property
    def _has_a_scale(self) -> bool:
        return self.check.form == "close" and self.check.api != "between" and self.scale > 1 / _HUGE

    @property
    def error(self) -> float | None:
        return float(self.relative_errors.max()) if self._has_a_scale else None

    @property
    def detects(self) -> float | None:
        """The smallest relative error of all its values that it catches, in a usual trial."""
        if not (self._has_a_scale and self.check.dtype):
            return None
        return max(float(np.median(self._allowed)) / self.scale, EPSILON[self.check.dtype])

    @property
    def gross_error(self) -> float:
        """The relative error that it has to miss, to be loose."""
        return max(LOOSE, FAR_BEYOND * max(self.error or 0.0, EPSILON[self.dtype]))

    @property
    def looks_loose(self) -> bool:
        detects = self.detects or 0.0
        # A few trials show little of the noise.
        is_known = (
            len(self) >= FEWEST_MARGINS or not self.varies or detects > FAR_BEYOND**2 * (self.error or 0)
        )
        # Values that are hardly larger than their own errors stand for zero, which only `atol` can check.
        return is_known and 0.999 * self.gross_error <= min(detects, 1.0)

    def has_the_values_of(self, other: "Series") -> bool:
        sizes = self.check.size == other.check.size
        return sizes and abs(self.scale - other.scale) <= LOOSE * self.scale

    def predict(self, clean_trials: int = 0) -> Prediction | None:
        """None where too few margins were seen. `clean_trials` passed without being measured."""
        if self._predicted[0] != (len(self), clean_trials):
            self._predicted = (len(self), clean_trials), self._predict(clean_trials)
        return self._predicted[1]

    def _predict(self, clean_trials: int) -> Prediction | None:
        margins = self.margins
        if not self.varies or margins.max() < _REMOTE:
            return Prediction(0.0, 0.0, 0.0)
        if self._is_uniform:
            # A sound p-value fails as often as its level.
            level = self._limits[0]
            return Prediction(level, level / 3, min(level * 3, 1.0))
        return Tail(margins, self._capped).predict(clean_trials) if len(self) >= FEWEST_MARGINS else None

    @property
    def _is_uniform(self) -> bool:
        values, count = np.sort(self._values), len(self)
        is_level = self.check.form == "one_sided" and not self.check.upper and 0 < self._limits[0] < 0.2
        if not (is_level and count >= 2 * FEWEST_MARGINS and values[0] >= 0 and values[-1] <= 1):
            return False
        # Kolmogorov's test, at about 1 in 10,000.
        return bool(np.abs(values - (np.arange(count) + 0.5) / count).max() < 2.2 / count**0.5)

    @property
    def _capped(self) -> float:
        check = self.check
        if check.api == "between":
            ends = [check.desired - check.atol, check.desired + check.atol]
        elif check.form == "one_sided":
            ends = [check.limit or 0.0]
        else:
            return RARELY_CAPPED
        is_natural = any(end == 0 or abs(abs(end) - 1) < 1e-9 for end in ends)
        return _CAPPED_AT_A_NATURAL_LIMIT if is_natural else _CAPPED_AT_A_LIMIT


def _allowed(check: Check) -> float:
    """The error that it allows in its largest value. A check on a norm states no such bound."""
    if (stated := check.atol + check.rtol * check.scale) or not check.margin:
        return stated
    error, value = check.largest_error, check.value or 0.0
    is_squared = (
        0.99 / check.size <= value / error / error <= 1.01 and value < error / check.size if error else False
    )
    return error / (math.sqrt(check.margin) if is_squared else check.margin)


def add_to(series: dict[Key, Series], seen: Observation) -> None:
    for check in seen.checks:
        key = check.site, check.dtype
        if check.is_measured and check.site and (key in series or len(series) < _MOST_CHECKS):
            one = series[key] = series.get(key) or Series(check)
            if (check.form == "one_sided") == (one.check.form == "one_sided"):
                one.add(seen, check)


def combined(predictions: Iterable[Prediction]) -> Prediction:
    """For a test, from its checks. Those of one test tend to fail together, so the rates are not summed."""
    rows = [(one.rate, one.low, one.high) for one in predictions] or [(0.0, 0.0, 0.0)]
    rates, lows, highs = zip(*rows, strict=True)
    return Prediction(max(rates), max(lows), min(sum(highs), 1.0))
