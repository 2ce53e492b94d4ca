import pytest

from analyzers.causes.scopes import Scope
from analyzers.fixes.samples import factor_for, raise_counts
from tests.analyzers.fixes.writing import body
from tests.support.evidence import marked, new_lines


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


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("x = mask((32, 32), drop=0.3)", "x = mask((320, 32), drop=0.3)"),
        ("x = torch.randn(8, 200)", "x = torch.randn(8, 2000)"),
        ("x = rng.normal(100, 100, 100)", "x = rng.normal(100, 100, 1000)"),
        ("x = make(n_samples=50, n_features=50, seed=50)", "x = make(n_samples=500, n_features=50, seed=50)"),
        (
            "x = [draw(PRNGKey(999)) for _ in range(int(1e2))]",
            "x = [draw(PRNGKey(999)) for _ in range(int(1e3))]",
        ),
    ],
)
def test_only_the_number_of_samples_rises(old, new):
    assert counts(body("unrelated = ones(100)", old, "assert_allclose(x.mean(), 100)")) == [[new]]


def test_variables_of_equal_value_rise_one_at_a_time():
    source = body("dim, n_draws = 50, 50", "assert_allclose(f(dim, n_draws), 0)")
    assert counts(source) == [["dim, n_draws = 50, 500"]]


def test_a_count_rises_in_the_failing_row_or_else_in_the_body():
    source = body("assert_allclose(draw(n).mean(), 0)", head="def test_it(n):")
    scopes = (Scope(numbers={"n": 100}),)
    assert counts(source, scopes=scopes) == [["n *= 10"]]
    source = source.replace("def", '@parametrize("n", [20, 100])\ndef')
    assert counts(source, scopes=scopes) == [['@parametrize("n", [20, 1000])']]


def test_a_count_may_be_a_class_attribute_or_in_a_fixture():
    source = """
        @pytest.fixture
        def data():
            return rng.random(300)
        class TestIt:
            repeats = 40
            def test_it(self, data):
                assert_allclose(resample(data, self.repeats), 0)  #!
    """
    assert counts(source) == [["return rng.random(3000)"], ["repeats = 400"]]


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
