"""Failures in a process that the test forked. pytest's verdict is the parent's, so they are only noted."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterator
from typing import Any, NoReturn

from ..channel import Channel
from .verdicts import Failed, Skipped


def leave(channel: Channel, verdict: Failed | Skipped | None) -> NoReturn:
    """For a child that has come back into the loop. It ends with the status that its pytest would."""
    if isinstance(verdict, Failed):
        channel.note_child_failure(verdict.error)
    os._exit(int(isinstance(verdict, Failed)))


@contextlib.contextmanager
def noting_failed_processes(channel: Channel) -> Iterator[None]:
    """`multiprocessing` only prints a child's error, and a test need not look at its exit code."""
    watching = [channel]

    def in_child() -> None:
        module = sys.modules.get("multiprocessing.process")
        if not watching or module is None:
            return
        bootstrap = module.BaseProcess._bootstrap

        def bootstrap_watched(process: Any, *args: Any, **options: Any) -> Any:
            run = process.run

            def run_watched() -> None:
                try:
                    run()
                except AssertionError as error:
                    channel.note_child_failure(error)
                    raise

            process.run = run_watched
            return bootstrap(process, *args, **options)

        module.BaseProcess._bootstrap = bootstrap_watched

    os.register_at_fork(after_in_child=in_child)
    try:
        yield
    finally:
        watching.clear()
