"""Records every comparison's margin, and runs each trial under a variant that may alter its numbers.

Options: `root` and `base` (see Places), `executed` (from the `discover` probe), `overlay` (patched files),
`mode` (which hooks to compile in), and `plan`, a variant for each trial; its last serves all further ones.
"""

from __future__ import annotations

import builtins
import re
import sys
import traceback
from contextlib import ExitStack
from types import FrameType
from typing import Any

from ..measuring import arrays, checks
from ..measuring.alterations import Alteration
from ..measuring.doctests import watch_doctest
from ..measuring.guard import is_failed_check
from ..measuring.hooks import Hooks
from ..measuring.patching import HOOKS, Patches
from ..measuring.places import Line, Places
from ..measuring.recorder import Recorder
from ..measuring.scopes import attributes_of
from ..measuring.swapping import Swapper
from ..on_gpu import mapped_files
from . import Probe

_KEPT_LINES = 1000
_KEPT_EXAMPLE = 500
# The modes in which draws, allocations and dtypes are intercepted.
_INTERCEPTING = ("perturb_arguments", "float64", "fill", "accumulate")


class Measure(Probe):
    def __init__(self, options: dict[str, Any]) -> None:
        self.options = options
        self.plan = options.get("plan") or [{}]
        self.mode = options.get("mode", "checks")
        self.places = Places(options["root"], options["base"])
        self.patches = Patches()
        self.alteration = Alteration(self.places)
        self.recorder = Recorder(self.alteration)
        self.hooks = Hooks(self.recorder, self.patches)
        self.trial = ExitStack()
        self.swapper: Swapper | None = None
        self.libraries: list[Any] = []
        self.modules_seen = 0
        self.about: dict[str, Any] = {}
        self.lines: set[Line] = set()
        # It stays, since a closure of rewritten code may outlive the run.
        setattr(builtins, HOOKS, self.hooks)

    def collected(self, config: Any, item: Any) -> None:
        self.places.test_file = str(item.path)
        if self.swapper is None:
            executed, overlay = self.options["executed"], self.options.get("overlay", {})
            self.swapper = Swapper(self.places, self.patches, executed, overlay, self.mode)
        if hasattr(item, "dtest"):
            watch_doctest(item, self.recorder, self.patches)
        is_searched = bool(getattr(getattr(item, "obj", None), "is_hypothesis_test", False))
        self.about = {"by_dtype": _runs_by_dtype(item), "searched": is_searched}
        self._refresh()

    def _refresh(self) -> None:
        """A trial may import more of the project, or another library."""
        assert self.swapper
        self.swapper.swap()
        checks.watch_asserts(self.recorder, self.patches)
        for library in arrays.ADAPTERS.values() if self.mode in _INTERCEPTING else ():
            if library.random_module in sys.modules and library not in self.libraries:
                self.libraries.append(library)
                library.intercept(self.alteration, self.patches)
        self.modules_seen = len(sys.modules)

    def before_trial(self, seed: int) -> None:
        self.trial.close()
        if len(sys.modules) != self.modules_seen:
            self._refresh()
        self.hooks.start(self.plan[min(self.position, len(self.plan) - 1)])
        for library in self.libraries:
            self.trial.enter_context(library.altering(self.alteration))
        self.lines = set()
        if self.hooks.kind == "inspect":
            self.trial.callback(sys.settrace, None)
            sys.settrace(self._trace)

    def after_trial(self, seed: int, error: BaseException | None) -> Any:
        self.trial.close()
        self.hooks.guard.finish(error)
        report = {**self.about, **self.hooks.report()}
        sites = [site for site, dtype in self.recorder.records if dtype]
        report["by_dtype"] |= len(sites) > len(set(sites))
        if self.lines:
            report["lines"] = sorted(self.lines)[:_KEPT_LINES]
        if error is not None:
            report.update(self._describe(error))
        self.hooks.start({})
        return report

    def close(self) -> None:
        self.trial.close()
        self.hooks.start({})
        self.patches.close()

    def _describe(self, error: BaseException) -> dict[str, Any]:
        frames = [
            frame
            for frame in traceback.walk_tb(error.__traceback__)
            if self.places.name(frame[0].f_code.co_filename)
        ]
        notes = [str(note) for note in getattr(error, "__notes__", ()) if self.about["searched"]]
        is_check = is_failed_check(error) or isinstance(error, Warning) or error is self.hooks.guard.error
        return {
            "raised": "" if is_check else type(error).__name__[:80],
            "raised_at": [(self.places.label(f.f_code.co_filename), line) for f, line in frames[-1:]],
            "example": notes[0][:_KEPT_EXAMPLE] if notes else "",
            "native": _has_own_compiled_code(),
        }

    def _trace(self, frame: FrameType, event: str, _argument: Any) -> Any:
        file = frame.f_code.co_filename
        if self.places.kind(file) != "code" or not self.places.name(file):
            return None
        if event == "line":
            self.lines.add(self.places.line(frame))
        return self._trace


def _runs_by_dtype(item: Any) -> bool:
    parameters = getattr(getattr(item, "callspec", None), "params", {})
    # A class may take its dtype from an attribute, which the classes that share its tests override.
    owner = getattr(item, "cls", None)
    is_shared = owner is not None and (
        item.name.partition("[")[0] not in vars(owner) or owner.__subclasses__()
    )
    attributes = attributes_of(getattr(item, "instance", None)) if is_shared else {}
    return any(map(arrays.named_precision, (*parameters.values(), *attributes.values())))


def _has_own_compiled_code() -> bool:
    """Whether a loaded library was built by the project, and so might be built again without FMA."""
    elsewhere = tuple(f"{top}/lib" for top in ("", "/usr", "/usr/local", sys.prefix, sys.base_prefix))
    paths = set(re.findall(r" r-xp .* (/.*\.(?:so|dylib)\b.*)$", mapped_files(), re.MULTILINE))
    return any("-packages" not in path and not path.startswith(elsewhere) for path in paths)


def create(options: dict[str, Any]) -> Probe:
    return Measure(options)
