"""The arrays behind a check of one number: a cosine, a share of mismatches, a count."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from . import arrays, margins
from .bounds import Bound
from .margins import Difference, Record

_KEPT_PAIRS = 8
_KEPT_MASKS = 3
# Two arrays that differ by more than this part of their norm are no two results of one computation.
_FURTHEST = 0.7

At = tuple[str, int, int]


class Mask(NamedTuple):
    """An elementwise comparison that the test goes on to count."""

    answer: Any
    # Records it as a check of its own, given the answer that is right and whether all elements gave it.
    keep: Callable[[bool, bool], None]

    def wrong(self, wanted: bool) -> int:
        trues = int(self.answer.sum())
        return arrays.size(self.answer) - trues if wanted else trues


class Count(NamedTuple):
    mask: Mask
    wanted: bool
    # The checked value, were there no wrong element, and were there one.
    if_none: float
    if_one: float


class Summaries:
    def __init__(self) -> None:
        # The latest come first.
        self.pairs: list[Difference] = []
        self.masks: list[Mask] = []
        self.waiting: dict[At, Any] = {}

    def add_pair(self, left: Any, right: Any, at: At) -> None:
        is_pair = left is not right and is_floats(left) and is_floats(right)
        if is_pair and arrays.size(left) == arrays.size(right):
            self.pairs[:] = [Difference(left, right, at), *self.pairs[:_KEPT_PAIRS]]

    def add_mask(self, mask: Mask) -> None:
        self.masks[:] = [mask, *self.masks[:_KEPT_MASKS]]

    def counts(self, value: Any) -> Iterator[list[Count]]:
        """For each mask and answer: how this value may be a count, share or percentage of wrong elements."""
        number = float(arrays.adapter(value).plain(value))
        for mask, wanted in itertools.product(self.masks, (True, False)):
            size, wrong = arrays.size(mask.answer), mask.wrong(wanted)
            wholes = (size, 1, 100) if arrays.precision(value) else (size,)
            scales = [scale for whole in wholes for scale in ((0, whole / size), (whole, -whole / size))]
            yield [
                Count(mask, wanted, start, start + step)
                for start, step in scales
                if _is_about(number, start + step * wrong, abs(step))
            ]

    def beneath(self, focus: dict[str, Any] | None) -> Record | None:
        """The worst element of the last two arrays that are nearly equal, or the element in `focus`."""
        for left, right, at in self.pairs:
            if focus and list(at) != focus["difference"]:
                continue
            sides = (left, right) if left.shape == right.shape else (left.reshape(-1), right.reshape(-1))
            record = margins.closeness(*sides, Bound(atol=1.0), focus["index"] if focus else None)
            if focus or 0 < record.get("rms_error", 0) < _FURTHEST * record.get("rms_scale", 0):
                return {**record, "margin": None, "atol": 0.0, "difference_at": at[:2], "column": at[2]}
        return None


def _is_about(number: float, expected: float, step: float) -> bool:
    """A share may be rounded, but a tiny error is no count of zero."""
    return abs(number - expected) <= min(step / 4, abs(expected) / 100)


def is_floats(value: Any) -> bool:
    return bool(arrays.library(value) and arrays.precision(value) and arrays.size(value) > 1)
