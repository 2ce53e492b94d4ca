"""Changes to a running process that can be undone, since a warm worker outlives each experiment."""

from __future__ import annotations

import gc
import sys
from collections.abc import Callable
from contextlib import ExitStack
from types import FunctionType, ModuleType
from typing import Any

HOOKS = "__numflake__"
_IMMUTABLE_TYPE = 1 << 8
_HEAP_TYPE = 1 << 9
_ABSENT = object()
# A function's code can be replaced only by code with as many free variables.
_DIVERTED = """
def outer({cells}):
    def diverted(*args, **kwargs):
        __tracebackhide__ = True
        return {hooks}.diversions[{number}](args, kwargs)
        [{cells}]
    return diverted
"""


class Patches(ExitStack):
    def __init__(self) -> None:
        super().__init__()
        self.diversions: list[Callable[[tuple[Any, ...], dict[str, Any]], Any]] = []

    def set(self, owner: Any, name: str, value: Any) -> None:
        self.callback(_assign, owner, name, vars(owner).get(name, _ABSENT))
        _assign(owner, name, value)

    def set_code(self, function: Any, code: Any) -> None:
        self.callback(setattr, function, "__code__", function.__code__)
        function.__code__ = code

    def rebind(self, replacement: Callable[[Any], Any]) -> None:
        """Replace modules' globals, which reaches `from ... import`. None leaves one as it is."""
        for module in list(sys.modules.values()):
            if type(module) is ModuleType and not module.__name__.startswith("_numflake"):
                for name, value in list(vars(module).items()):
                    if (new := replacement(value)) is not None:
                        self.set(module, name, new)

    def divert(self, function: Any, call: Callable[[Any, tuple[Any, ...], dict[str, Any]], Any]) -> None:
        """Send every call, by whatever name or partial, to `call(original, args, kwargs)`."""
        if type(function) is not FunctionType or function.__code__.co_filename == __file__:
            return
        code = function.__code__
        original = FunctionType(code, function.__globals__, None, function.__defaults__, function.__closure__)
        original.__kwdefaults__ = function.__kwdefaults__
        cells = [f"cell{index}" for index in range(len(code.co_freevars))]
        space: dict[str, Any] = {}
        source = _DIVERTED.format(cells=", ".join(cells), hooks=HOOKS, number=len(self.diversions))
        exec(compile(source, __file__, "exec"), space)
        self.diversions.append(lambda args, kwargs: call(original, args, kwargs))
        self.set_code(function, space["outer"](*cells).__code__.replace(co_name=code.co_name))


def _assign(owner: Any, name: str, value: Any) -> None:
    if isinstance(owner, type) and owner.__flags__ & (_IMMUTABLE_TYPE | _HEAP_TYPE) != _HEAP_TYPE:
        # A compiled class refuses assignment, and a subclass would miss the instances that exist.
        import ctypes

        gc.get_referents(vars(owner))[0][name] = value
        ctypes.pythonapi.PyType_Modified(ctypes.py_object(owner))
    elif value is _ABSENT:
        delattr(owner, name)
    else:
        setattr(owner, name, value)
