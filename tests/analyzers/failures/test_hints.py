import numpy as np
import pytest

from analyzers.failures.diagnose import diagnose
from analyzers.failures.hints import hint_for
from analyzers.failures.model import Diagnosis, Facts, Kind


def hint(text):
    return hint_for(diagnose(text))


def hint_on(check, *arguments, **options):
    with pytest.raises(AssertionError) as error:
        check(*arguments, **options)
    return hint(f"AssertionError: {error.value}")


def test_accumulated_float32_error_gets_a_dtype_upgrade():
    steps = np.full(5000, 0.1, np.float32)
    found = hint_on(
        np.testing.assert_allclose, steps.cumsum()[-3:], steps.cumsum(dtype=float)[-3:], rtol=1e-6
    )
    assert found.kind == "dtype_upgrade"
    assert "`float64`" in found.advice


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_one_ulp_against_an_exact_check_gets_a_relative_tolerance_that_passes(dtype):
    desired = np.array([1000.5, 3.25], dtype)
    actual = np.nextafter(desired, dtype(np.inf))
    found = hint_on(np.testing.assert_array_equal, actual, desired)
    assert found.kind == "relative_tolerance"
    rtol = float(found.advice.split("`rtol=")[1].split("`")[0])
    np.testing.assert_allclose(actual, desired, rtol=rtol)
    assert rtol < 10 * np.finfo(dtype).eps


def test_a_value_near_zero_gets_an_atol_not_a_huge_rtol():
    found = hint_on(np.testing.assert_allclose, np.float32([1, 2, 2e-7]), np.float32([1, 2, 1e-7]), rtol=1e-5)
    assert "Keep `rtol` and add `atol=4e-7`" in found.advice


def test_an_error_just_past_a_loose_bound_is_not_called_a_bug():
    found = hint_on(np.testing.assert_allclose, [1.06], [1.0], rtol=0.05)
    assert (found.kind, found.title) == (None, "measure before you widen the tolerance")


def test_integers_get_no_tolerance():
    found = hint_on(np.testing.assert_array_equal, [10**9 + 1], [10**9])
    assert (found.kind, found.title) == (None, "find why the integers differ")


def test_a_near_miss_gets_the_fmad_note_and_its_caveat():
    found = hint("RuntimeError: The size of tensor a (461) must match the size of tensor b (460)")
    assert found.kind == "fmad_note"
    assert "--fmad=false" in found.advice
    assert "off-by-one" in found.advice


@pytest.mark.parametrize("shapes", ["(3, 4), (4, 3)", "(4,), (3,)", "(461,), (230,)", "(461, 1), (460,)"])
def test_other_shapes_are_a_plain_bug(shapes):
    found = hint(f"AssertionError: (shapes {shapes} mismatch)")
    assert (found.kind, found.title) == (None, "fix the shapes")


@pytest.mark.parametrize(
    "text",
    [
        "RuntimeError: CUDA error: an illegal memory access was encountered",
        "assert nan == 1.0 ± 1.0e-06",
        "assert 1.25 == 1.0 ± 1.0e-06",
        "assert 1e-20 == 0.0",
        "AssertionError: Tensor-likes are not close!",
        "AssertionError: Max relative difference: 1e-5\n x: array([1.], dtype=float64)",
    ],
)
def test_no_numeric_fix_without_evidence_of_rounding(text):
    assert hint(text).kind is None


@pytest.mark.parametrize("kind", Kind)
def test_no_hint_says_flaky_or_repeats_the_text(kind):
    marker = "@someone"
    facts = Facts(max_rel=1e-5, dtype=marker, device=marker, file=marker)
    found = hint_for(Diagnosis(kind, facts, marker, marker))
    assert found.advice
    assert marker not in found.title + found.advice
    assert "flak" not in found.title + found.advice
