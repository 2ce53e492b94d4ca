"""Sends the calls of every known check to the recorder."""

from __future__ import annotations

import functools
import importlib
import sys
from typing import Any

from . import arrays, bounds, margins
from .bounds import Api
from .patching import Patches
from .recorder import Recorder

_COMPILED = Api(lambda *_, rtol=0.0, atol=0.0, **__: bounds.Bound(rtol, atol))


def watch_asserts(recorder: Recorder, patches: Patches) -> None:
    """Those of the modules that have loaded. Calling it again adds the rest."""
    if "numpy" in sys.modules:
        # numpy loads it on first use, which may be in the midst of a trial.
        importlib.import_module("numpy.testing")
    for library in arrays.ADAPTERS.values():
        for module, checks in library.checks.items():
            for path, api in checks.items() if module in sys.modules else ():
                function: Any = sys.modules[module]
                for name in path.split("."):
                    function = getattr(function, name, None)
                patches.divert(function, functools.partial(_observe, recorder, path, api))


def watch_predicate(function: Any, recorder: Recorder) -> Any:
    """`function` is called in a check, under a name such as `allclose`."""
    owner, first = getattr(function, "__self__", None), ()
    if library := arrays.library(owner):
        function, first = getattr(sys.modules[library], function.__name__, function), (owner,)  # type: ignore[assignment]
    api = bounds.of_predicate(function)
    if api is None:
        return getattr(owner, function.__name__) if first else function
    return lambda *args, **kwargs: recorder.call(api.predicate, api, function, (*first, *args), kwargs)


def watch_mask(function: Any, recorder: Recorder) -> Any:
    """`function` is called as `isclose` outside any check."""
    api = bounds.of_predicate(function)
    if api is None or arrays.library(getattr(function, "__self__", None)):
        return function

    def call(*args: Any, **kwargs: Any) -> Any:
        if len(args) < 2:
            return function(*args, **kwargs)

        def describe(actual: Any, index: int | None) -> margins.Record:
            return margins.closeness(actual, args[1], api.bound(*args, **kwargs) or bounds.Bound(), index)

        return recorder.mask(
            "isclose", args[0], lambda one: function(one, *args[1:], **kwargs), lambda _: describe
        )

    return call


def watch_compiled(function: Any, recorder: Recorder) -> Any:
    """An assertion that is given `rtol` or `atol`. One in compiled code cannot be watched from the inside."""
    kind, name = type(function).__name__, str(getattr(function, "__name__", ""))
    if not (name.startswith("assert") and ("cython" in kind or "builtin" in kind)):
        return function
    return lambda *args, **kwargs: recorder.call("assert_allclose", _COMPILED, function, args, kwargs)


def _observe(
    recorder: Recorder, path: str, api: Api, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    __tracebackhide__ = True
    owner, _, name = path.rpartition(".")
    if owner and name == "assertEqual" and len(args) > 1 and _has_own_equality(args[0], args[1]):
        return function(*args, **kwargs)
    if owner:
        function, args = functools.partial(function, args[0]), args[1:]
    return recorder.call(api.predicate or name, api, function, args, kwargs)


def _has_own_equality(case: Any, value: Any) -> bool:
    """A test case may register a comparison for a type, with a bound of its own. That is watched instead."""
    registered = getattr(case, "_type_equality_funcs", {}).get(type(value))
    return registered is not None and (not isinstance(registered, str) or arrays.is_number(value))
