"""Runs different repositories' tasks side by side, so that a slow one holds up only itself."""

import threading
import time
from collections import defaultdict
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from sqlite_utils import Database

from bot.common.settings import Settings
from bot.github.app import App
from bot.github.pacing import Pacer
from bot.store import database, tasks
from bot.store.tasks import Task
from bot.worker.loop import Worker

# A task mostly waits for GitHub, so this need not follow the number of cores.
LANES = 16


class Lanes:
    """A repository has one task running at most, so its duties never race each other."""

    def __init__(self, db: Database, settings: Settings) -> None:
        self._db, self._settings = db, settings
        self._pool = ThreadPoolExecutor(LANES, "lane")
        self._thread = threading.local()
        pacer = Pacer()
        # By repository: a client is not for two threads at once, and its token is worth keeping.
        self._clients: dict[int, App] = defaultdict(lambda: App(settings, pacer))
        self._running: dict[Future[None], tuple[Task, float]] = {}

    @property
    def oldest_start(self) -> float:
        """When the longest running task began; the present where none runs."""
        return min((began for _, began in self._running.values()), default=time.time())

    def advance(self, patience: float) -> None:
        """Start the tasks that are due, then wait until one ends or `patience` seconds have passed."""
        while len(self._running) < LANES and (task := self._start_next()):
            future = self._pool.submit(self._run, task, self._clients[task.repository_id])
            self._running[future] = task, time.time()
        if not self._running:
            time.sleep(patience)
        for future in wait(self._running, patience, FIRST_COMPLETED).done:
            del self._running[future]
            future.result()

    def close(self) -> None:
        """Lets the running tasks finish."""
        self._pool.shutdown()

    def _start_next(self) -> Task | None:
        return tasks.start_next(self._db, [task for task, _ in self._running.values()])

    def _run(self, task: Task, github: App) -> None:
        if not hasattr(self._thread, "db"):
            self._thread.db = database.connect(self._settings.data_dir)
        Worker(self._thread.db, self._settings, github).run(task)
