"""Makes whoever starts a thread, or gives a pool a task, wait for it. Python's threads then take turns."""

from __future__ import annotations

import sys
import threading
from concurrent import futures
from typing import Any

from ..measuring.patching import Patches
from . import Probe

# A thread may in turn be waiting for its starter.
_PATIENCE_SECONDS = 1.0


class InTurn(Probe):
    def __init__(self) -> None:
        self.patches = Patches()
        real_start, real_submit = threading.Thread.start, futures.ThreadPoolExecutor.submit

        def start(thread: threading.Thread) -> None:
            real_start(thread)
            # A pool's workers outlast their tasks.
            if (
                not sys._getframe(1)
                .f_globals.get("__name__", "")
                .startswith(("concurrent.", "multiprocessing."))
            ):
                thread.join(_PATIENCE_SECONDS)

        def submit(*args: Any, **kwargs: Any) -> Any:
            future = real_submit(*args, **kwargs)
            futures.wait([future], _PATIENCE_SECONDS)
            return future

        self.patches.set(threading.Thread, "start", start)
        self.patches.set(futures.ThreadPoolExecutor, "submit", submit)

    def close(self) -> None:
        self.patches.close()


def create(options: dict[str, Any]) -> Probe:
    return InTurn()
