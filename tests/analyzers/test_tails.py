import math

import numpy as np
import pytest
from scipy import stats

from analyzers.tails import Tail

RATE = 1e-5


def predictions(distribution, rate=RATE, tries=15):
    rng = np.random.default_rng(0)
    samples = (distribution.rvs(2000, random_state=rng) for _ in range(tries))
    return [Tail(sample / distribution.isf(rate)).predict() for sample in samples]


@pytest.mark.parametrize(
    "distribution",
    [stats.halfnorm(), stats.expon(), stats.chi(6), stats.halfcauchy(), stats.binom(400, 0.02)],
)
def test_a_rate_of_one_in_100000_is_read_from_2000_margins(distribution):
    rate = distribution.sf(distribution.isf(RATE))
    found = predictions(distribution)

    assert abs(math.log10(np.median([one.rate for one in found]) / rate)) < 0.7
    assert sum(one.low <= rate <= one.high for one in found) >= 13


def test_a_bound_of_eight_deviations_is_no_risk():
    assert max(one.rate for one in predictions(stats.halfnorm(), 1e-15)) < 1e-6


@pytest.mark.parametrize("elements", [1, 100])
@pytest.mark.parametrize("cap", [0.9, 0.99])
def test_an_error_that_is_capped_under_the_bound_never_passes_it(cap, elements):
    margins = cap * np.random.default_rng(0).random((2000, elements)).max(axis=1)

    assert Tail(margins).predict().rate == 0


def test_errors_of_one_step_are_far_from_a_bound_of_four():
    assert Tail(np.random.default_rng(0).binomial(1, 0.1, 2000) / 4).predict().rate < 1e-9


def test_clean_trials_lower_a_prediction():
    tail = Tail(np.abs(np.random.default_rng(0).standard_normal(500)) / 3.9)

    assert tail.predict(clean_trials=1_000_000).high < 1e-5 < tail.predict().rate


def test_the_reach_is_where_the_tail_has_that_rate():
    errors = np.random.default_rng(0).exponential(1e-17, 2000)

    assert 1 / 2 < Tail(errors, capped=0).reach(1e-9, 100) * errors.max() / 20.7e-17 < 2


@pytest.mark.parametrize("odd", [0.0, 1e-300, 0.5, 1.0, 1e300])
@pytest.mark.parametrize("count", [1, 3, 10, 20])
def test_odd_margins_give_a_rate_inside_its_interval(odd, count):
    for rest in (0.0, 1e-310, 0.25):
        found = Tail([odd] * count + [rest * (1 + index / 20) for index in range(20 - count)]).predict()

        assert 0 <= found.low <= found.rate <= found.high <= 1
