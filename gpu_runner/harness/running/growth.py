"""Names what grows with each of a worker's first trials. It may be harmless; only a replay can say."""

from __future__ import annotations

import contextlib
import mmap
import os
from collections import deque
from typing import Any

from ..channel import MAX_NAMES
from ..loaded import project_modules

MEMORY = "memory"
# The heap grows by less than this for reasons of its own.
MEMORY_STEP = 1 << 20
COUNTED = {"open file descriptors": "/proc/self/fd", "threads": "/proc/self/task"}


class Growth:
    def __init__(self) -> None:
        self.sizes: dict[str, float] | None = None

    def look(self, test_module: Any, wider_fixtures: list[Any]) -> list[str]:
        """Call after each trial. Returns what has grown between every two calls."""
        now, before = _sizes(test_module, wider_fixtures), self.sizes
        if before is not None:
            now = {name: size for name, size in now.items() if size > before.get(name, size)}
        self.sizes = now
        # Whatever else grows takes memory too.
        return ([name[:200] for name in now if name != MEMORY] or list(now))[:MAX_NAMES]


def _sizes(test_module: Any, wider_fixtures: list[Any]) -> dict[str, float]:
    sizes: dict[str, float] = {}
    with contextlib.suppress(OSError):
        sizes.update({name: len(os.listdir(folder)) for name, folder in COUNTED.items()})
        with open("/proc/self/statm", "rb") as status:
            sizes[MEMORY] = int(status.read().split()[0]) * mmap.PAGESIZE // MEMORY_STEP
    values = {f"the fixture {f.argname}": f.cached_result[0] for f in wider_fixtures if f.cached_result}
    for module in filter(None, (test_module, *project_modules())):
        for name, value in list(vars(module).items()):
            if not name.startswith("__"):
                values[f"{module.__name__}.{name}"] = value
    for name, value in values.items():
        if type(value) in (int, float):
            sizes[name] = value
        elif issubclass(type(value), (list, dict, set, deque)) and type(value).__len__ in _PLAIN_LENGTHS:
            sizes[name] = len(value)
    return sizes


# A subclass's own may run anything.
_PLAIN_LENGTHS = (list.__len__, dict.__len__, set.__len__, deque.__len__)
