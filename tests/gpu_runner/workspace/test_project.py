from pathlib import Path

import pytest

from gpu_runner.workspace.git import GitStore
from gpu_runner.workspace.project import read_project
from gpu_runner.workspace.provenance import Provenance, installed_modules
from tests.support.workspaces import make_host, needs_sandbox, preparation, prepare, write_files


@pytest.fixture
def project_of(origin, tmp_path):
    def read(files, directory="."):
        origin.commit(files)
        store = GitStore(tmp_path / "store", origin.source(), None)
        return read_project(store, store.fetch(), directory, None)

    return read


def test_a_projects_modules_are_its_own_and_not_what_it_vendors_or_imports(project_of):
    project = project_of(
        {
            "pyproject.toml": '[project]\nname = "Fast-Ops"\n[[tool.uv.index]]\nname = "torch"',
            "python/mx/__init__.py": "",
            "python/mx/numpy/__init__.py": "",
            "python/mx/compat/scipy/__init__.py": "",
            "single.py": "",
            "csrc/bind.cpp": "PYBIND11_MODULE(_native, m) {}",
            "cython/quick.pyx": "",
            "third_party/yaml/__init__.py": "",
            "tests/pandas/__init__.py": "",
        }
    )
    assert project.modules == {"fast_ops", "mx", "single", "_native", "quick", "libmx", "libfast_ops"}
    assert list(map(str, project.import_roots)) == ["python", "."]


def test_a_project_in_a_subfolder_imports_from_there(project_of):
    project = project_of({"examples/src/tiny/__init__.py": ""}, "examples")
    assert project.modules == {"tiny"}
    assert str(project.import_roots[0]) == "examples/src"


def test_a_module_that_only_the_installed_copy_names_is_still_the_projects(project_of, tmp_path):
    project = project_of({"setup.py": 'setup(\n    name="fast-ops",\n)'})
    records = {
        "fast_ops-1.0.dist-info/RECORD": "_ops_cuda.abi3.so,,\n../../bin/ops,,",
        "numpy-2.dist-info/RECORD": "numpy/a.py,,",
    }
    write_files(tmp_path / "site", records)
    assert installed_modules(project, [tmp_path / "site"]) == {"_ops_cuda"}


@pytest.mark.parametrize(
    ("origins", "verdict"),
    [
        ({"numpy": "/site/numpy/__init__.py"}, None),
        ({"numpy": "/site/numpy/__init__.py", "ops": "/checkout/ops/__init__.py"}, True),
        ({"ops": "/checkout/ops/__init__.py", "ops._C": "/site/ops/_C.so"}, False),
        ({"ops": "/checkout/../site/ops/__init__.py"}, False),
        ({"ops": "/checkout-old/ops/__init__.py"}, False),
    ],
)
def test_one_foreign_module_is_enough_to_doubt_the_code(origins, verdict):
    assert Provenance(Path("/checkout"), frozenset({"ops"}), frozenset()).judge(origins)[0] is verdict


@pytest.mark.parametrize(
    ("program", "verdict"),
    [("build/unit_tests", True), ("/opt/ops/unit_tests", False), ("/usr/bin/ctest", None), ("mvn", None)],
)
def test_a_rerun_command_is_judged_by_where_its_program_lies(program, verdict):
    checkout = Path("/checkout")
    assert Provenance(checkout, frozenset(), frozenset()).judge_program(program, checkout)[0] is verdict


@needs_sandbox
@pytest.mark.parametrize(("build", "verdict"), [(None, False), ("cp fast.c ops/_fast.so", True)])
def test_a_committed_binary_may_be_older_than_its_sources_until_a_build_runs(origin, host, build, verdict):
    origin.commit({"ops/__init__.py": "", "ops/_fast.so": "old", "fast.c": "new"})
    workspace = prepare(host, origin.source(), build=build)
    assert workspace.provenance.judge({"ops._fast": str(workspace.cwd / "ops/_fast.so")})[0] is verdict


def test_dependency_files_count_as_uninstalled_only_without_commands(origin, tmp_path):
    origin.commit({"requirements.txt": "numpy==2.1", "docs/requirements.txt": "sphinx", "ops.py": ""})
    host = make_host(tmp_path / "work")

    assert list(preparation(host, origin.source()).uninstalled) == ["requirements.txt"]
    assert preparation(host, origin.source(), setup="true").uninstalled is None
