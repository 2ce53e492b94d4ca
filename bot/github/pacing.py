"""Keeping each installation inside GitHub's secondary rate limits. Nothing here sleeps."""

import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable

# GitHub's limits on content writes: so many, in so many seconds.
WRITE_LIMITS = ((80, 60), (500, 3600))
# GitHub counts a write when it arrives, which is a little after we do.
SLACK_SECONDS = 2
# What GitHub asks for where a limit names no time.
DEFAULT_LIMIT_SECONDS = 60
MAX_LIMIT_SECONDS = 3600


class WritesPaused(Exception):
    """The write was not sent. Reads may go on."""

    def __init__(self, seconds: float) -> None:
        super().__init__(f"pacing writes: the next may go in {seconds:.0f} s")
        self.seconds = seconds


class Pacer:
    """One for all of a process's threads."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.now = clock
        self._lock = threading.RLock()
        kept = max(most for most, _ in WRITE_LIMITS)
        self._writes: dict[int, deque[float]] = defaultdict(lambda: deque(maxlen=kept))
        # When GitHub last refused each installation, and how long it then waited.
        self._refusals: dict[int, tuple[float, float]] = {}

    def wait(self, installation: int, writes: int = 1) -> float:
        """Seconds until that many writes may go together."""
        with self._lock:
            sent, now = self._writes[installation], self.now()
            waits = [0.0]
            for most, seconds in WRITE_LIMITS:
                if len(sent) > (others := max(most - writes, 0)):
                    waits.append(sent[-others - 1] + seconds + SLACK_SECONDS - now)
            return max(waits)

    def used(self, installation: int) -> float:
        """From 0 to 1: the spent share of the minute's allowance or the hour's, whichever is more."""
        with self._lock:
            sent, now = self._writes[installation], self.now()
            return max(
                sum(now - moment < seconds + SLACK_SECONDS for moment in sent) / most
                for most, seconds in WRITE_LIMITS
            )

    def require(self, installation: int, writes: int) -> None:
        """For work that starts over when it is cut short, and so needs room for all its writes."""
        if seconds := self.wait(installation, writes):
            raise WritesPaused(seconds)

    def take(self, installation: int) -> None:
        """Count a write that is about to go, or raise WritesPaused."""
        with self._lock:
            self.require(installation, 1)
            self._writes[installation].append(self.now())

    def back_off(self, installation: int, sent_at: float, asked: float) -> float:
        """How long to wait after GitHub has refused a request: twice as long each time in a row."""
        with self._lock:
            refused_at, waited = self._refusals.get(installation, (0, 0))
            if sent_at - refused_at > waited + MAX_LIMIT_SECONDS:
                waited = 0
            # A request that was already on its way is part of the same refusal.
            seconds = max(asked, min(waited * (1 if sent_at < refused_at else 2), MAX_LIMIT_SECONDS))
            self._refusals[installation] = self.now(), seconds
            return seconds

    def note_accepted(self, installation: int) -> None:
        """Only a write shows that a limit has lifted: reads get through while writes are refused."""
        with self._lock:
            self._refusals.pop(installation, None)
