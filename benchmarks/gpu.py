"""numflake beside pytest-repeat on a small kernel's test: `make bench NAME=gpu`.

Every contender is a fresh process on one core and the first GPU, timed with its start-up, and must show that
it ran the test as many times as it was asked to. Without a GPU, PyTorch's test runs on the CPU.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import click

from benchmarks.gpu_report import NOTHING_TO_RUN
from benchmarks.rerun import Run, measure, show
from gpu_runner.devices.inventory import describe, host_gpus
from gpu_runner.trials.interpreter import find_python

TARGET = 5
TEST = "test_saxpy.py::test_saxpy"
CUPY = '''\
import cupy
import numpy as np

SAXPY = cupy.RawKernel(
    """extern "C" __global__ void saxpy(float a, float* x) { x[threadIdx.x] = a * x[threadIdx.x] + 1; }""",
    "saxpy",
)


def test_saxpy():
    x = np.random.random(256).astype("f4")
    on_device = cupy.asarray(x)
    SAXPY((1,), (256,), (np.float32(3), on_device))
    assert abs(on_device.get() - (3 * x + 1)).max() < 1e-5
'''
TRITON = """\
import torch
import triton
import triton.language as tl


@triton.jit
def saxpy(a, x, out):
    i = tl.arange(0, 256)
    tl.store(out + i, a * tl.load(x + i) + 1)


def test_saxpy():
    x = torch.rand(256, device="cuda")
    out = torch.empty_like(x)
    saxpy[(1,)](3.0, x, out)
    torch.testing.assert_close(out, 3 * x + 1)
"""
TORCH = """\
import torch

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def test_saxpy():
    x = torch.rand(256, device=DEVICE)
    torch.testing.assert_close(torch.ones_like(x).add_(x, alpha=3), 3 * x + 1)
"""
SOURCES = {"cupy": CUPY, "triton": TRITON, "torch": TORCH}


def _passed_under_numflake(output: str) -> int:
    result = json.loads(output or '{"trials": 0, "failures": 0}')
    return int(result["trials"] - result["failures"])


def _passed_under_pytest(output: str) -> int:
    return sum(map(int, re.findall(r"(\d+) passed", output)[-1:]))


def compare(library: str, python: str, trials: int, crowds: tuple[int, ...], **env: str) -> str | None:
    """The sentence that sums it up, or None where some trials did not pass."""
    env |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    numflake = [sys.executable, "-m", "bot", "rerun", TEST, "--python", python, "--json", "-n", str(trials)]
    repeat = [python, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-p", "pytest_repeat", TEST]
    plugin = find_spec("pytest_repeat")
    if not (plugin and plugin.origin):
        raise click.ClickException("pytest-repeat is missing: run this with `make bench NAME=gpu`.")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "test_saxpy.py").write_text(SOURCES[library])
        (folder / "pytest.ini").touch()
        # The tested interpreter need not have it.
        shutil.copy(plugin.origin, folder)
        # So that no contender pays for compiling the kernel.
        first = subprocess.run(repeat, cwd=folder, env=os.environ | env, capture_output=True, text=True)
        if first.returncode:
            print(first.stdout[-3000:], first.stderr[-3000:])
            return None

        def ours(jobs: int) -> Run:
            return measure([*numflake, "--jobs", str(jobs)], folder, _passed_under_numflake, jobs, **env)

        show(library, "numflake", alone := ours(1))
        theirs = measure([*repeat, f"--count={trials}"], folder, _passed_under_pytest, 1, **env)
        show(library, "pytest-repeat", theirs, alone)
        for jobs in crowds:
            show(library, f"numflake, {jobs} workers", ours(jobs), alone)
    is_fair = alone.trials == theirs.trials == trials
    return (
        f"{library}: one worker is {theirs.seconds / alone.seconds:.1f} times as fast." if is_fair else None
    )


@click.command(help=__doc__)
@click.option("--trials", default=100_000, type=click.IntRange(1))
@click.option("--python", default=sys.executable, help="The interpreter that has the libraries.")
@click.option("--seconds", default=3600.0, help="Start no library's turn that would end later than this.")
def main(trials: int, python: str, seconds: float) -> None:
    deadline, python, devices = time.monotonic() + seconds, find_python(python), host_gpus().devices
    libraries = installed(python, tuple(SOURCES) if devices else ("torch",))
    if not libraries:
        print("This needs a GPU with CuPy or PyTorch, or PyTorch alone: name its interpreter with --python.")
        sys.exit(NOTHING_TO_RUN)
    env, where = {}, "No GPU: these are a CPU's figures, with no launch or synchronise in them"
    if devices:
        env = {"CUDA_VISIBLE_DEVICES": devices[0].selector}
        where = ", ".join([describe(devices[0]), *map(" ".join, devices[0].versions.items())])
    print(f"{where}; load {os.getloadavg()[0]:.1f}\n")
    print("| Test | Tool | Trials | Wall (s) | CPU (s) | Peak (MB) | Wall over numflake's |")
    print("| --- | --- | --: | --: | --: | --: | --: |")
    sentences, longest = {}, 0.0
    for library in libraries:
        if (began := time.monotonic()) + 1.5 * longest < deadline:
            crowds = (2, 4) if library == "cupy" else ()
            sentences[library] = compare(library, python, trials, crowds, **env)
            longest = max(longest, time.monotonic() - began)
    print(f"\nThe target is {TARGET} times, on a GPU and for 100,000 trials.")
    for library in libraries:
        print(
            sentences.get(library, f"{library}: no time was left.") or f"{library}: some trials did not pass."
        )
    sys.exit(None in sentences.values())


def installed(python: str, libraries: tuple[str, ...]) -> list[str]:
    """Triton's tests hold their data in PyTorch's tensors."""
    probe = f"import importlib.util as u; print(*filter(u.find_spec, {(*libraries, 'torch')}))"
    found = subprocess.run([python, "-c", probe], capture_output=True, text=True, check=True).stdout.split()
    return [name for name in libraries if name in found and (name != "triton" or "torch" in found)]


if __name__ == "__main__":
    main()
