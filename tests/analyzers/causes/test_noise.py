import random
from statistics import NormalDist

import pytest

from analyzers.causes.evidence import Scaling
from analyzers.causes.margins import spread_of
from tests.support.causes import fault, rules, study
from tests.support.evidence import check

ROOT = 10**-0.5


def normal(count, deviation, bias=0.0, unit=0.01, scatter=0.0, **fields):
    gauss = random.Random(count).gauss
    errors = [unit * gauss(bias, deviation) for _ in range(count)]
    if fields.get("signed") is False:
        errors, fields = list(map(abs, errors)), {"desired": 0.0, **fields}
    return [check(error, **{"desired": gauss(1, scatter), "bound": 2.3 * unit} | fields) for error in errors]


def judged(before, after=(), **fields):
    failing = [study(one, wide=1, **fields) for one in before if one.failed][:5]
    scalings = [] if after == () else [Scaling("tenfold", 10, after and spread_of(after))]
    [rule] = rules(fault(*failing, sample=before, scalings=scalings))
    return rule


@pytest.mark.parametrize("signed", [True, False])
def test_an_error_that_shrinks_as_the_root_of_the_count_is_sampling_noise(signed):
    assert judged(normal(1500, 1, signed=signed), normal(400, ROOT, signed=signed)) == "sampling"


def test_a_bias_that_more_samples_would_hide_is_a_bug():
    after = normal(400, ROOT, bias=0.4)
    assert not any(one.failed for one in after)
    assert judged(normal(1500, 1, bias=0.4), after) == "bias"


@pytest.mark.parametrize(
    ("bias", "trials", "rule"),
    [(0.0, 200, "sampling"), (0.1, 200, "sampling"), (0.2, 200, "undecided"), (0.2, 1000, "undecided")],
)
def test_a_command_s_estimate_is_noise_only_once_a_notable_bias_is_ruled_out(bias, trials, rule):
    errors = [0.01 * NormalDist(bias).inv_cdf((step + 0.5) / trials) for step in range(trials)]
    sample = [check(error, desired=1.0, bound=0.023) for error in errors]
    failing = [study(one, wide=1) for one in sample if one.failed][:5]

    assert rules(fault(*failing, sample=sample, scalings=[], in_command=True)) == [rule]


def test_a_bias_in_an_error_without_a_sign_shows_as_shrinking_too_slowly():
    assert judged(normal(1500, 1, 0.45, signed=False), normal(400, ROOT, 0.45, signed=False)) == "undecided"


def test_an_estimators_own_bias_shrinks_with_the_count_and_is_no_bug():
    assert judged(normal(1500, 1, bias=0.4), normal(400, ROOT, bias=0.04)) == "sampling"


def test_a_dropped_element_shrinks_too_fast_for_noise():
    assert judged(normal(1500, 1, scatter=0.01), normal(400, 0.1, scatter=0.003)) == "approximation"


def test_without_a_count_to_raise_noise_must_be_centred_and_an_average_of_many_draws():
    assert judged(normal(1500, 1)) == "sampling"
    assert judged(normal(1500, 1, bias=0.8)) == "approximation"
    assert judged(normal(1500, 1), draws=2) == "approximation"


def test_a_sample_count_experiment_that_ran_out_of_time_concludes_nothing():
    assert judged(normal(1500, 1), None) == "undecided"


@pytest.mark.parametrize(("power", "rule"), [(1, "sampling"), (1.6, "bias")])
def test_p_values_must_be_uniform(power, rule):
    values = [((step + 0.5) / 1000) ** power for step in range(1000)]
    form = {"form": "one_sided", "upper": False, "limit": 0.02, "dtype": "float64"}
    assert judged([check(p - 0.02, 0.02, value=p, failed=p < 0.02, **form) for p in values]) == rule


def test_errors_that_average_out_are_not_noise_if_they_are_far_too_small():
    tiny = {"unit": 1e-8, "dtype": "float64"}
    assert judged(normal(1500, 1, **tiny), normal(400, ROOT, **tiny)) == "approximation"


@pytest.mark.parametrize(("scatter_after", "rule"), [(0.3 * ROOT, "approximation"), (0.3, "sampling")])
def test_two_sides_that_are_computed_from_the_same_samples_do_not_differ_by_noise(scatter_after, rule):
    assert judged(normal(500, 1, scatter=0.3), normal(400, ROOT, scatter=scatter_after)) == rule


def test_opposite_biases_in_the_turns_of_a_loop_do_not_cancel_though_a_failure_cuts_it_short():
    def turns(deviation):
        gauss = random.Random(0).gauss
        rows = [
            (gauss(0.004, deviation), gauss(-0.004, deviation))[: 1 + bool(seed % 50)] for seed in range(500)
        ]
        return [check(max(row, key=abs), bound=0.023, residuals=row) for row in rows]

    assert judged(turns(0.01), turns(0.01 * ROOT)) == "bias"
