import threading

from analyzers.triage import CaseName
from gpu_runner.experiments import rate, samples, surroundings
from gpu_runner.investigation.investigate import investigate
from tests.support.trials import Project


def run(tmp_path, source, test="test_it", **options):
    return investigate(Project(tmp_path, source).subject(test), budget=3000, **options)


def test_a_stable_test_says_that_cis_seed_was_not_replayed(tmp_path, monkeypatch):
    monkeypatch.setattr(surroundings, "HASH_SEEDS", 1)
    result = run(tmp_path, "def test_it():\n    assert abs(random.random() - 0.5) <= 0.5\n", ci_seed=42)
    assert (result.cause, result.flaky, result.fix, result.rerun.partial) == ("stable", False, None, False)
    assert result.experiments[0].changed.startswith("did not run CI's seed")


def test_the_earlier_test_that_leaks_state_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(surroundings, "HASH_SEEDS", 0)
    source = """
        SCALE = [1]
        def test_harmless(): pass
        def test_leaks(): SCALE[0] = 2
        def test_it(): assert random.random() * SCALE[0] < 1
    """
    result = run(
        tmp_path,
        source,
        preceded_by=[CaseName("test_it", "test_harmless"), CaseName("test_it", "test_leaks")],
    )
    assert result.cause == "order"
    assert "test_leaks" in result.explanation
    assert "test_harmless" not in result.explanation


def test_a_failure_that_no_seed_decides_is_not_called_flaky_unless_it_is_rounding(tmp_path):
    result = run(tmp_path, "def test_it():\n    assert os.urandom(1)[0] > 50\n")
    assert (result.cause, result.flaky, result.fix) == ("nondeterminism", False, None)


def test_sampling_noise_gets_more_samples_under_the_same_bound(tmp_path):
    source = """
        def test_it():
            draws = [random.random() for _ in range(50)]
            assert sum(draws) / 50 == pytest.approx(0.5, abs=0.08)
    """
    result = run(tmp_path, source)
    assert (result.cause, result.fix.kind, result.fix.proven) == ("sampling", "more_samples", True)
    assert "+    assert sum(draws) / 500 == pytest.approx(0.5, abs=0.08)" in result.fix.patch


def test_a_bug_behind_a_check_that_rounding_always_fails_is_found_and_gets_no_patch(tmp_path):
    source = """
        def double(x):
            return 0.0 if x < 0.05 else x + x
        def test_it():
            x = random.random()
            assert 0.1 + 0.2 == 0.3
            assert double(x) == pytest.approx(2 * x)
    """
    result = run(tmp_path, source)
    assert (result.cause, result.flaky, result.fix) == ("bug", False, None)
    assert [fault.cause for fault in result.faults] == ["bug", "tolerance"]


def test_a_pinned_input_that_a_bug_fails_is_not_excused_by_the_rounding_of_other_inputs(tmp_path):
    source = """
        def third(x):
            return 0.0 if abs(x - 0.8444218515) < 1e-9 else x / 3
        def test_it():
            x = random.Random(0).random()
            assert third(x) * 3 == x
    """
    result = run(tmp_path, source)
    assert result.unpinned_rerun.failures
    assert (result.cause, result.fix) == ("broken", None)


def test_a_helper_that_raises_its_own_error_is_a_check_like_any_other(tmp_path):
    source = """
        def check_close(a, b):
            if abs(a - b) > 1e-17:
                raise ValueError("far")
        def test_it():
            x = random.random()
            check_close(x / 3 * 3, x)
    """
    result = run(tmp_path, source)
    assert (result.cause, result.fix.proven) == ("tolerance", True)


def test_a_stopped_investigation_concludes_nothing(tmp_path):
    stop = threading.Event()

    def on_stage(stage):
        if stage == "perturbing the inputs":
            stop.set()

    source = "def test_it():\n    x = random.random()\n    assert x / 3 * 3 == x\n"
    result = run(tmp_path, source, stop=stop, on_stage=on_stage)
    assert (result.cause, result.flaky, result.fix) == ("inconclusive", False, None)
    assert result.rerun.failures


def test_noise_in_one_check_does_not_excuse_a_bias_in_the_next(tmp_path):
    source = """
        def test_it():
            draws = [random.random() for _ in range(50)]
            assert sum(draws) / 50 == pytest.approx(0.5, abs=0.07)
            assert sum(draw**2 for draw in draws) / 50 == pytest.approx(0.35, abs=0.09)
    """
    result = run(tmp_path, source)
    assert (result.cause, result.fix) == ("bug", None)


def test_a_test_that_needs_the_seed_set_at_import_is_not_called_broken(tmp_path):
    source = """
        random.seed(0)
        def test_it():
            assert random.random() == 0.8444218515250481
    """
    result = run(tmp_path, source)
    assert (result.rerun.rate > 0.9, result.cause) == (True, "stable")
    assert "relies on its exact data" in result.explanation


def test_unseeded_data_that_is_drawn_at_import_is_not_taken_for_a_pin(tmp_path, monkeypatch):
    monkeypatch.setattr(rate, "MOST_TRIALS", 20)
    source = """
        X = random.random()
        def test_it():
            assert 1 / int(X * 5)
    """
    result = run(tmp_path, source)
    assert (result.cause, result.unpinned_rerun) == ("bug", None)
    assert 0 < result.rerun.rate < 1
    assert "pinned" not in result.explanation


def test_a_sample_count_experiment_that_is_cut_short_concludes_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(samples, "TRIALS", 5)
    source = "def test_it():\n    assert abs(max(random.random() for _ in range(20)) - 1) < 0.12\n"
    assert run(tmp_path, source).headline == "the investigation ran out of time"


def test_a_smooth_error_that_fails_only_where_rounding_fails_first_is_not_called_flaky(tmp_path):
    source = """
        import math
        def sine(x):
            return x - x**3 / 6
        def test_it():
            x = random.uniform(0, 0.1)
            assert (0.1 + 0.2 if x > 0.08 else 0.3) == 0.3
            assert sine(x) == pytest.approx(math.sin(x), abs=7e-8)
    """
    result = run(tmp_path, source)
    assert (result.cause, result.flaky, result.fix) == ("approximation", False, None)


def test_an_infinity_that_only_more_samples_meet_is_a_bug_and_not_noise(tmp_path):
    source = """
        def draw(count):
            values = [random.random() for _ in range(count)]
            return [float("inf") if index > 63 and v < 2e-4 else v for index, v in enumerate(values)]
        def test_it():
            samples = 50
            assert sum(draw(samples)) / samples == pytest.approx(0.5, abs=0.08)
    """
    result = run(tmp_path, source)
    assert (result.cause, result.fix) == ("bug", None)
    assert "infinity" in result.explanation
