"""Ends each trial with a synchronise, so that a kernel's fault lands on the seed that launched it.

Options: `pool`, false to give each CuPy array an allocation of its own; and `tuning`, see `share_tuning`.
"""

from __future__ import annotations

import contextlib
from typing import Any

from .. import on_gpu
from ..autotuning import share_tuning
from . import Probe, when_imported

BEFORE_IMPORTS = True


class Cuda(Probe):
    def __init__(self, options: dict[str, Any]) -> None:
        self.cupy: Any = None
        self.torch: Any = None
        self.trials = 0
        if "tuning" in options:
            share_tuning(options["tuning"])
        if not options.get("pool", True):
            when_imported("cupy", lambda cupy: cupy.cuda.set_allocator(None))

    def after_trial(self, seed: int, error: BaseException | None) -> Any:
        self.cupy = self.cupy or on_gpu.active_cupy()
        self.torch = self.torch or on_gpu.active_torch()
        # The fault must be reported even if an assert failed first, or the next seed would get the blame.
        # Where the test met the fault itself, its own traceback says more.
        self.overrules = error is not None and not _is_from_cuda(error)
        if self.cupy:
            self.cupy.cuda.runtime.deviceSynchronize()
        elif self.torch:
            self.torch.cuda.synchronize()
        self.trials += 1
        # After trials 1, 2, 4, 8 and so on: a worker that faults sends nothing at its end.
        return None if self.trials & (self.trials - 1) else self._usage()

    def _usage(self) -> dict[str, Any] | None:
        maps = on_gpu.mapped_files()
        # Any library's CUDA context maps this device.
        if not (self.cupy or self.torch or "/dev/nvidia-uvm" in maps):
            return None
        versions = on_gpu.cuda_libraries(maps)
        if "cudart" in versions:
            versions["cuda"] = versions.pop("cudart")
        share = None
        # A version that cannot be read must not fail the trial.
        with contextlib.suppress(Exception):
            if self.torch:
                free, total = self.torch.cuda.mem_get_info()
                share = 1 - free / total
                versions["cuda"] = str(self.torch.version.cuda)
                versions["cudnn"] = _cudnn_version(self.torch.backends.cudnn.version())
            elif self.cupy:
                free, total = self.cupy.cuda.runtime.memGetInfo()
                share = 1 - free / total
                number = self.cupy.cuda.runtime.runtimeGetVersion()
                versions["cuda"] = f"{number // 1000}.{number % 1000 // 10}"
        return {"versions": versions, "memory_share": share}


def _is_from_cuda(error: BaseException) -> bool:
    name = type(error).__name__
    return name in ("CUDARuntimeError", "CUDADriverError", "AcceleratorError") or (
        name == "RuntimeError" and str(error).startswith("CUDA error")
    )


def _cudnn_version(number: int) -> str:
    """8902 is 8.9.2, and from version 9 on, 90100 is 9.1.0."""
    major, rest = divmod(number, 10_000 if number >= 90_000 else 1000)
    return f"{major}.{rest // 100}.{rest % 100}"


def create(options: dict[str, Any]) -> Probe:
    return Cuda(options)
