"""Gives each trial a fork of its own, from a process in which none has run."""

from __future__ import annotations

import os
import signal
from collections.abc import Callable

from ..channel import FINISHED, PREPARING, Channel
from ..forking import end_like, start_fork
from ..preloading import Preloader

# A fork's exit status where its trial has to start over.
AGAIN = 75


def run_in_fork(channel: Channel, preloader: Preloader, trial: Callable[[], None], may_repeat: bool) -> bool:
    """Whether the trial finished. If its fork died, this process dies alike, for the host to judge."""
    finished = channel.board[FINISHED]

    def work() -> None:
        with preloader.noting():
            trial()
        if channel.board[FINISHED] == finished:
            os._exit(AGAIN)

    pid = start_fork(work)
    # After a timeout, only the fork is to print where it stood.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGABRT])
    status = os.waitpid(pid, 0)[1]
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGABRT])
    if channel.board[FINISHED] > finished:
        # It may have died in teardown.
        channel.board[PREPARING] += channel.board[PREPARING] % 2
        return True
    if not (may_repeat and os.waitstatus_to_exitcode(status) == AGAIN):
        end_like(status)
    return False
