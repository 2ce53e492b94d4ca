import pytest

from analyzers.investigations import Cause
from tests.analyzers.fixes.writing import best, body, candidates


def one_sided(values, limit, upper, centre=None, cause=Cause.THRESHOLD):
    worst, *others = values
    fields = {"api": "<", "form": "one_sided", "limit": limit, "upper": upper, "value": worst, "cause": cause}
    return {**fields, "others": [{"value": value} for value in others], "fault": {"centre": centre}}


@pytest.mark.parametrize(
    ("old", "fields", "new"),
    [
        ("cosine > 0.999994", one_sided([0.999993, 0.999998], 0.999994, False, 1.0), "cosine > 0.999982"),
        ("cosine <= 1.0", one_sided([1 + 2e-7, 0.2], 1.0, True, 1.0), "cosine <= 1.0 + 5e-7"),
        ("(x >= 0).all()", one_sided([-2e-7, 5.0], 0.0, False, 0.0), "(x >= -5e-7).all()"),
        ("1 - 1e-6 < cosine", one_sided([1 - 2e-6], 1 - 1e-6, False, 1.0), "1 - 5e-6 < cosine"),
        ("score > 0.9", one_sided([0.89, 0.95], 0.9, False, 0.95, Cause.SAMPLING), "score > 0.85"),
        ("hits < 60", one_sided([66, 50], 60, True, 50, Cause.SAMPLING), "hits < 76"),
    ],
)
def test_a_limit_moves_by_the_deviation_on_its_own_side(old, fields, new):
    assert best(body(f"assert {old}"), **fields) == [f"assert {new}"]


def test_a_limit_that_is_a_product_gets_its_factor_raised():
    fields = one_sided([2.4], 2.0, True) | {"others": [{"value": 1.0, "limit": 3.0}]}
    assert best(body("assert error <= 2 * naive"), **fields) == ["assert error <= 6 * naive"]


def test_a_limit_that_is_another_result_gets_slack():
    fields = one_sided([2 + 4e-7], 2.0, True) | {"others": [{"value": 1.0, "limit": 3.0}]}
    assert best(body("assert after <= before"), **fields) == ["assert after <= before + 1e-6"]


def test_a_p_value_gets_a_lower_level_and_nothing_else():
    source = body("alpha = 0.05", "assert result.pvalue > alpha")
    _, [found] = candidates(source, **one_sided([0.01, 0.5], 0.05, False, 0.5, Cause.SAMPLING))
    assert found.kind == "significance_level"
    assert "alpha = 1e-6\n" in found.texts["test_it.py"]


def test_noise_gets_a_bound_of_about_1_6_times_the_largest_deviation():
    source = body("assert abs(mean - 1) < 0.026")
    _, [found, *_] = candidates(source, Cause.SAMPLING, api="<", limit=0.026, atol=0.026, error=0.05)
    assert found.kind == "wider_bound"
    assert "< 0.081\n" in found.texts["test_it.py"]


def test_both_ends_of_a_range_move_for_noise_and_only_the_crossed_one_for_rounding():
    noise = {"api": "between", "desired": 0.7, "atol": 0.03, "error": 0.05, "cause": Cause.SAMPLING}
    assert best(body("assert 0.67 < kept < 0.73"), **noise) == ["assert 0.62 < kept < 0.78"]
    rounding = {"api": "between", "desired": 0.5, "atol": 0.5, "error": 0.5 + 2e-7}
    assert best(body("assert 0 <= share <= 1"), **rounding) == ["assert 0 <= share <= 1 + 5e-7"]
