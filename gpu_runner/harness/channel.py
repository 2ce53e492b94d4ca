"""The guest's ends of its links to the host. None is a standard stream, so printing cannot touch them."""

from __future__ import annotations

import json
import mmap
import os
import struct
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

# The board is a few shared counters. They outlive a crash, and cost no system call to update.
FINISHED = 0  # How many seeds this worker has finished.
PREPARING = 1  # Odd while work shared by all trials is going on, which the trial's timeout does not cover.
STOP = 2  # Set by the host.
FAILED_IN_CHILD = 3  # In how many trials a process that the test forked has failed.
LAST_IN_CHILD = 4  # FINISHED, plus one, at the latest of those.
COUNTERS_BYTES = 40
# The rest is the first such error. A child may not use the pipe, where its parent may be writing.
BOARD_BYTES = COUNTERS_BYTES + 200

# A server's control socket: the host's orders, and the replies, each of which comes with a run's exit status.
RUN, ABORT, KILL = b"r", b"a", b"k"
FORKS, ENDED = b"f", b"e"
REPLY = struct.Struct("=ch")

# In the scratch folder.
SUITE_REPORT = "report.xml"

MAX_TEXT = 20_000
# Of fixtures or plugins, in one message.
MAX_NAMES = 10
# Both sides remember this many kinds of failure. Any further kind is sent with its text every time.
MAX_LIKENESSES = 500


class Channel:
    def __init__(self, orders: int, results: int, board: int) -> None:
        for descriptor in (orders, results, board):
            os.set_inheritable(descriptor, False)
        self._orders = os.fdopen(orders, "rb")
        self._results = os.fdopen(results, "wb")
        self._shared = mmap.mmap(board, BOARD_BYTES)
        self.board = memoryview(self._shared).cast("Q")
        os.close(board)

    def close(self) -> None:
        self._orders.close()
        self._results.close()

    def send(self, kind: str, **fields: Any) -> None:
        """JSON has no NaN or infinity, so those become null."""
        line = json.dumps({"kind": kind, **fields}, ensure_ascii=False)
        if "NaN" in line or "Infinity" in line:
            line = json.dumps(json.loads(line, parse_constant=lambda _: None), ensure_ascii=False)
        # A lone surrogate, as from an undecodable file name, has no encoding.
        self._results.write(line.encode("utf-8", "replace") + b"\n")
        self._results.flush()

    def note_child_failure(self, error: BaseException) -> None:
        board = self.board
        if not board[FAILED_IN_CHILD]:
            line = traceback.format_exception_only(type(error), error)[-1].strip().partition("\n")[0]
            text = line.encode("utf-8", "replace")[: BOARD_BYTES - COUNTERS_BYTES]
            self._shared[COUNTERS_BYTES : COUNTERS_BYTES + len(text)] = text
        if board[LAST_IN_CHILD] <= board[FINISHED]:
            board[LAST_IN_CHILD] = board[FINISHED] + 1
            board[FAILED_IN_CHILD] += 1

    def batches(self) -> Iterator[tuple[int, list[int]]]:
        """Lists of seeds, each with its first one's position in the run, until the host has no more."""
        for line in self._orders:
            yield json.loads(line)

    @contextmanager
    def preparing(self) -> Iterator[None]:
        nested = self.board[PREPARING] % 2
        self.board[PREPARING] += 1 - nested
        try:
            yield
        finally:
            self.board[PREPARING] += 1 - nested


def clip(text: str, limit: int = MAX_TEXT) -> str:
    """Keep both ends: the message leads, and the raising line comes last."""
    if len(text) <= limit:
        return text
    half = (limit - 7) // 2
    return f"{text[:half]}\n[...]\n{text[-half:]}"
