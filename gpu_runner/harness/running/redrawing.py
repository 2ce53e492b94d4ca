"""Runs conftests and the project's modules again, so that `--unpin` reaches what they draw as they load."""

from __future__ import annotations

import inspect
from collections.abc import Collection
from types import ModuleType
from typing import Any

from ..loaded import file_of, project_modules
from ..seeding.drawn_names import drawn_names, names_in, with_callees


class Redrawer:
    """In place, since fixtures and hooks that pytest has registered read their module's own namespace."""

    def __init__(self, item: Any, drawing: Collection[ModuleType]) -> None:
        self.item = item
        self.drawing = [module for module in drawing if module is not item.module and _may_feed(module, item)]
        # Each module to run again, with its first namespace. None until the first time.
        self.modules: dict[ModuleType, dict[str, Any]] | None = None
        defined = item._fixtureinfo.name2fixturedefs.values()
        self.fixtures = {found: found.params for group in defined for found in group if found.params}

    def redraw(self) -> None:
        if self.modules is None:
            self._survey()
        else:
            for module in self.modules:
                _execute(module)
        for fixture in self.fixtures:
            self._renew_parameters(fixture)

    def _survey(self) -> None:
        """Those that drew, and after them each that holds something of theirs, in the order of loading."""
        self.modules = {}
        stale: set[int] = set()
        for module in project_modules(also=self.drawing) if self.drawing else ():
            old = dict(vars(module))
            holds_stale = not stale.isdisjoint(map(id, old.values()))
            if module in self.drawing or (holds_stale and module is not self.item.module):
                self.modules[module] = old
                _execute(module)
                stale |= {id(module), *(id(v) for name, v in old.items() if _is_rebound(module, name, v))}

    def _renew_parameters(self, fixture: Any) -> None:
        for module in self.modules or ():
            if getattr(fixture.func, "__globals__", None) is vars(module):
                new = vars(module).get(fixture.func.__name__)
                # Its name changed in pytest 8.4.
                for attribute in ("_fixture_function_marker", "_pytestfixturefunction"):
                    fixture.params = getattr(getattr(new, attribute, None), "params", fixture.params)

    def undo(self) -> None:
        for module, old in (self.modules or {}).items():
            vars(module).update(old)
        for fixture, parameters in self.fixtures.items():
            fixture.params = parameters
        self.modules = {}


def _may_feed(module: ModuleType, item: Any) -> bool:
    """A conftest is loaded for every test beneath it, so it counts only if this one uses its data."""
    space = vars(module)
    if not file_of(module).endswith("conftest.py") or "pytest_generate_tests" in space:
        return True
    fixtures = [found.func for group in item._fixtureinfo.name2fixturedefs.values() for found in group]
    held = set(map(id, vars(item.module).values()))
    if id(module) in held:
        return True
    used = {name for name, value in space.items() if name[:2] != "__" and id(value) in held}
    for function in map(inspect.unwrap, fixtures):
        if getattr(function, "__globals__", None) is space:
            used |= {function.__name__, *names_in(function.__code__)}
    return not drawn_names(space).isdisjoint(with_callees(used, space))


def _execute(module: Any) -> None:
    module.__spec__.loader.exec_module(module)


def _is_rebound(module: ModuleType, name: str, old: object) -> bool:
    """None and the like are shared by modules that know nothing of each other."""
    return vars(module).get(name) is not old and not isinstance(old, (bool, str, type(None)))
