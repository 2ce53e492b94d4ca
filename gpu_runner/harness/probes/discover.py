"""Lists the functions that trials run, so that the `measure` probe need rewrite no others."""

from __future__ import annotations

import sys
from types import CodeType, FrameType
from typing import Any

from ..libraries import ADAPTERS
from ..measuring.places import Places
from ..measuring.syntax import differentiates
from . import Probe


class Discover(Probe):
    def __init__(self, options: dict[str, Any]) -> None:
        self.places = Places(options["root"], options["base"])
        self.codes: dict[int, CodeType] = {}
        # A warm worker would never enter a function that it has compiled.
        for library in ADAPTERS.values():
            if library.random_module in sys.modules:
                library.forget_traces()

    def collected(self, config: Any, item: Any) -> None:
        self.places.test_file = str(item.path)

    def before_trial(self, seed: int) -> None:
        sys.settrace(self._note)

    def after_trial(self, seed: int, error: BaseException | None) -> Any:
        sys.settrace(None)
        executed: dict[str, set[str]] = {}
        for code in self.codes.values():
            kind = self.places.kind(code.co_filename)
            if kind in ("test", "code") or (kind == "library" and differentiates(code.co_name)):
                executed.setdefault(code.co_filename, set()).add(code.co_name)
        return {file: sorted(names) for file, names in executed.items()}

    def close(self) -> None:
        sys.settrace(None)

    def _note(self, frame: FrameType, _event: str, _argument: Any) -> None:
        self.codes[id(frame.f_code)] = frame.f_code


def create(options: dict[str, Any]) -> Probe:
    return Discover(options)
