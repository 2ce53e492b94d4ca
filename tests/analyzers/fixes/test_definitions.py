import pytest

from tests.analyzers.fixes.writing import FLOAT32, best, body, candidates, patches

CHECK = "assert_allclose(a, b, atol=tol)"
OTHER = "def test_other():\n    assert_allclose(c, d, atol=TOL)\n"


def widened(source, by_dtype=False, **fields):
    return best(source, near_zero=True, fault={"by_dtype": by_dtype, **fields.pop("fault", {})}, **fields)


@pytest.mark.parametrize(
    ("lines", "new"),
    [
        (["tol = 1e-6 if dtype == np.float32 else 1e-12"], "tol = 5e-6 if dtype == np.float32 else 1e-12"),
        (
            ["if dtype in (np.float32, np.complex64):", "    tol = 1e-6", "else:", "    tol = 1e-9"],
            "tol = 5e-6",
        ),
        (["tol = 1e-06", "if dtype is np.float64:", "    tol = 1e-9"], "tol = 5e-06"),
        (["if is_single(dtype):", "    tol = 1e-6", "else:", "    tol = 1e-9"], "tol = 5e-6"),
        (
            ["tol = {np.float64: 1e-9, np.single: 1e-6}[dtype]"],
            "tol = {np.float64: 1e-9, np.single: 5e-6}[dtype]",
        ),
        (
            ["_, tol = {'f4': (0, 1e-6), 'f8': (0, 0)}[dtype]"],
            "_, tol = {'f4': (0, 5e-6), 'f8': (0, 0)}[dtype]",
        ),
        (["eps = np.finfo(dtype).eps", "tol = 2 * n * eps"], "tol = 10 * n * eps"),
        (["eps = np.finfo(dtype).eps", "tol = n * eps"], "tol = 5 * n * eps"),
    ],
)
def test_a_bound_by_dtype_changes_in_the_branch_that_was_taken(lines, new):
    scope = {**FLOAT32, "numbers": {"tol": 1e-6}}
    found = widened(body(*lines, CHECK), by_dtype=True, scope=scope)
    assert found == [new]


@pytest.mark.parametrize(
    ("decorator", "new"),
    [
        ('@pytest.mark.parametrize("n, tol", [(3, 1e-6), (7, 1e-6)])', "[(3, 1e-6), (7, 5e-6)]"),
        ('@mark.parametrize(["n", "tol"], [param(7, 1e-6, id="x"), (3, 1e-6)])', "[param(7, 5e-6, id"),
        ("@parameterized.expand([(3, 1e-6), (7, 1e-6)])", "[(3, 1e-6), (7, 5e-6)]"),
        ('@parameterized.named_parameters(("a", 7, 1e-6), ("b", 3, 1e-6))', '("a", 7, 5e-6), ("b", 3, 1e-6)'),
        ('@parameterized.parameters({"n": 3, "tol": 1e-6}, dict(n=7, tol=1e-6))', "dict(n=7, tol=5e-6)"),
        ('ROWS = [(3, 1e-6), (7, 1e-6)]\n@pytest.mark.parametrize("n,tol", ROWS)', "[(3, 1e-6), (7, 5e-6)]"),
    ],
)
def test_only_the_failing_row_changes(decorator, new):
    source = body(CHECK, head=f"{decorator}\ndef test_it(n, tol):")
    [line] = widened(source, scope={"numbers": {"n": 7, "tol": 1e-6}})
    assert new in line


def test_a_loop_s_row_changes():
    source = body("for kind, tol in [('sum', 1e-6), ('mean', 1e-6)]:", f"    {CHECK}")
    found = widened(source, scope={"labels": {"kind": "mean"}})
    assert found == ["for kind, tol in [('sum', 1e-6), ('mean', 5e-6)]:"]


def test_a_class_attribute_changes_in_the_subclass_that_failed():
    source = """
        class Base:
            tol = 1e-6
            def test_it(self):
                assert_allclose(a, b, atol=self.tol)  #!
        class TestDouble(Base):
            tol = 1e-12
        class TestSingle(Base):
            def setup_method(self):
                self.tol = 1e-6
    """
    assert widened(source, by_dtype=True, scope={"classes": ("TestSingle", "Base")}) == ["self.tol = 5e-6"]


def test_a_constant_changes_unless_other_tests_share_it():
    source = "TOL = 1e-6\n" + body("assert_allclose(a, b, atol=TOL)")
    assert widened(source) == ["TOL = 5e-6"]
    found = patches(source + OTHER, near_zero=True)
    assert found[0] == ["assert_allclose(a, b, atol=5 * TOL)"]
    assert ["TOL = 5e-6"] in found


def test_a_shared_table_changes_for_the_failing_dtype():
    source = "TOL = {'float32': dict(atol=1e-6), 'float64': {}}\n" + body(
        "assert_allclose(a, b, **TOL[dtype])"
    )
    found = widened(source + OTHER, by_dtype=True, scope=FLOAT32)
    assert found == ["TOL = {'float32': dict(atol=5e-6), 'float64': {}}"]


def test_keywords_that_tests_share_are_overridden_at_the_one_call():
    source = 'TOL = {"atol": 1e-6}\n' + body("assert_allclose(a, b, **TOL)") + OTHER
    assert widened(source) == ['assert_allclose(a, b, **{**TOL, "atol": 5e-6})']


def test_a_tolerance_that_the_code_under_test_gets_too_stays():
    assert widened(body("tol = 1e-6", "a = solve(x, tol=tol)", CHECK)) == [
        "assert_allclose(a, b, atol=5 * tol)"
    ]


@pytest.mark.parametrize(("now", "new"), [("2e-6", "5e-6"), ("9e-6", "9e-6")])
def test_a_bound_that_an_earlier_patch_raised_is_neither_compounded_nor_tightened(now, new):
    _, found = candidates(body(f"tol = {now}", CHECK), near_zero=True, scope={"numbers": {"tol": 1e-6}})
    assert f"tol = {new}\n" in found[0].texts["test_it.py"]


def test_a_tolerance_that_the_test_sets_on_its_class_changes_there():
    source = body("self.eps = 1e-6", "self.assertEqual(a, b)", head="def test_it(self):")
    assert best(source, api="assertEqual", atol=0, size=9) == ["self.eps = 5e-6"]


def test_a_bound_that_was_multiplied_in_place_gets_a_new_factor():
    source = body("tol = 1e-7", "tol *= 10", CHECK)
    assert widened(source, scope={"numbers": {"tol": 1e-6}}) == ["tol *= 50"]
