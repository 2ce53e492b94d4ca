"""Asks pytest which tests some targets hold."""

import threading
import time
from dataclasses import replace
from typing import NamedTuple

from analyzers.errors import InputError
from gpu_runner.trials.guest import START_UP_SECONDS, Garbled, Guest, cause_in
from gpu_runner.trials.messages import Listed, ListedTest, Refused, Signal, Uncollected
from gpu_runner.trials.pool import wait_for_input
from gpu_runner.trials.process import describe_death, describe_hang
from gpu_runner.trials.server import Server
from gpu_runner.trials.subject import Subject

MAX_LISTED_CHARACTERS = 200 << 20


class Listing(NamedTuple):
    tests: list[ListedTest]
    # Why some tests may be missing.
    problem: InputError | None
    # From a server: each file or folder that failed to load, with its error.
    uncollected: dict[str, str]


def collect(
    subject: Subject, targets: list[str], server: Server | None = None, stop: threading.Event | None = None
) -> Listing:
    plan = {"task": "list", "targets": targets, "probes": {}}
    guest = Guest(replace(subject, test=" ".join(targets)[:300]), plan, {}, server)
    limit = subject.timeout + START_UP_SECONDS
    deadline = time.monotonic() + limit
    tests: list[ListedTest] = []
    problem, uncollected, size = None, {}, 0
    try:
        while time.monotonic() < deadline:
            if stop and stop.is_set():
                raise InputError("No trial ran: stopped while looking for the tests.")
            wait_for_input(guest.descriptors)
            status = guest.process.status()
            guest.process.drain()
            for message in guest.messages():
                if isinstance(message, Listed):
                    tests += message.tests
                    size += sum(100 + len(test.node_id) + len(test.address) for test in message.tests)
                elif isinstance(message, Uncollected):
                    uncollected[message.node_id] = cause_in(message.detail)
                    size += 1000
                elif isinstance(message, Refused):
                    problem = guest.refusal(message)
                elif isinstance(message, Signal):
                    if server and tests:
                        server.wait_until_idle(deadline)
                    return Listing(tests, problem, uncollected)
            if size > MAX_LISTED_CHARACTERS:
                raise Garbled
            if status is not None:
                raise problem or guest.start_up_failure(guest.process.output, describe_death(status))
        raise guest.start_up_failure("", describe_hang(limit))
    except Garbled as error:
        raise guest.start_up_failure("", "its list of tests cannot be read") from error
    finally:
        guest.close()
