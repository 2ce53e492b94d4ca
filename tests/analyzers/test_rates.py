import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import bdtr, bdtrc

from analyzers.rates import chance_of_at_least, format_percent, format_rate, interval, trials_to_show_fix


@given(st.integers(1, 1_000_000), st.floats(0, 1))
def test_each_end_of_the_interval_leaves_out_exactly_its_tail(trials, share):
    failures = round(trials * share)
    low, high = interval(failures, trials)
    assert low <= failures / trials <= high
    assert bdtrc(failures - 1, trials, low) == pytest.approx(0.025, rel=0.01) if failures else low == 0
    assert bdtr(failures, trials, high) == pytest.approx(0.025, rel=0.01) if failures < trials else high == 1


@pytest.mark.parametrize(
    ("failures", "trials", "text"),
    [
        (1873, 100_000, "1,873 of 100,000 (1.8–2.0%)"),
        (412, 5000, "412 of 5,000 (7.5–9.0%)"),
        (0, 1000, "0 of 1,000 (under 0.4%)"),
        (0, 100_000, "0 of 100,000 (under 0.004%)"),
        (0, 1, "0 of 1 (under 98%)"),
        (1, 100_000, "1 of 100,000 (0.000025–0.0056%)"),
        (1000, 1000, "1,000 of 1,000 (over 99.6%)"),
        (500_000, 1_000_000, "500,000 of 1,000,000 (49.9–50.1%)"),
        (0, 0, "no trials"),
    ],
)
def test_a_rate_reads_with_its_interval(failures, trials, text):
    assert format_rate(failures, trials) == text


def test_only_all_is_written_as_100_percent():
    assert [format_percent(share) for share in (0, 0.00001, 0.9996, 1)] == ["0%", "0.0010%", "99.96%", "100%"]


@pytest.mark.parametrize(
    ("failures", "trials", "needed"), [(24, 2000, 834), (5, 400_000, 800_000), (1, 1000, 19_000)]
)
def test_a_fix_shows_after_ten_old_gaps_and_more_after_a_single_failure(failures, trials, needed):
    assert trials_to_show_fix(failures, trials) == needed


@pytest.mark.parametrize(("count", "chance"), [(0, 1), (1, 7 / 8), (2, 4 / 8), (3, 1 / 8)])
def test_the_chance_of_at_least_so_many_heads_in_three_tosses(count, chance):
    assert chance_of_at_least(count, 3, 0.5) == pytest.approx(chance)
