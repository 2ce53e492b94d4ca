"""Keeps each check's worst comparison of a trial, and knows which of them failed it."""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

from . import arrays, bounds, formats, margins
from .alterations import Alteration
from .bounds import Api, Bound
from .margins import Difference, Record
from .pairs import ShapesDiffer
from .scopes import describe_scope
from .selections import chosen_scores
from .summaries import At, Count, Mask, Summaries, is_floats

OPERATORS = {
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq,
    "!=": operator.ne,
}  # fmt: skip
_OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "!=": "==", "==": "!="}
# The other side of an `abs`, known by its identity.
ZERO = float(0)
_KEPT_SITES = 24
_SCOPES_PER_SITE = 3
_KEPT_DIFFERENCES = 6

# File, line and function of each project frame, innermost first.
Site = tuple[tuple[str, int, str], ...]
# The project's frames, each with the frame that it called.
Frames = list[tuple[FrameType, FrameType]]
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
        self.is_following = self.is_counting = False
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
        self.summaries = Summaries()
        # What the test has taken a top-k or an argmax of.
        self.scores: list[Any] = []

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

        return self._observe(name, values, run, describe, True if api.predicate else None, site)

    def compare(self, symbol: str, left: Any, right: Any, wanted: bool, bound_first: bool) -> Any:
        """A comparison operator in a check. `wanted` is the answer with which the test goes on."""
        holds = symbol if wanted else _OPPOSITE[symbol]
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
        return self._observe(api, (value, other), run, describe, wanted)

    def between(self, low: Any, first: str, value: Any, second: str, high: Any, wanted: bool) -> Any:
        def describe(actual: Any, index: int | None) -> Record:
            return margins.closeness(actual, (low + high) / 2, Bound(atol=float(abs(high - low)) / 2), index)

        def run(actual: Any) -> Any:
            return OPERATORS[first](low, actual) and OPERATORS[second](actual, high)

        return run(value) if self.busy else self._observe("between", (value, None), run, describe, wanted)

    def mask(
        self, api: str, actual: Any, run: Callable[[Any], Any], describe: Callable[[bool], Describe]
    ) -> Any:
        """An elementwise comparison outside any check. It becomes one if the test then allows no mismatch."""
        frames = [] if self.busy or not is_floats(actual) else self._frames()
        if not frames:
            return run(actual)
        site = self._site(frames)
        actual, is_kept = self._injected(actual, site), False

        def keep(wanted: bool, holds: bool) -> None:
            nonlocal is_kept
            if not is_kept:
                is_kept = True
                self._keep(api, site, frames, holds, lambda index: describe(wanted)(actual, index))

        answer = run(actual)
        if arrays.library(answer):
            self.summaries.add_mask(Mask(answer, keep))
        return answer

    def mask_by_operator(self, symbol: str, left: Any, right: Any, at: At) -> Any:
        def describe(wanted: bool) -> Describe:
            holds = symbol if wanted else _OPPOSITE[symbol]
            if holds in ("==", "!="):
                return lambda actual, index: margins.closeness(actual, right, Bound(), index)
            return lambda actual, i: margins.inequality(actual, right, holds[0] == "<", self._candidates, i)

        if symbol in ("==", "!="):
            left = self.operand(left, at)
            self.summaries.add_pair(left, right, at)
        api = "==" if symbol in ("==", "!=") else "<"
        return self.mask(api, left, lambda actual: OPERATORS[symbol](actual, right), describe)

    def operand(self, left: Any, at: At) -> Any:
        """The first of two values that a check may measure the distance of, with any injected error."""
        return self._inject(left) if self.injection and self.injection.get("difference") == list(at) else left

    def subtracting(self, left: Any, right: Any, at: At) -> Any:
        """Remember what may be the two sides of a coming `error < bound`. Returns the left one to use."""
        left = self.operand(left, at)
        self.differences[:] = [Difference(left, right, at), *self.differences[:_KEPT_DIFFERENCES]]
        self.summaries.add_pair(left, right, at)
        return left

    @property
    def _candidates(self) -> list[Difference]:
        """Two sides say more than their distance from zero. An element is followed through the same one."""
        if self.is_counting:
            return []
        if self.is_following:
            return [one for one in self.differences if list(one.at) == self.focus["difference"]][:1]
        return sorted(self.differences, key=lambda one: one.right is ZERO)

    def _observe(
        self,
        api: str,
        values: tuple[Any, ...],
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
            return run(values[0])
        actual, holds, self.busy = self._injected(values[0], site), False, True
        try:
            answer = run(actual)
            holds = wanted is None or _all_are(answer, wanted)
            return answer
        finally:

            def describe_fully(index: int | None) -> Record:
                record = describe(actual, index)
                with self.alteration.aside():
                    if not holds and formats.fits(actual, self.alteration.through):
                        record["quantised"] = self.alteration.through
                return {**record, **self._beneath(record, actual, values[1], frames)}

            with self.alteration.aside():
                counts = self._counts(actual)
                strict = [ways for ways in counts if all(_allows_none(w, actual, run, wanted) for w in ways)]
                if strict:
                    strict[0][0].mask.keep(strict[0][0].wanted, holds)
                else:
                    self.is_counting = bool(counts)
                    self._keep(api, site, frames, holds, describe_fully)
            self.busy = self.is_counting = False

    def _counts(self, value: Any) -> list[list[Count]]:
        if self.summaries.masks and arrays.is_number(value) and arrays.size(value) == 1:
            with self.alteration.aside():
                return list(filter(None, self.summaries.counts(value)))
        return []

    def _beneath(self, record: Record, actual: Any, other: Any, frames: Frames) -> Record:
        """What a check of indices, or of a score such as a cosine, says of the floats behind it."""
        found = None
        with self.alteration.aside():
            if record["form"] == "integers" and "numpy" in sys.modules:
                named = [item for frame, _ in frames[::-1] for item in list(frame.f_locals.items())]
                scores = [*named, *(("", one) for one in self.scores)]
                found = chosen_scores(actual, other, (item for item in scores if is_floats(item[1])))
            is_score = record["form"] == "one_sided" or not record.get("signed", True)
            if not found and (is_score or (record["form"] == "integers" and record["size"] == 1)):
                found = self.summaries.beneath(self.focus.get("beneath") if self.is_following else None)
        is_measured = found and found["form"] == "close"
        if not (found and is_measured):
            return {}
        return {"beneath": {**found, "api": "", "site": self._site(frames), "failed": False, "residuals": []}}

    def _keep(
        self,
        api: str,
        site: Site,
        frames: Frames,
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
        if record.get("scale") == 0 and self._candidates:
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

    def _frames(self) -> Frames:
        found = []
        callee = sys._getframe(1)
        while (frame := callee.f_back) is not None:
            if self.places.name(frame.f_code.co_filename):
                found.append((frame, callee))
            callee = frame
        return found

    def _site(self, frames: Frames) -> Site:
        return tuple((*self.places.line(frame), frame.f_code.co_name) for frame, _ in frames)

    def _injected(self, value: Any, site: Site) -> Any:
        is_here = self.injection and self.injection["site"] == [[file, line] for file, line, _ in site]
        return (
            self._inject(value)
            if self.injection and is_here and not self.injection.get("difference")
            else value
        )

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
        if not is_floats(value):
            return value * (1 + self.injection["relative"]) + self.injection["absolute"]
        adapter, relative = arrays.adapter(value), self.injection["relative"]
        if self.injection.get("scattered"):
            # A cosine is blind to an error that scales all elements alike.
            return adapter.perturb(value, relative * 2**0.5, "float64", 0)
        wide = adapter.widen(value) if arrays.precision(value) in arrays.QUANTISED else value
        return adapter.cast(wide * (1 + relative) + self.injection["absolute"], value.dtype)


def _allows_none(count: Count, value: Any, run: Callable[[Any], Any], wanted: bool | None) -> bool:
    """Whether the check passes with no wrong element, and fails with one."""

    def passes(instead: float) -> bool:
        try:
            answer = run(value * 0 + instead)
        except Exception:
            return False
        return wanted is None or _all_are(answer, wanted)

    return passes(count.if_none) and not passes(count.if_one)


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
