"""Reads failure rates that are too rare to count from the tail of a check's margins.

Many shapes of tail are weighed by how well each explains the largest quarter of the margins, so the interval
holds the doubt about the shape too. The margins are binned at values that occurred, which suits errors that
take only a few values.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from analyzers.audits import Prediction

Vector = NDArray[np.float64]

FEWEST_MARGINS = 20
RARELY_CAPPED = 0.005
_BINS = 24
# With more margins than this in the tail, it starts further out.
_LONGEST = 1000
# Weibull-type tails: the exceedances are exponential after this power. At 0 it is Pareto's.
_POWERS = np.array([*np.linspace(0.001, 2.5, 26), *np.geomspace(2.7, 8, 10)])
# Pareto tails with another origin, and capped ones: the origin in usual exceedances, the cap in the largest.
_ORIGINS = np.geomspace(0.5, 40, 12)
_CAPS = np.geomspace(1e-4, 2, 14)
_PRIOR = np.repeat(
    [0.26, 0.35 / 25, 0.04 / 10, 0.348 / 12, 0.002 / 14], [1, 25, 10, len(_ORIGINS), len(_CAPS)]
)
# The logarithm of how much rarer the largest margin is than the start of the tail.
_DEPTHS = np.geomspace(1.5, 60, 110)
# A tail may take another shape further out: the share of it beyond such a bend, and its prior.
_BENDS = ((1, 0.4), (0.4, 0.5), (0.08, 0.1))
# No family is exactly right, so each end of the interval moves out by this share of the extrapolation.
_SLACK = 0.15
# Rates under this are all the same to anyone.
_NEGLIGIBLE = 1e-30


class Tail:
    """Of margins that fail above 1. `capped` is the prior chance that they can reach 1 but never pass it."""

    def __init__(self, margins: Sequence[float] | Vector, capped: float = RARELY_CAPPED) -> None:
        ordered = np.sort(np.clip(np.asarray(margins, float), 0, 1e100))[::-1]
        self.count, self.largest = len(ordered), float(ordered[0])
        # They are taken from their median, since an error may have a part that is the same in every trial.
        self._origin = float(ordered[self.count // 2])
        self._width = self.largest - self._origin or 1.0
        # Values on one step of a grid differ in their last digits.
        ordered = ((ordered - self._origin) / self._width).astype(np.float32).astype(float)
        ranks = np.geomspace(1, max(min(self.count // 4, _LONGEST), 10) + 1, _BINS).round() - 1
        self._edges = np.unique(ordered[ranks.astype(int)])
        self._above = np.searchsorted(-ordered, -self._edges)
        self._step = _step_of(ordered)
        self._capped = capped if self.largest <= 1 else 0.0
        # Where a quarter of the margins have the largest value, nothing lies beyond it.
        self._is_flat = len(self._edges) < 2
        if not self._is_flat:
            with np.errstate(all="ignore"):
                self._fit()

    def predict(self, clean_trials: int = 0) -> Prediction:
        """`clean_trials` are those that passed without being measured."""
        if self._is_flat:
            return Prediction(0.0, 0.0, 0.0)
        rates = self._rates(1.0)
        low, middle, high = _quantiles(rates, self._weights - clean_trials * rates, (0.025, 0.5, 0.975))
        seen = 1 / self.count
        low *= min(low / seen, 1) ** _SLACK
        high /= min(max(high, _NEGLIGIBLE) / seen, 1) ** _SLACK
        return Prediction(*(rate if rate > _NEGLIGIBLE else 0.0 for rate in (middle, low, high)))

    def reach(self, rate: float, most: float) -> float:
        """How many times the largest margin is passed at this rate, up to `most`."""
        if self._is_flat:
            return 1.0
        factors = np.geomspace(1, most, 25)
        rates = (_quantiles(self._rates(one * self.largest), self._weights, (0.5,))[0] for one in factors)
        return float(next((one for one, found in zip(factors, rates, strict=True) if found <= rate), most))

    def _hazards(self, values: Vector) -> Vector:
        """For each shape, minus the logarithm of the chance to pass each value, up to a factor."""
        start = self._edges[0]
        beyond, width = values - start, 1 - start
        caps = np.append(1 + width * _CAPS, np.clip((1 - self._origin) / self._width, 1 + width * 1e-6, 1e6))
        usual = self._edges[min(3, len(self._edges) - 1)] - start
        floor = usual * 1e-2
        return np.concatenate(
            [
                np.expm1(_POWERS[:, None] * np.log((values + floor) / (start + floor))),
                np.log1p(beyond / (usual * _ORIGINS[:, None])),
                -np.log(np.maximum(1 - beyond / (caps[:, None] - start), 0)),
            ]
        )

    def _fit(self) -> None:
        hazards, above = self._hazards(self._edges), self._above
        self._unit = hazards[:, -1:]
        self._hazard = hazards / self._unit
        steps = np.diff(self._hazard)[:, None, :] * _DEPTHS[:, None]
        # Shape by depth by bin: of the margins that reach a bin, how many end in it and how many go on.
        likelihood = -np.diff(above) * np.log(-np.expm1(-steps) + 1e-300) - above[1:] * steps
        # Where no shape fits, as with errors that jump at each power of two, the margins count for less.
        ending, going = -np.diff(above), above[1:]
        best = sum(xlogy(part, part / above[:-1]).sum() for part in (ending, going))
        misfit = 2 * (best - likelihood.sum(axis=2).max()) / max(len(ending) - 2, 1)
        likelihood /= max(1, misfit) ** 2
        prior = np.log(np.append(_PRIOR * (1 - self._capped), self._capped) / len(_DEPTHS))[:, None]
        self._starts: list[int] = []
        weights = []
        for share, chance in _BENDS:
            start = int(np.searchsorted(-above, -share * above[0])) if self._starts else 0
            if start in self._starts or (start and (start > len(above) - 3 or above[start] < 10)):
                continue
            before = np.logaddexp.reduce((prior + likelihood[:, :, :start].sum(axis=2)).ravel())
            weights.append(math.log(chance) + before + prior + likelihood[:, :, start:].sum(axis=2))
            self._starts.append(start)
        self._weights = np.concatenate(weights).ravel()

    def _rates(self, bound: float) -> Vector:
        """Under each shape, depth and bend."""
        value = min((bound - self._origin) / self._width, 1e100)
        if self._step and value > 1:
            # On a grid, passing the bound is passing the last step under it.
            value = 1 + math.floor(min((value - 1) / self._step + 1e-6, 1e15)) * self._step
        with np.errstate(all="ignore"):
            hazard = self._hazards(np.array([max(value, self._edges[0])])) / self._unit
            if self._capped:
                hazard[-1] = np.inf
            rates = [
                self._above[start] / self.count * np.exp((self._hazard[:, [start]] - hazard) * _DEPTHS)
                for start in self._starts
            ]
        return np.asarray(np.minimum(np.concatenate(rates).ravel(), 1))


def _step_of(ordered: Vector) -> float:
    """The spacing of the largest values, where they lie on a grid."""
    top = ordered[: max(len(ordered) // 4, 10)]
    values = np.unique(top)
    return float(np.diff(values[-4:]).min()) if 1 < len(values) <= len(top) / 5 else 0.0


def _quantiles(values: Vector, log_weights: Vector, shares: Sequence[float]) -> list[float]:
    likely = log_weights > log_weights.max() - 15
    order = np.argsort(values[likely])
    weights = np.exp(log_weights[likely] - log_weights.max())[order].cumsum()
    return [float(values[likely][order[np.searchsorted(weights, share * weights[-1])]]) for share in shares]
