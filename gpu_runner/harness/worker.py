"""One worker process: it follows the host's plan, then ends."""

from __future__ import annotations

import atexit
import faulthandler
import importlib.util
import json
import os
import resource
import sys
from typing import Any

from .channel import Channel
from .forking import end_with_parent

OLDEST_PYTEST = 7


def main(plan_file: str) -> None:
    with open(plan_file, encoding="utf-8") as file:
        plan: dict[str, Any] = json.load(file)
    channel = Channel(*plan["descriptors"]) if plan["descriptors"] else None
    if "control" in plan:
        os.set_inheritable(plan["control"], False)
    _prepare_process()
    # As under `python -m pytest`, which would also leave the name `resource` to the project.
    if not os.environ.get("PYTHONSAFEPATH"):
        sys.path.insert(0, os.getcwd())
    del sys.modules["resource"]
    if not _has_pytest():
        if channel:
            channel.send("refused", reason="no_pytest")
        return
    from .overlay import Overlay
    from .session import run_pytest
    from .suite import run_suite

    overlay = Overlay(plan.get("first_overlay", plan["overlay"]), plan["scratch"])
    targets = plan.get("collect", plan["targets"])
    arguments = [*targets, *plan["pytest_args"], f"--basetemp={os.path.join(plan['scratch'], 'tmp')}"]
    status = run_pytest(plan, arguments, channel, overlay) if channel else run_suite(plan, arguments)
    # A thread that a test left running must not hold the exit up, and freeing every module is wasted time.
    atexit._run_exitfuncs()
    sys.stdout.flush()
    os._exit(status)


def _has_pytest() -> bool:
    if importlib.util.find_spec("pytest") is None:
        return False
    import pytest

    return int(pytest.__version__.split(".")[0]) >= OLDEST_PYTEST


def _prepare_process() -> None:
    faulthandler.enable()
    # A crash is an expected verdict here, and must not drop a core file in the project.
    resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))
    for stream in (sys.stdout, sys.stderr):
        # As pytest's capture would have it, so that printing never fails for its encoding.
        stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    end_with_parent()
    os.environ.pop("PYTEST_CURRENT_TEST", None)
