"""What has loaded so far stays for good. It is walked once, since a large suite holds millions of objects."""

from __future__ import annotations

import gc
from types import FunctionType

_functions: dict[str, list[FunctionType]] = {}


def freeze() -> None:
    """Keep the garbage collector from walking it again and again."""
    for function in gc.get_objects():
        if type(function) is FunctionType:
            _functions.setdefault(function.__code__.co_filename, []).append(function)
    gc.freeze()


def functions_of(file: str) -> list[FunctionType]:
    """Those that were frozen, and were then compiled from this file."""
    return _functions.get(file, [])
