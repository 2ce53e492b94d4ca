"""A pytest plugin that disarms those which would retry, repeat, seed or distribute the trials.

They are not blocked with `-p no:NAME`, which would make the project's own options and marks unknown.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Generator
from typing import Any

import pytest
from _pytest.assertion.rewrite import AssertionRewritingHook
from _pytest.capture import DontReadFromInput

RIVAL_PACKAGES = {
    "flaky",
    "pytest_cov",
    "pytest_flakefinder",
    "pytest_randomly",
    "pytest_repeat",
    "pytest_rerunfailures",
    "pytest_retry",
    "pytest_run_parallel",
    "random_order",
}

DISARMED_OPTIONS = {
    # xdist
    "numprocesses": 0,
    "dist": "no",
    "distload": False,
    "tx": [],
    "looponfail": False,
    # The host drains the output, and keeps its end in case of a crash.
    "capture": "no",
    "color": "no",
    "maxfail": 0,
    # Reports, which would land in the project.
    "xmlpath": None,
    "htmlpath": None,
    "report_log": None,
    "json_report": False,
    "allure_report_dir": None,
    "benchmark_autosave": None,
    "benchmark_save": None,
    # Modes in which a test waits for a person, or passes without being run.
    "usepdb": False,
    "trace": False,
    "stepwise": False,
    "setuponly": False,
    "setupplan": False,
}
# pytest's plugins for two of those modes, whose hooks would still slow every fixture.
DISARMED_MODES = ("setuponly", "setupplan")
# Set where pytest-randomly would give every run the same seed.
FIXED_SEED = pytest.StashKey[bool]()


def package_of(plugin: object) -> str:
    name = getattr(plugin, "__module__", None) or getattr(plugin, "__name__", "")
    return str(name).partition(".")[0]


def spare_from_rewriting() -> None:
    """pytest rewrites every plugin's asserts, a sixth of a worker's start. These ones check no test."""
    spared = RIVAL_PACKAGES | {"xdist", "pytest_timeout", "_hypothesis_pytestplugin", "hypothesis", "anyio"}
    mark = AssertionRewritingHook.mark_rewrite

    def mark_rewrite(self: AssertionRewritingHook, *names: str) -> None:
        mark(self, *(name for name in names if name.partition(".")[0] not in spared))

    AssertionRewritingHook.mark_rewrite = mark_rewrite  # type: ignore[method-assign]


def forget_examples(hypothesis: Any) -> None:
    """With a database, Hypothesis would replay one trial's failure in every later trial."""
    # Its settings class refuses a plain assignment.
    type.__setattr__(hypothesis.settings, "database", property(lambda _: None, lambda *_: None))


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, Any, None]:
    """Capture and pytest-cov's tracing start in this same hook."""
    options = vars(early_config.known_args_namespace)
    if options.get("capture", "no") != "no":
        sys.stdin = DontReadFromInput()
    options.update(capture="no", cov_source=[])
    yield


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, Any, None]:
    options = vars(config.option)
    options.update({name: value for name, value in DISARMED_OPTIONS.items() if name in options})
    options["cov_source"] = []
    reseeds = bool(options.get("randomly_reset_seed"))
    config.stash[FIXED_SEED] = reseeds and isinstance(options.get("randomly_seed"), int)
    if options.get("tbstyle") in ("no", "line"):
        options["tbstyle"] = "auto"
    if "log_file" in options and (options["log_file"] or config.getini("log_file")):
        options["log_file"] = os.devnull
    yield


@pytest.hookimpl(trylast=True)
def pytest_configure(config: pytest.Config) -> None:
    """By now they have declared their options, marks and fixtures, which stay."""
    for plugin in config.pluginmanager.get_plugins():
        if package_of(plugin) in RIVAL_PACKAGES or config.pluginmanager.get_name(plugin) in DISARMED_MODES:
            config.pluginmanager.unregister(plugin)
