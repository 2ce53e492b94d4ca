from dataclasses import replace

import pytest

from analyzers.agreement import fails_alike, trials_to_compare
from tests.support.reports import SHAPE, TOLERANCE, rerun_result


def run(seeds, trials=10_000, text=TOLERANCE):
    failing = [seed for seed in seeds if seed < trials]
    return replace(rerun_result(len(failing), trials, text), failing_seeds=tuple(failing[:100]))


EVERY_200TH = range(199, 10_000, 200)


@pytest.mark.parametrize(
    ("seeds", "trials"),
    [
        (EVERY_200TH, 4000),
        (range(10_000), 1000),
        ([5, 4000], 10_000),
        # The first 20 failures come far too soon to give the rate.
        ([*range(20), 9999], 10_000),
    ],
)
def test_a_comparison_runs_until_twenty_known_failures_have_given_about_the_rate(seeds, trials):
    assert trials_to_compare(run(seeds)) == trials


def test_runs_fail_alike_only_on_the_same_seeds_by_the_same_errors():
    known = run(EVERY_200TH)

    assert fails_alike(run(EVERY_200TH, 4000), known)
    assert not fails_alike(run(sorted([*EVERY_200TH, 3000]), 4000), known)
    assert not fails_alike(run(EVERY_200TH[1:], 4000), known)
    assert not fails_alike(run(EVERY_200TH, 4000, SHAPE), known)
    assert not fails_alike(run(EVERY_200TH, 4000, TOLERANCE.replace("0.00012207", "0.5")), known)
    assert not fails_alike(run(EVERY_200TH, 100), known), "no failure was compared"


def test_failures_past_the_listed_seeds_count_too():
    known = run(range(0, 10_000, 4))

    assert not fails_alike(run([*range(0, 400, 4), *range(400, 1000)], 1000), known)


def test_failures_that_state_no_size_may_differ_unseen():
    unsized = run(EVERY_200TH, text="E   AssertionError: the sums are not close")

    assert not fails_alike(unsized, unsized)
