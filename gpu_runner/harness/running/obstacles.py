"""What keeps a test off the fast paths, and which hooks those paths still have to call."""

from __future__ import annotations

import inspect
import os
import traceback
from typing import Any

import pytest

from ..other_plugins import package_of
from ..seeding.seeder import HARNESS
from .freshness import FreshItem
from .plain import PlainPath

# The fast paths can call these. They make no reports, so a plugin that hears of reports needs the plain path.
PHASE_HOOKS = ("pytest_runtest_setup", "pytest_runtest_call", "pytest_runtest_teardown")
REPORT_HOOKS = (
    "pytest_runtest_logstart",
    "pytest_runtest_makereport",
    "pytest_runtest_logreport",
    "pytest_runtest_logfinish",
)
# Plugins whose hooks cannot change the verdict of a plain, synchronous test that does not use them.
IDLE_PLUGINS = {
    "_pytest",
    "_hypothesis_pytestplugin",
    "anyio",
    "pytest_asyncio",
    "pytest_benchmark",
    "pytest_github_actions_annotate_failures",
    "pytest_html",
    "pytest_timeout",
    "syrupy",
}
# These fixtures rely on the hooks of each phase.
PLAIN_FIXTURES = frozenset(
    (
        "benchmark",
        "caplog",
        "capsys",
        "capsysbinary",
        "capteesys",
        "capfd",
        "capfdbinary",
        "snapshot",
        "subtests",
        "tmp_path",
    )
)
# pytest-timeout's clock covers a whole stretch of fast trials, so the limit has to dwarf a stretch.
SHORTEST_TIMEOUT = 10


def needs_plain_path(fresh: FreshItem, fixtures: dict[str, Any]) -> bool:
    """For reasons in the test itself. Judged after plain trials, by the fixtures that they used."""
    item = fresh.item
    return bool(
        not type(item).__module__.startswith("_pytest.")
        or not PLAIN_FIXTURES.isdisjoint(fixtures)
        or fresh.marked
        or item.get_closest_marker("xfail")
        or inspect.iscoroutinefunction(item.obj)
        or getattr(item.obj, "is_hypothesis_test", False)
    )


def raised_by_a_plugin(error: BaseException) -> bool:
    """An idle plugin may yet refuse a test, as Hypothesis does `@settings` without `@given`."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(error.__traceback__))
    return {name.partition(".")[0] for name in modules} <= {*IDLE_PLUGINS, "pluggy", "contextlib", HARNESS}


def obstacles(item: pytest.Item) -> list[dict[str, str | None]]:
    """The plugins that need the plain path, each with the pytest option that would leave it out."""
    hooks = [hook for name in REPORT_HOOKS for hook in busy_hooks(item, name)]
    # PlainPath answers this hook first, so of the others only the wrappers ever run.
    hooks += filter(_is_wrapper, busy_hooks(item, "pytest_runtest_protocol"))
    found = dict(_describe(item, hook) for hook in hooks)
    if _has_short_timeout(item):
        way_out = None if item.get_closest_marker("timeout") else "--timeout=0"
        found[f"a pytest-timeout limit under {SHORTEST_TIMEOUT} s"] = way_out
    return [{"name": name, "way_out": way_out} for name, way_out in found.items()]


def busy_hooks(item: pytest.Item, name: str) -> list[Any]:
    """The project's implementations of a hook, and those of plugins that are not known to be idle."""
    return [
        hook
        for hook in getattr(item.ihook, name).get_hookimpls()
        if not isinstance(hook.plugin, PlainPath) and package_of(hook.plugin) not in IDLE_PLUGINS
    ]


def idle_caller(item: pytest.Item, name: str) -> Any:
    """Calls the hook without its busy implementations."""
    return _caller(item, name, set(getattr(item.ihook, name).get_hookimpls()) - set(busy_hooks(item, name)))


def busy_caller(item: pytest.Item, name: str) -> Any:
    """Calls the hook with just its busy implementations, and the one of pytest's that does the work."""
    runner = item.config.pluginmanager.get_plugin("runner")
    own = [hook for hook in getattr(item.ihook, name).get_hookimpls() if hook.plugin is runner]
    return _caller(item, name, {*own, *busy_hooks(item, name)})


def _caller(item: pytest.Item, name: str, kept: set[Any]) -> Any:
    others = [hook.plugin for hook in getattr(item.config.hook, name).get_hookimpls() if hook not in kept]
    return item.config.pluginmanager.subset_hook_caller(name, others)


def _is_wrapper(hook: Any) -> bool:
    return bool(hook.hookwrapper or getattr(hook, "wrapper", False))


def _describe(item: pytest.Item, hook: Any) -> tuple[str, str | None]:
    for plugin, distribution in item.config.pluginmanager.list_plugin_distinfo():
        if package_of(plugin) == package_of(hook.plugin):
            name = item.config.pluginmanager.get_name(plugin)
            return f"the plugin {distribution.project_name}", f"-p no:{name}"
    file = getattr(inspect.getmodule(hook.function), "__file__", None) or hook.plugin_name
    return f"{getattr(hook.function, '__name__', 'a hook')} in {os.path.relpath(file)}"[:300], None


def _has_short_timeout(item: pytest.Item) -> bool:
    plugin = item.config.pluginmanager.get_plugin("timeout")
    if plugin is None:
        return False
    read_settings = getattr(plugin, "_get_item_settings", None)
    return read_settings is None or 0 < (read_settings(item).timeout or 0) < SHORTEST_TIMEOUT
