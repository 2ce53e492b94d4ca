"""Notes what a trial's seed does not govern: the clock, the system's entropy, and other threads.

Options: `root` and `base` (see Places).
"""

from __future__ import annotations

import datetime
import os
import sys
import threading
import time
from collections.abc import Callable
from types import FrameType
from typing import Any

from ..measuring import arrays
from ..measuring.alterations import Alteration
from ..measuring.patching import Patches
from ..measuring.places import Places
from . import Probe

_CLOCKS = ("time", "perf_counter", "monotonic", "process_time", "thread_time", "clock_gettime")
# They only pass entropy on. The rest of the standard library uses it for names, and the clock for timeouts.
_RELAYS = ("random", "secrets", "uuid")
# Less than this is the error of reading two clocks one after the other.
_LEAST_WORK = 20e-6
_process_time, _thread_time = time.process_time, time.thread_time


class Chance(Probe):
    def __init__(self, options: dict[str, Any]) -> None:
        self.places = Places(options["root"], options["base"])
        self.patches = Patches()
        self.source: tuple[str, str, int] | None = None
        self.others_before = 0.0
        clocks = [getattr(time, name + unit, None) for name in _CLOCKS for unit in ("", "_ns")]
        watched = {id(clock): self._noting("clock", clock) for clock in clocks if clock}
        watched[id(os.urandom)] = self._noting("entropy", os.urandom)
        self.patches.rebind(lambda value: watched.get(id(value)))
        now = self._noting("clock", vars(datetime.datetime)["now"])
        self.patches.set(datetime.datetime, "now", classmethod(now))
        for library in map(arrays.ADAPTERS.__getitem__, ("python", "numpy")):
            if library.random_module in sys.modules:
                library.intercept(_Draws(self), self.patches)

    def collected(self, config: Any, item: Any) -> None:
        self.places.test_file = str(item.path)

    def before_trial(self, seed: int) -> None:
        self.source, self.others_before = None, _work_of_other_threads()

    def after_trial(self, seed: int, error: BaseException | None) -> Any:
        return {"source": self.source, "threads": _work_of_other_threads() - self.others_before > _LEAST_WORK}

    def close(self) -> None:
        self.patches.close()

    def note(self, what: str, frame: FrameType | None) -> None:
        if self.source is None and frame and self.places.kind(frame.f_code.co_filename) in ("test", "code"):
            self.source = (what, *self.places.line(frame))

    def _noting(self, what: str, real: Callable[..., Any]) -> Callable[..., Any]:
        def read(*args: Any, **kwargs: Any) -> Any:
            frame: FrameType | None = sys._getframe(1)
            while frame and frame.f_globals.get("__name__") in _RELAYS:
                frame = frame.f_back
            self.note(what, frame)
            return real(*args, **kwargs)

        return read


class _Draws(Alteration):
    """Which thread gets which number from a seeded generator is not the seed's choice."""

    def __init__(self, probe: Chance) -> None:
        super().__init__(probe.places)
        self.probe = probe
        self.thread = threading.get_ident()

    def draw(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any], smooth: bool = True) -> Any:
        if threading.get_ident() != self.thread:
            self.probe.note("draws", self.places.caller())
        return function(*args, **kwargs)


def _work_of_other_threads() -> float:
    """CPU seconds, which counts compiled code's threads too."""
    return _process_time() - _thread_time()


def create(options: dict[str, Any]) -> Probe:
    return Chance(options)
