"""Tests as people write them. Each style has one flake or one bug, and must get its cause."""

import pytest

from gpu_runner.investigation.investigate import investigate
from tests.support.trials import Project

OPS = """
    import numpy as np
    def totals(x):
        return x[:, ::2].sum(axis=1) + x[:, 1::2].sum(axis=1)
    def cosine(x):
        return (x @ x) / (np.linalg.norm(x) * np.linalg.norm(x))
    def ramp(x):
        return np.maximum(x, 0)
    def numeric_gradient(function, x, step=0.01):
        return (function(x + step) - function(x - step)) / (2 * step)
    def unit(x):
        return x / np.sqrt(x @ x + 1e-6)
    def spread(x):
        return (x * x).mean() - x.mean() ** 2
    def sums_by_group(values, groups):
        out = np.empty(4)
        for group in set(groups.tolist()):
            out[group] = values[groups == group].sum()
        return out
    def scaled_variance(y):
        return np.maximum(y.var(), 1e-3 if y.dtype == np.float32 else 1e-30)
    def running_total(rows):
        total = np.zeros_like(rows[0])
        for row in rows:
            total += row
        return total
"""
IMPORTS = "    import numpy as np, ops\n"


def run(tmp_path, source, test="test_it", **settings):
    project = Project(tmp_path, source.replace("\n", "\n" + "    " + IMPORTS, 1), ops=OPS)
    return investigate(project.subject(test, **settings), budget=3000)


def added(result):
    assert result.fix.proven
    return [line[1:].strip() for line in result.fix.patch.splitlines() if line[:1] == "+" != line[1:2]]


def test_a_method_that_a_decorator_copies_under_other_names(tmp_path):
    source = """
        def expand(cls):
            method = cls.test_totals
            del cls.test_totals
            cls.test_totals_1 = lambda self: method(self, 20)
            return cls
        @expand
        class Test(unittest.TestCase):
            def test_totals(self, width):
                x = np.random.rand(4, width).astype(np.float32)
                error = np.abs(ops.totals(x) - x.sum(axis=1)).max()
                self.assertTrue(error < 1e-6)
    """
    result = run(tmp_path, source, "Test::test_totals_1")
    assert (result.cause, len(added(result))) == ("tolerance", 1)
    assert max(result.distances.code, result.distances.reference, result.distances.floor) < 3


def test_each_failing_subtest_is_a_fault_and_one_patch_mends_them_all(tmp_path):
    source = """
        class Test(unittest.TestCase):
            def test_it(self):
                x = np.random.rand(4, 20).astype(np.float32)
                with self.subTest("rows"):
                    np.testing.assert_allclose(ops.totals(x), x.sum(axis=1), rtol=1e-7)
                with self.subTest("all"):
                    np.testing.assert_allclose(ops.totals(x).sum(), x.sum(), rtol=1e-7)
    """
    result = run(tmp_path, source, "Test::test_it")
    assert [fault.cause for fault in result.faults] == ["tolerance"] * 2
    assert len({fault.check for fault in result.faults}) == len(added(result)) == 2


def test_a_bound_in_a_parameter_row_changes_there_though_that_renames_the_test(tmp_path):
    source = """
        @pytest.mark.parametrize("width, rtol", [(2, 1e-07), (20, 1e-07)])
        def test_it(width, rtol):
            x = np.random.rand(4, width).astype(np.float32)
            np.testing.assert_allclose(ops.totals(x), x.sum(axis=1), rtol=rtol)
    """
    [line] = added(run(tmp_path, source, "test_it[20-1e-07]"))
    assert "(2, 1e-07)" in line and "(20, 1e-07)" not in line


def test_a_limit_that_is_missed_by_one_ulp_is_moved(tmp_path):
    source = """
        def test_it():
            assert ops.cosine(np.random.rand(9)) <= 1.0
    """
    result = run(tmp_path, source)
    assert (result.cause, result.flaky, len(added(result))) == ("threshold", True, 1)


def test_a_finite_difference_across_a_kink(tmp_path):
    source = """
        def test_it():
            x = np.random.randn(8)
            np.testing.assert_allclose(ops.numeric_gradient(ops.ramp, x), x > 0, atol=1e-6)
    """
    result = run(tmp_path, source)
    assert (result.cause, result.fix.title) == ("threshold", "keep the test's data off the kink")


def test_a_guard_is_an_approximation_with_the_bound_that_would_hold(tmp_path):
    source = """
        def test_it():
            x = np.random.randn(8).astype(np.float32) / 4
            np.testing.assert_allclose(np.linalg.norm(ops.unit(x)), 1, rtol=3e-6)
    """
    result = run(tmp_path, source)
    assert (result.cause, result.flaky, result.fix) == ("approximation", False, None)
    assert "times as wide would cover" in result.advice


@pytest.mark.parametrize(
    ("mean", "power", "bound"),
    [(50, 1, 5e-4), (700, 1, 0.1), (700, 0.5, 0.05)],
    ids=["mild", "gross", "root"],
)
def test_a_formula_that_cancels_is_a_bug_at_its_line(tmp_path, mean, power, bound):
    source = f"""
        def test_it():
            x = np.random.normal({mean}, 1, 64).astype(np.float32)
            assert ops.spread(x) ** {power} == pytest.approx(x.var(dtype=float) ** {power}, rel={bound})
    """
    result = run(tmp_path, source)
    assert (result.cause, result.fix) == ("bug", None)
    assert "cancel at `ops.py:14`" in result.explanation


def test_a_floor_that_depends_on_the_dtype_is_explained_by_the_failing_inputs(tmp_path):
    source = """
        def test_it():
            y = np.random.randn(2).astype(np.float32)
            np.testing.assert_allclose(ops.scaled_variance(y), y.var(), rtol=1e-5)
    """
    result = run(tmp_path, source)
    assert (result.cause, result.fix) == ("bug", None)
    assert "`y` has a tiny variance" in result.explanation


def test_memory_that_is_never_written_is_a_bug_at_its_allocation(tmp_path):
    source = """
        def test_it():
            values, groups = np.random.rand(10), np.random.randint(4, size=10)
            expected = np.bincount(groups, values, 4)
            np.full(4, 7.0)
            np.testing.assert_allclose(ops.sums_by_group(values, groups), expected)
    """
    result = run(tmp_path, source)
    assert (result.cause, result.flaky) == ("bug", False)
    assert "allocated at `ops.py:16`" in result.explanation


def test_a_nearly_singular_matrix_excuses_the_solver_that_gives_up(tmp_path):
    source = """
        from scipy.linalg import cholesky
        def test_it():
            factor = np.random.randn(6, 6).astype(np.float32)
            factor[0] = factor[1] + np.float32(0.01) * factor[0]
            gram = factor @ factor.T
            cholesky(gram)
    """
    result = run(tmp_path, source)
    assert (result.cause, result.headline) == ("precision", "some inputs are nearly singular in float32")


def test_a_p_value_gets_a_lower_level_that_still_sees_skewed_draws(tmp_path):
    source = """
        import math
        def test_it():
            z = (np.random.rand(3000).mean() - 0.5) * math.sqrt(12 * 3000)
            pvalue = math.erfc(abs(z) / math.sqrt(2))
            assert pvalue > 0.05
    """
    result = run(tmp_path, source)
    assert (result.cause, added(result)) == ("sampling", ["assert pvalue > 1e-6"])
    assert "into the random draws, and the test caught it" in " ".join(result.fix.proof)


def test_a_doctest_that_prints_one_ulp_less(tmp_path):
    source = """
        def third(x):
            '''
            >>> x = random.random()
            >>> third(x) * 3 / x
            1.0
            '''
            return x / 3
    """
    result = run(tmp_path, source, "test_it.third", pytest_args=("--doctest-modules",))
    assert (result.cause, result.fix.patch) == ("tolerance", None)
    assert "Round the value" in result.fix.advice


def test_hypothesis_shows_its_falsifying_example(tmp_path):
    source = """
        from hypothesis import given, settings, strategies
        @settings(max_examples=4, deadline=None, phases=["generate"])
        @given(strategies.integers(1, 30))
        def test_it(count):
            assert 1 / (count - 7)
    """
    result = run(tmp_path, source)
    assert result.cause == "bug"
    assert "count=7" in result.explanation


def test_a_retry_is_named_and_one_attempt_is_studied(tmp_path):
    source = """
        import functools
        def try_again(test):
            @functools.wraps(test)
            def run():
                for _ in range(4):
                    try:
                        return test()
                    except AssertionError:
                        pass
                return test()
            return run
        @try_again
        def test_it():
            assert abs(np.random.standard_normal(400).mean()) < 0.064
    """
    result = run(tmp_path, source)
    assert (result.cause, result.fix.kind) == ("sampling", "more_samples")
    assert 0.1 < result.rerun.rate < 0.3
    assert "`try_again` retries" in result.explanation


@pytest.mark.parametrize("is_known", [True, False])
def test_the_failing_seeds_of_an_earlier_rerun_are_studied_though_a_new_hunt_would_miss_them(
    tmp_path, is_known
):
    project = Project(tmp_path, "def test_it():\n    assert 1 / (seed() % 2000 - 1999)\n")
    earlier = project.by_seed(4000) if is_known else None
    result = investigate(project.subject(seed_env=("SEED",)), budget=3000, earlier=earlier)
    assert result.cause == ("bug" if is_known else "stable")


@pytest.mark.parametrize(("parts", "rtol", "cause"), [(64, 2.5e-3, "bug"), (4, 7e-4, "precision")])
def test_a_long_sum_in_half_precision_is_a_bug_and_a_few_partial_sums_are_not(tmp_path, parts, rtol, cause):
    source = f"""
        def test_it():
            x = np.random.rand({parts}, 8).astype(np.float16)
            np.testing.assert_allclose(ops.running_total(x), x.sum(axis=0, dtype=float), rtol={rtol})
    """
    assert run(tmp_path, source).cause == cause


def test_a_doctest_that_prints_a_comparison(tmp_path):
    source = """
        def mean():
            '''
            >>> bool(abs(mean() - 0.5) < 0.02)
            True
            '''
            return np.random.rand(900).mean()
    """
    assert run(tmp_path, source, "test_it.mean", pytest_args=("--doctest-modules",)).cause == "sampling"


@pytest.mark.parametrize("check", ["np.isfinite(roots).all()", "not np.any(np.isnan(roots))"])
def test_a_check_for_finite_values(tmp_path, check):
    source = f"""
        def test_it():
            roots = np.sqrt(np.random.randn(4) + 2.5)
            assert {check}
    """
    assert run(tmp_path, source).headline == "real bug: certain inputs give a NaN or an infinity"


def test_a_finite_difference_cancels_by_design(tmp_path):
    source = """
        from scipy.optimize import check_grad
        def test_it():
            assert check_grad(lambda x: np.sin(x).sum(), np.cos, np.random.randn(5)) < 3e-8
    """
    assert run(tmp_path, source).cause in ("precision", "approximation")


def test_a_hang_is_a_bug_and_is_replayed_only_once(tmp_path):
    source = """
        def test_it():
            while seed() % 500 == 7:
                see("hung")
                __import__("signal").pause()
    """
    project = Project(tmp_path, source)
    result = investigate(project.subject(seed_env=("SEED",), timeout=1), budget=3000)
    assert result.headline == "real bug: certain inputs never finish"
    assert len(project.seen) <= result.rerun.failures + 1


def test_a_bound_that_two_checks_share_is_not_sized_for_the_cruder_one(tmp_path):
    source = """
        def test_it():
            bound = 2e-7
            long, short = np.random.rand(20_000).astype(np.float32), np.random.rand(8).astype(np.float32)
            assert abs(np.cumsum(short)[-1] - short.sum()) < bound
            assert abs(np.cumsum(long)[-1] - long.sum()) < bound
    """
    result = run(tmp_path, source)
    assert result.cause == "precision"
    assert not any(line.startswith("bound =") for line in added(result))


def test_measuring_leaves_a_tuple_its_identity(tmp_path):
    source = """
        def test_it():
            shape = (4, 20)
            assert tuple(shape) is shape
            x = np.random.rand(*shape).astype(np.float32)
            assert np.abs(ops.totals(x) - x.sum(axis=1)).max() < 1e-6
    """
    assert [fault.cause for fault in run(tmp_path, source).faults] == ["tolerance"]


def test_a_sentinel_of_the_largest_float_is_a_bug_like_any_other(tmp_path):
    source = """
        def test_it():
            best = float(np.finfo(float).max) if np.random.rand() < 0.1 else np.random.rand()
            assert best < 10.0
    """
    assert run(tmp_path, source).cause == "bug"
