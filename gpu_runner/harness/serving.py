"""Serves one run after another from a single collection: each in a fork, or failing that in place."""

from __future__ import annotations

import contextlib
import json
import os
import select
import signal
import socket
import sys
from typing import Any

from .channel import ABORT, ENDED, FORKS, KILL, REPLY, RUN, Channel
from .forking import adopt_orphans, can_fork, start_fork
from .runs import Runs

WAIT_SECONDS = 0.005
# A run's plan, and the three of its channel.
RUN_DESCRIPTORS = 4


def serve(plan: dict[str, Any], channel: Channel, runs: Runs) -> None:
    """The first run came with the process. The rest come over its control socket, until that closes."""
    control = socket.socket(fileno=plan["control"])
    control.setblocking(True)
    forks = True
    while True:
        runs.preloader.load()
        # JAX keeps what it has compiled, which is most of a short run's time.
        forks = forks and "jax" not in sys.modules and can_fork()
        runs.turn_to(plan)
        if plan["task"] == "list":
            # The list has been sent, and the process is still one in which no trial has run.
            control.sendall(REPLY.pack(FORKS, 0))
            status = 0
            channel.close()
        elif forks:
            status = _run_in_fork(control, plan, channel, runs)
        elif runs.run(plan, channel):
            status = 0
            channel.close()
        else:
            return
        control.sendall(REPLY.pack(ENDED, status))
        descriptors = _next_run(control)
        if not descriptors:
            return
        with open(descriptors[0], encoding="utf-8") as file:
            plan = json.load(file)
        channel = Channel(*descriptors[1:])


def _next_run(control: socket.socket) -> list[int]:
    while True:
        order, descriptors, _, _ = socket.recv_fds(control, 1, RUN_DESCRIPTORS)
        # Any other order was meant for a run that has ended by itself.
        if order in (RUN, b""):
            return descriptors


def _run_in_fork(control: socket.socket, plan: dict[str, Any], channel: Channel, runs: Runs) -> int:
    def work() -> None:
        control.close()
        os.setpgid(0, 0)
        with runs.preloader.noting():
            runs.run(plan, channel)

    adopt_orphans()
    control.sendall(REPLY.pack(FORKS, 0))
    pid = start_fork(work)
    with contextlib.suppress(OSError):
        # Here too, so that the group is there before any order to end it.
        os.setpgid(pid, pid)
    channel.close()
    while not (ended := os.waitpid(pid, os.WNOHANG))[0]:
        if select.select([control], [], [], WAIT_SECONDS)[0]:
            _signal(pid, control.recv(1))
    _signal(pid, KILL)
    return os.waitstatus_to_exitcode(ended[1])


def _signal(group: int, order: bytes) -> None:
    with contextlib.suppress(OSError):
        os.killpg(group, signal.SIGABRT if order == ABORT else signal.SIGKILL)
