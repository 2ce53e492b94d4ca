"""Checks whose errors have varied tails. Each computes many trials at once, so its tail can be counted.

A shape takes a generator and a number of trials, and returns the two sides with one row for each trial.
"""

import numpy as np
from scipy import special

f16, f32, f64 = np.float16, np.float32, np.float64
# The name of each shape, to its function and to the term of `assert_allclose` that bounds it.
SHAPES = {}
# These were written after the fit was settled.
HELD_OUT = set()


def shape(term, held_out=False):
    def register(function):
        SHAPES[function.__name__] = function, term
        if held_out:
            HELD_OUT.add(function.__name__)
        return function

    return register


def errors(name, rng, trials):
    """For each trial, the smallest bound that passes it."""
    function, term = SHAPES[name]
    actual, desired = (np.asarray(side, f64) for side in function(rng, trials))
    gaps = np.abs(actual - desired) / (np.abs(desired) if term == "rtol" else 1)
    return np.nan_to_num(gaps, nan=0.0).reshape(trials, -1).max(axis=1)


def _normal(rng, *size):
    return rng.standard_normal(size, f32)


@shape("atol")
def normal_mean(rng, n):
    return 3 + rng.standard_normal(n) / 30, 3.0


@shape("rtol")
def exponential_mean(rng, n):
    return rng.gamma(40, size=n) / 40, 1.0


@shape("rtol")
def sample_variance(rng, n):
    return rng.chisquare(11, n) / 11, 1.0


@shape("atol")
def channel_means(rng, n):
    return 1 + _normal(rng, n, 12) / 20, 1.0


@shape("atol")
def coin_share(rng, n):
    return rng.binomial(200, 0.3, n) / 200, 0.3


@shape("atol")
def studentised_mean(rng, n):
    return 1 + rng.standard_t(7, n) / 50, 1.0


@shape("rtol")
def lognormal_mean(rng, n):
    return np.exp(0.6 * _normal(rng, n, 8)).mean(axis=1), np.exp(0.18)


@shape("atol")
def float32_sum(rng, n):
    x = _normal(rng, n, 16)
    return np.cumsum(x, axis=1)[:, -1], x.sum(axis=1, dtype=f64)


@shape("rtol")
def float32_sum_near_zero(rng, n):
    return float32_sum(rng, n)


@shape("atol")
def float32_dot(rng, n):
    x, y = _normal(rng, 2, n, 8)
    return np.cumsum(x * y, axis=1)[:, -1], (x.astype(f64) * y).sum(axis=1)


@shape("rtol")
def float32_product(rng, n):
    x = 0.5 + rng.random((n, 24), f32)
    return np.cumprod(x, axis=1)[:, -1], x.prod(axis=1, dtype=f64)


@shape("atol")
def float16_running_sum(rng, n):
    x = _normal(rng, n, 8).astype(f16)
    return np.cumsum(x, axis=1), np.cumsum(x, axis=1, dtype=f64)


@shape("atol")
def float64_two_orders(rng, n):
    x = rng.standard_normal((n, 12))
    return np.cumsum(x, axis=1)[:, -1], np.cumsum(x[:, ::-1], axis=1)[:, -1]


@shape("rtol")
def float32_softmax(rng, n):
    x = 3 * _normal(rng, n, 6)
    return special.softmax(x, axis=1), special.softmax(x.astype(f64), axis=1)


@shape("atol")
def float32_solve(rng, n):
    def solve(a, b, c, d, e, f):
        return (e * d - b * f) / (a * d - b * c)

    system = _normal(rng, 6, n)
    return solve(*system), solve(*system.astype(f64))


@shape("atol", held_out=True)
def quarter_circle(rng, n):
    return 4 * rng.binomial(20_000, np.pi / 4, n) / 20_000, np.pi


@shape("atol", held_out=True)
def sample_median(rng, n):
    return np.median(rng.standard_exponential((n, 15), f32), axis=1), np.log(2)


@shape("atol", held_out=True)
def sample_correlation(rng, n):
    t = rng.standard_t(98, n)
    return 1 + t / np.sqrt(98 + t * t), 1.0


@shape("atol", held_out=True)
def float32_layer_norm(rng, n):
    def normalise(x):
        centred = x - np.cumsum(x, axis=1)[:, -1:] / 12
        return centred / np.sqrt(np.cumsum(centred * centred, axis=1)[:, -1:] / 12)

    x = 1 + _normal(rng, n, 12)
    return normalise(x), normalise(x.astype(f64))


@shape("atol", held_out=True)
def float16_dot(rng, n):
    x, y = _normal(rng, 2, n, 6).astype(f16)
    return np.cumsum(x * y, axis=1)[:, -1], (x.astype(f64) * y).sum(axis=1)


@shape("rtol", held_out=True)
def float32_polynomial(rng, n):
    def horner(x):
        return ((x * 0.25 - 1.5) * x + 0.75) * x - 0.125

    x = _normal(rng, n, 4)
    return horner(x), horner(x.astype(f64))


@shape("atol", held_out=True)
def float64_distributive(rng, n):
    a, b, c = rng.standard_normal((3, n, 4))
    return np.cumsum(a * (b + c), axis=1), np.cumsum(a * b, axis=1) + np.cumsum(a * c, axis=1)


# Errors that have a cap, each with a bound at that cap or just over it.
CAPPED = {
    "grid_of_one": (lambda x: (np.round(x[:1] * 10) / 10, x[:1]), 0.05),
    "grid_of_many": (lambda x: (np.round(x * 10) / 10, x), 0.05),
    "grid_with_room": (lambda x: (np.round(x * 10) / 10, x), 0.051),
    "two_grids": (lambda x: (np.round(x[0] * 8) / 8 + np.round(x[1] * 8) / 8, x[0] + x[1]), 0.125),
    "cast_to_float16": (lambda x: (x.astype(f16), x), 2.0**-12),
    "one_float16_step": (lambda x: (x.astype(f16) * f16(3) / f16(3), x.astype(f16)), 2.0**-10),
}
