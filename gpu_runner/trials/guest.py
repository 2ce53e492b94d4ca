"""The host's side of one worker: a harness process, or a run that a server takes."""

import json
import math
import os
import re
import struct
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from analyzers.errors import InputError
from analyzers.words import printable
from gpu_runner.harness.channel import BOARD_BYTES, COUNTERS_BYTES, FAILED_IN_CHILD, FINISHED, PREPARING, STOP
from gpu_runner.trials.errors import AmbiguousTest, CannotCollect, NoSuchTest, SkippedModule, not_found
from gpu_runner.trials.harness_process import HarnessProcess
from gpu_runner.trials.messages import MESSAGE, Message, Refused
from gpu_runner.trials.process import Pipe
from gpu_runner.trials.server import Server
from gpu_runner.trials.subject import Subject

MAX_MESSAGE_BYTES = 8 << 20
# Imports, collection and wider fixtures get this long on top of a trial's timeout.
START_UP_SECONDS = 120
LOG_KEPT = 4000
COUNTER = struct.Struct("Q")


class Garbled(Exception):
    """The worker broke the protocol, so nothing more that it says can be believed."""


class Guest:
    def __init__(
        self, subject: Subject, plan: Mapping[str, Any], env: Mapping[str, str], server: Server | None = None
    ) -> None:
        self.subject = subject
        self._results = Pipe()
        self._unfinished = b""
        far_orders, orders = os.pipe()
        self._orders = open(orders, "wb", buffering=0)  # noqa: SIM115
        os.set_blocking(orders, False)
        # Read by system call and never mapped here: a guest that shortened the file would fault the host.
        self._board = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._board.write(bytes(BOARD_BYTES))
        descriptors = (far_orders, self._results.far_end, self._board.fileno())
        try:
            self.process = (
                server.start(subject, plan, descriptors)
                if server
                else HarnessProcess(subject, plan, env, descriptors)
            )
        except BaseException:
            self._release()
            raise
        finally:
            os.close(far_orders)
            os.close(self._results.far_end)

    @property
    def descriptors(self) -> list[int]:
        return self.process.descriptors + ([] if self.silent else [self._results.descriptor])

    @property
    def silent(self) -> bool:
        """It has closed its channel, and so is about to end."""
        return self._results.ended

    def messages(self) -> Iterator[Message]:
        *lines, self._unfinished = (self._unfinished + self._results.read()).split(b"\n")
        for line in lines:
            try:
                yield MESSAGE.validate_python(json.loads(line, parse_float=_finite, parse_constant=_finite))
            except (ValueError, RecursionError) as error:
                raise Garbled from error
        if len(self._unfinished) > MAX_MESSAGE_BYTES:
            raise Garbled

    def counters(self) -> tuple[int, int]:
        """FINISHED and PREPARING, as the guest has them now."""
        values, _ = self._read_board()
        return values[FINISHED], values[PREPARING]

    def child_failures(self) -> tuple[int, str]:
        """In how many trials a forked child failed, and the first one's error."""
        values, text = self._read_board()
        return values[FAILED_IN_CHILD], text.rstrip(b"\0").decode(errors="replace")

    def _read_board(self) -> tuple[list[int], bytes]:
        board = os.pread(self._board.fileno(), BOARD_BYTES, 0).ljust(BOARD_BYTES, b"\0")
        return [value for (value,) in COUNTER.iter_unpack(board[:COUNTERS_BYTES])], board[COUNTERS_BYTES:]

    def send(self, position: int, seeds: Sequence[int]) -> None:
        line = json.dumps([position, list(seeds)], separators=(",", ":")).encode() + b"\n"
        try:
            if self._orders.write(line) != len(line):
                raise Garbled
        except BrokenPipeError:
            # It has just died, which its exit status will show.
            pass

    def dismiss(self) -> None:
        """Ask it to start no more trials, tear down and end."""
        os.pwrite(self._board.fileno(), COUNTER.pack(1), STOP * COUNTER.size)
        self._orders.close()

    def close(self) -> None:
        self.process.close()
        self._release()

    def _release(self) -> None:
        os.close(self._results.descriptor)
        self._orders.close()
        self._board.close()

    def refusal(self, refused: Refused) -> InputError:
        subject, detail = self.subject, printable(refused.detail)
        match refused.reason:
            case "no_pytest":
                return CannotCollect(
                    f"{subject.python} has no pytest 7 or newer; install it there, or name the tested "
                    "project's interpreter with --python."
                )
            case "no_such_test":
                return not_found(subject.test)
            case "deselected":
                return NoSuchTest(
                    f"pytest's options deselect {subject.test}; override them after `--`, as in `-- -m ''`."
                )
            case "ambiguous":
                return AmbiguousTest(f"{subject.test} is several tests; name one of them: {detail}.")
            case "bad_hook":
                return InputError(
                    f"The seed hook {subject.seed_hook} failed ({detail[:300]}); name a function that the "
                    "tests can import and that takes the seed, as module:function."
                )
            case "skipped":
                return SkippedModule(
                    f"pytest skips the whole module ({detail[:300]}); run it where it has what it needs.",
                    refused.detail[:LOG_KEPT],
                )
            case "cannot_collect":
                return self.start_up_failure(refused.detail)

    def start_up_failure(self, log: str, event: str = "it ended without a word") -> CannotCollect:
        return CannotCollect(
            f"pytest cannot collect {self.subject.test or 'the tests'} under {self.subject.python} "
            f"({cause_in(log) or event}); make it run under plain pytest first, or choose another --python.",
            log[-LOG_KEPT:],
        )


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return number


def cause_in(log: str) -> str:
    """The line of a failed start that says most."""
    for pattern in (
        r"^E   ? ?(\w[\w.]*: .+)",
        r"(?<!Fatal Python )error: (.+)",
        r"^(?:INTERNALERROR> )?([\w.]*(?:Error|ERROR|Exception|Warning): .+)",
    ):
        if found := re.findall(pattern, log[-LOG_KEPT * 4 :], re.MULTILINE):
            return printable(found[-1])[:300]
    return ""
