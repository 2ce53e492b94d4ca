"""Holds a test to one attempt, where a decorator would call it again after a failure.

A retry is known by what it does: one running call enters the test a second time, with the same arguments,
after the first failed. So the decorators are each given a guard in place of the function that they wrap.
"""

from __future__ import annotations

import ast
import contextlib
import functools
import inspect
import linecache
import sys
from collections.abc import Callable, Iterator
from types import FrameType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import pytest

from ..loaded import namespace_of
from ..seeding.seeder import HARNESS

MAX_LAYERS = 100
RETRY_PLUGINS = ("flaky", "pytest_rerunfailures", "pytest_retry")


class Retried(BaseException):
    """No Exception, so that the decorator lets it pass."""


class _Failure(NamedTuple):
    error: BaseException
    arguments: list[object]
    callers: list[FrameType]


class OneAttempt:
    def __init__(self, item: Any, on_retry: Callable[[str], None]) -> None:
        self.item = item
        self.on_retry = on_retry
        # What failed the first attempt, once a second has been refused.
        self.first_error: BaseException | None = None
        self._named = False
        self._undo = contextlib.ExitStack()
        outermost = getattr(item, "function", None)
        is_marked = item.get_closest_marker("flaky") or hasattr(outermost, "_flaky_max_runs")
        if is_marked and any(name in sys.modules for name in RETRY_PLUGINS):
            on_retry("flaky")
        # Hypothesis calls a failing test again to shrink its example, and then fails all the same.
        if outermost is not None and not getattr(outermost, "is_hypothesis_test", False):
            self._install(outermost)

    def close(self) -> None:
        self._undo.close()

    def _install(self, outermost: Any) -> None:
        layers = _layers(outermost)
        name = getattr(self.item, "originalname", "")
        functions = [layer for layer in layers if type(layer) is FunctionType]
        # A decorator that makes several tests of one adds to its name.
        names = [function.__name__ for function in functions if name.startswith(function.__name__)]
        for layer in layers:
            for value, replace in _held_by(layer):
                is_test = type(value) is FunctionType and value.__name__ in names and value is not layer
                if is_test and replace and not inspect.iscoroutinefunction(value):
                    replace(self._guard(value))
                    self._undo.callback(replace, value)

    def _guard(self, test: Any) -> Callable[..., Any]:
        failure = None

        @functools.wraps(test)
        def guard(*args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True
            nonlocal failure
            if failure:
                self._refuse_retry(failure, [*args, *kwargs.values()])
                failure = self.first_error = None
            try:
                return test(*args, **kwargs)
            except (Exception, pytest.fail.Exception) as error:
                failure = _Failure(error, [*args, *kwargs.values()], _callers(sys._getframe(1)))
                raise

        return guard

    def _refuse_retry(self, failure: _Failure, arguments: list[object]) -> None:
        __tracebackhide__ = True
        retrier = next((frame for frame in _callers(sys._getframe(2)) if frame in failure.callers), None)
        if retrier is None or not self._are_same(arguments, failure.arguments):
            return
        if not self._named:
            self._named = True
            self.on_retry(_owner(retrier, str(self.item.path)))
        self.first_error = failure.error
        raise Retried

    def _are_same(self, ours: list[object], theirs: list[object]) -> bool:
        """Each attempt may get a `self` of its own."""
        return len(ours) == len(theirs) and all(
            a is b or type(a) is type(b) is self.item.cls for a, b in zip(ours, theirs)
        )


def _layers(outermost: Any) -> list[Any]:
    """The test's wrappers, and the functions and objects that they hold."""
    layers = [outermost]
    for layer in layers:
        for value, _ in _held_by(layer):
            is_layer = type(value) in (FunctionType, MethodType) or bool(namespace_of(value))
            if issubclass(type(value), (type, ModuleType)) or len(layers) >= MAX_LAYERS:
                continue
            if is_layer and not any(value is known for known in layers):
                layers.append(value)
    return layers


def _held_by(layer: Any) -> Iterator[tuple[object, Callable[[object], None] | None]]:
    """Each with the way to replace it, if it is what the layer would call."""
    if type(layer) is MethodType:
        yield layer.__self__, None
        return
    if type(layer) is not FunctionType:
        attributes = namespace_of(layer)
        for name, value in list(attributes.items()):
            yield value, functools.partial(attributes.__setitem__, name)
        return
    for cell in layer.__closure__ or ():
        # The cell may be empty.
        with contextlib.suppress(ValueError):
            yield cell.cell_contents, functools.partial(setattr, cell, "cell_contents")
    yield getattr(layer, "__wrapped__", None), None


def _callers(frame: FrameType | None) -> list[FrameType]:
    """From the nearest, as far as whatever runs the trial."""
    frames = []
    while frame and not str(frame.f_globals.get("__name__")).startswith(("_pytest.", HARNESS)):
        frames.append(frame)
        frame = frame.f_back
    return frames


def _owner(frame: FrameType, test_file: str) -> str:
    """The top-level function or class that holds the frame's code, which is the name that people know."""
    file, name = frame.f_code.co_filename, frame.f_code.co_name
    with contextlib.suppress(SyntaxError, ValueError):
        for node in ast.parse("".join(linecache.getlines(file))).body:
            if node.lineno <= frame.f_lineno <= (node.end_lineno or 0):
                name = getattr(node, "name", name)
    return name if file == test_file else f"{frame.f_globals.get('__name__')}.{name}"
