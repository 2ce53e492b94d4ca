"""The warm sessions of an audit, each in a thread of its own, and the clock that they share."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import ExitStack

from gpu_runner.trials.session import Session
from gpu_runner.trials.subject import Subject

TICK_SECONDS = 0.2


class SessionPool:
    def __init__(
        self, subject: Subject, targets: Sequence[str], jobs: int, budget: float, stop: threading.Event
    ) -> None:
        self.budget = budget
        self.began = time.monotonic()
        # Its own, since an error in one thread stops the others without being the caller's stop.
        self.stop = threading.Event()
        self._asked = stop
        self.sessions = [Session(subject, targets) for _ in range(jobs)]
        self._ending = ExitStack()
        # A tested process ends with the thread that started it, so the threads last as long as the sessions.
        self._threads = self._ending.enter_context(ThreadPoolExecutor(jobs))
        for session in self.sessions:
            self._ending.enter_context(session)

    def __enter__(self) -> "SessionPool":
        return self

    def __exit__(self, *_: object) -> None:
        self._ending.close()

    @property
    def spent(self) -> float:
        return time.monotonic() - self.began

    @property
    def left(self) -> float:
        return 0.0 if self.stop.is_set() else max(self.budget - self.spent, 0.0)

    def work(self, task: Callable[[Session], None], on_tick: Callable[[], None]) -> None:
        """Run the task once with each session. `on_tick` is called in this thread."""
        futures = [self._threads.submit(task, session) for session in self.sessions]
        try:
            while True:
                if self._asked.is_set():
                    self.stop.set()
                done, pending = wait(futures, TICK_SECONDS, FIRST_EXCEPTION)
                for future in done:
                    future.result()
                if not pending:
                    return
                on_tick()
        except BaseException:
            self.stop.set()
            wait(futures)
            raise
