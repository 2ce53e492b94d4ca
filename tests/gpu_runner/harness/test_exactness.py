"""Each trial means what one pytest run of the test means."""

import subprocess

import pytest

from analyzers.reports.read import triage_paths
from gpu_runner.trials.errors import CannotCollect
from tests.support.system import clean_environment
from tests.support.trials import GUEST_PYTHON, NO_PLUGINS, Project, counts, kinds


def test_function_fixtures_are_fresh_and_wider_ones_are_made_once(tmp_path):
    project = Project(
        tmp_path,
        """
        @pytest.fixture(scope="module")
        def shared():
            see("up")
            yield
            see("down")

        @pytest.fixture
        def items(shared):
            return []

        def test_it(items, tmp_path, monkeypatch):
            assert not items and not list(tmp_path.iterdir()) and "MARK" not in os.environ
            items.append(1)
            (tmp_path / "file").touch()
            monkeypatch.setenv("MARK", "1")
            see(tmp_path.name, len(list(tmp_path.parent.iterdir())))
        """,
    )
    assert counts(project.rerun(20)) == (20, 0, 0)
    first, *trials, last = project.seen
    assert (first, last) == (["up"], ["down"])
    assert len({name for name, _ in trials}) == 20
    assert max(folders for _, folders in trials) <= 3


@pytest.mark.parametrize("base", ["object", "unittest.TestCase"])
def test_each_trial_has_a_new_self_between_set_up_and_teardown(tmp_path, base):
    project = Project(
        tmp_path,
        f"""
        class TestIt({base}):
            @classmethod
            def setup_class(cls):
                see("class")

            def setup_method(self, method):
                assert not hasattr(self, "used")
                see("up")

            def teardown_method(self, method):
                see("down" if self.used else "lost")

            def test_it(self):
                self.used = True
        """,
    )
    assert counts(project.rerun(10, "TestIt::test_it")) == (10, 0, 0)
    assert project.seen == [["class"]] + [["up"], ["down"]] * 10


def test_a_parameter_changed_in_place_is_put_back(tmp_path):
    project = Project(
        tmp_path,
        """
        import numpy as np
        ARRAY = np.ones(3)

        @pytest.mark.parametrize("array, options", [(ARRAY, {"sizes": [1]})], ids=["a::b [c]"])
        def test_it(array, options):
            assert array is ARRAY and array.sum() == 3 and options == {"sizes": [1]}
            array *= 2
            options.pop("sizes").append(2)
        """,
    )
    assert counts(project.rerun(10, "test_it[a::b [c]]")) == (10, 0, 0)


def test_a_doctest_keeps_its_namespace(tmp_path):
    project = Project(
        tmp_path, "", lib='def double(x):\n    """\n    >>> double(2)\n    4\n    """\n    return 2 * x'
    )
    assert counts(project.rerun(8, "lib.py::lib.double", pytest_args=("--doctest-modules",))) == (8, 0, 0)


def test_a_conftests_hooks_run_for_every_trial_and_decide_its_verdict(tmp_path):
    project = Project(
        tmp_path,
        """
        def test_it():
            assert seed() % 10 != 7, "no device"
            assert seed() % 10 != 8
        """,
        conftest="""
        import pytest

        @pytest.hookimpl(hookwrapper=True)
        def pytest_runtest_makereport(item):
            report = (yield).get_result()
            if report.failed and "no device" in report.longrepr.reprcrash.message:
                report.outcome, report.longrepr = "skipped", ("", 0, "no device")
        """,
    )
    result = project.by_seed(20)
    assert (counts(result), result.failing_seeds, result.skip_reason) == ((18, 2, 2), (8, 18), "no device")


@pytest.mark.parametrize(
    ("mark", "expected"),
    [("xfail", (5, 0, 5)), ("xfail(strict=True)", (5, 5, 5)), ("skipif(True, reason='no GPU')", (0, 0, 10))],
)
def test_marks_keep_their_meaning(tmp_path, mark, expected):
    project = Project(tmp_path, f"@pytest.mark.{mark}\ndef test_it():\n    assert seed() % 2")
    assert counts(project.by_seed(10)) == expected


def test_a_skipped_module_says_why_no_trial_ran(tmp_path):
    result = Project(tmp_path, "pytest.importorskip('no_such_library')\ndef test_it(): pass").rerun(50)
    assert counts(result) == (0, 0, 50)
    assert "no_such_library" in result.skip_reason
    assert "no_such_library" in result.warnings[0]


def test_an_error_in_a_wider_fixture_is_no_trial(tmp_path):
    project = Project(
        tmp_path,
        """
        @pytest.fixture(scope="session")
        def weights():
            raise OSError("weights are missing")

        def test_it(weights): pass
        """,
    )
    result = project.rerun(50)
    assert counts(result) == (0, 0, 0)
    assert "weights are missing" in result.error


def test_a_wider_fixtures_failed_teardown_is_a_warning(tmp_path):
    project = Project(
        tmp_path,
        """
        def teardown_module():
            raise OSError("cannot unmount")

        def test_it(): pass
        """,
    )
    result = project.rerun(5)
    assert counts(result) == (5, 0, 0)
    assert "cannot unmount" in result.warnings[-1]


def test_plugins_that_retry_seed_or_distribute_do_not_take_over(tmp_path):
    source = """
        @pytest.mark.flaky(reruns=5)
        def test_it():
            see(random.random())
            assert random.random() < 0.7
        """
    project = Project(tmp_path, source, "markers = flaky")
    alone, inputs = project.rerun(30), project.seen
    options = "addopts = --strict-markers --reruns 3 -n 2 -p randomly -x --junitxml=out.xml"
    project = Project(tmp_path, source, options.replace("-p randomly", "--randomly-seed=1"))
    among_plugins = project.rerun(30, env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": ""})
    assert among_plugins.failing_seeds == alone.failing_seeds != ()
    assert (project.seen, alone.unpinned, among_plugins.unpinned) == (inputs, False, True)
    assert ["--randomly-seed" in warning for warning in among_plugins.warnings] == [True, False]
    assert among_plugins.retried_by == "flaky"
    assert sorted(path.name for path in project.folder.iterdir()) == ["pytest.ini", "test_it.py"]


def test_hypothesis_does_not_replay_one_trials_failure_in_the_next(tmp_path):
    source = """
        from hypothesis import Phase, given, settings, strategies

        @settings(max_examples=5, derandomize=False, deadline=None, phases=[Phase.reuse, Phase.generate])
        @given(strategies.integers(0, 99))
        def test_it(number):
            assert number % 10 != 7
        """
    project = Project(tmp_path, source)
    forward, backward = project.rerun(20), project.rerun(range(19, -1, -1))
    assert 0 < forward.failures < 15
    assert (backward.failing_seeds, forward.warnings) == (forward.failing_seeds, ())


def test_a_wider_fixture_may_mock_the_clock_and_the_process_id(tmp_path):
    source = """
        @pytest.fixture(scope="module")
        def frozen():
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr("os.getpid", lambda: 1)
                patch.setattr("time.monotonic", lambda: 0)
                yield

        def test_it(frozen): pass
        """
    assert counts(Project(tmp_path, source).rerun(8)) == (8, 0, 0)


def test_the_projects_own_timeout_still_fails_a_trial(tmp_path):
    project = Project(
        tmp_path,
        """
        import threading

        @pytest.mark.timeout(1, func_only=True)
        def test_it():
            if seed() == 6:
                threading.Event().wait()
        """,
    )
    assert 6 in kinds(project.by_seed(8, pytest_args=("-p", "pytest_timeout")))["timeout"]


def test_the_projects_packages_may_share_numflakes_names(tmp_path):
    names = ["analyzers", "bot", "gpu_runner", "channel", "worker", "resource"]
    source = (
        f"import {', '.join(names)}\ndef test_it():\n    assert {' and '.join(f'{n}.OURS' for n in names)}"
    )
    project = Project(tmp_path, source, **dict.fromkeys(names, "OURS = True"))
    result = project.rerun(2)
    assert counts(result) == (2, 0, 0)
    assert result.module_origins["bot"] == str(project.folder / "bot.py")
    assert "json" not in result.module_origins
    assert set(result.versions) == {"python", "pytest"}


def test_signatures_are_those_that_triage_gives_pytests_own_report(tmp_path):
    project = Project(
        tmp_path,
        """
        import numpy as np

        def helper(x):
            np.testing.assert_allclose(x, 1.0)

        @pytest.fixture
        def data():
            if seed() % 5 == 0:
                raise KeyError("set-up")
            yield
            assert seed() % 5 != 1

        def test_it(data):
            if seed() % 5 == 2:
                helper(1.5 + seed())
            if seed() % 5 == 3:
                assert np.allclose(np.ones(3), seed())
            if seed() % 5 == 4:
                np.ones(3) + np.ones(seed())
        """,
        conftest="""
        import os, pytest

        def pytest_generate_tests(metafunc):
            if "PLAIN" in os.environ:
                metafunc.parametrize("given_seed", range(5, 10), indirect=True)

        @pytest.fixture(autouse=True)
        def given_seed(request):
            os.environ.update({"SEED": str(request.param)} if hasattr(request, "param") else {})
        """,
    )
    report = tmp_path / "report.xml"
    environment = clean_environment(PLAIN=1, **NO_PLUGINS)
    subprocess.run(
        [GUEST_PYTHON, "-m", "pytest", f"--junitxml={report}"],
        cwd=project.folder,
        env=environment,
        capture_output=True,
    )
    in_ci = [failure.diagnosis.signature for failure in triage_paths([report]).failures]
    trials = []
    result = project.by_seed(range(5, 105), run={"on_trial": trials.append})
    assert [trial.diagnosis.signature for trial in trials] == in_ci * 20
    assert [group.count for group in result.groups] == [20] * 5


def test_a_strict_project_may_turn_pytests_cache_and_capture_off(tmp_path):
    ini = "addopts = -p no:cacheprovider -p no:capture --strict-config\nfilterwarnings = error"
    assert counts(Project(tmp_path, "def test_it():\n    pass", ini).rerun(2)) == (2, 0, 0)


def test_pytests_cache_stays_out_of_the_project(tmp_path):
    project = Project(tmp_path, "def test_it(cache):\n    cache.set('a/b', 1)")
    assert counts(project.rerun(2)) == (2, 0, 0)
    assert not (project.folder / ".pytest_cache").exists()


def test_a_setting_that_pytest_refuses_is_not_called_a_missing_test(tmp_path):
    project = Project(tmp_path, "def test_it():\n    pass", "addopts = --strict-config\nmistyped = 1")
    with pytest.raises(CannotCollect, match="Unknown config option: mistyped"):
        project.rerun(1)
