"""Many tests from one collection, each of which starts as if its module alone had been collected."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator
from typing import Any

import pytest

from . import loaded, other_plugins
from .seeding.at_import import can_reach_drawn_data
from .seeding.seeder import Seeder
from .seeding.watch import Draw


class Collection:
    """A pytest plugin. One module's draws and global seeds are kept from the others."""

    def __init__(self, seeder: Seeder) -> None:
        self.seeder = seeder
        self.items: dict[str, pytest.Item] = {}
        # What conftests and helpers drew as they loaded, which any test may use.
        self.common_draws: list[Draw] = []
        self._draws: dict[str, list[Draw]] = {}
        self._generators: dict[str, Callable[[], None]] = {}
        self._drawing: list[Any] = []
        self._modules: set[Any] = set()
        self._drawn_names: dict[str, set[str]] = {}

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, None]:
        path, seeder = str(collector.path), self.seeder
        if not isinstance(collector, (pytest.Module, pytest.Class)):
            yield
            return
        self.common_draws += seeder.take_draws()
        put_back, known = seeder.save_globals(), len(seeder.drawing_modules)
        yield
        draws = seeder.take_draws()
        by_a_helper = any(loaded.file_of(module) != path for module in seeder.drawing_modules[known:])
        (self.common_draws if by_a_helper else self._draws.setdefault(path, [])).extend(draws)
        self._generators.setdefault(path, seeder.save_globals())
        put_back()
        seeder.take_draws()

    def finish(self, items: list[pytest.Item], draws: list[Draw]) -> None:
        self.items = {name_of(item): item for item in items}
        self.common_draws += draws
        self._drawing = list(self.seeder.drawing_modules)
        self._modules = {getattr(item, "module", None) for item in items}

    def turn_to(self, item: pytest.Item) -> list[Draw]:
        """Returns what was drawn at import, if the test can use it."""
        loaded.BYSTANDERS.clear()
        loaded.BYSTANDERS.update(self._modules - {getattr(item, "module", None)})
        self.seeder.drawing_modules = [module for module in self._drawing if module not in loaded.BYSTANDERS]
        draws = self.common_draws + self._draws.get(str(item.path), [])
        return draws if draws and can_reach_drawn_data(item, self._drawn_names) else []

    def set_generators(self, item: pytest.Item) -> None:
        """As the import of its module left them."""
        self._generators.get(str(item.path), lambda: None)()
        if item.config.stash[other_plugins.FIXED_SEED]:
            self.seeder.pin_globals(("random", "numpy"), "--randomly-seed")


def name_of(item: pytest.Item) -> str:
    """A node id that works from the current folder; pytest's own start at its root folder."""
    module, place = getattr(getattr(item, "module", None), "__name__", ""), os.path.relpath(item.path)
    if item.config.option.pyargs and "." in module and loaded.is_installed(str(item.path)):
        place = module
    elif place.startswith(os.pardir):
        place = str(item.path)
    return f"{place}::{item.nodeid.partition('::')[2]}"
