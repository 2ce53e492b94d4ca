"""The plain path: pytest's own protocol, with every hook of every plugin."""

from __future__ import annotations

import copy
import shutil
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any

import pytest
from _pytest.runner import runtestprotocol

from .freshness import FreshItem
from .verdicts import Failed, Skipped, from_error, from_report, worst


class PlainPath:
    """Registered last, so that its protocol comes before any that a conftest has for retrying."""

    def __init__(self) -> None:
        # Reports of subtests arrive here on the fast paths too.
        self.verdicts: list[Failed | Skipped] = []
        # What the last trial that reached the test's body had: its fixtures' definitions and values.
        self.fixtures: dict[str, Any] | None = None
        self.arguments: dict[str, Any] = {}
        # Runs in place of set-up, call and teardown, inside the plugins' wrappers.
        self.instead: Callable[[], object] | None = None
        self._error: BaseException | None = None
        self._last_folder: Path | None = None

    def attempt(self, fresh: FreshItem, keep_wider: bool = True) -> Failed | Skipped | None:
        item = fresh.item
        fresh.renew()
        self.verdicts.clear()
        # pytest tears down all that the next test does not share: for a twin, just the function's fixtures.
        twin = copy.copy(item) if keep_wider else None
        try:
            item.ihook.pytest_runtest_protocol(item=item, nextitem=twin)
        except BaseException as error:
            # pytest.exit() and KeyboardInterrupt end a pytest run; here they fail one trial.
            self.verdicts.append(from_error(item, error))
        if self.verdicts:
            self.finish_teardown(item, twin)
        return worst(self.verdicts)

    def finish_teardown(self, item: pytest.Item, twin: pytest.Item | None) -> None:
        """After an error in a hook, pytest's own teardown may not have run."""
        try:
            item.session._setupstate.teardown_exact(twin)
        except BaseException as error:
            self.verdicts.append(from_error(item, error, "teardown"))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool:
        if self.instead:
            self.instead()
        else:
            item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
            runtestprotocol(item, nextitem=nextitem)
            item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: Any, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        yield
        self._error = call.excinfo.value if call.excinfo else None
        arguments = getattr(item, "funcargs", None) or {}
        if call.when == "call" and isinstance(item, pytest.Function):
            self.fixtures, self.arguments = dict(item._request._fixture_defs), dict(arguments)
        elif call.when == "teardown" and "tmp_path" in arguments:
            self._discard(arguments["tmp_path"], item.config.option.basetemp)

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        skipped_subtest = report.skipped and hasattr(report, "context")
        if not report.passed and not skipped_subtest:
            self.verdicts.append(from_report(report, self._error))

    def _discard(self, folder: object, base: str) -> None:
        """pytest numbers a new folder by listing the old ones. The last stays, so no name comes twice."""
        if not isinstance(folder, Path) or folder.parent != Path(base).resolve():
            return
        if self._last_folder:
            shutil.rmtree(self._last_folder, ignore_errors=True)
        self._last_folder = folder


class SilentReporter:
    """Stands where the terminal reporter was, for plugins that ask for it, but hears and keeps no report."""

    def __init__(self, reporter: object) -> None:
        self._reporter = reporter

    def __getattr__(self, name: str) -> Any:
        return getattr(self._reporter, name)


def silence_terminal(config: pytest.Config) -> None:
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter and not isinstance(reporter, SilentReporter):
        config.pluginmanager.unregister(reporter)
        config.pluginmanager.register(SilentReporter(reporter), "terminalreporter")
