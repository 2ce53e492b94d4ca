"""The web process that `numflake serve` starts: gunicorn, listening on the addresses in its arguments."""

import logging
import sys
from contextlib import closing
from typing import Any

from flask import Flask
from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger

from bot.common.logs import log_as_json
from bot.common.settings import Settings, load_settings
from bot.store import database, tasks
from bot.web.app import create_app

# One process: SQLite has one writer anyway, and threads hand the write lock over fastest.
OPTIONS = {
    "workers": 1,
    "worker_class": "gthread",
    "threads": 16,
    # A proxy that reuses a connection just as we close it as idle answers 502, and cannot repeat a POST.
    "keepalive": 0,
    "graceful_timeout": 5,
    "control_socket_disable": True,
}


class RootLogger(Logger):  # type: ignore[misc]
    """Sends gunicorn's own messages through our formatter. Requests are not logged: links hold signatures."""

    def setup(self, cfg: Any) -> None:
        self.loglevel = logging.INFO
        self.error_log.propagate = True


class Server(BaseApplication):  # type: ignore[misc]
    def __init__(self, settings: Settings, binds: list[str]) -> None:
        self._settings, self._binds = settings, binds
        super().__init__()

    def load_config(self) -> None:
        for name, value in (OPTIONS | {"bind": self._binds, "logger_class": RootLogger}).items():
            self.cfg.set(name, value)

    def load(self) -> Flask:
        app = create_app(self._settings)
        # Only now is there a listener: a delivery asked for any sooner would be missed again.
        with closing(database.connect(self._settings.data_dir)) as db:
            tasks.request(db, tasks.Duty.FETCH_MISSED, tasks.SERVICE, "start")
        return app


if __name__ == "__main__":
    settings = load_settings()
    log_as_json(settings.webhook_secret)
    Server(settings, sys.argv[1:]).run()
