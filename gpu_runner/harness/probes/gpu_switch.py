"""The part of a GPU switch that must happen inside the tested process, and notes on what it reached.

Options: `switch`, and `notes`, a file that outlives a worker that faults.
"""

from __future__ import annotations

import sys
from functools import wraps
from typing import Any

from .. import on_gpu
from . import Probe, when_imported

BEFORE_IMPORTS = True


class GpuSwitch(Probe):
    def __init__(self, options: dict[str, Any]) -> None:
        self.notes = options["notes"]
        self.noted: set[str] = set()
        self.trials = 0
        self.deterministic = options["switch"] == "deterministic"
        if self.deterministic:
            when_imported("torch", _make_deterministic)
        if options["switch"] == "fma":
            when_imported("cupy.cuda.compiler", self._unfuse)

    def before_trial(self, seed: int) -> None:
        if self.deterministic and "torch" in sys.modules:
            _make_deterministic(sys.modules["torch"])

    def after_trial(self, seed: int, error: BaseException | None) -> None:
        torch = sys.modules.get("torch")
        if self.deterministic and torch:
            self._note("deterministic" if torch.are_deterministic_algorithms_enabled() else "overridden")
            if isinstance(error, RuntimeError) and "use_deterministic_algorithms" in str(error):
                self._note("refused")
        self.trials += 1
        if not self.trials & (self.trials - 1):
            for name in on_gpu.cuda_libraries(on_gpu.mapped_files()):
                self._note(f"uses {name}")
            if on_gpu.active_torch():
                self._note("uses torch")
            if "jax" in sys.modules:
                self._note("uses jax")

    def _unfuse(self, compiler: Any) -> None:
        # Private to CuPy. If it goes, nothing is noted, and the experiment reads "not controlled".
        real = getattr(compiler, "_compile_module_with_cache", None)
        if real is None:
            return

        @wraps(real)
        def compile_unfused(source: str, options: Any = (), *args: Any, **kwargs: Any) -> Any:
            self._note("compiled")
            # Last, since the last --fmad wins. Options are in the key of CuPy's disk cache.
            return real(source, (*options, "--fmad=false"), *args, **kwargs)

        compiler._compile_module_with_cache = compile_unfused

    def _note(self, note: str) -> None:
        if note not in self.noted:
            self.noted.add(note)
            with open(self.notes, "a", encoding="utf-8") as notes:
                notes.write(f"{note}\n")


def _make_deterministic(torch: Any) -> None:
    torch.use_deterministic_algorithms(True)
    torch.backends.cudnn.benchmark = False
    torch.backends.cudnn.deterministic = True
    if hasattr(torch.utils, "deterministic"):
        # The mode also fills `torch.empty`, which would hide a read of uninitialised memory.
        torch.utils.deterministic.fill_uninitialized_memory = False


def create(options: dict[str, Any]) -> Probe:
    return GpuSwitch(options)
