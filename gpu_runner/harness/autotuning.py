"""Makes Triton autotune a kernel once for all of a command's processes.

Besides the time that it takes, each tuning may pick another configuration, which rounds differently, so that
a failing seed would not replay.
"""

from __future__ import annotations

import functools
import gc
import hashlib
from typing import Any

from .imports import when_imported


@functools.cache
def share_tuning(name: str) -> None:
    """Results go under this name. Kept for good, they would hide a failure that tuning itself causes."""
    when_imported("triton.runtime.autotuner", functools.partial(_cache_results, name))


def _cache_results(name: str, module: Any) -> None:
    # Private to Triton. Without them, each process tunes for itself.
    find_cache, knobs = getattr(module, "get_cache_manager", None), getattr(module, "knobs", None)
    if find_cache is None or knobs is None or knobs.autotuning.cache or knobs.runtime.interpret:
        return
    module.get_cache_manager = lambda key: find_cache(hashlib.sha256(f"{name} {key}".encode()).hexdigest())
    knobs.autotuning.cache = True
    # In a session, the test's kernels were defined before the first run.
    gc.unfreeze()
    for tuner in gc.get_objects():
        if issubclass(type(tuner), module.Autotuner):
            tuner.cache_results = True
    gc.freeze()
