"""Imports and collects the test's module anew, for an overlay, or so that `--unpin` reaches its data."""

from __future__ import annotations

import os
import sys
from typing import Any

import pytest

from .redrawing import Redrawer


class Reimporter:
    def __init__(self, item: Any, redrawer: Redrawer | None = None) -> None:
        self.redrawer = redrawer
        chain = item.listchain()
        self.module = item.getparent(pytest.Module)
        self.names = [
            getattr(node, "originalname", node.name) for node in chain[chain.index(self.module) + 1 :]
        ]
        # Random parameters may change the test's id, but not its place.
        self.place = getattr(getattr(item, "callspec", None), "indices", None)
        self.name = item.name
        self.marks = list(item.own_markers)
        self.bytecode = os.path.join(os.path.dirname(item.config.option.basetemp), "bytecode")

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, name: str) -> list[pytest.Item] | None:
        return None if name in self.names else []

    def collect(self) -> pytest.Item:
        old = self.module
        sys.modules.pop(old.obj.__name__, None)
        nodes = [type(old).from_parent(old.parent, path=old.path)]
        # Rewriting the module's asserts again would take far longer than running it.
        settings = sys.pycache_prefix, sys.dont_write_bytecode
        sys.pycache_prefix, sys.dont_write_bytecode = self.bytecode, False
        old.config.pluginmanager.register(self)
        try:
            if self.redrawer:
                self.redrawer.redraw()
            for _ in self.names:
                nodes = [child for node in nodes for child in node.collect()]
        finally:
            old.config.pluginmanager.unregister(self)
            sys.pycache_prefix, sys.dont_write_bytecode = settings
        placed = [n for n in nodes if getattr(getattr(n, "callspec", None), "indices", None) == self.place]
        item: pytest.Item = next((node for node in nodes if node.name == self.name), None) or placed[0]
        # Collection hooks do not run again, so the marks that they added are carried over.
        item.own_markers[:] = self.marks
        return item

    def undo(self) -> None:
        if self.redrawer:
            self.redrawer.undo()
        sys.modules[self.module.obj.__name__] = self.module.obj
