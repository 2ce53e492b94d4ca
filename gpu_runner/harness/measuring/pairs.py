"""The two sides of a check, as flat vectors of doubles. Arithmetic stays with the array's library."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from typing import Any

from . import arrays


class ShapesDiffer(Exception):
    pass


class Pair:
    def __init__(self, actual: Any, desired: Any) -> None:
        parts = _parts(actual, desired)
        names = {arrays.library(side) for part in parts for side in part}
        # Of the arrays, where there is just one on each side.
        self.shape: tuple[int, ...] = ()
        self.library = next((name for name in arrays.ADAPTERS if name in names), None)
        if self.library is None and not ("numpy" in sys.modules and len(parts) > 1):
            self._from_python(parts)
        else:
            self._from_arrays(arrays.ADAPTERS[self.library or "numpy"], parts)

    def _from_python(self, parts: list[tuple[Any, Any]]) -> None:
        self.dtype = arrays.narrowest(*(arrays.precision(side) for part in parts for side in part))
        both = [(0.0, 0.0) if _same_special(*part) else part for part in parts]
        self.actual: Any = Floats([left + 0.0 for left, _ in both])
        self.desired: Any = Floats([right + 0.0 for _, right in both])

    def _from_arrays(self, adapter: Any, parts: list[tuple[Any, Any]]) -> None:
        xp, self.dtype, vectors = adapter.xp, None, []
        for part in parts:
            sides = adapter.together(*part)
            self.dtype = arrays.narrowest(self.dtype, *map(arrays.precision, sides))
            if sides[0].shape != sides[1].shape:
                try:
                    shape = xp.broadcast_shapes(*(side.shape for side in sides))
                except (ValueError, RuntimeError):
                    raise ShapesDiffer from None
                sides = [xp.broadcast_to(side, shape) for side in sides]
            self.shape = tuple(sides[0].shape) if len(parts) == 1 else ()
            vectors.append([arrays.adapter(side).widen(side).reshape(-1) for side in sides])
        left, right = vectors[0] if len(vectors) == 1 else map(xp.concatenate, zip(*vectors))
        if not bool(xp.isfinite(left - right).all()):
            same = ~xp.isfinite(left) & ((left == right) | (xp.isnan(left) & xp.isnan(right)))
            left, right = (xp.where(same, xp.zeros_like(side), side) for side in (left, right))
        self.actual, self.desired = left, right


def _parts(actual: Any, desired: Any) -> list[tuple[Any, Any]]:
    """Containers are taken apart in step. An array is compared with a list as a whole."""
    if isinstance(actual, dict) and isinstance(desired, dict):
        return [part for key in actual for part in _parts(actual[key], desired[key])]
    is_list = [isinstance(side, (list, tuple)) for side in (actual, desired)]
    if all(is_list):
        if len(actual) != len(desired):
            raise ShapesDiffer
        return [part for pair in zip(actual, desired) for part in _parts(*pair)]
    if is_list[0] and isinstance(desired, (int, float, complex)):
        return [part for item in actual for part in _parts(item, desired)]
    return [(_numeric(actual), _numeric(desired))]


def _numeric(value: Any) -> Any:
    if arrays.is_number(value):
        return value
    # Lists, and containers such as pandas' that numpy can read.
    if isinstance(value, (list, tuple)) or hasattr(type(value), "__array__"):
        return sys.modules["numpy"].asarray(value)
    raise TypeError("not a number")


def _same_special(left: Any, right: Any) -> bool:
    return not math.isfinite(abs(left)) and (left == right or (left != left and right != right))


def _elementwise(operation: Callable[[Any, Any], Any]) -> Callable[[Floats, Any], Floats]:
    def apply(self: Floats, other: Any) -> Floats:
        others = other.values if isinstance(other, Floats) else [other] * len(self)
        return Floats(list(map(operation, self.values, others)))

    return apply


class Floats:
    """The few array operations that margins need, for plain numbers in a test that may have no numpy."""

    def __init__(self, values: list[Any]) -> None:
        self.values = values

    __add__ = _elementwise(lambda a, b: a + b)
    __sub__ = _elementwise(lambda a, b: a - b)
    __mul__ = _elementwise(lambda a, b: a * b)
    __truediv__ = _elementwise(lambda a, b: a / b)

    def __abs__(self) -> Floats:
        return Floats([abs(value) for value in self.values])

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, index: int) -> Any:
        return self.values[index]

    def sum(self) -> Any:
        return sum(self.values)

    def max(self) -> Any:
        return self.values[self.argmax()]

    def argmax(self) -> int:
        # As in numpy, a NaN wins.
        return max(range(len(self)), key=lambda i: (self.values[i] != self.values[i], self.values[i]))
