import pytest

from analyzers.causes.scopes import Scope
from analyzers.fixes.samples import factor_for, raise_counts
from analyzers.fixes.sides import locate_sides
from analyzers.fixes.upgrade import upgrade_inputs, upgrade_reference
from tests.support.evidence import marked, new_lines


def narrow(*names, library="numpy", **fields):
    return (Scope(dict.fromkeys(names, library), **fields),)


def inputs(source, **fields):
    sources, failing = marked(source, **fields)
    return [new_lines(sources, texts["test_it.py"]) for texts in upgrade_inputs(sources, failing)]


def references(source, by_dtype=False, **fields):
    sources, failing = marked(source, **fields)
    patches = upgrade_reference(locate_sides(sources, failing), failing, "float32", by_dtype)
    return [new_lines(sources, texts["test_it.py"]) for texts in patches]


@pytest.mark.parametrize(
    ("line", "side"),
    [
        ("assert_allclose(variance(x), np.var(x))", 1),
        ("assert_allclose(np.var(x), variance(x))", 0),
        ("assert_allclose(slow(x), variance(x))", 0),
        ("assert_allclose(np.var(x), slow(x))", 0),
        ("assert_allclose(expected, got)", 0),
        ("assert_allclose(variance(x), variance(x[::-1]))", None),
    ],
)
def test_the_reference_is_told_by_names_and_by_whose_code_it_calls_never_by_position(line, side):
    source = (
        f"import numpy as np\nfrom ops import variance\ndef slow(x): ...\ndef test_it():\n    {line}  #!\n"
    )
    assert locate_sides(*marked(source)).reference == side


def test_the_sides_are_found_past_a_helper_that_only_compares():
    source = """
        from ops import total
        def close(a, b):
            assert_allclose(a, b)  #!
        def test_it():
            close(sum(x), total(x))  #!
    """
    sides = locate_sides(*marked(source))
    assert (sides.depth, sides.reference) == (1, 0)


def test_a_reference_upgrade_leaves_the_inputs_of_the_code_under_test_narrow():
    source = """
        import numpy as np
        from ops import total
        def test_it():
            x = np.ones(9).astype(np.float32)
            expected = x.sum() / len(x)
            assert_allclose(total(x), expected)  #!
    """
    found = references(source, scopes=narrow("x", "expected"))
    assert found[0] == ["expected = x.astype(np.float64).sum() / len(x)"]


def test_a_reference_helper_is_upgraded_where_it_names_its_dtype():
    source = """
        import numpy as np
        from ops import total
        def reference(values):
            return sum(values, np.float32(0))
        def test_it():
            assert_allclose(total(x), reference(x))  #!
    """
    assert references(source)[0] == ["return sum(values, np.float64(0))"]


def test_a_reference_is_upgraded_for_the_failing_dtype_alone():
    source = """
        from ops import total
        def test_it(dtype):
            assert_allclose(total(x), sum(x))  #!
    """
    found = references(source, True, scopes=narrow("x", dtypes={"dtype": ("str", "float32")}))
    assert found[0] == ['assert_allclose(total(x), sum(x.astype("float64") if dtype == "float32" else x))']


def test_a_draw_keeps_its_dtype_and_is_cast_so_that_the_failing_seeds_mean_the_same_data():
    source = """
        import numpy as np
        def test_it():
            x = rng.random(9, dtype=np.float32)
            y = np.zeros(9, "float32")
            assert_allclose(f(x), y, atol=np.finfo(np.float32).eps)  #!
    """
    assert inputs(source)[0] == [
        "x = rng.random(9, dtype=np.float32).astype(np.float64)",
        'y = np.zeros(9, "float64")',
    ]


def test_a_fixture_is_upgraded_but_never_code_under_test_in_the_same_file():
    source = """
        import numpy as np
        def total(x):
            return x.sum(dtype=np.float32)
        @pytest.fixture
        def data():
            return np.ones(9, np.float32)
        def test_it(data):
            assert_allclose(total(data), 9)  #!
    """
    found = inputs(source, scopes=narrow("data"))
    assert ["return np.ones(9, np.float64)"] in found
    assert ["data = data.astype(np.float64)"] in found
    assert not any("sum" in line for lines in found for line in lines)


def test_torch_inputs_and_modules_that_name_no_dtype_are_cast():
    source = """
        import torch
        def test_it():
            model = torch.nn.Linear(4, 4)
            x = torch.randn(4) * 2
            y = model(x)
            assert_close(y, slow(model, x))  #!
    """
    assert inputs(source, scopes=narrow("model", "x", "y", library="torch")) == [
        ["model = torch.nn.Linear(4, 4).double()", "x = (torch.randn(4) * 2).double()"]
    ]


def counts(source, **fields):
    sources, failing = marked(source, **fields)
    return [new_lines(sources, raised.texts["test_it.py"]) for raised in raise_counts(sources, failing, 10)]


def test_a_count_is_raised_wherever_it_is_written_and_a_seed_is_not_a_count():
    source = """
        def test_it():
            rng = default_rng(12345)
            hits = flip(rng, 500).sum()
            assert_allclose(hits / 500, 0.5, atol=0.05)  #!
    """
    assert counts(source) == [
        ["hits = flip(rng, 5000).sum()", "assert_allclose(hits / 5000, 0.5, atol=0.05)"]
    ]


def test_a_count_may_be_written_as_a_float():
    assert counts("def test_it():\n    n = 1e3\n    assert_allclose(draw(n), 0)  #!\n") == [["n = 1e4"]]


def test_a_count_that_is_left_to_a_default_is_passed():
    scopes = (Scope(default_counts=(("price", "days", 365), ("price", "n_paths", 2000))),)
    found = counts("def test_it():\n    assert_allclose(lib.price(), 1)  #!\n", scopes=scopes)
    assert found == [["assert_allclose(lib.price(n_paths=20_000), 1)"]]


def test_a_named_count_is_tried_before_a_larger_number():
    source = """
        SAMPLES = 10**3
        def test_it():
            assert_allclose(draw(9000, SAMPLES).mean(), 9000.0)  #!
    """
    assert counts(source)[0] == ["SAMPLES = 10000"]


def test_a_parametrised_count_is_raised_in_the_body_so_that_the_test_keeps_its_name():
    source = """
        @pytest.mark.parametrize("n", [100])
        def test_it(n):
            assert_allclose(draw(n).mean(), 0)  #!
    """
    assert counts(source) == [["n *= 10"]]


def test_a_bound_in_standard_errors_can_keep_the_old_count():
    source = """
        def test_it():
            n, p = 400, 0.5
            assert abs(flip(n).mean() - p) < 2 * sqrt(p / n)  #!
    """
    sources, failing = marked(source)
    [raised] = raise_counts(sources, failing, 10)
    assert new_lines(sources, raised.under_the_old_bound["test_it.py"]) == [
        "n, p = 4000, 0.5",
        "assert abs(flip(n).mean() - p) < 2 * sqrt(p / 400)",
    ]


def test_a_commoner_failure_needs_more_samples():
    assert [factor_for(rate) for rate in (0.001, 0.03, 0.3)] == [5, 10, 50]
