import pytest

from analyzers.causes.scopes import Scope
from analyzers.fixes.sides import locate_sides
from analyzers.fixes.upgrade import upgrade_inputs, upgrade_reference
from analyzers.investigations import Cause
from tests.analyzers.fixes.writing import body, candidates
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
            got = total(x)
            assert_allclose(got, sum(x))  #!
    """
    found = references(source, True, scopes=narrow("x", dtypes={"dtype": ("str", "float32")}))
    assert found[0] == [
        'if dtype == "float32":',
        'reference_x = x.astype("float64")',
        "else:",
        "reference_x = x",
        "assert_allclose(got, sum(reference_x))",
    ]


def test_jax_values_are_upgraded_only_for_a_reference_in_numpy():
    source = """
        import jax.numpy as jnp
        import numpy as np
        from ops import total
        def test_it():
            assert_allclose(total(x), np.sum(x))  #!
    """
    scopes = narrow("x", library="jax")
    assert references(source, scopes=scopes)[0] == [
        "assert_allclose(total(x), np.sum(np.asarray(x, np.float64)))"
    ]
    assert not references(source.replace("np.sum", "jnp.sum"), scopes=scopes)
    assert not inputs(source, scopes=scopes)


@pytest.mark.parametrize(
    ("line", "kind"), [("pass", "dtype_upgrade"), ("assert f(x).dtype == 'f4'", "relative_tolerance")]
)
def test_the_inputs_are_upgraded_first_only_where_the_test_is_not_about_their_dtype(line, kind):
    source = body("x = np.random.rand(9).astype(np.float32)", line, "assert_allclose(f(x), y, atol=1e-6)")
    assert candidates(source, Cause.PRECISION)[1][0].kind == kind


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


def test_a_torch_leaf_stays_a_leaf_and_a_draw_that_only_takes_a_size_is_cast_too():
    source = body("a = make().requires_grad_()", "b = torch.randn(a.size(0))", "assert_close(f(a, b), b)")
    assert inputs(source, scopes=narrow("a", "b", library="torch")) == [
        ["a = make().double().requires_grad_()", "b = torch.randn(a.size(0)).double()"]
    ]


@pytest.mark.parametrize("launch", ["kernel(x, w, dst=got)", "kernel(x, w, out)"])
def test_a_half_precision_reference_is_upgraded_beside_a_kernel_that_fills_a_buffer(launch):
    name = "got" if "got" in launch else "out"
    source = "import torch\n" + body(
        "x, w = torch.randn(2, 8, dtype=dtype)",
        f"{name} = torch.empty(8, dtype=dtype)",
        launch,
        "ref = slow(x, w)",
        f"assert_close({name}.float(), ref.float())",
    )
    scopes = narrow("x", "w", "ref", name, library="torch")
    sources, failing = marked(source, scopes=scopes, api="assert_close", library="torch", dtype="float32")
    patches = upgrade_reference(locate_sides(sources, failing), failing, "bfloat16", by_dtype=True)
    assert new_lines(sources, next(patches)["test_it.py"]) == ["ref = slow(x.float(), w.float())"]
