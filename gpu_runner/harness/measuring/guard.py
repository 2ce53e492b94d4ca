"""Stands around each statement of a test, to tell which comparison raised, and to let the trial go on."""

from __future__ import annotations

from typing import Any

import pytest

from .margins import Record
from .recorder import Recorder


def is_failed_check(error: BaseException | None) -> bool:
    names = ("GradcheckError", "DocTestFailure", "MultipleDoctestFailures")
    if members := getattr(error, "exceptions", None):
        return all(map(is_failed_check, members))
    return isinstance(error, (AssertionError, pytest.fail.Exception)) or type(error).__name__ in names


class Guard:
    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder
        self.start({})

    def start(self, variant: dict[str, Any]) -> None:
        """`forgive` is `all` for altered values, which fail other checks too, or `known`."""
        self.forgive = variant.get("forgive")
        self.forgiven: list[Record] = []
        # What raised last, and is on its way out.
        self.raised: Record | None = None
        self.error: BaseException | None = None
        self.entries: list[tuple[Record | None, Record | None, bool]] = []
        self.raising = False

    def own_error(self) -> Guard:
        """For a `raise` statement, which may stand for an assertion whatever its type."""
        self.raising = True
        return self

    def __enter__(self) -> None:
        self.entries.append((self.recorder.suspect, self.raised, self.raising))
        self.raising = False

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> bool:
        recorder = self.recorder
        if not self.entries or recorder.busy:
            self.entries[-1:] = []
            return False
        suspect, raised, is_own_error = self.entries.pop()
        if error is None:
            # Whatever did not hold in here was expected not to.
            recorder.suspect = suspect if recorder.suspect is suspect else None
            return False
        if not (is_failed_check(error) or (is_own_error and recorder.suspect)):
            return False
        if self.raised is raised:
            self.raised, recorder.suspect = recorder.suspect or recorder.unseen(), None
        assert self.raised
        self.error = error
        if self.forgive == "all" or (self.forgive == "known" and self.raised["site"] in recorder.decisive):
            self.forgiven.append(self.raised)
            self.raised = raised
            return True
        return False

    def finish(self, error: BaseException | None) -> None:
        """Mark the comparisons that failed this trial."""
        last = (self.raised or self.recorder.suspect) if error is not None else None
        is_check = is_failed_check(error) or error is self.error
        for index, record in enumerate((*self.forgiven, *([last] if last and is_check else []))):
            if record["site"]:
                record["first"] = index == 0
                self.recorder.convict(record)
