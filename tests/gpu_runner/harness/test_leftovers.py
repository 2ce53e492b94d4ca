"""What one trial leaves in its process does not fail the next, or else the result says so."""

import pytest

from tests.support.trials import Project, counts

UNTIDY = """
    import io, sys
    import numpy as np

    HOME = os.getcwd()

    @pytest.fixture(scope="module")
    def wide():
        os.environ["WIDE"] = "1"
        os.chdir("..")

    def test_it(wide):
        assert (os.getcwd(), os.environ["WIDE"]) == (os.path.dirname(HOME), "1")
        assert "MODE" not in os.environ and np.geterr()["divide"] == "warn"
        print("out", flush=True), sys.stderr.fileno()
        if seed() in (0, 7):
            os.environ["MODE"] = "strict"
            np.seterr(all="raise")
            assert False
        if seed() in (FIRST, 12):
            LEFTOVER
    """


@pytest.mark.parametrize(
    ("first", "leftover"),
    [
        (1, "os.chdir('project'); sys.stdout = io.TextIOWrapper(sys.stdout.buffer)"),
        (9, "os.chdir('project')"),
        (9, "sys.stdout.close(); os.close(1)"),
        (9, "sys.stderr = io.StringIO()"),
    ],
)
def test_the_folder_the_streams_and_a_failures_settings_are_put_back(tmp_path, first, leftover):
    source = UNTIDY.replace("FIRST", str(first)).replace("LEFTOVER", leftover)
    result = Project(tmp_path, source).by_seed(20)
    assert (result.trials, result.failing_seeds) == (20, (0, 7))


def test_a_wider_fixture_asked_for_late_keeps_none_of_that_trials_changes(tmp_path):
    source = """
        HOME = os.getcwd()

        @pytest.fixture(scope="module")
        def wide():
            pass

        def test_it(monkeypatch, request):
            assert os.getcwd() == HOME and "MODE" not in os.environ
            monkeypatch.chdir("..")
            monkeypatch.setenv("MODE", "1")
            request.getfixturevalue("wide")
            assert seed()
        """
    assert Project(tmp_path, source).by_seed(8).failing_seeds == (0,)


def test_a_static_methods_fixtures_get_a_new_self(tmp_path):
    source = """
        class TestIt:
            @pytest.fixture(autouse=True)
            def once(self):
                self.uses = getattr(self, "uses", 0) + 1
                see(self.uses)

            @staticmethod
            def test_it():
                pass
        """
    project = Project(tmp_path, source)
    project.rerun(8, "TestIt::test_it")
    # pytest 7 binds a static method's fixtures to one object for the whole class, in any run.
    assert project.seen == [[1]] * 8 or project.rerun(1, "TestIt::test_it").versions["pytest"] < "8.2"


@pytest.mark.parametrize(("options", "failures"), [((), 2), (("-s",), 0)])
def test_reading_standard_input_fails_as_it_does_under_pytest(tmp_path, options, failures):
    project = Project(tmp_path, "import sys\ndef test_it():\n    sys.stdin.read()")
    assert counts(project.rerun(2, pytest_args=options)) == (2, failures, 0)
