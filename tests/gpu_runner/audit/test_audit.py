import threading

import pytest

from analyzers.audits import Status
from analyzers.errors import InputError
from bot.render.comments.audit import render_audit
from bot.render.pages.files import audit_page
from gpu_runner.audit import scheduling
from gpu_runner.audit.applying import apply_all
from gpu_runner.audit.audit import audit
from tests.support.trials import Project

MIXED = """
import math, time

def close(a, b):
    assert a == pytest.approx(b, rel=1e-9)

def test_crashes():
    os.abort()

def test_poisons():
    math.sqrt = None

def test_sound():
    x = random.random()
    close(math.sqrt(x) ** 2, x)

calls = []

def test_leaks():
    calls.append(1)
    close(len(calls) * 1.0, 1.0)

def test_pinned():
    random.seed(0)
    assert random.random() > 0.3

def test_partly_pinned():
    assert random.Random(0).random() + random.random() / 100 > 0.3

def test_pinned_in_vain():
    assert random.Random(0).random() / 1e6 + random.random() > 0.3

def test_golden():
    close(random.Random(0).random(), 0.8444218515250481)

@pytest.mark.parametrize("name", ["<b>@all|"])
def test_broken(name):
    close(1.0, 2.0)

def test_skips():
    pytest.skip("no GPU")
"""
OTHER = "import random\nrandom.seed(7)\nDATA = random.random()\ndef test_shared(): assert DATA > 0.2"


@pytest.fixture(autouse=True, scope="module")
def brief():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("analyzers.auditing.steps.USUAL_TRIALS", 100)
        patch.setattr("analyzers.auditing.steps.USUAL_MARGINS", 500)
        patch.setattr("analyzers.auditing.steps.MOST_MARGINS", 500)
        patch.setattr("analyzers.auditing.steps.HUNTED_GAPS", 0.001)
        patch.setattr("analyzers.auditing.steps.TRIALS_TO_SAY_ALL", 10)
        patch.setattr("gpu_runner.investigation.proving.WANTED_TRIALS", 100)
        yield


def by_name(result):
    return {one.test.rpartition("::")[2].partition("[")[0]: one for one in result.tests}


@pytest.fixture(scope="module")
def mixed(tmp_path_factory, brief):
    project = Project(tmp_path_factory.mktemp("mixed"), MIXED, test_a=OTHER, test_unloadable="import absent")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scheduling.Schedule, "patch", lambda *_: None)
        return audit(project.subject(), jobs=2)


def test_no_test_spoils_another(mixed):
    assert {name: one.status.value for name, one in by_name(mixed).items()} == {
        "test_shared": "flaky",
        "test_crashes": "broken",
        "test_poisons": "unmeasured",
        "test_sound": "sound",
        "test_leaks": "sound",
        "test_pinned": "flaky",
        "test_pinned_in_vain": "flaky",
        "test_partly_pinned": "flaky",
        "test_golden": "unmeasured",
        "test_broken": "broken",
        "test_skips": "unmeasured",
        "test_unloadable.py": "unmeasured",
    }
    assert not by_name(mixed)["test_sound"].pinned
    assert by_name(mixed)["test_sound"].detects == pytest.approx(1e-9, rel=0.1, abs=0)


def test_a_pin_on_data_that_does_not_matter_spares_ci_nothing(mixed):
    found = by_name(mixed)["test_pinned_in_vain"]

    assert found.ci_rate == found.predicted_rate == pytest.approx(0.3, abs=0.15)


@pytest.mark.parametrize("name", ["test_pinned", "test_partly_pinned"])
def test_a_pinned_test_is_judged_on_other_seeds_and_costs_ci_nothing(mixed, name):
    found = by_name(mixed)[name]

    assert (found.pinned, found.ci_rate) == (True, 0)
    assert found.predicted_rate == found.failures / found.trials == pytest.approx(0.3, abs=0.15)
    assert found.replay.endswith(f"--seed {found.failing_seeds[0]} -n 1 --unpin")


def test_an_unmeasured_test_says_why(mixed):
    reasons = {name: one.reason for name, one in by_name(mixed).items()}

    assert "no numeric check" in reasons["test_poisons"]
    assert "only on the data of its pinned seed" in reasons["test_golden"]
    assert reasons["test_skips"] == "Skipped: no GPU"
    assert "No module named 'absent'" in reasons["test_unloadable.py"]


def test_names_stay_text_in_the_comment_and_the_page(mixed):
    comment, page = render_audit(mixed), audit_page(mixed)

    assert "| `test_it.py::test_broken[<b>@all\\|]` | **broken** |" in comment
    assert "cannot rule out a rare bug" in comment
    assert "test_broken[&lt;b&gt;@all|]" in page
    assert "Error as a multiple of the bound at test_it.py" in page


BOUNDS = """
import math
import numpy as np

def test_risky():
    assert abs(random.gauss(1, 0.01) - 1) < 0.044
def test_biased():
    assert abs(random.gauss(1.04, 0.01) - 1) < 0.078
@pytest.mark.parametrize("size", [1, 30])
def test_loose(size):
    x = np.random.rand(size) + 1
    np.testing.assert_allclose(np.exp(np.log(x)), x, rtol=0.5)
def test_tiny():
    assert math.exp(-40) * math.e == pytest.approx(math.exp(-39))
def test_loop():
    for scale in (1e-9, 1.0):
        np.testing.assert_allclose(scale + 1e-15 * (scale < 1), scale, atol=1e-6, rtol=0)
def test_squares():
    x = np.ones(10)
    mean_square = np.mean((x * 1.005 - x) ** 2)
    assert mean_square < 5e-3
"""


def test_proven_bounds_are_written_together_and_leave_the_tests_sound(tmp_path):
    project = Project(tmp_path, BOUNDS)
    before = audit(project.subject(), budget=3000)
    found = by_name(before)

    assert [one.status.value for one in found.values()] == [*["at_risk"] * 2, *["loose"] * 2, *["sound"] * 2]
    assert found["test_risky"].predicted_interval[0] < 1.1e-5 < found["test_risky"].predicted_interval[1]
    assert found["test_biased"].fix.patch is None
    assert apply_all(project.folder, before) == ["Applied the patches for 4 tests to test_it.py."]
    assert "x, rtol=1e-12)" in (project.folder / "test_it.py").read_text()

    after = audit(project.subject(), ["test_it.py::test_risky", "test_it.py::test_loose", "test_tiny"])
    assert [one.status for one in after.tests] == [Status.SOUND] * 4
    assert by_name(after)["test_tiny"].detects < 1e-9


def test_a_tighter_bound_for_one_dtype_spares_the_others(tmp_path):
    source = """
        import numpy as np
        @pytest.mark.parametrize("dtype", [np.float64, np.float16])
        def test_it(dtype):
            x = np.linspace(1, 2, 9).astype(dtype)
            np.testing.assert_allclose(np.exp(np.log(x)), x, rtol=0.02)
    """
    wide, narrow = audit(Project(tmp_path, source).subject()).tests

    assert (wide.status, wide.fix.proven, narrow.status) == (Status.LOOSE, True, Status.SOUND)
    assert "+    rtol = 0.02\n+    if dtype == np.float64:\n+        rtol = 1e-12\n" in wide.fix.patch


def test_a_hang_is_left_behind_and_a_stop_gives_the_result_so_far(tmp_path, monkeypatch):
    source = """
        import time
        def test_hangs(): time.sleep(999)
        def test_after(): assert 0.1 + 0.2 == pytest.approx(0.3)
        def test_stops(): see(); time.sleep(999)
        def test_never(): pass
    """
    project, stop = Project(tmp_path, source), threading.Event()
    take = scheduling.Surveyor.take

    def impatiently(self, survey, step, seconds, _):
        take(self, survey, step, seconds, 0.3 if "hangs" in survey.test else 999)

    monkeypatch.setattr(scheduling.Surveyor, "take", impatiently)
    result = audit(project.subject(), stop=stop, on_progress=lambda _: project.log.exists() and stop.set())

    assert [one.status.value for one in result.tests] == ["unmeasured", "sound", "unmeasured", "unmeasured"]
    assert "too slow" in result.tests[0].reason
    assert "before its turn" in result.tests[3].reason
    assert result.partial


@pytest.mark.parametrize(
    ("target", "words"),
    [("absent.py", "no file or folder absent.py"), ("test_it.py::test_no", "finds no test")],
)
def test_a_target_that_names_nothing_is_refused(tmp_path, target, words):
    with pytest.raises(InputError, match=words):
        audit(Project(tmp_path, "def test_it(): pass").subject(), ["test_it.py::test_it", target])
