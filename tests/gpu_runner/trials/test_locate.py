from dataclasses import replace

import pytest

from analyzers.triage import CaseName
from gpu_runner.trials.errors import AmbiguousTest, CannotCollect, NoSuchTest, SkippedModule
from gpu_runner.trials.locate import locate, locate_all
from tests.support.trials import Project

PAD = "tests/sub.d/test_ops.py::TestPad::test_pad[a.b::c/d]"


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path, "def test_sum(): pass\ndef test_alone(): pass")
    project.write(
        "tests/sub.d/test_ops.py",
        """
        import pytest

        def test_sum(): pass

        class TestPad:
            @pytest.mark.parametrize("mode", ["a.b::c/d", "edge"])
            def test_pad(self, mode): pass
        """,
    )
    project.write("tests/test_broken.py", "import no_such_library")
    project.write("tests/test_gpu.py", "import pytest\npytest.skip('needs a GPU', allow_module_level=True)")
    return project


def test_names_from_reports_and_from_people_lead_to_node_ids(project):
    expected = {
        CaseName("tests.sub.d.test_ops.TestPad", "test_pad[a.b::c/d]"): PAD,
        CaseName("checkout.tests.sub.d.test_ops", "test_sum"): "tests/sub.d/test_ops.py::test_sum",
        CaseName("__main__.TestPad", "test_pad[a.b::c/d]"): PAD,
        CaseName("test_it", "test_sum"): "test_it.py::test_sum",
        CaseName("", "test_alone"): "test_it.py::test_alone",
        CaseName("", "test_ops.py::test_sum"): "tests/sub.d/test_ops.py::test_sum",
        CaseName("", "TestPad::test_pad[a.b::c/d]"): PAD,
        CaseName("", "test_sum"): None,
        CaseName("", "alone"): None,
        CaseName("elsewhere.test_other", "test_alone"): None,
    }
    assert locate_all(project.subject(), list(expected)) == list(expected.values())


def test_a_node_id_starts_at_the_current_folder(project):
    subject = replace(project.subject(), cwd=project.folder / "tests")
    assert locate(subject, CaseName("tests.sub.d.test_ops", "test_sum")) == "sub.d/test_ops.py::test_sum"


@pytest.mark.parametrize(
    ("case", "error", "words"),
    [
        (CaseName("", "test_pad"), AmbiguousTest, "test_pad[edge]"),
        (CaseName("test_it", "test_new"), NoSuchTest, "test_it::test_new"),
        (CaseName("tests.test_broken", "test_x"), CannotCollect, "no_such_library"),
        (CaseName("tests.test_gpu", "test_x"), SkippedModule, "needs a GPU"),
    ],
)
def test_a_missing_test_is_told_from_a_module_that_does_not_load(project, case, error, words):
    with pytest.raises(error) as raised:
        locate(project.subject(), case)
    assert type(raised.value) is error
    assert words in str(raised.value)
