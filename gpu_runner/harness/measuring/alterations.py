"""How one trial's numbers are to be altered, and what came of that. Hooks and adapters both report here."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from . import arrays, formats
from .places import Line, Places

_KEPT_ALLOCATIONS = 12
_KEPT_SIZES = 12
_REPORTED = (
    "draws",
    "draws_in_code",
    "altered",
    "narrowest",
    "leak",
    "demotion",
    "through",
    "allocations",
    "drawn_sizes",
)
# For whole numbers, where there is no NaN. It fits in a byte.
_ODD_NUMBER = 85


class Alteration:
    def __init__(self, places: Places) -> None:
        self.places = places
        self.start({})

    def start(self, variant: dict[str, Any]) -> None:
        self.variant = variant
        self.kind = variant.get("kind")
        self.widening = self.kind == "float64"
        # True inside a draw or a measurement, whose own operations must be left alone.
        self.paused = False
        self.draws = self.draws_in_code = 0
        self.drawn_sizes: list[int] = []
        self.altered = 0
        self.narrowest: str | None = None
        # The float type of each array that the test has held, in order.
        self.held: list[str] = []
        self.leak: tuple[str, str, int] | None = None
        self.demotion: tuple[str, str, int] | None = None
        # The narrowest format that values pass through by design.
        self.through: str | None = None
        self.allocations: list[Line] = []

    def report(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _REPORTED if getattr(self, name)}

    @contextlib.contextmanager
    def aside(self) -> Iterator[None]:
        """For arithmetic of our own, which may meet any value and must not fail the trial."""
        paused, self.paused = self.paused, True
        try:
            with arrays.quiet(), contextlib.suppress(Exception):
                yield
        finally:
            self.paused = paused

    def passes_through(self, dtype: str | None) -> None:
        self.through = arrays.narrowest(self.through, dtype)

    def draw(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any], smooth: bool = True) -> Any:
        """Call a random generator. A `smooth` draw is one that a perturbation may move."""
        if self.paused:
            return function(*args, **kwargs)
        self.paused = True
        try:
            value = function(*args, **kwargs)
            self.draws += arrays.size(value)
            if (frame := self.places.caller()) and self.places.kind(frame.f_code.co_filename) == "code":
                self.draws_in_code += arrays.size(value)
            elif arrays.library(value):
                self.drawn_sizes = sorted({*self.drawn_sizes, *map(int, value.shape)})[:_KEPT_SIZES]
            if self.kind == "skew" and smooth and arrays.precision(value):
                self.altered += 1
                return value * (1 - self.variant["amount"])
            is_moved = self.kind == "perturb" or (self.widening and "amount" in self.variant)
            return self.perturbed(value) if is_moved and smooth else value
        finally:
            self.paused = False

    def perturbed(self, value: Any) -> Any:
        """Moved by the variant's amount, if it holds floats that can be moved."""
        if not arrays.precision(value):
            return value
        try:
            with arrays.quiet():
                moved = arrays.adapter(value).perturb(
                    value, self.variant["amount"], self.variant["dtype"], self.variant["salt"]
                )
        except (TypeError, ValueError, RuntimeError, NotImplementedError):
            return value
        self.altered += 1
        return moved

    def keeps_rounding(self, dtype: str, is_rounded: bool = False) -> bool:
        """Called in float64 for a cast to a narrow dtype. The test's own casts make its data, and so stay.

        A value that `is_rounded` comes from such data, so its cast rounds a result.
        """
        self.altered += 1
        if dtype in arrays.QUANTISED:
            # Both sides may quantise alike, and values may be clamped or scaled to suit the format.
            self.passes_through(dtype)
            return True
        if self.variant.get("unrounded"):
            return False
        frame = self.places.caller()
        if frame is None or self.places.kind(frame.f_code.co_filename) == "test":
            return not is_rounded
        if formats.is_announced(dtype, frame, self.places):
            self.passes_through(dtype)
        elif self.demotion is None or arrays.EPSILON[dtype] > arrays.EPSILON[self.demotion[0]]:
            self.demotion = (dtype, *self.places.line(frame))
        return False

    def leaked(self, operation: str) -> None:
        """Called in float64 for an operation that still rounds narrowly."""
        if self.leak is None and (frame := self.places.caller()):
            self.leak = (operation[:80], *self.places.line(frame))

    def filling(self, value: Any) -> float | None:
        """What to write into memory that has just been allocated."""
        frame = self.places.caller() if self.kind == "fill" and not self.paused else None
        if frame is None or not (arrays.precision(value) or "int" in str(value.dtype)):
            return None
        line = self.places.line(frame)
        if line not in self.allocations and len(self.allocations) < _KEPT_ALLOCATIONS:
            self.allocations.append(line)
        self.altered += 1
        if not self.variant["pattern"] or self.variant.get("only") not in (None, list(line)):
            return 0
        return float(self.variant["pattern"]) if arrays.precision(value) else _ODD_NUMBER
