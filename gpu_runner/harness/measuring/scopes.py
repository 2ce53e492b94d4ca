"""What a patch may use in the frames around a failing check."""

from __future__ import annotations

import inspect
import re
import sys
from numbers import Real
from types import BuiltinFunctionType, FrameType, FunctionType, MethodType, ModuleType
from typing import Any

from . import arrays

_KEPT_LOCALS = 40
# A smaller default is an axis, an order or a flag.
_LEAST_COUNT = 20
# Long enough for an option's name, and too short for most secrets.
_WORD = re.compile(r"[\w.+-]{0,15}")


def describe_scope(frame: FrameType, callee: FrameType) -> dict[str, Any]:
    """The frame's narrow arrays, its plain variables, and the parameters of what it calls."""
    # pytest's own variables start with `@`.
    values = {name: value for name, value in frame.f_locals.items() if name.isidentifier()}
    instance = values.get("self")
    values.update({f"self.{name}": value for name, value in attributes_of(instance).items()})
    narrow, dtypes = {}, {}
    for name, value in values.items():
        if arrays.is_narrow(arrays.precision(value)) and not arrays.is_complex(value):
            narrow[name] = arrays.library(value)
        elif _is_narrow_module(value):
            narrow[name] = "torch"
        elif arrays.named_precision(value):
            dtypes[name] = ["str", value] if isinstance(value, str) else [_home(value), _dtype_name(value)]
    named = frame.f_code.co_names
    read = {name: value for name, value in values.items() if "." not in name or name[5:] in named}
    code = callee.f_code
    positional = code.co_varnames[: code.co_argcount]
    by_keyword = code.co_varnames[code.co_argcount : code.co_argcount + code.co_kwonlyargcount]
    return {
        "narrow": _first(narrow),
        "dtypes": dtypes,
        "numbers": _numbers({**{name: frame.f_globals.get(name) for name in named}, **read}),
        "labels": _labels(read),
        "classes": [] if instance is None else [base.__name__ for base in type(instance).__mro__[:-1]],
        "callee_parameters": [*positional, "*", *by_keyword] if by_keyword else positional,
        "callee_takes_any_keyword": bool(code.co_flags & inspect.CO_VARKEYWORDS),
        "callee_numbers": _numbers({name: callee.f_locals.get(name) for name in positional + by_keyword}),
        "default_counts": _default_counts(frame, values),
    }


def _first(found: dict[str, Any]) -> dict[str, Any]:
    return dict(list(found.items())[:_KEPT_LOCALS])


def _numbers(values: dict[str, Any]) -> dict[str, float]:
    """Of plain types only: another's `__float__` is the tested code's, and may do anything."""
    found = {}
    for name, value in values.items():
        is_scalar = type(value).__module__ == "numpy" and isinstance(value, Real)
        number = value.item() if is_scalar else value
        if type(number) in (int, float, bool) and abs(number) < 1e300:
            found[name] = float(number)
    return _first(found)


def _labels(values: dict[str, Any]) -> dict[str, str]:
    """What tells one parameter row from another: a word, a shape, a function's name, an array's dtype."""
    found = {}
    for name, value in values.items():
        if arrays.library(value) and arrays.precision(value):
            found[f"{name}.dtype"] = _dtype_name(value.dtype)
        elif value is None or (type(value) is str and _WORD.fullmatch(value)):
            found[name] = str(value)
        elif type(value) in (tuple, list) and len(value) < 9 and all(type(size) is int for size in value):
            found[name] = ",".join(map(str, value))
        elif isinstance(value, (type, FunctionType, BuiltinFunctionType)):
            found[name] = value.__name__
    return _first(found)


def _default_counts(frame: FrameType, values: dict[str, Any]) -> list[tuple[str, str, int]]:
    """Each function that the frame names, with a parameter whose default is a large whole number."""
    names = frame.f_code.co_names
    holders = [frame.f_globals]
    for value in (*map(frame.f_globals.get, names), *values.values()):
        holders.append(vars(value) if isinstance(value, ModuleType) else attributes_of(value))
    found = []
    for name in names:
        for holder in holders:
            function = holder.get(name)
            function = vars(function).get("__init__") if type(function) is type else function
            function = function.__func__ if type(function) is MethodType else function
            if type(function) is FunctionType:
                found += [
                    (name, key, n) for key, n in _defaults(function) if type(n) is int and n >= _LEAST_COUNT
                ]
    return list(dict.fromkeys(found))[:_KEPT_LOCALS]


def _defaults(function: FunctionType) -> list[tuple[str, Any]]:
    names = function.__code__.co_varnames[: function.__code__.co_argcount]
    positional = zip(reversed(names), reversed(function.__defaults__ or ()))
    return [*positional, *(function.__kwdefaults__ or {}).items()]


def attributes_of(instance: Any) -> dict[str, Any]:
    """Those of its classes too. No property is run."""
    holders = (*reversed(type(instance).__mro__), instance)
    return {name: value for holder in holders for name, value in getattr(holder, "__dict__", {}).items()}


def _home(dtype: Any) -> str:
    root = type(dtype).__module__.partition(".")[0]
    return root if root in ("torch", "jax") else "numpy"


def _dtype_name(dtype: Any) -> str:
    return dtype.__name__ if isinstance(dtype, type) else str(dtype).rpartition(".")[2]


def _is_narrow_module(value: Any) -> bool:
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(value, torch.nn.Module):
        return False
    return any(arrays.is_narrow(arrays.precision(weights)) for weights in value.state_dict().values())
