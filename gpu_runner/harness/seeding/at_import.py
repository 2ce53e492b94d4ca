"""Tells whether data drawn at import can be a test's input, or belongs to the module's other tests."""

from __future__ import annotations

import contextlib
import inspect
import os
import sys
from collections.abc import Iterator
from types import FunctionType, ModuleType
from typing import Any

from ..loaded import is_installed
from .drawn_names import drawn_names, names_in

MAX_VISITED = 2000


def can_reach_drawn_data(item: Any, drawn_by_file: dict[str, set[str]] | None = None) -> bool:
    """Whether the test's parameters, or what its code and fixtures name, may be random. True in doubt."""
    try:
        return _Search(item, {} if drawn_by_file is None else drawn_by_file).finds_drawn_data()
    except Exception:
        # The test may be no function, its source may be gone, and objects of any kind lie on the way.
        return True


class _Search:
    def __init__(self, item: Any, drawn_by_file: dict[str, set[str]]) -> None:
        self.item = item
        self.drawn_by_file = drawn_by_file

    def finds_drawn_data(self) -> bool:
        item = self.item
        if hasattr(item, "callspec") and self._is_parametrised_from_afar():
            return True
        fixtures = [found for defined in item._fixtureinfo.name2fixturedefs.values() for found in defined]
        queue = [item.function, item.cls, *(fixture.func for fixture in fixtures)]
        seen = set()
        for value in queue:
            if id(value) in seen:
                continue
            seen.add(id(value))
            if len(seen) > MAX_VISITED or self._is_drawn(value):
                return True
            queue += self._leads_to(value)
        return False

    def _is_parametrised_from_afar(self) -> bool:
        item = self.item
        hooks = [hook.function for hook in item.ihook.pytest_generate_tests.get_hookimpls()]
        hooks += [getattr(owner, "pytest_generate_tests", None) for owner in (item.module, item.cls)]
        return any(map(self._is_own, hooks)) or self._any_drawn({"pytestmark"}, vars(item.module))

    def _is_drawn(self, value: Any) -> bool:
        if not self._is_own(value):
            return False
        if isinstance(value, type):
            return self._any_drawn({value.__name__}, vars(sys.modules[value.__module__]))
        if not isinstance(value, FunctionType):
            return False
        names = {value.__name__, *names_in(value.__code__)}
        # Where a closure's data came from is not known.
        encloses_data = any(held is not None and not callable(held) for held in _enclosed(value))
        return encloses_data or any(self._any_drawn(names, space) for space in self._spaces(value))

    def _leads_to(self, value: Any) -> Iterator[object]:
        if inspect.ismethod(value) or isinstance(value, (staticmethod, classmethod)):
            yield value.__func__
        elif isinstance(value, property):
            yield value.fget
        elif isinstance(value, type):
            if self._is_own(value):
                yield from value.__bases__
                yield from (held for name, held in vars(value).items() if not name.startswith("test"))
        elif callable(value):
            yield getattr(value, "__wrapped__", None)
            if isinstance(value, FunctionType) and self._is_own(value):
                names = names_in(value.__code__)
                yield from (space[name] for space in self._spaces(value) for name in names & space.keys())
                yield from _enclosed(value)

    def _spaces(self, function: FunctionType) -> list[dict[str, Any]]:
        """The function's globals, and those of the project's modules that it names."""
        names, spaces = names_in(function.__code__), [function.__globals__]
        for space in spaces:
            for value in (space[name] for name in names & space.keys()):
                is_own_module = isinstance(value, ModuleType) and self._is_own(value)
                if is_own_module and not any(vars(value) is known for known in spaces):
                    spaces.append(vars(value))
        return spaces

    def _any_drawn(self, names: set[str], space: dict[str, Any]) -> bool:
        file = space["__file__"]
        if file not in self.drawn_by_file:
            self.drawn_by_file[file] = drawn_names(space)
        return not names.isdisjoint(self.drawn_by_file[file])

    def _is_own(self, value: object) -> bool:
        """Whether a function, class or module is written in the project, or in the test's file."""
        value = value.__func__ if inspect.ismethod(value) else value
        if isinstance(value, FunctionType):
            file = value.__code__.co_filename
        else:
            module = sys.modules.get(value.__module__) if isinstance(value, type) else value
            file = vars(module).get("__file__") or "" if isinstance(module, ModuleType) else ""
        in_project = os.path.isabs(file) and file.endswith(".py") and not is_installed(file)
        return in_project or file == str(self.item.path)


def _enclosed(function: FunctionType) -> Iterator[object]:
    for cell in function.__closure__ or ():
        # The cell may be empty.
        with contextlib.suppress(ValueError):
            yield cell.cell_contents
