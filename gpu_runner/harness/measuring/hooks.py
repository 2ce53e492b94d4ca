"""What rewritten code calls. The trial's variant says whether a hook only watches, or alters the value."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator
from typing import Any

from . import arrays, checks, formats
from .guard import Guard
from .kernels import Kernels
from .patching import Patches
from .recorder import OPERATORS, ZERO, Recorder
from .summaries import is_floats
from .sums import Sums
from .traits import traits_of

# A sum or difference cancels where it is this many times smaller than an operand.
_CANCELS = 16
_KEPT_CANCELLATIONS = 6
_KEPT_INPUTS = 12
_NOT_UNDER_TEST = ("builtins", "unittest", "pytest", "_pytest", "math", "random", "absl")


class Hooks:
    def __init__(self, recorder: Recorder, patches: Patches) -> None:
        self.recorder = recorder
        self.alteration = recorder.alteration
        self.guard = Guard(recorder)
        self.kernels = Kernels(self.alteration)
        self.diversions = patches.diversions
        self.compare = recorder.compare
        self.between = recorder.between
        self.start({})

    def start(self, variant: dict[str, Any]) -> None:
        for part in (self.alteration, self.recorder, self.guard):
            part.start(variant)
        self.kernels.start()
        self.variant = variant
        self.kind = variant.get("kind")
        self.inputs: dict[str, dict[str, float]] = {}
        self.ties = self.near_misses = 0
        self.close_call_at: tuple[str, int] | None = None
        self.cancelling: dict[tuple[str, int], float] = {}
        self.sums = Sums(variant["dtype"], variant["size"]) if self.kind == "accumulate" else None
        self.steps: set[float] = set()

    def report(self) -> dict[str, Any]:
        worst = sorted(self.cancelling, key=self.cancelling.__getitem__, reverse=True)
        found = {name: getattr(self, name) for name in ("inputs", "ties", "near_misses", "close_call_at")}
        found.update(cancelling=worst[:_KEPT_CANCELLATIONS], longest_sum=self.sums and self.sums.longest)
        return {**self.alteration.report(), **self.recorder.report(), **{k: v for k, v in found.items() if v}}

    def predicate(self, function: Any) -> Any:
        return checks.watch_predicate(function, self.recorder)

    def assertion(self, function: Any) -> Any:
        return checks.watch_compiled(function, self.recorder)

    def masking(self, function: Any) -> Any:
        return checks.watch_mask(function, self.recorder)

    def mask(self, symbol: str, left: Any, right: Any, column: int, file: str, line: int) -> Any:
        return self.recorder.mask_by_operator(symbol, left, right, (file, line, column))

    def first(self, value: Any, column: int, file: str, line: int) -> Any:
        """The first of two arguments or factors, which may be the two sides of a score such as a cosine."""
        if is_floats(value):
            value = self.recorder.operand(value, (file, line, column))
            self.recorder.summaries.waiting[file, line, column] = value
        return value

    def second(self, value: Any, column: int, file: str, line: int) -> Any:
        summaries = self.recorder.summaries
        if (left := summaries.waiting.pop((file, line, column), None)) is not None:
            summaries.add_pair(left, value, (file, line, column))
        return value

    def scores(self, value: Any) -> Any:
        """What the test takes a top-k or an argmax of."""
        if is_floats(value):
            self.recorder.scores[:] = [value, *self.recorder.scores[:2]]
        return value

    def kernel(self, function: Any, name: str, column: int, file: str, line: int) -> Any:
        """A function that the test calls, and that may take no float64."""
        if self.variant.get("around_kernels") and (_is_under_test(function) or ".ops." in f".{name}"):
            return self.kernels.around(function, name or "a kernel", (file, line, column))
        return function

    def entering(self, function: Any, names: tuple[str, ...]) -> Any:
        """A function that the test calls. Its arguments are the inputs of the code under test."""
        if self.kind not in ("perturb_arguments", "inspect") or not _is_under_test(function):
            return function

        def call(*args: Any, **kwargs: Any) -> Any:
            passed = [self._passed(value, name) for value, name in zip(args, (*names, *[""] * len(args)))]
            named = {name: self._passed(value, name) for name, value in kwargs.items()}
            with self._writing_back([*args, *kwargs.values()], [*passed, *named.values()]):
                return function(*passed, **named)

        return call

    def made(self, value: Any) -> Any:
        """A value that the test's own code holds."""
        if type(value) is tuple:
            return _rebuilt(value, [self.made(item) for item in value])
        if self.kind == "resize" and type(value) is int and value in (sizes := dict(self.variant["sizes"])):
            self.alteration.altered += 1
            return sizes[value]
        if (dtype := arrays.precision(value)) in arrays.QUANTISED:
            # Data that both sides are given in float8 does not make float8 their precision.
            self.alteration.passes_through(dtype)
            return value
        if dtype and dtype != self.alteration.narrowest:
            self.alteration.narrowest = arrays.narrowest(self.alteration.narrowest, dtype)
        if dtype and arrays.size(value) > 1:
            self.alteration.held.append(dtype)
        return self.returned(value, "") if self.alteration.widening else value

    def returned(self, value: Any, operation: str) -> Any:
        """In float64, a call's result. A narrow one came from out of reach, unless it was only converted."""
        if type(value) is tuple:
            return _rebuilt(value, [self.returned(item, operation) for item in value])
        if self.kind == "watch":
            with self.alteration.aside():
                self.alteration.passes_through(formats.quantisation_of(value, operation))
        if not self.alteration.widening or not _follows_numpy(value):
            return value
        self.alteration.altered += 1
        if operation:
            self.alteration.leaked(operation)
        return arrays.adapter(value).widen(value)

    def dtype(self, value: Any, converts: bool) -> Any:
        """An argument or callee that may name a narrow dtype. torch's are left to its adapter."""
        name = arrays.named_precision(value) if self.alteration.widening else None
        if (
            name is None
            or not arrays.is_narrow(name)
            or name in arrays.QUANTISED
            or type(value).__module__ == "torch"
        ):
            return value
        if self.alteration.keeps_rounding(name) and converts:
            return value
        wide = "complex128" if "complex" in str(value) else "float64"
        if isinstance(value, str):
            return wide
        is_jax = "jax" in type(value).__module__
        wider = getattr(sys.modules["jax.numpy" if is_jax else "numpy"], wide)
        return wider if isinstance(value, type) else sys.modules["numpy"].dtype(wider)

    def difference(self, left: Any, right: Any, column: int, file: str, line: int) -> Any:
        if arrays.is_number(left) and arrays.is_number(right):
            left = self.recorder.subtracting(left, right, (file, line, column))
        return left - right

    def signed(self, value: Any, column: int, file: str, line: int) -> Any:
        """The argument of `abs` in a check: a difference from zero."""
        return self.recorder.subtracting(value, ZERO, (file, line, column))

    def combine(self, symbol: str, left: Any, right: Any, file: str, line: int) -> Any:
        """A sum or difference in the code under test."""
        right = self.term(symbol, left, right, file, line)
        return left - right if symbol == "-" else left + right

    def term(self, symbol: str, left: Any, right: Any, file: str, line: int) -> Any:
        """Its right side. Where the two cancel, a jitter moves it as a larger rounding error would."""
        is_chosen = self.kind == "jitter" and self.variant.get("only") in (None, [file, line])
        if not (is_chosen and arrays.is_number(left) and arrays.precision(right)):
            return right
        with self.alteration.aside():
            kept = abs(left - right if symbol == "-" else left + right)
            cancels = (kept * _CANCELS < abs(right)) & (kept != 0)
            if _count(cancels):
                loss = arrays.largest(cancels * abs(right) / (kept + (kept == 0)))
                self.cancelling[file, line] = max(loss, self.cancelling.get((file, line), 0.0))
                return right + cancels * (self.alteration.perturbed(right) - right)
        return right

    def add(self, left: Any, right: Any, file: str, line: int) -> Any:
        """An addition in the code under test, which may be one step of a running sum."""
        return self.sums.add(left, right, (file, line)) if self.sums else left + right

    def summand(self, sign: int, total: Any, term: Any, file: str, line: int) -> Any:
        """The right side of `+=` or `-=`."""
        if not (self.sums and arrays.precision(total) and arrays.library(total)):
            return term
        return sign * self.sums.term(total, sign * term, (file, line))

    def summing(self, function: Any, reduces: bool, file: str, line: int) -> Any:
        """A function that adds to a total, or that sums an array."""
        if not self.sums or not (function is sum or _is_a_librarys(function)):
            return function
        return (self.sums.reducing if reduces else self.sums.adding)(function, (file, line))

    def decide(self, symbol: str, left: Any, right: Any, column: int | None, file: str, line: int) -> Any:
        """An ordering outside any check, whose operands may be equal or a few ULP apart.

        One in the test's own code has a `column`, since it may be a mask.
        """
        are_numbers = self.kind == "inspect" and arrays.is_number(left) and arrays.is_number(right)
        if are_numbers and (arrays.precision(left) or arrays.precision(right)):
            with self.alteration.aside():
                gap = abs(left - right)
                # Exact zeros are common, as after a clamp, and say nothing about ties at a threshold.
                ties = _count((gap == 0) & (right != 0))
                near = _count((gap > 0) & (gap <= self.variant["amount"] * abs(right)) & (gap < float("inf")))
                if near or (ties and not self.close_call_at):
                    self.close_call_at = (file, line)
                self.ties += ties
                self.near_misses += near
        return (
            self.mask(symbol, left, right, column, file, line) if column else OPERATORS[symbol](left, right)
        )

    def step(self, value: Any) -> Any:
        """A finite difference's step, which is scaled once however far it is handed on."""
        if self.kind != "step" or not isinstance(value, float) or value in self.steps:
            return value
        self.alteration.altered += 1
        self.steps.add(value * self.variant["factor"])
        return value * self.variant["factor"]

    @contextlib.contextmanager
    def _writing_back(self, given: list[Any], passed: list[Any]) -> Iterator[None]:
        """The code may write its result into an argument, of which it got a moved copy."""
        copies = []
        with self.alteration.aside():
            copies = [
                (old, new, arrays.fingerprint(new)) for old, new in zip(given, passed) if new is not old
            ]
        yield
        with self.alteration.aside():
            for old, new, before in copies:
                if arrays.fingerprint(new) != before:
                    old[...] = new

    def _passed(self, value: Any, name: str) -> Any:
        with self.alteration.aside():
            # A plain number may be a setting, such as a tolerance, which rounding does not touch.
            if self.kind == "perturb_arguments":
                return self.alteration.perturbed(value) if arrays.library(value) else value
            if (
                name
                and name not in self.inputs
                and len(self.inputs) < _KEPT_INPUTS
                and (found := traits_of(value))
            ):
                self.inputs[name] = found
        return value


def _home(function: Any) -> str:
    return str(getattr(function, "__module__", None) or type(function).__module__).partition(".")[0]


def _is_a_librarys(function: Any) -> bool:
    owner = getattr(function, "__self__", None)
    home = _home(type(owner) if type(owner).__name__ == "ufunc" else function)
    return bool(arrays.library(owner)) or any(home in one.packages for one in arrays.ADAPTERS.values())


def _is_under_test(function: Any) -> bool:
    return _home(function) not in _NOT_UNDER_TEST and not _is_a_librarys(function)


def _follows_numpy(value: Any) -> bool:
    """A narrow array that no mode of its library will widen."""
    dtype = arrays.precision(value)
    return arrays.is_narrow(dtype) and dtype not in arrays.QUANTISED and arrays.library(value) != "torch"


def _count(mask: Any) -> int:
    return int(mask.sum() if arrays.library(mask) else mask)


def _rebuilt(original: tuple[Any, ...], items: list[Any]) -> tuple[Any, ...]:
    """The same tuple where no item changed, since a test may ask for its identity."""
    return original if all(new is old for new, old in zip(items, original)) else tuple(items)
