import pytest

from gpu_runner.investigation.investigate import investigate
from tests.support.trials import Project

SHARED_COUNT = """
    COUNT = 50
    def test_it():
        draws = [random.random() for _ in range(COUNT)]
        assert sum(draws) / COUNT == pytest.approx(0.5, abs=0.08)
    def test_failed_all_along(): assert COUNT < 0
"""


def fix_for(tmp_path, source, **files):
    return investigate(Project(tmp_path, source, **files).subject(), budget=3000).fix


def with_shared_draws(tmp_path, check):
    conftest = """
        import random, pytest
        @pytest.fixture
        def draws(): return [random.random() for _ in range(50)]
    """
    source = f"def test_it(draws):\n    assert {check}\n"
    return fix_for(
        tmp_path, source, conftest=conftest, test_other="def test_count(draws): assert len(draws) == 50"
    )


def test_a_patch_that_breaks_another_test_gives_way_to_one_that_does_not(tmp_path):
    fix = with_shared_draws(tmp_path, "sum(draws) / len(draws) == pytest.approx(0.5, abs=0.08)")
    assert (fix.kind, fix.proven, "conftest" in fix.patch) == ("wider_bound", True, False)


def test_with_no_other_way_it_is_only_a_hint_and_names_that_test(tmp_path):
    fix = with_shared_draws(tmp_path, "sum(draws) / len(draws) - 0.43 > 0")
    assert (fix.kind, fix.proven, "conftest" in fix.patch) == ("more_samples", False, True)
    assert fix.proof[-1].startswith("It breaks `test_other.py::test_count`")


@pytest.mark.parametrize(
    ("neighbour", "sentence"),
    [
        # It fails on its first run alone, which is under the patch.
        (
            "def test_once():\n        is_first = not os.path.exists('ran')\n"
            "        open('ran', 'w').close()\n        assert not is_first",
            "none of the 2 beside it.",
        ),
        ("def test_crash(): os._exit(3)", "were not all tried. Run them."),
    ],
)
def test_a_patch_is_not_blamed_for_a_test_that_fails_by_itself(tmp_path, neighbour, sentence):
    fix = fix_for(tmp_path, f"{SHARED_COUNT}    {neighbour}\n")
    assert fix.proven
    assert fix.proof[-1].endswith(sentence)
