"""Lets a trial run in float64 around a kernel that takes no float64, by giving back its narrow result."""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Callable
from typing import Any

from . import arrays
from .alterations import Alteration

# A kernel that reads doubles as halves is off by more than this part of its result.
_GARBAGE = 0.5


class Kernels:
    def __init__(self, alteration: Alteration) -> None:
        self.alteration = alteration
        # From the last trial that was not widened: each call's result, and its arguments afterwards.
        self.kept: dict[tuple[Any, int], tuple[Any, list[Any]]] = {}
        self.start()

    def start(self) -> None:
        self.calls: Counter[Any] = Counter()
        if self.alteration.variant.get("around_kernels") and not self.alteration.widening:
            self.kept = {}

    def around(self, function: Any, name: str, at: Any) -> Callable[..., Any]:
        alteration = self.alteration

        def call(*args: Any, **kwargs: Any) -> Any:
            self.calls[at] += 1
            key, given = (at, self.calls[at]), [*args, *kwargs.values()]
            if not alteration.widening:
                result = function(*args, **kwargs)
                with alteration.aside():
                    self.kept[key] = _wide_copy(result), _wide_copy(given)
                return result
            if key not in self.kept:
                return function(*args, **kwargs)
            narrow, written = self.kept[key]
            with contextlib.suppress(Exception):
                result = function(*args, **kwargs)
                if _is_alike(result, narrow) and _is_alike(given, written):
                    return result
            alteration.leak = None
            alteration.leaked(name)
            with alteration.aside():
                # Many kernels write into a buffer that they are given.
                for argument, after in zip(given, written):
                    if not _is_alike(argument, after):
                        argument[...] = after
            return narrow

        return call


def _wide_copy(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(_wide_copy, value))
    return (
        arrays.adapter(value).widen(value) + 0 if arrays.library(value) and arrays.precision(value) else value
    )


def _is_alike(value: Any, narrow: Any) -> bool:
    if type(value) in (list, tuple):
        return all(map(_is_alike, value, narrow))
    if not (arrays.library(value) and arrays.precision(value) and arrays.size(value) > 1):
        return True
    with arrays.quiet():
        return arrays.largest(arrays.adapter(value).widen(value) - narrow) <= _GARBAGE * arrays.largest(
            narrow
        )
