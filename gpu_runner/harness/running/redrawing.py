"""Runs conftests and the project's modules again, so that `--unpin` reaches what they draw as they load."""

from __future__ import annotations

from collections.abc import Collection
from types import ModuleType
from typing import Any

from ..loaded import project_modules


class Redrawer:
    """In place, since fixtures and hooks that pytest has registered read their module's own namespace."""

    def __init__(self, item: Any, drawing: Collection[ModuleType]) -> None:
        self.item = item
        self.drawing = [module for module in drawing if module is not item.module]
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


def _execute(module: Any) -> None:
    module.__spec__.loader.exec_module(module)


def _is_rebound(module: ModuleType, name: str, old: object) -> bool:
    """None and the like are shared by modules that know nothing of each other."""
    return vars(module).get(name) is not old and not isinstance(old, (bool, str, type(None)))
