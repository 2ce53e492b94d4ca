"""What a host without a GPU can check of examples/gpu."""

import os
import subprocess

import pytest

from tests.support.system import ROOT, clean_environment
from tests.support.trials import LIBRARIES_PYTHON

pytestmark = pytest.mark.libraries
EXAMPLES = ROOT / "examples"
# The interpreter accepts much that the compiler refuses, so each launch becomes a compilation for an H100.
COMPILES = """
import types, torch, triton
from triton.backends.compiler import GPUTarget

torch.cuda.is_available = lambda: True
import triton_ops as ops

ops.DEVICE, run = "cpu", triton.JITFunction.run
triton.runtime.driver.set_active(types.SimpleNamespace(
    get_current_target=lambda: GPUTarget("cuda", 90, 32), get_current_device=lambda: 0, get_current_stream=int
))
triton.JITFunction.run = lambda *args, **kwargs: print(run(*args, **{**kwargs, "warmup": True}).name)
ops.spatial_transformer(torch.ones(64, 64), torch.ones(2, 3), 6)
ops.arange(0.5, 0.5, 9)
ops.nms(torch.ones(32, 4), 0.4)
ops.sum_pool(torch.ones(6, 6), 3)
ops.pad(torch.ones(8, 2, 2).half())
ops.histogram(torch.ones(64), 8)
"""


def run(*words, **env):
    env = clean_environment(PYTHONDONTWRITEBYTECODE=1, CUDA_VISIBLE_DEVICES="", JAX_PLATFORMS="cpu", **env)
    return subprocess.run([LIBRARIES_PYTHON, *words], cwd=EXAMPLES, env=env, capture_output=True, text=True)


def test_the_examples_pass_on_an_ordinary_seed(tmp_path):
    seeds = "import numpy, torch\ndef pytest_runtest_call(): numpy.random.seed(0), torch.manual_seed(0)"
    (tmp_path / "seeds.py").write_text(seeds)

    done = run("-m", "pytest", "gpu", "-p", "seeds", "-p", "no:cacheprovider", PYTHONPATH=tmp_path)

    assert "23 passed, 1 skipped" in done.stdout, done.stdout


def test_every_triton_kernel_compiles_for_a_gpu(tmp_path):
    done = run("-c", COMPILES, PYTHONPATH=os.fspath(EXAMPLES / "gpu"), TRITON_CACHE_DIR=tmp_path)

    kernels = (EXAMPLES / "gpu" / "triton_ops.py").read_text().count("@triton.jit")
    assert len(set(done.stdout.split())) == len(list(tmp_path.glob("*/*.cubin"))) == kernels, done.stderr
