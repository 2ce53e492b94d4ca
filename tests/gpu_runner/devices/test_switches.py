"""The switches, against the real compilers. None of those needs a GPU."""

import os
import re
import sys

import pytest

from gpu_runner.devices import canary
from gpu_runner.devices.gpu_switches import Effect, Switch, switched
from gpu_runner.trials.rerun import rerun
from tests.support.system import ROOT, needs, needs_module
from tests.support.trials import LIBRARIES_PYTHON, Project, counts

KERNELS = ROOT / "examples" / "gpu" / "kernels.cu"
# CuPy compiles and caches a kernel before it needs a driver to load it. Only its memo of the architecture's
# flag asks for a device earlier.
COMPILES_WITH_CUPY = """
    import contextlib, cupy
    from cupy.cuda import compiler

    def test_it():
        compiler._get_arch_for_options_for_nvrtc = compiler._get_arch_for_options_for_nvrtc.__wrapped__
        with contextlib.suppress(cupy.cuda.runtime.CUDARuntimeError):
            compiler._compile_module_with_cache(os.environ["SOURCE"], ("--fmad=true",), arch="80")
"""


def run_switched(subject, switch, seeds=(0,)):
    with switched(subject, switch) as changed:
        return rerun(changed.subject, seeds, probes=changed.probes), changed.effect()


def fused_by_kernel(ptx):
    return {body.partition("(")[0]: body.count("fma.rn") for body in ptx.split(".entry ")[1:]}


@needs_module("cupy")
def test_nvrtc_compiles_every_kernel_and_the_hook_removes_the_fused_instructions(tmp_path):
    cache = tmp_path / "cache"
    env = {"SOURCE": KERNELS.read_text() + canary.KERNEL, "CUPY_COMPILE_WITH_PTX": "1"}
    subject = Project(tmp_path, COMPILES_WITH_CUPY).subject(
        env=env | {"CUPY_CACHE_DIR": str(cache)}, python=sys.executable
    )

    assert counts(rerun(subject, [0])) == (1, 0, 0)
    [plain] = cache.glob("*.cubin")
    result, effect = run_switched(subject, Switch.FMA_OFF)
    [unfused] = set(cache.glob("*.cubin")) - {plain}

    before, after = (fused_by_kernel(file.read_text(errors="replace")) for file in (plain, unfused))
    assert set(before) == {"nms", "sum_pool", "atomic_sum", "histogram", "warp", "canary"}
    assert before["nms"] > 0 and before["canary"] > 0
    assert after == dict.fromkeys(before, 0)
    assert (counts(result), effect) == ((1, 0, 0), Effect(("--fmad=false",)))


@pytest.mark.parametrize("switch", Switch)
def test_a_switch_that_reached_nothing_claims_nothing(tmp_path, switch):
    result, effect = run_switched(Project(tmp_path, "def test_it(): pass").subject(), switch)

    assert counts(result) == (1, 0, 0) and not effect.flags


def test_the_users_own_nvcc_flags_stay_and_ours_come_last(tmp_path):
    project = Project(tmp_path, 'def test_it(): see(os.environ["NVCC_APPEND_FLAGS"])')

    run_switched(project.subject(env={"NVCC_APPEND_FLAGS": "--fmad=true -DX"}), Switch.FMA_OFF)

    assert project.seen[0][0].startswith("--fmad=true -DX --fmad=false")


def test_evidence_that_tested_code_turned_into_a_link_is_not_read(tmp_path):
    (tmp_path / "elsewhere").write_text("compiled\n")
    with switched(Project(tmp_path, "").subject(), Switch.FMA_OFF) as changed:
        (changed.folder / "notes").symlink_to(tmp_path / "elsewhere")
        os.mkfifo(changed.folder / "nvcc")

        assert changed.effect() == Effect()


@pytest.mark.compat
@needs("nvcc", "nvidia-cuda-toolkit")
def test_an_nvcc_build_is_unfused_and_seen_to_be(tmp_path):
    source = f"""
        import subprocess

        def test_it():
            subprocess.run(["nvcc", "--ptx", "--fmad=true", "{KERNELS}", "-o", "out.ptx"], check=True)
    """
    project = Project(tmp_path, source)
    built = project.folder / "out.ptx"

    rerun(project.subject(), [0])
    assert fused_by_kernel(built.read_text())["nms"] > 0
    _, effect = run_switched(project.subject(), Switch.FMA_OFF)

    assert fused_by_kernel(built.read_text())["nms"] == 0
    assert effect == Effect(("--fmad=false",))


@pytest.mark.libraries
def test_a_triton_kernel_is_unfused_and_seen_to_be(tmp_path):
    source = """
        import triton, triton.language as tl
        from triton.backends.compiler import GPUTarget

        @triton.jit
        def fuse(x):
            tl.store(x, tl.load(x) * tl.load(x + 1) + tl.load(x + 2))

        def test_it():
            source = triton.compiler.ASTSource(fuse, {"x": "*fp32"})
            kernel = triton.compile(source, GPUTarget("cuda", 80, 32))
            see(kernel.asm["ptx"])
    """
    project = Project(tmp_path, source)
    subject = project.subject(python=LIBRARIES_PYTHON, env={"TRITON_CACHE_DIR": str(tmp_path / "cache")})

    rerun(subject, [0])
    _, effect = run_switched(subject, Switch.FMA_OFF)

    assert [bool(re.search(r"fma\.rn", ptx)) for (ptx,) in project.seen] == [True, False]
    assert effect == Effect(("TRITON_DEFAULT_FP_FUSION=0 TRITON_FORCE_DISABLE_FP_FUSION=1",))


@pytest.mark.libraries
@pytest.mark.parametrize(
    ("body", "failures", "missed"),
    [
        ("assert not torch.utils.deterministic.fill_uninitialized_memory", 0, None),
        ("torch.use_deterministic_algorithms(False)", 0, "turns PyTorch's deterministic mode off"),
        ("torch.zeros(2).put_(torch.tensor([0]), torch.ones(1))", 2, "no deterministic kernel"),
    ],
)
def test_deterministic_mode_counts_only_where_pytorch_kept_to_it(tmp_path, body, failures, missed):
    source = f"""
        def test_it():
            import torch

            assert torch.are_deterministic_algorithms_enabled()
            {body}
    """
    subject = Project(tmp_path, source).subject(python=LIBRARIES_PYTHON)

    result, effect = run_switched(subject, Switch.DETERMINISTIC, [0, 1])

    assert counts(result) == (2, failures, 0)
    assert bool(effect.flags) == (missed is None)
    assert (missed or "") in (effect.missed or "")
