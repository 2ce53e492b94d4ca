"""The harness under the oldest Python that it supports, and under a recent one."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support.system import ROOT, clean_environment

pytestmark = pytest.mark.compat

LIBRARIES = {"3.9": ["pytest==7.0.1", "numpy==1.24.*"], "3.13": ["pytest", "numpy"]}
PLUGINS = ["hypothesis", "pytest-randomly", "pytest-rerunfailures", "pytest-timeout", "pytest-xdist", "scipy"]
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
