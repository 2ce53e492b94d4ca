"""The harness under the oldest Python that it supports, under a recent one, and with PyTorch."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support.system import ROOT, clean_environment
from tests.support.trials import Project, counts

pytestmark = pytest.mark.compat

LIBRARIES = {"3.9": ["pytest==7.0.1", "numpy==1.24.*"], "3.13": ["pytest", "numpy"]}
PLUGINS = ["hypothesis", "pytest-randomly", "pytest-rerunfailures", "pytest-timeout", "pytest-xdist"]
GUEST_TESTS = [
    "harness/measuring/test_measure.py",
    "harness/test_distant_randomness.py",
    "harness/test_exactness.py",
    "harness/test_fast_paths.py",
    "harness/test_hidden_failures.py",
    "harness/test_leftovers.py",
    "harness/test_seeding.py",
    "harness/test_shared_data.py",
    "trials/test_crashes.py",
    "trials/test_leaks.py",
    "trials/test_locate.py",
    "trials/test_run.py",
    "trials/test_session.py",
]


@pytest.mark.timeout(900)
@pytest.mark.parametrize("version", LIBRARIES)
def test_the_harness_passes_its_tests_on_other_pythons(tmp_path, version):
    variable = f"PYTHON{version.replace('.', '')}"
    python = os.environ.get(variable) or shutil.which(f"python{version}")
    if not python:
        pytest.skip(f"needs python{version} on PATH, or its path in {variable}")
    subprocess.run([python, "-m", "venv", tmp_path / "guest"], check=True)
    guest = tmp_path / "guest/bin/python"
    subprocess.run([guest, "-m", "pip", "install", "--quiet", *LIBRARIES[version], *PLUGINS], check=True)
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", *(f"tests/gpu_runner/{name}" for name in GUEST_TESTS)],
        cwd=ROOT,
        env=clean_environment(GUEST_PYTHON=guest),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout


@pytest.fixture
def torch_python():
    python = os.environ.get("TORCH_PYTHON", sys.executable)
    if subprocess.run([python, "-c", "import pytest, torch"], capture_output=True).returncode:
        pytest.skip("needs torch, here or under the interpreter in TORCH_PYTHON")
    return python


TORCH = """
    import torch

    @pytest.fixture(scope="module")
    def model():
        return torch.nn.Linear(2, 2)

    def test_free(model):
        own = torch.Generator()
        own.seed()
        assert isinstance(torch.default_generator, torch.Generator)
        see(torch.rand(1), torch.rand(1, generator=own), torch.initial_seed())

    def test_pinned():
        with torch.random.fork_rng():
            torch.manual_seed(0)
            see(torch.rand(1), torch.rand(1, generator=torch.Generator().manual_seed(0)))
    """


def test_torch_is_seeded_and_replays(tmp_path, torch_python):
    project = Project(tmp_path, TORCH)
    assert counts(project.rerun([*range(8), 0], "test_free", python=torch_python)) == (9, 0, 0)
    assert [seed for *_, seed in project.seen] == [*range(8), 0]
    assert len({value for first, second, _ in project.seen for value in first + second}) == 16


def test_torchs_pins_are_noticed_and_lifted(tmp_path, torch_python):
    project = Project(tmp_path, TORCH)
    assert project.rerun(6, "test_pinned", python=torch_python).pinned
    assert len({first[0] for first, _ in project.seen}) == 1
    assert not project.rerun(6, "test_pinned", python=torch_python, unpin=True).pinned
    assert len({first[0] for first, second in project.seen if first == second}) == 6
