"""The worker process that `numflake serve` starts."""

import fcntl
import logging
import sqlite3
import sys
import time
from contextlib import closing

from bot.common.logs import log_as_json
from bot.common.settings import load_settings
from bot.store import database, faults, gauges
from bot.worker.lanes import Lanes
from bot.worker.schedule import queue_periodic_work
from gpu_runner.lifetime import Shutdown

log = logging.getLogger(__name__)

IDLE_SECONDS = 0.1
SCHEDULE_SECONDS = 15
UNWRITABLE_SECONDS = 5
# A lane that parses a huge report would otherwise cost the others 5 ms for every query that they make.
SWITCH_SECONDS = 0.0005


def main() -> None:
    settings = load_settings()
    log_as_json(settings.webhook_secret)
    sys.setswitchinterval(SWITCH_SECONDS)
    with (settings.data_dir / "worker.lock").open("w") as lock:
        # The worker of a killed service may still be finishing its last tasks.
        fcntl.flock(lock, fcntl.LOCK_EX)
        shutdown = Shutdown()
        db = database.connect(settings.data_dir)
        next_schedule = 0.0
        with closing(Lanes(db, settings)) as lanes:
            while not shutdown.requested:
                try:
                    if time.monotonic() >= next_schedule:
                        gauges.put(db, gauges.WORKER_SEEN_AT, lanes.oldest_start)
                        queue_periodic_work(db, time.time())
                        next_schedule = time.monotonic() + SCHEDULE_SECONDS
                    lanes.advance(IDLE_SECONDS)
                except sqlite3.DatabaseError as error:
                    if faults.is_damage(error):
                        log.error(faults.DAMAGED)
                        sys.exit(2)
                    # A full disk, most often. The queue is intact, and goes on once there is room.
                    log.error("the database cannot be written", extra={"error": error})
                    shutdown.sleep(UNWRITABLE_SECONDS)


if __name__ == "__main__":
    main()
