import pytest

from analyzers.fixes.calls import append
from analyzers.fixes.layout import usual_line_length
from analyzers.fixes.source import Source


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("close(actual, expected_values)\n", "close(\n    actual, expected_values, tol=1\n)\n"),
        (
            "close(f(actual, 'é,)'), expected_values)  # why\n",
            "close(\n    f(actual, 'é,)'),\n    expected_values,\n    tol=1,\n)  # why\n",
        ),
        (
            "close(\n    the_actual, the_expected_one\n)\n",
            "close(\n    the_actual,\n    the_expected_one,\n    tol=1,\n)\n",
        ),
        ("close(\n    a,\n    b,  # ours\n)\n", "close(\n    a,\n    b,  # ours\n    tol=1,\n)\n"),
        (
            "close(a,\n      the_expected_value_of_it)\n",
            "close(a,\n      the_expected_value_of_it,\n      tol=1)\n",
        ),
        ("close(a, (b))\n", "close(a, (b), tol=1)\n"),
        (
            "\ufeffclose(actual, expected_values)\r\n",
            "\ufeffclose(\r\n    actual, expected_values, tol=1\r\n)\r\n",
        ),
    ],
)
def test_a_new_argument_keeps_the_layout_and_the_line_length(old, new):
    source = Source("test_it.py", old, 35)
    assert source.edited(append(source, source.module.body[0].value, ["tol=1"])) == new


def test_a_comparison_with_no_bracket_to_break_at_gets_one():
    source = Source("test_it.py", "assert largest_error(x) < 1e-6\n", 32)
    edit = source.replace(source.module.body[0].test.comparators[0], "1.25e-6")
    assert source.edited([edit]) == "assert (\n    largest_error(x) < 1.25e-6\n)\n"


def test_a_long_formula_breaks_before_its_loosest_operators():
    source = Source("test_it.py", "slope = (f(x + h) - f(x - h)) / h\n", 24)
    edit = source.replace(source.module.body[0].value.left.left.func, "function")
    assert source.edited([edit]) == "slope = (\n    function(x + h)\n    - f(x - h)\n) / h\n"


def test_the_line_length_is_inferred_from_the_file():
    assert [usual_line_length(["x" * 76] * count) for count in (5, 500)] == [88, 79]
    assert usual_line_length(["x" * 95, "x" * 150 + "  # noqa"]) == 100


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("out, state = step(first, second)\n", "out, state = step(\n    first, second, tol=1\n)\n"),
        ("out[0], last = step(one, another)\n", "out[0], last = step(one, another, tol=1)\n"),
    ],
)
def test_a_break_never_changes_what_the_line_means(old, new):
    source = Source("test_it.py", old, 35)
    assert source.edited(append(source, source.module.body[0].value, ["tol=1"])) == new
