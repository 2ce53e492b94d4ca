"""All that only a GPU can show. Run by `make test-gpu`."""

import sys

import numpy as np
import pytest

from gpu_runner.devices.gpu_rerun import rerun
from gpu_runner.devices.gpu_switches import Switch, switched
from gpu_runner.devices.inventory import Gpus, host_gpus
from gpu_runner.devices.replay import faulting_seed, replay_fault
from gpu_runner.devices.sanitizer import PROBES, find_sanitizer, sanitizing
from gpu_runner.investigation.investigate import investigate
from gpu_runner.protocol import Finish
from gpu_runner.trials.subject import Subject
from tests.support.gpus import needs_gpu
from tests.support.instruments import instruments_for
from tests.support.system import ROOT, numflake
from tests.support.trials import NO_PLUGINS, Project, counts
from tests.support.workspaces import Origin, make_job, needs_sandbox

pytestmark = needs_gpu
EXAMPLES = ROOT / "examples"
KERNEL = """
    import cupy
    import numpy as np

    POKE = cupy.RawKernel('extern "C" __global__ void poke(float* x, long long i) { x[i] = 1; }', "poke")

    def poke(index):
        x = cupy.zeros(4, dtype="f4")
        POKE((1,), (1,), (x, np.int64(index)))
        return x
"""


def example(name):
    return Subject(f"gpu/test_cupy.py::{name}", EXAMPLES, env=NO_PLUGINS)


def needs_curand():
    from cuda import pathfinder

    try:
        pathfinder.load_nvidia_dynamic_lib("curand")
    except pathfinder.DynamicLibNotFoundError:
        pytest.skip("needs cuRAND")


def test_cupy_describes_each_device_and_the_canary_passes():
    gpus = Gpus(host_gpus().devices)

    assert gpus.devices
    for device in gpus.devices:
        assert device.name and device.memory_bytes > 1 << 30 and float(device.compute_capability) >= 5
        assert {"driver cuda", "cuda", "cupy"} <= set(device.versions)
    assert (gpus.check(), gpus.unchecked) == ((), None)


def test_a_fault_that_nothing_waits_for_lands_on_its_own_seed():
    def traps(seed):
        return (np.random.RandomState(seed).uniform(0, 1, 40).astype("f2") == 1).any()

    result = rerun(example("test_histogram"), range(400))

    assert result.failing_seeds == tuple(filter(traps, range(400))) != ()
    assert faulting_seed(result) == result.failing_seeds[0]
    assert any("canary kernel passed" in warning for warning in result.warnings)
    assert {"gpu model", "cuda", "cupy"} <= set(result.versions)


def test_a_fault_behind_a_failed_assert_does_not_spill_into_the_next_seed(tmp_path):
    source = KERNEL + "\n    def test_it():\n        poke((seed() == 2) << 40)\n        assert seed() != 2"

    result = rerun(Project(tmp_path, source).subject(seed_env=("SEED",)), range(6))

    assert (counts(result), faulting_seed(result)) == ((6, 1, 0), 2)


def test_a_replay_finds_the_launch_and_the_bad_access(tmp_path):
    subject = Project(tmp_path, KERNEL + "\n    def test_it():\n        poke(1 << 40)").subject()

    blocking, *sanitized = replay_fault(subject, 0)

    assert "fails again at test_it.py" in blocking.finding
    assert len(sanitized) == bool(find_sanitizer())
    assert all("Invalid __global__ write" in one.finding and "poke" in one.finding for one in sanitized)


def test_workers_use_every_gpu_and_agree_with_one_worker(tmp_path):
    source = """
    def test_it():
        see(cupy.cuda.Device().pci_bus_id)
        assert poke(0).get()[0] * np.random.random() > 0.01
    """
    project, count = Project(tmp_path, KERNEL + source), len(host_gpus().in_use)

    spread = rerun(project.subject(), range(50_000 * count), jobs=2 * count)

    assert len({bus for (bus,) in project.seen}) == count
    assert spread.failing_seeds == rerun(project.subject(), range(20_000)).failing_seeds


def test_margins_are_measured_on_the_device(tmp_path):
    source = """
    def test_it():
        cupy.testing.assert_allclose(poke(0) * np.float32(1.5), poke(0), rtol=0, atol=2)
    """
    with instruments_for(Project(tmp_path, KERNEL + source).subject()) as instruments:
        instruments.executor.run([0], 1)
        instruments.discover([0])
        [seen] = instruments.observe([0], 1)

    assert [(check.library, check.dtype, check.margin) for check in seen.checks] == [
        ("cupy", "float32", 0.25)
    ]


@pytest.mark.parametrize(
    ("library", "draw"),
    [
        ("cupy", "cupy.random.rand()"),
        ("cupy", "cupy.random.default_rng().random()"),
        ("torch", "torch.rand(1, device='cuda')"),
    ],
)
def test_draws_on_the_device_follow_the_seed(tmp_path, library, draw):
    pytest.importorskip(library)
    if library == "cupy":
        needs_curand()
    project = Project(tmp_path, f"import {library}\ndef test_it(): see(float({draw}))")

    assert counts(rerun(project.subject(), [0, 1, 2, 1, 0])) == (5, 0, 0)
    assert project.seen == project.seen[::-1] and len({value for (value,) in project.seen}) == 3


@pytest.mark.skipif(not find_sanitizer(), reason="needs compute-sanitizer")
@pytest.mark.parametrize(("tool", "what"), [("racecheck", "Race between"), ("initcheck", "Uninitialized")])
def test_the_sanitizer_names_the_kernel_that_lacks_a_barrier_and_reads_fresh_memory(tmp_path, tool, what):
    source = '''
        import cupy

        SOURCE = """extern "C" __global__ void reverse(float* x) {
            __shared__ float tile[256];
            tile[threadIdx.x] = x[threadIdx.x];
            x[threadIdx.x] = tile[255 - threadIdx.x];
        }"""

        def test_it():
            cupy.RawKernel(SOURCE, "reverse", ("-lineinfo",))((1,), (256,), (cupy.empty(256, "f4"),))
    '''
    with sanitizing(Project(tmp_path, source).subject(), find_sanitizer(), tool) as tried:
        rerun(tried.subject, [0], probes=PROBES)
        found = tried.outcome()

    assert found.obstacle is None
    assert [(one.kernel, one.what[: len(what)], bool(one.lines)) for one in found.hazards[:1]] == [
        ("reverse", what, True)
    ]


def test_a_stream_that_nothing_waits_for_is_a_bug(tmp_path):
    source = '''
        import ctypes
        import cupy
        import numpy as np

        SOURCE = """extern "C" __global__ void copy(const float* x, float* y, long long cycles) {
            for (long long start = clock64(); clock64() - start < cycles;) {}
            y[threadIdx.x] = x[threadIdx.x];
        }"""
        COPY, SIDE = cupy.RawKernel(SOURCE, "copy"), cupy.cuda.Stream(non_blocking=True)
        # Now and then the kernel is held up, as by other work on the device.
        libc = ctypes.CDLL(None)

        def test_it():
            values = np.random.uniform(1, 2, 32).astype("f4")
            x, y = cupy.asarray(values), cupy.zeros(32, "f4")
            cupy.cuda.runtime.deviceSynchronize()
            libc.srand(libc.clock())
            is_late = libc.rand() % 5 == 0
            COPY((1,), (32,), (x, y, np.int64(5_000_000 * is_late)), stream=SIDE)
            if not is_late:
                SIDE.synchronize()
            np.testing.assert_allclose(y.get(), values)
    '''
    found = investigate(Project(tmp_path, source).subject(), budget=60)

    assert (found.cause, found.headline, found.fix) == ("bug", "real bug: a synchronisation is missing", None)


def test_fresh_memory_on_the_device_is_filled(tmp_path):
    source = """
    def test_it():
        x = cupy.asarray(np.random.uniform(1, 2, 8).astype("f4"))
        out, count = cupy.empty_like(x), 7 if float(x[0]) > 1.9 else 8
        out[:count] = 2 * x[:count]
        cupy.testing.assert_allclose(out, 2 * x)
    """
    found = investigate(Project(tmp_path, KERNEL + source).subject(), budget=60)

    assert found.cause == "bug" and "fill" in [one.name for one in found.experiments]


def test_tf32_off_gives_a_matrix_product_its_digits_back(tmp_path):
    pytest.importorskip("torch")
    if float(host_gpus().in_use[0].compute_capability) < 8:
        pytest.skip("needs a GPU with TF32")
    source = """
        import torch

        def test_it():
            torch.set_float32_matmul_precision("high")
            a = torch.randn(512, 512, device="cuda")
            torch.testing.assert_close((a @ a).double(), a.double() @ a.double(), rtol=0, atol=1e-3)
    """
    subject = Project(tmp_path, source).subject(python=sys.executable)

    with switched(subject, Switch.TF32_OFF) as off:
        assert counts(rerun(off.subject, range(5), probes=off.probes)) == (5, 0, 0)
        assert "NVIDIA_TF32_OVERRIDE=0" in off.effect().flags
    assert counts(rerun(subject, range(5))) == (5, 5, 0)


@needs_sandbox
def test_a_runners_sandbox_passes_the_gpu_through(tmp_path):
    origin = Origin(tmp_path / "origin")
    origin.commit(
        {"test_kernel.py": KERNEL + "\n    def test_kernel():\n        assert poke(0).get()[0] == 1"}
    )
    result, job = tmp_path / "finish.json", make_job(origin.source()).model_dump_json()

    numflake("runner", "--job-env", "JOB", "--result", result, "--work-dir", tmp_path / "w", env={"JOB": job})

    outcome = Finish.model_validate_json(result.read_text()).outcome
    assert (outcome.problem, counts(outcome.rerun)) == (None, (3, 0, 0))
    assert outcome.devices == host_gpus().devices and "gpu model" in outcome.rerun.versions
