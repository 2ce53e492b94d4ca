"""A trial that did not pass. A pass is None, which costs nothing."""

from __future__ import annotations

import hashlib
import re
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import pytest

from ..channel import clip

# Figures vary from one failure to the next, but those in a name (float32) or an error code tell faults apart.
FIGURES = re.compile(
    r"(?P<code>(?:error|code|status|errno|signal)\W{0,3}\d+)"
    r"|(?P<real>-?(?<![\w.])\d+(?:\.\d*(?:e[-+]?\d+)?|e[-+]?\d+))"
    r"|-?(?<![\w.])(?:0x[0-9a-f]+|\d+)|\s+",
    re.IGNORECASE,
)
MESSAGE_COMPARED = 4000
CAUSES_COMPARED = 5


class Failed(NamedTuple):
    error: BaseException
    # Formatting takes as long as fifty fast trials, so it waits until someone wants the text.
    describe: Callable[[], dict[str, str]]

    def message(self) -> str:
        """Its own figures, at little cost."""
        return f"{type(self.error).__name__}: {_message(self.error)}"

    def likeness(self) -> str:
        """Equal for failures that were raised alike and differ only in their figures."""
        parts: list[object] = []
        error: BaseException | None = self.error
        for _ in range(CAUSES_COMPARED):
            if error is None:
                break
            for member in (error, *getattr(error, "exceptions", ())):
                parts += [type(member).__name__, FIGURES.sub(_blank, _message(member))]
            traceback = error.__traceback__
            while traceback:
                parts += [traceback.tb_frame.f_code.co_name, traceback.tb_lineno]
                traceback = traceback.tb_next
            error = error.__cause__ or error.__context__
        return hashlib.blake2s(repr(parts).encode("utf-8", "replace"), digest_size=8).hexdigest()


class Skipped(NamedTuple):
    reason: str


def from_report(report: Any, error: BaseException | None) -> Failed | Skipped:
    if report.failed:
        return Failed(
            error or AssertionError(report.longreprtext), lambda: _text(report.longrepr, report.when)
        )
    if hasattr(report, "wasxfail"):
        return _expected_failure(report.wasxfail)
    return Skipped(str(report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longrepr))


def from_error(item: pytest.Item, error: BaseException, when: str = "call") -> Failed | Skipped:
    """What pytest would report for this exception, in a test with no xfail mark."""
    unittest = sys.modules.get("unittest")
    if isinstance(error, pytest.skip.Exception) or (unittest and isinstance(error, unittest.SkipTest)):
        return Skipped(str(error))
    if isinstance(error, pytest.xfail.Exception) and not item.config.getoption("runxfail", False):
        return _expected_failure(str(error))

    def describe() -> dict[str, str]:
        assert error.__traceback__
        info = pytest.ExceptionInfo.from_exc_info((type(error), error, error.__traceback__))
        if when == "call":
            return _text(item.repr_failure(info), when)
        return _text(item._repr_failure_py(info, style=item.config.getoption("tbstyle", "auto")), when)

    return Failed(error, describe)


def worst(verdicts: list[Failed | Skipped]) -> Failed | Skipped | None:
    """The first failure; a skip only where nothing failed."""
    for verdict in verdicts:
        if isinstance(verdict, Failed):
            return verdict
    return verdicts[0] if verdicts else None


def _expected_failure(reason: str) -> Skipped:
    # As in a JUnit report, an expected failure is a skip.
    return Skipped(f"expected failure (xfail): {reason}".rstrip(": "))


def _text(longrepr: Any, when: str) -> dict[str, str]:
    """The message and the body, as pytest writes them in a JUnit report."""
    crash = getattr(longrepr, "reprcrash", None)
    message = crash.message if crash else str(longrepr)
    if when != "call":
        message = f'failed on {when} with "{message}"'
    return {"message": clip(message), "text": clip(str(longrepr))}


def _message(error: BaseException) -> str:
    try:
        text = str(error)
    except Exception:
        return ""
    return (
        text
        if len(text) <= MESSAGE_COMPARED
        else text[: MESSAGE_COMPARED // 2] + text[-MESSAGE_COMPARED // 2 :]
    )


def _blank(match: re.Match[str]) -> str:
    return match["code"] or ("#." if match["real"] else "" if match[0].isspace() else "#")
