import pytest

from analyzers.causes.scopes import Scope
from analyzers.fixes.bounds import headroom, size_bounds
from analyzers.fixes.candidates import RoundingFault
from analyzers.fixes.hints import why_no_patch
from analyzers.investigations import Cause
from tests.analyzers.fixes.writing import FLOAT32, best, body, candidates, failing, patches
from tests.support.evidence import EPS, check

EXACT = {"atol": 0, "error": 1.5 * EPS}
FOUR = "4 * np.finfo(np.float32).eps"
AS_FLOAT = "4 * float(np.finfo(np.float32).eps)"
LIMIT = {"limit": 1e-6}
BY_DTYPE = {"fault": {"by_dtype": True}, "scope": FLOAT32}


@pytest.mark.parametrize(
    ("api", "fields", "old", "new"),
    [
        ("assert_allclose", {}, "assert_allclose(a, b, atol=1e-6)", "assert_allclose(a, b, atol=5e-6)"),
        (
            "assert_allclose",
            {},
            "f.assert_allclose(a, b, 0, 0.000001)",
            "b, 40 * np.finfo(np.float32).eps, 0.0",
        ),
        ("assert_allclose", {"rtol": 1e-7, "atol": 0}, "assert_allclose(a, b)", "(a, b, rtol=5e-6)"),
        ("allclose", {"rtol": 1e-6, "atol": 0}, "assert a.allclose(b, 1e-6)", "a.allclose(b, 5e-6)"),
        ("math.isclose", {"rtol": 1e-9, "atol": 0}, "assert isclose(a, b)", "isclose(a, b, rel_tol=5e-6)"),
        ("assert_close", {"rtol": 1.3e-6}, "assert_close(a, b)", "assert_close(a, b, rtol=4e-6, atol=1e-6)"),
        (
            "assertEqual",
            {"rtol": 1.3e-6},
            "self.assertEqual(a, b)",
            "assertEqual(a, b, rtol=4e-6, atol=1e-6)",
        ),
        ("gradcheck", {"rtol": 1e-7}, "assert gradgradcheck(f, x, atol=1e-6)", "(f, x, atol=5e-6)"),
        ("approx", {}, "assert a == approx(b, abs=1e-6)", "approx(b, abs=5e-6)"),
        (
            "approx",
            {"rtol": 1e-6, "atol": 1e-12, "near_zero": True},
            "assert a == approx(b)",
            "rel=1e-6, abs=5e-6)",
        ),
        ("==", EXACT, "assert a == b, 'why'", f"assert a == pytest.approx(b, rel={AS_FLOAT}, abs=0), 'why'"),
        (
            "==",
            {**EXACT, "library": "numpy"},
            "assert (a == b).all()",
            f"np.isclose(a, b, rtol={FOUR}, atol=0).all()",
        ),
        ("array_equal", EXACT, "assert np.array_equal(a, b)", f"np.allclose(a, b, rtol={FOUR}, atol=0)"),
        (
            "assert_equal",
            EXACT,
            "t.assert_equal(a, b, err_msg='x')",
            f"t.assert_allclose(a, b, rtol={FOUR}, err",
        ),
        ("assertEqual", {"atol": 0}, "self.assertEqual(a, b)", "self.assertAlmostEqual(a, b, delta=5e-6)"),
        ("assertAlmostEqual", {}, "self.assertAlmostEqual(a, b, delta=1e-6)", "(a, b, delta=5e-6)"),
        ("assertAlmostEqual", {"atol": 5e-7}, "self.assertAlmostEqual(a, b, places=6)", "(a, b, places=5)"),
        (
            "assert_array_almost_equal",
            {"atol": 1.5e-6},
            "assert_array_almost_equal(a, b)",
            "(a, b, decimal=5)",
        ),
        ("assert_array_max_ulp", {"rtol": 8 * EPS, "atol": 0}, "assert_array_max_ulp(a, b, 8)", "(a, b, 50)"),
        ("<", LIMIT, "assert error < 1e-6", "assert error < 5e-6"),
        ("<", LIMIT, "assert n < 9 and 1e-6 > error", "assert n < 9 and 5e-6 > error"),
        ("<", LIMIT, "assert error <= 2 * naive.max()", "assert error <= 10 * naive.max()"),
        ("assertLess", LIMIT, "self.assertLess(e, x + y)", "self.assertLess(e, 5 * (x + y))"),
    ],
)
def test_each_style_of_check_gets_its_smallest_edit(api, fields, old, new):
    [line] = best(body(old), api=api, **fields)
    assert new in line


def test_digits_give_way_to_a_tolerance_where_one_fewer_would_be_too_blind():
    source = """
        from numpy.testing import assert_almost_equal, assert_raises
        def test_it():
            assert_almost_equal(a, b, 6)  #!
    """
    assert best(source, api="assert_almost_equal", error=1.6e-6, atol=1.5e-6) == [
        "from numpy.testing import assert_allclose, assert_raises",
        "assert_allclose(a, b, rtol=3e-6, atol=1.5e-6)",
    ]


def test_values_near_zero_get_a_small_atol_and_not_a_huge_rtol():
    found = best(body("assert_allclose(a, b, rtol=1e-5)"), rtol=1e-5, atol=0, near_zero=True)
    assert found == ["assert_allclose(a, b, rtol=1e-5, atol=5e-6)"]


def test_values_of_any_size_with_some_near_zero_get_an_atol_in_proportion_to_the_largest():
    small = {"scale": 0.01, "largest_error": 2e-8, "atol_needed": 5e-8}
    fields = {"rtol": 1e-7, "atol": 0, "near_zero": True, "size": 9, "others": [small] * 2}
    assert ["assert_allclose(a, b, atol=5e-6 * abs(b).max())"] in patches(
        body("assert_allclose(a, b)"), **fields
    )


def test_a_heavy_tail_gets_more_headroom():
    shares = [(rank + 1) / 1000 for rank in range(1000)]
    tails = (
        [1 - share for share in shares],
        [share**-0.1 for share in shares],
        [1 / share for share in shares],
    )
    light, middling, heavy = map(headroom, tails)
    assert 2.5 == light < middling < heavy == 7


def test_errors_that_grow_with_the_values_get_a_relative_bound():
    checks = [check(3 * EPS * size, size, rtol_needed=7.5 * EPS) for size in (1.0, 100.0, 1e4)]
    assert (size_bounds(checks, "float32")[0].rtol, size_bounds(checks, "float32")[0].atol) == (9e-7, None)


def test_one_literal_for_several_dtypes_gets_a_branch_above_the_check():
    assert best(body("assert_allclose(a, b, atol=1e-6)"), near_zero=True, **BY_DTYPE) == [
        "atol = 1e-6",
        "if dtype == np.float32:",
        "atol = 5e-6",
        "assert_allclose(a, b, atol=atol)",
    ]


def test_one_variable_for_several_dtypes_gets_a_branch_below_it():
    source = body("atol = 1e-6", "assert_allclose(a, b, atol=atol)")
    assert best(source, near_zero=True, **BY_DTYPE) == ["if dtype == np.float32:", "atol = 5e-6"]


def test_a_new_term_for_several_dtypes_is_stated_in_each_one_s_epsilon():
    found = best(body("assert_allclose(a, b)"), rtol=1e-7, atol=0, near_zero=True, **BY_DTYPE)
    assert found == ["assert_allclose(a, b, atol=50 * np.finfo(dtype).eps)"]


def test_the_other_dtypes_keep_defaults_that_the_call_does_not_spell_out():
    assert best(body("assert_close(a, b)"), api="assert_close", rtol=1.3e-6, **BY_DTYPE) == [
        "tolerances = {}",
        "if dtype == np.float32:",
        'tolerances = {"rtol": 4e-6, "atol": 1e-6}',
        "assert_close(a, b, **tolerances)",
    ]


@pytest.mark.parametrize(
    ("scope", "new"),
    [
        ({"callee_parameters": ("*", "rtol", "atol")}, "rtol=5e-6"),
        ({"callee_takes_any_keyword": True}, "rtol=5e-6"),
        ({"callee_parameters": ("x", "y", "tol"), "callee_numbers": {"tol": 1e-6}}, "tol=5e-6"),
    ],
)
def test_an_installed_helper_is_given_the_bound(scope, new):
    assert best(body("check_same(a, b)"), rtol=1e-6, atol=0, scope=scope) == [f"check_same(a, b, {new})"]


def test_the_bound_goes_to_the_call_of_a_shared_helper_before_the_helper_itself():
    source = """
        def is_close(a, b, floor=1.0, eps2=1e-6):
            return norm(a - b) / (norm(a) + floor) < eps2  #!
        def test_it():
            assert is_close(f(x), g(x))  #!
        def test_other():
            assert is_close(1, 1)
    """
    scopes = (Scope(numbers={"eps2": 1e-6}), Scope())
    assert best(source, api="<", limit=1e-6, scopes=scopes) == ["assert is_close(f(x), g(x), eps2=5e-6)"]


def test_a_helper_that_hands_its_keywords_on_gets_the_bound():
    source = """
        def check(a, b, **options):
            assert_allclose(a, b, **options)  #!
        def test_it():
            check(f(x), g(x))  #!
    """
    assert best(source, rtol=1e-7, atol=0) == ["check(f(x), g(x), rtol=5e-6)"]


def reason(source, **fields):
    sources, found = candidates(source, **fields)
    assert not found
    _, failed = failing(source, **fields)
    return why_no_patch(sources, RoundingFault(Cause.TOLERANCE, failed, [failed], "float32"))


def test_where_no_patch_is_written_the_reason_is_given():
    assert "over 1%" in reason(body("assert_allclose(a, b)"), error=0.02)
    assert "inside `check_same`" in reason(body("check_same(a, b)"), scope={"callee_parameters": ("x", "y")})
    assert "doctest" in reason(body("pass"), api="doctest")
    assert "could not be read" in reason(body("assert_allclose(a, b"))


def test_an_assert_in_the_code_under_test_is_never_loosened():
    source = "def solve(tol):\n    assert residual < tol  #!\ndef test_it():\n    solve(tol=1e-6)  #!\n"
    inner, outer = failing(source)[1].site
    assert "code under test" in reason(
        source, api="<", limit=1e-6, site=(inner._replace(file="ops.py"), outer)
    )
