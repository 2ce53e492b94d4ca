"""Runs tests once each in pytest's own loop, unseeded, for a JUnit report."""

from __future__ import annotations

import os
from typing import Any

import pytest

from . import other_plugins
from .channel import SUITE_REPORT


def run_suite(plan: dict[str, Any], arguments: list[str]) -> int:
    # Other plugins would write in the project, or run the tests in other processes, without the overlay.
    return pytest.main([*arguments, "--continue-on-collection-errors"], plugins=[other_plugins, _Suite(plan)])


class _Suite:
    def __init__(self, plan: dict[str, Any]) -> None:
        self.plan = plan

    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> None:
        config._inicache["cache_dir"] = os.path.join(self.plan["scratch"], "cache")
        config.option.xmlpath = os.path.join(self.plan["scratch"], SUITE_REPORT)
        config.args[:] = self.plan["targets"]
