"""Probes watch or alter trials from inside the tested process.

`rerun(..., probes={"NAME": options})` imports the module NAME from this package and calls its
`create(options) -> Probe` for each run, after collection. A module that sets `BEFORE_IMPORTS = True` is
called before pytest loads any plugin, conftest or test, unless the run is a session's.
"""

from __future__ import annotations

import importlib
from typing import Any

import pytest

from ..imports import when_imported
from ..probe import Probe

__all__ = ["Probe", "create_probes", "prepare_probes", "when_imported"]


def create_probes(wanted: dict[str, Any], only_early: bool = False) -> dict[str, Probe]:
    modules = {name: importlib.import_module(f"{__name__}.{name}") for name in wanted}
    return {
        name: module.create(wanted[name])
        for name, module in modules.items()
        if not only_early or getattr(module, "BEFORE_IMPORTS", False)
    }


def prepare_probes(wanted: dict[str, Any], item: pytest.Item) -> None:
    """Before the fork for one of many tests. A module's `prepare` may do there what they all share."""
    for name, options in wanted.items():
        module = importlib.import_module(f"{__name__}.{name}")
        if hasattr(module, "prepare"):
            module.prepare(options, item)
