import platform
import subprocess
from pathlib import Path

import pytest

from analyzers.causes.signals import is_main_cause
from gpu_runner.experiments.switches import try_switch
from tests.support.instruments import instruments_for
from tests.support.system import needs
from tests.support.trials import Project

pytestmark = needs("cc", "gcc")

BUILD = f"cc -O2 {'-mfma' * (platform.machine() == 'x86_64')} -shared -fPIC axpy.c -o axpy.so"
TEST = """
    import ctypes
    axpy = ctypes.CDLL(os.path.join(os.path.dirname(__file__), "axpy.so")).axpy
    axpy.argtypes, axpy.restype = [ctypes.c_double] * 3, ctypes.c_double
    def test_it():
        a, x, y = random.random(), random.random(), random.random()
        assert axpy(a, x, y) == a * x + y
"""


@pytest.fixture
def switch_off(tmp_path):
    if platform.machine() == "x86_64" and " fma" not in Path("/proc/cpuinfo").read_text():
        pytest.skip("needs a processor with FMA")
    project = Project(tmp_path, TEST)
    project.write("axpy.c", "double axpy(double a, double x, double y) { return a * x + y; }\n")
    subprocess.run(BUILD, shell=True, cwd=project.folder, check=True)
    built = (project.folder / "axpy.so").read_bytes()

    def switched(build):
        with instruments_for(project.subject(), build) as instruments:
            return try_switch(instruments, instruments.executor.run(range(200), 1), "fma")

    yield switched
    assert (project.folder / "axpy.so").read_bytes() == built


def test_a_build_command_that_ignores_cflags_is_rebuilt_without_fma_in_a_copy(switch_off):
    switched = switch_off(BUILD)
    assert is_main_cause(switched)
    assert switched.after.failures == 0


def test_the_share_comes_from_fresh_seeds_and_not_from_those_chosen_for_failing(switch_off):
    switched = switch_off(BUILD)
    assert switched.before.trials == switched.after.trials > 2 * switched.before.failures
    assert switched.cured


def test_a_prebuilt_kernel_is_reported_as_not_controlled(switch_off):
    assert switch_off(None).obstacle


def test_fma_is_not_blamed_where_a_plain_rebuild_also_cures_it(switch_off):
    assert "stale" in switch_off("cc -O0 -ffp-contract=off -shared -fPIC axpy.c -o axpy.so").obstacle
