"""Copies of this process, in which nothing that a trial does can last."""

from __future__ import annotations

import atexit
import contextlib
import os
import signal
import sys
import threading
import traceback
import warnings
from collections.abc import Callable

# By name, since a test's module may replace these in theirs.
from os import _exit, fork
from typing import NoReturn

from .on_gpu import mapped_files

PR_SET_PDEATHSIG = 1
PR_SET_CHILD_SUBREAPER = 36
# No test waits on these: a disarmed plugin's server, and the allocator that pyarrow brings to pandas.
IDLE_THREAD_OWNERS = ("pytest_rerunfailures",)
IDLE_THREADS = (b"jemalloc_bg_thd",)
GPU_DEVICES = ("/dev/nvidia", "/dev/dxg", "/dev/kfd")


def can_fork() -> bool:
    """A fork has one thread and no GPU context, and would wait for ever on those that it lacks."""
    try:
        files = [os.path.realpath(f"/proc/self/fd/{number}") for number in os.listdir("/proc/self/fd")]
        if any(file.startswith(GPU_DEVICES) for file in files):
            return False
        if _has_threads() and "openblas" in mapped_files() and "jax" not in sys.modules:
            # OpenBLAS ends its threads at any fork, and starts them again when it needs them.
            os.waitpid(start_fork(lambda: _exit(0)), 0)
        return not _has_threads()
    except OSError:
        return False


def _has_threads() -> bool:
    return any(map(_would_be_missed, os.listdir("/proc/self/task")))


def _would_be_missed(task: str) -> bool:
    for thread in threading.enumerate():
        if str(thread.native_id) == task:
            owner = str(getattr(getattr(thread, "_target", None), "__module__", "")).partition(".")[0]
            return thread is not threading.current_thread() and owner not in IDLE_THREAD_OWNERS
    with open(f"/proc/self/task/{task}/comm", "rb") as name:
        # A fork's own thread has a new id, which `threading` may not have learnt.
        return task != str(threading.get_native_id()) and name.read().strip() not in IDLE_THREADS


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


def end_like(status: int) -> NoReturn:
    """End as a fork did, given its status from `os.waitpid`."""
    code = os.waitstatus_to_exitcode(status)
    if code < 0:
        with contextlib.suppress(OSError, ValueError):
            signal.signal(-code, signal.SIG_DFL)
        os.kill(os.getpid(), -code)
    _exit(code)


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
