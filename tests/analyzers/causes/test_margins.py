from analyzers.causes.margins import margin_histogram, ulp_histogram
from tests.support.causes import tail
from tests.support.evidence import check


def test_the_histogram_puts_each_trial_on_the_side_of_its_verdict():
    histogram = margin_histogram([*tail(), check(0.999e-6, failed=True)])
    assert sum(histogram.counts[: histogram.first_failing_bin]) == 100
    assert sum(histogram.counts[histogram.first_failing_bin :]) == 4


def test_an_exact_check_has_ulps_but_no_margins():
    checks = [check(0, margin=None, ulps=ulps) for ulps in (0.0, 0.0, 1.0, 4.0)]
    assert margin_histogram(checks) is None
    histogram = ulp_histogram(checks)
    assert dict(zip(histogram.labels, histogram.counts, strict=True)) == {"0": 2, "1": 1, "2": 0, "3–4": 1}


def test_a_check_of_indices_has_no_ulps():
    assert ulp_histogram([check(1, dtype=None)]) is None
