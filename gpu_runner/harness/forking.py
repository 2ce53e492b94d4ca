"""Copies of this process, in which nothing that a trial does can last."""

from __future__ import annotations

import atexit
import contextlib
import os
import signal
import sys
import traceback
import warnings
from collections.abc import Callable

# By name, since a test's module may replace these in theirs.
from os import _exit, fork

PR_SET_PDEATHSIG = 1
PR_SET_CHILD_SUBREAPER = 36
GPU_DEVICES = ("/dev/nvidia", "/dev/dxg", "/dev/kfd")


def can_fork() -> bool:
    """A fork has one thread and no GPU context, and would wait for ever on those that it lacks."""
    try:
        if len(os.listdir("/proc/self/task")) > 1:
            return False
        files = [os.path.realpath(f"/proc/self/fd/{number}") for number in os.listdir("/proc/self/fd")]
    except OSError:
        return False
    return not any(file.startswith(GPU_DEVICES) for file in files)


def start_fork(work: Callable[[], object]) -> int:
    """The id of a fork that does the work and ends, with status 0 unless it raised."""
    _flush()
    with warnings.catch_warnings():
        # JAX warns of every fork once it is imported, even with no thread started.
        warnings.simplefilter("ignore")
        pid = fork()
    if pid:
        return pid
    status = 1
    try:
        end_with_parent()
        # What the parent means to clean up at its exit must outlast this fork.
        atexit._clear()
        work()
        atexit._run_exitfuncs()
        status = 0
    except BaseException:
        traceback.print_exc()
    finally:
        _flush()
        _exit(status)


def end_with_parent() -> None:
    """Even a hung worker must not outlive a host that was killed outright."""
    _prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


def adopt_orphans() -> None:
    """What a fork leaves running stays a descendant, where the host can find and end it."""
    _prctl(PR_SET_CHILD_SUBREAPER, 1)


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        with contextlib.suppress(ImportError, OSError):
            import ctypes

            ctypes.CDLL(None).prctl(option, value)


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):
            stream.flush()
