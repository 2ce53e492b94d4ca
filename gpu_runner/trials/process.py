"""A tested process: started through the launcher, its output drained, its whole group ended."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Sequence

from analyzers.errors import InputError
from gpu_runner.trials.subject import Launch, Launcher

KEPT_OUTPUT = 128 << 10
READ_BYTES = 1 << 16
# One call reads no more, so that a test that prints without end cannot hold up its own timeout.
READS_PER_CALL = 32
# A shell or a sandbox reports a death by signal N as this plus N.
SIGNAL_EXIT_BASE = 128


class Pipe:
    """The reading end, which never blocks."""

    def __init__(self) -> None:
        self.descriptor, self.far_end = os.pipe()
        os.set_blocking(self.descriptor, False)
        self.ended = False

    def read(self) -> bytes:
        chunks: list[bytes] = []
        with contextlib.suppress(BlockingIOError):
            while not self.ended and len(chunks) < READS_PER_CALL:
                chunks.append(os.read(self.descriptor, READ_BYTES))
                self.ended = not chunks[-1]
        return b"".join(chunks)


class Process:
    def __init__(self, launcher: Launcher, launch: Launch, descriptors: Sequence[int] = ()) -> None:
        argv, env = launcher.prepare(launch)
        self.pipe = Pipe()
        self._output = b""
        try:
            self._popen = subprocess.Popen(
                argv,
                cwd=launch.cwd,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=self.pipe.far_end,
                stderr=subprocess.STDOUT,
                pass_fds=descriptors,
                # Ctrl-C reaches only numflake, and one signal to the group reaches all that the test started.
                # Not a new session: Linux would schedule that apart, and `nice numflake` would do nothing.
                process_group=0,
            )
        except (OSError, ValueError) as error:
            os.close(self.pipe.descriptor)
            reason = getattr(error, "strerror", None) or error
            raise InputError(
                f"Cannot run {argv[0]}: {reason}; check its path and that it is built."
            ) from error
        finally:
            os.close(self.pipe.far_end)

    @property
    def output(self) -> str:
        return self._output.decode(errors="replace")

    @property
    def descriptors(self) -> list[int]:
        return [] if self.pipe.ended else [self.pipe.descriptor]

    def drain(self) -> int:
        """Keep the end of the output, and return how many bytes were new."""
        new = self.pipe.read()
        self._output = (self._output + new)[-KEPT_OUTPUT:]
        return len(new)

    def forget_output(self, but_last: int) -> None:
        self._output = self._output[-but_last:] if but_last else b""

    def status(self) -> int | None:
        return self._popen.poll()

    def _signal(self, number: int) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._popen.pid, number)

    def abort(self) -> None:
        """End a hung process in the way that makes Python print where it stood."""
        self.kill_strays()
        self._signal(signal.SIGABRT)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._popen.wait(0.5)
        self.drain()

    def kill_strays(self) -> None:
        """Descendants that left the group, which can be found only while the process still runs."""
        if self.status() is not None:
            return
        import psutil

        with contextlib.suppress(psutil.Error):
            for child in psutil.Process(self._popen.pid).children(recursive=True):
                with contextlib.suppress(psutil.Error, OSError):
                    if os.getpgid(child.pid) != self._popen.pid:
                        child.kill()

    def close(self) -> None:
        self.kill_strays()
        self._signal(signal.SIGKILL)
        self._popen.wait()
        os.close(self.pipe.descriptor)


def fatal_signal(status: int) -> str | None:
    number = -status if status < 0 else status - SIGNAL_EXIT_BASE
    return signal.Signals(number).name if number in set(signal.Signals) else None


def describe_death(status: int) -> str:
    name = fatal_signal(status)
    return (
        f"The process died: killed by signal {name}"
        if name
        else f"The process died: exited with code {status}"
    )


def describe_hang(seconds: float) -> str:
    return f"Timeout: no result after {seconds:g} s"
