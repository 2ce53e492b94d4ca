"""What a run calls around each trial. `probes/` holds those that there are."""

from __future__ import annotations

from typing import Any

import pytest


class Probe:
    """Override what you need. A probe is also a pytest plugin, so it may have `pytest_*` hooks.

    Hooks that run for each test (`pytest_runtest_*`, `pytest_pyfunc_call`) slow every trial.
    """

    # Whether an error from `after_trial` replaces a failure that the trial already has.
    overrules = False
    # The trial's index in the run's list of seeds, set before `before_trial`. A run may span several
    # processes, and under isolation each trial has its own, so a probe cannot count trials itself.
    position = 0

    def collected(self, config: pytest.Config, item: pytest.Item) -> None:
        """Called with the test, before its first trial, and again if its module is imported anew."""

    def before_trial(self, seed: int) -> None:
        """Called after seeding, before any new import and set-up; again if the seed has to start over."""

    def after_trial(self, seed: int, error: BaseException | None) -> Any:
        """Called after teardown, with what failed the trial, if anything did.

        Return JSON to send with the verdict, or None. Raise to fail the trial.
        """

    def finish(self) -> Any:
        """Called when the worker, or a trial's own fork, ends in good order. Return JSON to send, or None."""

    def close(self) -> None:
        """Called at the end of every run. Undo every change, since the process may serve another."""
