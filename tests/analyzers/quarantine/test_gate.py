"""Each style of check fails for real: twice as a flake, then in the ways that a regression would."""

import subprocess
import sys
from dataclasses import replace
from datetime import date, timedelta

import pytest

from analyzers.failures.diagnose import diagnose
from analyzers.failures.text import MAX_TEXT
from analyzers.investigations import Count
from analyzers.quarantine.entries import Measurement, entry_for
from analyzers.quarantine.gate import rule_on, rule_on_all
from analyzers.quarantine.sizes import limits_from, sizes_of
from analyzers.reports.read import triage_paths
from analyzers.triage import Triage
from tests.support import junit
from tests.support.reports import TOLERANCE
from tests.support.system import clean_environment
from tests.support.trials import NO_PLUGINS

TODAY = date(2030, 1, 1)
SOURCE = """\
import math, unittest
import numpy as np
import pytest
from numpy import inf, nan

def cases(flake, like_it, **regressions):
    values = dict(flake=flake, like_it=like_it, **regressions)
    return pytest.mark.parametrize("x", values.values(), ids=values)

def ones(*errors):
    return np.ones(50) + np.pad(errors, (0, 50 - len(errors)))

ARRAYS = cases(ones(2e-6), ones(0, 1.9e-6), larger=ones(1e-5), more=ones(*[2e-6] * 20), nan=ones(2e-6, nan),
               inf=ones(inf), shape=np.ones(49), none=None)
SCALARS = cases(1 + 2e-6, 1 - 1.9e-6, larger=1 + 1e-5, nan=nan, inf=inf, none=None)

@ARRAYS
def test_allclose(x):
    np.testing.assert_allclose(x, np.ones(50), rtol=1e-6)

@ARRAYS
def test_approx_array(x):
    assert x == pytest.approx(np.ones(50))

@SCALARS
def test_approx(x):
    assert x == pytest.approx(1)

@SCALARS
def test_bounded(x):
    assert abs(x - 1) < 1e-6

@SCALARS
def test_sigmas(x):
    sigma = np.float64(1e-6)
    assert abs(x - 1) <= 3 * sigma / 4**0.5

@cases(0.9997, 0.9998, lower=0.999, nan=nan)
def test_own_message(x):
    passed = x >= 0.9999
    assert passed, f"PCC is {x}, and must be at least 0.9999"

@cases(0.72, 0.71, larger=0.9)
def test_difference(x):
    assert x - 0.5 < 0.2

@SCALARS
def test_isclose(x):
    assert math.isclose(x, 1)

@SCALARS
def test_unittest(x):
    unittest.TestCase().assertAlmostEqual(x, 1)

@SCALARS
def test_decimals(x):
    np.testing.assert_almost_equal(x, 1.0)

@cases(0.001, 0.002, tiny=1e-30, zero=0.0, nan=nan)
def test_p_value(x):
    assert x > 0.01

@cases(0.62, 0.39, high=0.7, low=0.3)
def test_range(x):
    assert 0.4 < x < 0.6

@cases(np.ones(49), np.ones(51), half=np.ones(25), rank=np.ones((49, 1)), values=np.zeros(50))
def test_shape(x):
    np.testing.assert_array_equal(x, np.ones(50))

@cases((2e-2, 0), (1.9e-2, 0), in_the_finer_dtype=(0, 1e-3))
def test_loop(x):
    for error, rtol in zip(x, (1e-2, 1e-9)):
        np.testing.assert_allclose(1 + error, 1, rtol=rtol)

@cases((2e-6, 0, 0), (1.9e-6, 0, 0), another=(0, 2e-6, 0), twin=(0, 0, 2e-6))
def test_checks(x):
    a, b, c = x
    np.testing.assert_allclose(1 + a, 1)
    np.testing.assert_allclose(1 + b, 1)
    a = c
    np.testing.assert_allclose(1 + a, 1)

@cases(1, 1, in_a_handler=0)
def test_finally(x):
    try:
        1 / x
    finally:
        np.testing.assert_allclose(1 + 2e-6, 1)

@cases(ones(1e-4), ones(2e-4), nan=ones(nan))
def test_no_size(x):
    assert np.allclose(x, 1)
"""


def run_pytest(folder, source, *options):
    (folder / "test_it.py").write_text(source)
    command = [sys.executable, "-m", "pytest", "--junitxml=junit.xml", *options]
    subprocess.run(command, cwd=folder, env=clean_environment(**NO_PLUGINS), capture_output=True)
    return {one.case.name: one for one in triage_paths([folder / "junit.xml"], excerpt=MAX_TEXT).failures}


def entry_from(failure, rate=0.01):
    largest = limits_from([sizes_of(failure.diagnosis, failure.text)])
    measured = Measurement(failure.diagnosis, "rounding", Count(int(rate * 1000), 1000), largest, 1)
    return entry_for(measured, "", failure.case.full, TODAY)


@pytest.fixture(scope="module")
def failures(tmp_path_factory):
    return run_pytest(tmp_path_factory.mktemp("long"), SOURCE)


def excused(flakes, now, source):
    def entry(name):
        return entry_from(flakes[name.partition("[")[0] + "[flake]"])

    return {name for name, one in now.items() if rule_on(one, [entry(name)], TODAY, lambda _: source).excused}


def flaky(failures):
    return {name for name in failures if name.endswith(("[flake]", "[like_it]"))}


def test_the_flake_is_excused_and_no_regression_is(failures):
    assert len(failures) == 86
    assert excused(failures, failures, SOURCE) == flaky(failures)


def test_every_style_but_a_bare_allclose_has_a_size(failures):
    unsized = {name for name in flaky(failures) if not entry_from(failures[name]).largest}

    assert unsized == {"test_no_size[flake]", "test_no_size[like_it]"}


def test_an_edit_that_moves_the_checks_keeps_those_that_have_no_twin(failures, tmp_path):
    moved = SOURCE.replace("import numpy as np\nimport pytest\n", "import numpy as np, pytest\n")

    now = run_pytest(tmp_path, moved, "--tb=short")

    assert excused(failures, now, moved) == {name for name in flaky(failures) if "checks" not in name}
    assert excused(failures, now, None) == set()


def one_failure(inside=""):
    return junit.read(junit.suite(junit.case("test_sum", TOLERANCE, inside=inside))).failures[0]


def test_an_entry_lasts_through_its_last_day():
    failure = one_failure()
    entry = entry_from(failure)

    assert rule_on(failure, [entry], TODAY + timedelta(30), str).excused
    assert "expired on 2030-01-31" in rule_on(failure, [entry], TODAY + timedelta(31), str).objection


@pytest.mark.parametrize("tag", ["failure", "error"])
@pytest.mark.parametrize("properties", [0, 60])
def test_a_second_failure_in_the_case_is_not_hidden_by_the_first(tag, properties):
    children = f"<properties>{'<property/>' * properties}</properties><failure>{TOLERANCE}</failure>"
    report = junit.suite(junit.case("test_sum", inside=f"{children}<{tag}>KeyError: 1</{tag}>"))

    [failure] = junit.read(report).failures

    assert "several failures" in rule_on(failure, [entry_from(one_failure())], TODAY, str).objection


def test_an_exception_group_is_not_excused_by_its_last_member():
    failure = one_failure()
    grouped = replace(failure, text=f"  + Exception Group Traceback (most recent call last):\n{failure.text}")

    assert "several failures" in rule_on(grouped, [entry_from(failure)], TODAY, str).objection


@pytest.mark.parametrize(
    ("failed", "jobs", "passes"), [(2, 2, True), (3, 3, False), (3, 40, True), (9, 40, False)]
)
def test_a_flake_cannot_fail_most_jobs_of_a_matrix(failed, jobs, passes):
    failure = one_failure()
    triage = Triage(jobs, failed, 0, (failure,) * failed, reports=jobs)

    assert {one.excused for one in rule_on_all(triage, [entry_from(failure)], TODAY, str)} == {passes}


@pytest.mark.parametrize(
    "other", ["tests.gpu.test_ops::test_sum", "test_ops::test_sum", "tests.test_ops::test_sum[1]"]
)
def test_an_entry_is_for_one_test_and_not_its_namesakes(other):
    failure = one_failure()
    entry = replace(entry_from(failure), test=other)

    [ruling] = rule_on_all(Triage(1, 1, 0, (failure,)), [entry], TODAY, str)

    assert ruling.objection == "It is not quarantined."


def test_a_few_far_larger_failures_do_not_raise_the_limit():
    samples = [{"absolute": size} for size in (1.0, 1.1, 1.2, 1.5, 300, 400)]

    assert limits_from(samples) == {"absolute": 2.0}


def test_many_failures_leave_a_regression_little_room():
    samples = [{"absolute": 1 + step / 199, "elements": 1 + step % 2} for step in range(200)]

    assert limits_from(samples) == {"absolute": 2.05, "elements": 2}


def test_a_text_that_states_only_its_bounds_has_no_size():
    text = "AssertionError: Not equal to tolerance rtol=1e-05, atol=1e-08"

    assert sizes_of(diagnose(text), text) == {}


def test_a_score_is_judged_by_its_size_whichever_kind_that_gives_it():
    def failure(value):
        text = f">       assert x > 0.7\nE       assert {value} > 0.7\n\ntest_a.py:3: AssertionError"
        return junit.read(junit.suite(junit.case("test_a", text))).failures[0]

    entry, near, far = entry_from(failure(0.6)), failure(0.69), failure(0.2)

    assert entry.kind is not near.diagnosis.kind
    assert [rule_on(one, [entry], TODAY, lambda _: None).excused for one in (near, far)] == [True, False]
