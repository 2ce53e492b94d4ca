import numpy as np
import pytest

from analyzers.auditing.judge import judge
from analyzers.auditing.steps import AT_ONCE, next_step
from analyzers.auditing.survey import Survey
from analyzers.audits import Audit, AuditedTest, Status
from analyzers.causes.observations import Check, Frame, Observation
from analyzers.reruns import RerunResult


def close(error, rtol=0.0, atol=0.0, scale=1.0, dtype="float64", line=1, size=1):
    figures = {
        "actual": scale + error,
        "desired": scale,
        "scale": scale,
        "largest_error": error,
        "size": size,
    }
    margin = error / (atol + rtol * scale)
    site = (Frame("test_it.py", line, "test_it"),)
    return Check(
        "assert_allclose", site, False, "close", margin=margin, rtol=rtol, atol=atol, dtype=dtype, **figures
    )


def above(value, limit):
    site = (Frame("test_it.py", 1, "test_it"),)
    return Check(
        "<", site, False, "one_sided", actual=value, value=value, limit=limit, upper=False, dtype="float64"
    )


def surveyed(checks, trials=2000):
    """Every injected error is missed."""
    rng, survey = np.random.default_rng(1), Survey("test_it.py::test_it")
    for seed in range(trials):
        survey.add(Observation(seed, False, checks=tuple(checks(rng))))
    survey.result = RerunResult(survey.test, 0, trials, trials, 0, 0, 1.0, drew=True)
    survey.missed = dict.fromkeys(survey.suspects, True)
    return survey


def noise(rng, size):
    return abs(rng.standard_normal()) * size


@pytest.mark.parametrize(
    ("status", "checks"),
    [
        ("at_risk", lambda rng: [close(noise(rng, 1), atol=4.2)]),
        ("sound", lambda rng: [close(noise(rng, 0.01), atol=0.1)]),
        ("loose", lambda rng: [close(noise(rng, 1e-16), rtol=0.5)]),
        ("loose", lambda rng: [close(noise(rng, 1e-28), rtol=1e-5, atol=1e-8, scale=1e-12)]),
        ("sound", lambda rng: [close(noise(rng, 1e-16), rtol=5e-3)]),
        ("sound", lambda rng: [close(0.0, rtol=1.6e-2, atol=1e-5, dtype="bfloat16")]),
        ("sound", lambda rng: [close(noise(rng, 1e-16), atol=0.5, scale=0.0)]),
        ("sound", lambda rng: [close(0.0, rtol=0.5), close(0.0, rtol=1e-9, line=2)]),
        ("loose", lambda rng: [close(0.0, rtol=0.5), close(0.0, rtol=1e-9, line=2, scale=7.0)]),
        ("sound", lambda rng: [close(noise(rng, 1e-11), atol=1e-5, scale=1e-11)]),
        ("sound", lambda rng: [above(rng.random(), 0.0)]),
        ("sound", lambda rng: [above(rng.random(), 1e-6)]),
        ("at_risk", lambda rng: [above(rng.random(), 1e-5)]),
        ("unmeasured", lambda rng: []),
    ],
)
def test_statuses(status, checks):
    assert judge(surveyed(checks)).status == status


def test_a_loose_test_is_known_by_its_loosest_check_and_any_other_by_its_sharpest():
    loose = surveyed(lambda rng: [close(0.0, rtol=1e-9, scale=7.0), close(0.0, rtol=0.5, line=2)], 3)
    sound = surveyed(lambda rng: [close(0.0, rtol=1e-9, scale=7.0), close(0.0, rtol=1e-3, line=2)], 30)

    assert (judge(loose).detects, judge(loose).checks[0].place) == (0.5, "test_it.py:2")
    assert judge(sound).detects == pytest.approx(1e-9)


def test_a_check_that_caught_the_injected_error_is_not_loose():
    survey = surveyed(lambda rng: [close(0.0, rtol=0.5)], 30)
    survey.missed = dict.fromkeys(survey.missed, False)

    assert (judge(survey).status, judge(survey).detects) == (Status.SOUND, 0.01)


@pytest.mark.parametrize("size", [0.1, 1e-5])
def test_a_few_trials_of_random_data_clear_nothing(size):
    assert judge(surveyed(lambda rng: [close(noise(rng, size), atol=1, scale=1e3)], 5)).status == "unmeasured"


@pytest.mark.parametrize(
    ("measured", "plain_failures", "is_the_probes"), [(4, 0, True), (4, 1, False), (300, 0, False)]
)
def test_failures_are_put_down_to_measuring_once_plain_trials_show_it(
    measured, plain_failures, is_the_probes
):
    result = RerunResult("test", 0, 400, 400, 3, 0, 1.0)
    survey = Survey("test", result=result, measured=measured, plain_failures=plain_failures, replays=False)

    assert survey.fails_only_when_measured == is_the_probes


def test_the_time_goes_to_margins_near_the_bound_and_none_to_fixed_data():
    near, far = (
        surveyed(lambda rng, a=atol: [close(noise(rng, 1e-9), atol=a)], 200) for atol in (4e-9, 1e-3)
    )
    fixed = surveyed(lambda rng: [close(1e-9, atol=2e-9)], 3)
    fixed.result = RerunResult(fixed.test, 0, 3, 3, 0, 0, 1.0)

    assert next_step(near, 100).weight >= 10 * next_step(far, 100).weight
    assert next_step(fixed, 100) is None


def test_a_test_that_starts_over_gets_its_first_look_again_before_any_other_gets_more():
    survey = surveyed(lambda rng: [close(1e-9, atol=2e-9)], 3)
    survey.start_over()

    assert next_step(survey, 100).weight == AT_ONCE


def test_the_suites_figure_counts_what_ci_runs():
    tests = [AuditedTest(f"t{n}", Status.FLAKY, predicted_rate=0.5, ci_rate=n / 100) for n in range(8)]
    audit = Audit(tuple(tests), 1.0)

    assert audit.red_share == pytest.approx(0.2497, abs=1e-3)
    assert [one.test for one in audit.main_causes] == ["t7", "t6", "t5", "t4", "t3"]


def test_the_chart_has_a_bar_for_trials_that_gave_nan():
    survey = surveyed(lambda rng: [close(noise(rng, 1e-9), atol=1e-6)], trials=200)
    nan = Check("assert_allclose", close(0, atol=1).site, True, "non_finite")
    survey.add(Observation(200, True, checks=(nan,)))
    chart = judge(survey).margins
    assert (chart.labels[-1], chart.counts[-1], sum(chart.counts)) == ("NaN or inf", 1, 201)
