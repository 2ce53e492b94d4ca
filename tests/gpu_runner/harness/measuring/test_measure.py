"""The measure probe, in a real worker. Starting one is the cost, so each test asks it much."""

import pytest

from tests.support.instruments import instruments_for
from tests.support.trials import Project

# Each is 3 off where 4 is allowed.
STYLES = [
    "np.testing.assert_allclose(a, b, rtol=0, atol=4)",
    "assert_allclose(actual=a, desired=b, rtol=0.04)",
    "assert np.allclose(a, b, 0, 4)",
    "assert np.isclose(a, b, rtol=0, atol=4).all()",
    "assert math.isclose(103.0, 100.0, abs_tol=4)",
    "assert a == pytest.approx(b, abs=4)",
    "assert {'mean': 103.0} == pytest.approx({'mean': 100.0}, abs=4)",
    "assert pytest.approx([100.0], rel=0.04) == [103.0]",
    "self.assertAlmostEqual(103.0, 100.0, delta=4)",
    "self.assertLess(np.abs(a - b).max(), 4)",
    "self.assertTrue(np.all(abs(a - b) <= 0.04 * b))",
    "np.testing.assert_(np.all(abs(a - b) < 4) == True)",
    "assert bool((abs(a - b) > 4).any()) is False",
    "error = np.linalg.norm(a - b) / np.linalg.norm(b); assert error < 0.04",
    "assert 4 > abs(a[0] - b[0])",
    "assert 96 < a[0] < 104",
    "ok = np.allclose(a, b, 0, 4); assert ok",
    "np.testing.assert_allclose([a[:1], a[1:]], [b[:1], b[1:]], 0, 4)",
    "assert abs(a - b).max() <= 2 * abs(b + 2 - b).max()",
    "functools.partial(assert_allclose, rtol=0.04)(a, b)",
    "helpers.check(a, b)",
]
HELPERS = """
    def check(a, b):
        if abs(a - b).max() > 4:
            raise AssertionError("far")
"""


def measure(project, seeds=(0,), test="test_it", plan=(), mode="checks"):
    with instruments_for(project.subject(test)) as instruments:
        instruments.discover(seeds[:1])
        project.log.write_text("")
        return instruments.observe(seeds, 1, plan, mode=mode)


@pytest.fixture
def styles(tmp_path):
    source = "import functools, math, helpers, numpy as np\nfrom numpy.testing import assert_allclose\n"
    source += "class Test(unittest.TestCase):\n    def test_it(self):\n"
    lines = ["a, b = np.float32([103, 103]), np.float32([100, 100])", *STYLES]
    return Project(tmp_path, source + "".join(f"        {line}\n" for line in lines), helpers=HELPERS)


def test_every_style_of_check_gives_its_margin_and_both_sides_and_feels_an_injected_error(styles):
    [seen] = measure(styles, test="Test::test_it")
    checks = sorted(seen.checks, key=lambda check: check.site[-1].line)
    assert not seen.failed
    assert [(round(c.margin, 3), c.actual, c.desired) for c in checks] == [(0.75, 103, 100)] * len(STYLES)
    assert (checks[0].dtype, checks[0].ulps) == ("float32", 3 * 2**17)
    assert [frame.function for frame in checks[-1].site] == ["check", "test_it"]

    places = [{"site": [frame[:2] for frame in c.site], "difference": c.difference} for c in checks]
    variants = [{"inject": {**place, "relative": 0.02, "absolute": 0}} for place in places]
    injected = measure(styles, [0] * len(variants), "Test::test_it", plan=variants)
    assert [one.culprits[0].site for one in injected] == [check.site for check in checks]


def test_measuring_changes_no_verdict(tmp_path):
    source = """
        import numpy as np
        class Base:
            def size(self):
                return 2
        class Odd(Base):
            def size(self):
                return super().size() - 1
        @pytest.mark.filterwarnings("error")
        def test_it():
            with np.errstate(all="raise"):
                np.testing.assert_allclose([np.nan, np.inf, 1e-290], [np.nan, np.inf, 1e-290])
                np.testing.assert_equal({"a": [None]}, {"a": [None]})
                np.testing.assert_allclose([], [])
            with pytest.raises(AssertionError):
                np.testing.assert_allclose(1, 2)
            assert "a" < "b" and {1} - {1} == set() and Odd().size() == 1
            assert not np.allclose(1, 2)
            assert 1 > 2 or 3 > 2
    """
    [seen] = measure(Project(tmp_path, source))
    assert not seen.failed
    assert not any(check.failed for check in seen.checks)


def test_float64_keeps_the_data_and_reaches_a_dtype_that_the_code_names(tmp_path):
    source = """
        import numpy as np, ops
        def test_it():
            x = np.random.default_rng().random(3, dtype=np.float32)
            y = np.random.rand(3).astype("float32")
            total = ops.total(x, y)
            see(x, y, str(total.dtype))
            assert total.dtype == np.float32
            np.testing.assert_equal(total.dtype, np.float32)
    """
    ops = "import numpy as np\ndef total(x, y):\n    return np.cumsum(x + y, dtype=np.float32)\n"
    project = Project(tmp_path, source, ops=ops)
    plain, seen = measure(project, [0, 0], plan=[{}, {"kind": "float64", "forgive": "all"}], mode="float64")
    before, wide = project.seen
    assert (before[:2], before[2], wide[2]) == (wide[:2], "float32", "float64")
    assert (plain.failed, seen.failed, seen.leak, seen.demotion) == (
        False,
        False,
        None,
        ("float32", "ops.py", 3),
    )


def test_float64_names_an_operation_that_stays_narrow(tmp_path):
    source = """
        import numpy as np
        from scipy.linalg import blas
        def test_it():
            blas.sgemv(1, np.ones((2, 2), "f4"), np.ones(2, "f4"))
    """
    [seen] = measure(Project(tmp_path, source), plan=[{"kind": "float64"}], mode="float64")
    assert seen.leak[:2] == ("blas.sgemv", "test_it.py")


def test_a_check_that_a_loop_or_a_subclass_runs_for_several_dtypes_is_noticed(tmp_path):
    source = """
        import numpy as np
        def test_loop():
            for dtype in ("float32", "float64"):
                np.testing.assert_allclose(np.ones(1, dtype), 1)
        class TestSingle:
            dtype = np.float32
            def test_it(self):
                np.testing.assert_allclose(np.ones(1, self.dtype), 2)
        class TestHalf(TestSingle):
            dtype = np.float16
    """
    project = Project(tmp_path, source)
    [looped], [inherited] = measure(project, test="test_loop"), measure(project, test="TestHalf::test_it")
    assert looped.by_dtype
    assert inherited.by_dtype
    assert inherited.culprits[0].scopes[0].dtypes == {"self.dtype": ("numpy", "float16")}


@pytest.mark.parametrize("draw", ["np.random.uniform", "uniform", "MADE_AT_IMPORT.uniform", "helpers.draw"])
def test_a_perturb_moves_draws_by_a_few_ulp_and_keeps_their_ties(tmp_path, draw):
    source = f"""
        import helpers, numpy as np
        from numpy.random import uniform
        MADE_AT_IMPORT = np.random.default_rng()
        def test_it():
            see({draw}(1, 2, 300).astype(np.float16))
    """
    project = Project(
        tmp_path, source, helpers="import numpy\ndraw = lambda *a: numpy.random.RandomState().uniform(*a)"
    )
    perturb = {"kind": "perturb", "amount": 4 * 2.0**-10, "dtype": "float16", "salt": 1}
    measure(project, [0, 0], plan=[{}, perturb], mode="perturb_arguments")
    [plain], [perturbed] = project.seen
    moves = [abs(after - before) * 2**10 for before, after in zip(plain, perturbed, strict=True)]
    assert 2 <= max(moves) <= 8
    assert len(set(zip(plain, perturbed, strict=True))) == len(set(plain)) < 300


def test_an_altered_trial_gets_past_earlier_checks_to_the_one_in_focus(tmp_path):
    source = """
        def test_it():
            x = random.random()
            assert str(x) == "0.8444218515250481"
            for expected in (x, x, 2):
                assert x == expected
    """
    project = Project(tmp_path, source)
    [failing] = measure(project)[0].culprits
    assert (failing.occurrence, failing.residuals[:2]) == (2, (0, 0))

    focus = {"site": failing.site, "occurrence": 2, "index": 0, "signed": True, "difference": None}
    perturb = {
        "kind": "perturb",
        "amount": 1e-3,
        "dtype": "float64",
        "salt": 1,
        "focus": focus,
        "forgive": "all",
    }
    [perturbed] = measure(project, plan=[perturb], mode="perturb_arguments")
    assert 0 < abs(perturbed.followed.actual - failing.actual) <= 1e-3


def test_a_seeds_second_turn_shows_the_check_that_its_first_failure_hid(tmp_path):
    source = "def test_it():\n    assert 0.1 + 0.2 == 0.3\n    assert 1.0 < 0.5\n    assert 1.0 > 0.5\n"
    first, second = measure(Project(tmp_path, source), [0, 0], plan=[{"forgive": "known"}])
    assert [len(seen.culprits) for seen in (first, second)] == [1, 2]
    assert [check.api for check in second.culprits if check.first] == ["=="]


def test_a_comparison_that_a_test_case_registers_for_a_type_is_read_with_its_own_bound(tmp_path):
    source = """
        import numpy as np
        class Test(unittest.TestCase):
            def assertArraysEqual(self, first, second, msg=None):
                if abs(first - second).max() > 4:
                    raise self.failureException("far")
            def test_it(self):
                self.addTypeEqualityFunc(np.ndarray, self.assertArraysEqual)
                self.assertEqual(np.array([103.0]), np.array([100.0]))
    """
    [seen] = measure(Project(tmp_path, source), test="Test::test_it")
    assert [check.margin for check in seen.checks] == [0.75]
