"""Keeps each check's worst comparison of a trial, and knows which of them failed it."""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

from . import arrays, bounds, margins
from .alterations import Alteration
from .bounds import Api, Bound
from .margins import Difference, Record
from .pairs import ShapesDiffer
from .scopes import describe_scope

OPERATORS = {
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq,
    "!=": operator.ne,
}  # fmt: skip
_OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "!=": "=="}
# The other side of an `abs`, known by its identity.
ZERO = float(0)
_KEPT_SITES = 24
_SCOPES_PER_SITE = 3
_KEPT_DIFFERENCES = 6

# File, line and function of each project frame, innermost first.
Site = tuple[tuple[str, int, str], ...]
Describe = Callable[[Any, "int | None"], Record]


class Recorder:
    def __init__(self, alteration: Alteration) -> None:
        self.alteration = alteration
        self.places = alteration.places
        self.busy = False
        # The checks that have failed a trial of this run, and how often.
        self.decisive: dict[Site, int] = {}
        self.start({})

    def start(self, variant: dict[str, Any]) -> None:
        self.injection = variant.get("inject")
        # One element of one comparison, to follow from variant to variant.
        self.focus: dict[str, Any] = variant.get("focus", {})
        self.is_following = False
        self.focus_site = tuple(map(tuple, self.focus["site"])) if self.focus else None
        self.is_selective = variant.get("selective") and self.decisive
        self.residuals: dict[tuple[Site, Any], list[float]] = {}
        self.records: dict[tuple[Site, Any], Record] = {}
        self.occurrences: dict[Site, int] = {}
        self.turns: dict[Site, int] = {}
        # The last comparison that did not hold. It fails the trial only if its statement then raises.
        self.suspect: Record | None = None
        self.followed: Record | None = None
        self.injected = False
        # The latest come first.
        self.differences: list[Difference] = []

    def report(self) -> dict[str, Any]:
        for key, record in self.records.items():
            record["residuals"] = self.residuals.get(key, [])
        worst = sorted(self.records.values(), key=_badness, reverse=True)[:_KEPT_SITES]
        return {"checks": worst, "followed": self.followed, "injected": self.injected}

    def convict(self, record: Record) -> None:
        """This comparison failed the trial, or would have."""
        record["failed"], key = True, (record["site"], record.get("dtype"))
        self.decisive[record["site"]] = self.decisive.get(record["site"], 0) + 1
        # In a loop, the turn that failed first is the one that pytest reports.
        if key not in self.records or not self.records[key]["failed"]:
            self.records[key] = record

    def unseen(self) -> Record:
        """Stands for a failing statement in which no comparison was seen."""
        return {"api": "", "site": self._site(self._frames()), "form": "opaque", "failed": False}

    def call(
        self,
        name: str,
        api: Api,
        function: Any,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        site: Site = (),
    ) -> Any:
        __tracebackhide__ = True
        rest = dict(kwargs)
        if self.busy or len(args) + sum(key in rest for key in api.sides[len(args) :]) < 2:
            return function(*args, **kwargs)
        values = (*args, *(rest.pop(key) for key in api.sides[len(args) :]))

        def describe(actual: Any, index: int | None) -> Record:
            if _is_approx(values[1]):
                return margins.closeness(actual, values[1].expected, bounds.of_approx(values[1]), index)
            bound = api.bound(*values, **rest)
            if bound is None:
                return margins.inequality(actual, values[1], api.upper, self._candidates, index)
            return margins.closeness(actual, values[1], bound, index)

        def run(actual: Any) -> Any:
            return function(actual, *values[1:], **rest)

        return self._observe(name, values[0], run, describe, True if api.predicate else None, site)

    def compare(self, symbol: str, left: Any, right: Any, wanted: bool, bound_first: bool) -> Any:
        """A comparison operator in a check. `wanted` is the answer with which the test goes on."""
        holds = symbol if wanted else _OPPOSITE.get(symbol, "!=")
        if self.busy or holds == "!=":
            return OPERATORS[symbol](left, right)
        # Read `approx(b) == a` and `1e-6 > error` from the other end.
        swap = _is_approx(left) or (bound_first and not _is_approx(right))
        value, other = (right, left) if swap else (left, right)

        def describe(actual: Any, index: int | None) -> Record:
            if _is_approx(other):
                return margins.closeness(actual, other.expected, bounds.of_approx(other), index)
            if holds == "==":
                return margins.closeness(actual, other, Bound(), index)
            return margins.inequality(actual, other, swap != (holds[0] == "<"), self._candidates, index)

        def run(actual: Any) -> Any:
            return OPERATORS[symbol](*((other, actual) if swap else (actual, other)))

        api = "approx" if _is_approx(other) else "==" if holds == "==" else "<"
        return self._observe(api, value, run, describe, wanted)

    def between(self, low: Any, first: str, value: Any, second: str, high: Any, wanted: bool) -> Any:
        def describe(actual: Any, index: int | None) -> Record:
            return margins.closeness(actual, (low + high) / 2, Bound(atol=float(abs(high - low)) / 2), index)

        def run(actual: Any) -> Any:
            return OPERATORS[first](low, actual) and OPERATORS[second](actual, high)

        return run(value) if self.busy else self._observe("between", value, run, describe, wanted)

    def subtracting(self, left: Any, right: Any, at: tuple[str, int, int]) -> Any:
        """Remember what may be the two sides of a coming `error < bound`. Returns the left one to use."""
        if self.injection and self.injection.get("difference") == list(at):
            left = self._inject(left)
        self.differences[:] = [Difference(left, right, at), *self.differences[:_KEPT_DIFFERENCES]]
        return left

    @property
    def _candidates(self) -> list[Difference]:
        """Two sides say more than their distance from zero. An element is followed through the same one."""
        if self.is_following:
            return [one for one in self.differences if list(one.at) == self.focus["difference"]][:1]
        return sorted(self.differences, key=lambda one: one.right is ZERO)

    def _observe(
        self,
        api: str,
        actual: Any,
        run: Callable[[Any], Any],
        describe: Describe,
        wanted: bool | None,
        site: Site = (),
    ) -> Any:
        """Run the real check and record it. It fails by raising, or with any answer but `wanted`."""
        __tracebackhide__ = True
        frames = [] if site else self._frames()
        site = site or self._site(frames)
        if not site:
            return run(actual)
        lines = [[file, line] for file, line, _ in site]
        if self.injection and not self.injection.get("difference") and self.injection["site"] == lines:
            actual = self._inject(actual)
        holds, self.busy = False, True
        try:
            answer = run(actual)
            holds = wanted is None or _all_are(answer, wanted)
            return answer
        finally:
            paused, self.alteration.paused = self.alteration.paused, True
            try:
                self._keep(api, site, frames, holds, lambda index: describe(actual, index))
            finally:
                self.busy, self.alteration.paused = False, paused

    def _keep(
        self,
        api: str,
        site: Site,
        frames: list[tuple[FrameType, FrameType]],
        holds: bool,
        describe: Callable[[int | None], Record],
    ) -> None:
        occurrence = self.occurrences.get(site, 0)
        self.occurrences[site] = occurrence + 1
        # A loop may take another dtype on each turn.
        start, self.turns[site] = self.turns.get(site, 0), len(self.alteration.held)
        basics = {"api": api, "site": site, "failed": False, "occurrence": occurrence}
        if self.focus and site == self.focus_site and occurrence == self.focus["occurrence"]:
            self._follow({**basics, "failed": not holds}, describe)
        if holds and (self.focus or self.injection or (self.is_selective and site not in self.decisive)):
            return
        record = {**basics, **_attempt(describe, None)}
        key = site, record.get("dtype")
        # Each turn of a loop keeps its own place, or opposite biases would cancel.
        residuals = self.residuals.setdefault(key, [])
        residuals += record.get("residuals", [])[: margins.RESIDUALS - len(residuals)]
        if record.get("scale") == 0 and self.differences:
            left, right, _ = self._candidates[0]
            origin = _attempt(lambda index: margins.closeness(left, right, Bound(), index), None)
            record["origin_scale"] = origin.get("scale", 0.0)
        if not holds:
            self.suspect = record
            record["narrowest"] = arrays.narrowest(*set(self.alteration.held[start:])) if start else None
            if not self.focus and self.decisive.get(site, 0) < _SCOPES_PER_SITE:
                record["scopes"] = [describe_scope(frame, callee) for frame, callee in frames]
        elif key not in self.records or _badness(record) > _badness(self.records[key]):
            self.records[key] = record

    def _follow(self, basics: Record, describe: Callable[[int | None], Record]) -> None:
        """It is comparable only if it describes the same thing: two sides, or just their distance."""
        self.is_following = True
        followed = _attempt(describe, self.focus["index"])
        self.is_following = False
        is_alike = followed.get("signed", True) == self.focus["signed"]
        self.followed = {**basics, **(followed if is_alike else {"form": "opaque"})}

    def _frames(self) -> list[tuple[FrameType, FrameType]]:
        """The project's frames above this one, each with the frame that it called."""
        found = []
        callee = sys._getframe(1)
        while (frame := callee.f_back) is not None:
            if self.places.name(frame.f_code.co_filename):
                found.append((frame, callee))
            callee = frame
        return found

    def _site(self, frames: list[tuple[FrameType, FrameType]]) -> Site:
        return tuple((*self.places.line(frame), frame.f_code.co_name) for frame, _ in frames)

    def _inject(self, value: Any) -> Any:
        assert self.injection is not None
        if isinstance(value, dict):
            return {key: self._inject(item) for key, item in value.items()}
        if isinstance(value, (list, tuple)):
            if hasattr(value, "_make"):
                return value._make(map(self._inject, value))
            return type(value)(map(self._inject, value))
        if not arrays.is_number(value):
            return value
        self.injected = True
        return value * (1 + self.injection["relative"]) + self.injection["absolute"]


def _attempt(describe: Callable[[int | None], Record], index: int | None) -> Record:
    try:
        with arrays.quiet():
            return describe(index)
    except ShapesDiffer:
        return {"form": "shapes"}
    except Exception:
        # Tests compare anything, and measuring must never change their verdict.
        return {"form": "opaque"}


def _badness(record: Record) -> tuple[bool, float]:
    return record["failed"], record.get("margin") or record.get("ulps") or 0.0


def _all_are(answer: Any, wanted: bool) -> bool:
    if arrays.library(answer):
        return bool(answer.all()) if wanted else not bool(answer.any())
    return not isinstance(answer, bool) or answer == wanted


def _is_approx(value: Any) -> bool:
    return type(value).__name__.startswith("Approx") and hasattr(value, "expected")
