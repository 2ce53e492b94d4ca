"""Installed libraries draw for their own ends as they load, as scipy.stats does for its docstrings."""

from __future__ import annotations

import sys
from typing import Any

from ..loaded import is_installed
from .seeder import Seeder


def overlook_libraries(seeder: Seeder) -> None:
    """Until the seeder's first watch ends, leave out of it what an installed library draws as it loads.

    Any other module that draws as it loads is noted.
    """
    machinery: Any = sys.modules["_frozen_importlib"]
    load = machinery._load_unlocked

    def load_unwatched(spec: Any) -> Any:
        # pytest's loader has the test modules and conftests, also those of an installed suite.
        if not is_installed(spec.origin or "") or type(spec.loader).__module__.startswith("_pytest."):
            return seeder.noting_draws(lambda: load(spec))
        # Out of the way of the library's own imports, and for good once the trials have begun.
        machinery._load_unlocked = load
        if not seeder.sharing:
            return load(spec)
        try:
            with seeder.unwatched():
                return load(spec)
        finally:
            machinery._load_unlocked = load_unwatched

    machinery._load_unlocked = load_unwatched
