"""Keeps running sums of half precision in float32 on the side, and counts their terms.

A total is known by its value: it is what an earlier addition on the same line gave, once rounded. So it may
live in a variable, a slice of a buffer or a loop's carry, and its dtype stays as the code has it.
"""

from __future__ import annotations

import contextlib
import re
import types
from collections.abc import Callable
from typing import Any, NamedTuple

from . import arrays
from .places import Line

# Each line remembers its totals up to this many elements.
_KEPT_ELEMENTS = 2_000_000
_LONG = 32


class Total(NamedTuple):
    exact: Any
    rounded: Any
    terms: int


class Sums:
    def __init__(self, dtype: str, size: int) -> None:
        """`size` is that of the checked array."""
        self.dtype = dtype
        self.size = size
        self.totals: dict[Line, dict[bytes, Total]] = {}
        # Its terms, file and line.
        self.longest: tuple[int, str, int] | None = None

    def add(self, left: Any, right: Any, line: Line) -> Any:
        """`left + right`, with what the total has lost to rounding added back."""
        plain = left + right
        if not self._may_be_rounded(plain):
            return plain
        sides = [self._recall(side, line) for side in (left, right)]
        exact = sides[0].exact + sides[1].exact
        self._remember(exact, max(side.terms for side in sides) + 1, line)
        return arrays.adapter(exact).cast(exact, plain.dtype)

    def term(self, total: Any, term: Any, line: Line) -> Any:
        """What to add in place, so that the total becomes what `add` gives."""
        if not (self._may_be_rounded(total) and arrays.is_number(term)):
            return term
        adapter = arrays.adapter(total)
        step = _single(adapter.cast(self.add(total, term, line), total.dtype)) - _single(total)
        return adapter.cast(step, total.dtype)

    def adding(self, function: Any, line: Line) -> Callable[..., Any]:
        """For `total.add_(x)`, `addmm(total, a, b)`, `index_add_`, `numpy.add.at` and their like."""

        def call(*args: Any, **kwargs: Any) -> Any:
            wide, (total, *rest) = _unbound(function, args)
            if not self._may_be_rounded(total) or "out" in kwargs:
                return function(*args, **kwargs)
            known = self._recall(total, line)
            exact, name = known.exact + 0, function.__name__
            result = wide(exact, *map(_single, rest), **{k: _single(v) for k, v in kwargs.items()})
            exact = exact if result is None else result
            scatters = re.search("index|scatter|^at$", name) or _is_a_slice(function)
            terms = max(map(arrays.size, rest)) // arrays.size(total) if scatters else 1
            self._remember(exact, known.terms + max(terms, 1), line)
            rounded = arrays.adapter(exact).cast(exact, total.dtype)
            if result is None:
                total[...] = rounded
                return None
            return total.copy_(rounded) if name.endswith("_") else rounded

        return call

    def reducing(self, function: Any, line: Line) -> Callable[..., Any]:
        """For `sum` and `cumsum`. Libraries keep most in float32, but not numpy's, or a sum by segment."""

        def call(*args: Any, **kwargs: Any) -> Any:
            if args and isinstance(args[0], types.GeneratorType):
                args = (list(args[0]), *args[1:])
            plain = function(*args, **kwargs)
            if not self._may_be_rounded(plain):
                return plain
            with contextlib.suppress(Exception):
                wide, (values, *rest) = _unbound(function, args)
                terms = _length(values, plain, [*rest, kwargs.get("axis"), kwargs.get("dim")])
                exact = wide(_single(values), *rest, **{k: v for k, v in kwargs.items() if k != "dtype"})
                if arrays.largest(exact - _single(plain)) > arrays.EPSILON[self.dtype] * arrays.largest(
                    exact
                ):
                    self._note(terms, plain, line)
                    return arrays.adapter(exact).cast(exact, plain.dtype)
                one = values[0] if isinstance(values, (list, tuple)) else values
                if terms < _LONG and bool((self._rounded(one) == _single(one)).all()):
                    self._note(terms, plain, line)
            return plain

        return call

    def _may_be_rounded(self, value: Any) -> bool:
        """A float32 sum may be cast back after each term."""
        is_real = arrays.library(value) and not arrays.is_complex(value)
        return bool(is_real) and arrays.precision(value) in (self.dtype, "float32")

    def _recall(self, value: Any, line: Line) -> Total:
        wide, known = _single(value), self.totals.get(line)
        if known and self._may_be_rounded(value):
            if found := known.pop(arrays.fingerprint(wide), None):
                return found
            # An online softmax rescales some rows of its total between two terms.
            last = next(reversed(known.values()))
            if last.rounded.shape == wide.shape:
                same = (last.rounded == wide) & (last.exact != wide)
                if 2 * int(same.sum()) > arrays.size(wide):
                    return last._replace(exact=wide + same * (last.exact - wide))
        return Total(wide, wide, 0)

    def _remember(self, exact: Any, terms: int, line: Line) -> None:
        rounded = self._rounded(exact)
        known = self.totals.setdefault(line, {})
        known[arrays.fingerprint(rounded)] = Total(exact, rounded, terms)
        if len(known) > 1 and len(known) * arrays.size(exact) > _KEPT_ELEMENTS:
            del known[next(iter(known))]
        # A total that rounding leaves as it is, such as a count, loses nothing.
        if bool((rounded != exact).any()):
            self._note(terms, exact, line)

    def _rounded(self, value: Any) -> Any:
        return _single(arrays.adapter(value).cast(value, self.dtype))

    def _note(self, terms: int, total: Any, line: Line) -> None:
        """A short sum matters only as the partial sums of the result."""
        if terms >= _LONG or arrays.size(total) == self.size:
            self.longest = max(self.longest or (0, "", 0), (terms, *line))


def _single(value: Any) -> Any:
    if isinstance(value, (list, tuple)):
        return type(value)(map(_single, value))
    return arrays.adapter(value).cast(value, "float32") if arrays.is_low(arrays.precision(value)) else value


def _is_a_slice(function: Any) -> bool:
    """As in JAX's `total.at[index].add`."""
    return bool(arrays.library(getattr(getattr(function, "__self__", None), "array", None)))


def _unbound(function: Any, args: tuple[Any, ...]) -> tuple[Any, tuple[Any, ...]]:
    """A method of an array, as a function that takes that array first."""
    owner: Any = getattr(function, "__self__", None)
    if _is_a_slice(function):
        return lambda first, *rest, **kwargs: first.at[owner.index].add(*rest, **kwargs), (owner.array, *args)
    if not arrays.library(owner):
        return function, args
    name = function.__name__.lstrip("_")
    return lambda first, *rest, **kwargs: getattr(first, name)(*rest, **kwargs), (owner, *args)


def _length(values: Any, result: Any, axes: list[Any]) -> int:
    if isinstance(values, (list, tuple)):
        return len(values)
    if arrays.size(result) < arrays.size(values):
        return arrays.size(values) // arrays.size(result)
    return int(next((values.shape[axis] for axis in axes if isinstance(axis, int)), arrays.size(values)))
