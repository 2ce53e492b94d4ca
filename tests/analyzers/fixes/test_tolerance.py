import pytest

from analyzers.causes.scopes import Scope
from analyzers.fixes.bounds import NewBound, size_bounds
from analyzers.fixes.candidates import RoundingFault, rounding_candidates
from analyzers.fixes.source import Sources
from analyzers.fixes.tolerance import retolerate
from analyzers.investigations import Cause
from tests.support.evidence import EPS, check, marked, new_lines

RELATIVE = NewBound("float32", 4, None, 3.0)
ABSOLUTE = NewBound("float32", None, 2e-6, 3.0)
FOUR = "4 * np.finfo(np.float32).eps"
AS_FLOAT = "4 * float(np.finfo(np.float32).eps)"


def patched(source, bound=RELATIVE, by_dtype=False, has_siblings=False, **fields):
    sources, failing = marked(source, **fields)
    return [
        new_lines(sources, text) for _, text in retolerate(sources, failing, bound, by_dtype, has_siblings)
    ]


def one_line(line, bound=RELATIVE, **fields):
    source = f"import numpy as np\nimport pytest\ndef test_it():\n    {line}  #!\n"
    [[new]] = patched(source, bound, **fields)
    return new


@pytest.mark.parametrize(
    ("api", "fields", "old", "new"),
    [
        ("assert_allclose", {}, "assert_allclose(a, b, 0, 1e-6)", f"assert_allclose(a, b, {FOUR}, 1e-6)"),
        ("allclose", {}, "assert np.allclose(a, b)", f"assert np.allclose(a, b, rtol={FOUR})"),
        ("math.isclose", {}, "assert isclose(a, b)", f"assert isclose(a, b, rel_tol={FOUR})"),
        ("assert_close", {"atol": 1e-5}, "assert_close(a, b)", f"assert_close(a, b, rtol={FOUR}, atol=1e-5)"),
        ("approx", {}, "assert a == approx(b, abs=1)", f"assert a == approx(b, abs=1, rel={AS_FLOAT})"),
        ("==", {}, "assert a == b, 'why'", f"assert a == pytest.approx(b, rel={AS_FLOAT}, abs=0), 'why'"),
        (
            "==",
            {"library": "numpy"},
            "assert (a == b).all()",
            f"assert np.isclose(a, b, rtol={AS_FLOAT}, atol=0).all()",
        ),
        ("array_equal", {}, "assert np.array_equal(a, b)", f"assert np.allclose(a, b, rtol={FOUR}, atol=0)"),
        (
            "assert_array_equal",
            {},
            "np.testing.assert_array_equal(a, b, err_msg='x')",
            f"np.testing.assert_allclose(a, b, err_msg='x', rtol={FOUR})",
        ),
        (
            "assert_almost_equal",
            {"atol": 1.5e-5},
            "np.testing.assert_almost_equal(a, b, 5)",
            f"np.testing.assert_allclose(a, b, rtol={FOUR}, atol=1.5e-5)",
        ),
        (
            "assertAlmostEqual",
            {"atol": 5e-4},
            "self.assertAlmostEqual(a, b, places=3)",
            f"self.assertAlmostEqual(a, b, delta=0.0005 + {FOUR} * abs(b))",
        ),
        (
            "<",
            {"limit": 1e-6, "atol": 1e-6, "difference_at": ("test_it.py", 4)},
            "assert abs(a - b) < 1e-6",
            f"assert abs(a - b) < 1e-6 + {FOUR} * abs(b)",
        ),
        ("<", {"limit": 1e-6}, "assert error < 1e-6", "assert error < 3e-6"),
        ("<", {"limit": 1e-6}, "assert tol > error", "assert 3 * tol > error"),
        ("assertLess", {"limit": 1e-6}, "self.assertLess(e, x + y)", "self.assertLess(e, 3 * (x + y))"),
    ],
)
def test_each_style_of_check_gets_a_relative_bound(api, fields, old, new):
    assert one_line(old, api=api, **fields) == new


def test_an_absolute_term_keeps_the_relative_default_of_approx():
    new = one_line("assert a == approx(b)", ABSOLUTE, api="approx", rtol=1e-6)
    assert new == "assert a == approx(b, rel=1e-6, abs=2e-6)"


def test_a_call_over_several_lines_keeps_its_layout_and_comments():
    source = """
        def test_it():
            assert_allclose(  #!
                a,  # ours
                b,
                rtol=1e-5,  # tight
            )
    """
    sources, failing = marked(source)
    [(_, text)] = retolerate(sources, failing, ABSOLUTE, False, False)
    assert text == sources.texts["test_it.py"].replace("# tight\n", "# tight\n        atol=2e-6,\n")


def test_line_ends_and_a_byte_order_mark_survive():
    sources, failing = marked("def test_it():\n    assert_allclose(a, b)  #!\n")
    windows = "\ufeff" + sources.texts["test_it.py"].replace("\n", "\r\n")
    [(_, text)] = retolerate(Sources({"test_it.py": windows}), failing, ABSOLUTE, False, False)
    assert text == windows.replace("a, b", "a, b, atol=2e-6")


def test_imports_follow_the_new_check():
    source = """
        from numpy.testing import assert_array_equal
        def test_it():
            assert_array_equal(a, b)  #!
    """
    assert patched(source, api="assert_array_equal") == [
        ["from numpy.testing import assert_allclose", "assert_allclose(a, b, rtol=5e-7)"]
    ]


def test_the_bound_goes_to_the_call_of_a_helper_before_the_helper_itself():
    source = """
        def check(a, b, rtol=1e-7):
            assert_allclose(a, b, rtol=rtol)  #!
        def test_it():
            check(f(x), g(x))  #!
    """
    scopes = (Scope(), Scope(callee_parameters=("a", "b", "rtol")))
    assert patched(source, scopes=scopes) == [
        ["check(f(x), g(x), rtol=5e-7)"],
        ["assert_allclose(a, b, rtol=max(rtol, 5e-7))"],
    ]


def test_a_test_for_several_dtypes_changes_for_the_failing_one_alone():
    scopes = (Scope(dtypes={"dtype": ("numpy", "float32")}),)
    new = one_line("assert_allclose(a, b, rtol=RTOL[dtype])", by_dtype=True, scopes=scopes)
    assert new == f"assert_allclose(a, b, rtol={FOUR} if dtype == np.float32 else RTOL[dtype])"


def test_an_assert_in_the_code_under_test_is_never_loosened():
    sources, failing = marked("def solve():\n    assert residual < 1e-6  #!\n", api="<", limit=1e-6)
    failing = check(
        2e-6, api="<", limit=1e-6, site=(failing.site[0]._replace(file="ops.py"),), scopes=(Scope(),)
    )
    assert not list(
        retolerate(Sources({"ops.py": sources.texts["test_it.py"]}), failing, RELATIVE, False, False)
    )


def test_errors_that_grow_with_the_values_get_a_relative_bound_under_ten_times_their_size():
    checks = [check(3 * EPS * size, size, rtol_needed=7.5 * EPS) for size in (1.0, 100.0, 1e4)]
    best = size_bounds(checks, "float32")[0]
    assert (best.epsilons, best.atol) == (8, None)


def test_values_near_zero_get_a_small_atol_and_not_a_huge_rtol():
    checks = [check(2 * EPS, rtol=1e-5, rtol_needed=0.3, atol_needed=5 * EPS)] * 3
    best = size_bounds(checks, "float32")[0]
    assert (best.epsilons, best.atol) == (None, 6e-7)


def test_an_atol_allows_for_errors_that_only_elements_away_from_zero_have_shown_so_far():
    checks = [check(2 * EPS, rtol=1e-4, rtol_needed=0.3, atol_needed=2 * EPS)] * 3
    assert size_bounds(checks, "float32")[0].atol == 6e-7


def test_keywords_that_tests_share_are_overridden_at_the_one_call():
    assert one_line("assert_allclose(a, b, **TOL)") == f'assert_allclose(a, b, **{{**TOL, "rtol": {FOUR}}})'


@pytest.mark.parametrize(
    ("api", "old", "new"),
    [
        ("assert_close", "assert_close(a, b)", '**({"rtol": 0.001, "atol": 2e-6} if t == "half" else {}))'),
        ("allclose", "allclose(a, b, **TOL[t])", '**({**TOL[t], "atol": 2e-6} if t == "half" else TOL[t]))'),
        ("assertAlmostEqual", "self.assertAlmostEqual(a, b, P[t])", "else 0.5 * 10.0 ** -P[t])"),
        ("assert_allclose", "helper(a, b)", '**({"atol": 2e-6} if t == "half" else {}))'),
    ],
)
def test_the_other_dtypes_keep_bounds_that_the_call_does_not_spell_out(api, old, new):
    parameters = ("a", "b", "atol") if "helper" in old else ()
    scopes = (Scope(dtypes={"t": ("str", "half")}, callee_parameters=parameters),)
    old = old.replace("helper", "check_close")
    assert one_line(old, ABSOLUTE, api=api, rtol=1e-3, by_dtype=True, scopes=scopes).endswith(new)


def test_the_failing_dtype_can_be_named_in_a_file_that_does_not_import_numpy():
    source = "def test_it():\n    assert_allclose(a, b)  #!\n"
    [[new]] = patched(source, ABSOLUTE, by_dtype=True, scopes=(Scope({"a": "numpy"}),))
    assert new == 'assert_allclose(a, b, atol=2e-6 if a.dtype == "float32" else 0)'


def test_a_helper_that_hands_its_keywords_on_gets_the_bound_and_never_tightens_it_for_other_callers():
    source = """
        def check(a, b, **options):
            assert_allclose(a, b, **options)  #!
        def test_it():
            check(f(x), g(x))  #!
    """
    scopes = (Scope(), Scope(callee_parameters=("a", "b"), callee_takes_any_keyword=True))
    assert patched(source, ABSOLUTE, scopes=scopes) == [
        ["check(f(x), g(x), atol=2e-6)"],
        ['assert_allclose(a, b, **{**options, "atol": max(options.get("atol", 0), 2e-6)})'],
    ]


def test_a_bound_for_one_dtype_that_is_sized_again_keeps_one_branch():
    scopes = (Scope(dtypes={"t": ("str", "f4")}),)
    new = one_line(
        'assert_allclose(a, b, atol=1e-6 if t == "f4" else 0)', ABSOLUTE, by_dtype=True, scopes=scopes
    )
    assert new == 'assert_allclose(a, b, atol=2e-6 if t == "f4" else 0)'


@pytest.mark.parametrize(("error", "is_offered"), [(0.001, True), (0.02, False)])
def test_no_float32_tolerance_of_over_a_percent_is_offered(error, is_offered):
    sources, failing = marked("def test_it():\n    assert_allclose(a, b)  #!\n")
    fault = RoundingFault(Cause.TOLERANCE, failing, [check(error, rtol_needed=2.5 * error)], "float32")
    assert bool(list(rounding_candidates(sources, fault))) is is_offered
