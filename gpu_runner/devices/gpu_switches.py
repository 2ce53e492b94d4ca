"""Switching off FMA, TF32 or nondeterministic kernels on the GPU, and checking that the switch took hold."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import Any

from gpu_runner.devices.altered import AlteredLauncher, evidence_folder, read_evidence
from gpu_runner.trials.subject import Subject

# Libraries whose kernels were compiled elsewhere, by the name that the probe notes.
PREBUILT = {
    "cublas": "cuBLAS",
    "cudnn": "cuDNN",
    "cufft": "cuFFT",
    "cusolver": "cuSOLVER",
    "cusparse": "cuSPARSE",
    "torch": "PyTorch",
}
# Older versions know only the first, which yields to a kernel's own `enable_fp_fusion`.
_TRITON_UNFUSED = {"TRITON_DEFAULT_FP_FUSION": "0", "TRITON_FORCE_DISABLE_FP_FUSION": "1"}
_UNFUSED = re.compile(r'"enable_fp_fusion": *false')


class Switch(StrEnum):
    FMA_OFF = "fma"
    TF32_OFF = "tf32"
    DETERMINISTIC = "deterministic"


@dataclass(frozen=True)
class Effect:
    # The settings that are known to have taken hold. With none, the experiment was not controlled.
    flags: tuple[str, ...] = ()
    # What was out of the switch's reach, as a clause.
    missed: str | None = None


@dataclass(frozen=True)
class Switched:
    """Build and run through `subject`, with `probes`; then ask for the effect."""

    switch: Switch
    subject: Subject
    folder: Path

    @property
    def probes(self) -> dict[str, Any]:
        return {"gpu_switch": {"switch": self.switch.value, "notes": str(self.folder / "notes")}}

    def effect(self) -> Effect:
        notes = set(read_evidence(self.folder / "notes").splitlines())
        libraries = [label for name, label in PREBUILT.items() if f"uses {name}" in notes]
        triton = list(self._triton_metadata())
        missed = None
        if self.switch is Switch.FMA_OFF:
            held = {
                "--fmad=false": "compiled" in notes or ", cicc ," in read_evidence(self.folder / "nvcc"),
                " ".join(map("=".join, _TRITON_UNFUSED.items())): any(map(_UNFUSED.search, triton)),
            }
            if libraries:
                missed = f"the test loaded prebuilt kernels, of {', '.join(libraries)}"
        elif self.switch is Switch.TF32_OFF:
            held = {
                "NVIDIA_TF32_OVERRIDE=0": bool({"cuBLAS", "cuDNN"}.intersection(libraries)),
                "TRITON_F32_DEFAULT=ieee": bool(triton),
                "JAX_DEFAULT_MATMUL_PRECISION=highest": "uses jax" in notes,
            }
        else:
            if "refused" in notes:
                missed = "PyTorch has no deterministic kernel for one of the test's operations"
            elif "overridden" in notes:
                missed = "the test turns PyTorch's deterministic mode off"
            elif "deterministic" not in notes:
                missed = "only PyTorch has such a mode, and the test does not use it"
            held = {"torch.use_deterministic_algorithms(True)": not missed}
        return Effect(tuple(flag for flag, took_hold in held.items() if took_hold), missed)

    def _triton_metadata(self) -> Iterator[str]:
        # Walked from the top, so that no link is followed.
        for parent, _, names in os.walk(self.folder):
            if Path(parent).is_relative_to(self.folder / "triton"):
                texts = (read_evidence(Path(parent, name)) for name in names if name.endswith(".json"))
                yield from (text for text in texts if '"enable_fp_fusion"' in text)


@contextmanager
def switched(subject: Subject, switch: Switch) -> Iterator[Switched]:
    with evidence_folder() as folder:
        # Empty caches, so that nothing compiled the other way is loaded. CuPy's is keyed by its flags.
        env = {
            "TRITON_CACHE_DIR": str(folder / "triton"),
            "TORCHINDUCTOR_CACHE_DIR": str(folder / "inductor"),
        }
        appended = {}
        if switch is Switch.FMA_OFF:
            env |= _TRITON_UNFUSED
            # Builds call nvcc by its full path, so its own table of timings is the only witness. nvcc
            # splits the variable at spaces, and knows no quoting.
            witness = "" if re.search(r"\s", str(folder)) else f" --time {folder / 'nvcc'}"
            appended["NVCC_APPEND_FLAGS"] = f"--fmad=false{witness}"
        elif switch is Switch.TF32_OFF:
            # The libraries' own variable: PyTorch's two families of flags raise if a test mixes them.
            env |= {"NVIDIA_TF32_OVERRIDE": "0", "CUPY_TF32": "0", "TRITON_F32_DEFAULT": "ieee"}
            # XLA writes many matrix products itself.
            env["JAX_DEFAULT_MATMUL_PRECISION"] = "highest"
        else:
            env = {"CUBLAS_WORKSPACE_CONFIG": ":4096:8"}
        launcher = AlteredLauncher(subject.launcher, folder, env, appended)
        yield Switched(switch, replace(subject, launcher=launcher), folder)
