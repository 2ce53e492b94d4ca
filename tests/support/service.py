"""Two ways to run the bot against the stand-in: `numflake serve`, and its parts stepped in this process."""

import json
import os
import socket
import subprocess
import time
from contextlib import suppress

import requests

from bot.common.settings import load_settings
from bot.github.app import App
from bot.github.pacing import Pacer
from bot.store import database, tasks, tokens
from bot.web.app import create_app
from bot.worker.loop import Worker
from tests.standin.github import serve_in_thread
from tests.support.system import NUMFLAKE, clean_environment, wait_for

# Each process starts at its own place, so that parallel tests do not race for one port.
_ports = iter(range(10_000 + os.getpid() % 400 * 50, 32_000))


def free_address():
    """A port below the range that the system hands out by itself, so that it stays free across a restart."""
    for port in _ports:
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return f"127.0.0.1:{port}"
    raise AssertionError("no port is free")


class Bot:
    def __init__(self, github, folder, **variables):
        self.github, self.folder = github, folder
        self.env = github.settings(folder / "data") | variables
        self.settings = load_settings(self.env)
        self.db = database.prepare(self.settings.data_dir)

    def runner_token(self, name="gpu-1"):
        return tokens.issue(self.db, "runner", name)

    def count(self, table, condition="1"):
        return self.db[table].count_where(condition)

    def idle(self):
        """Whether no task or job is left, read in one snapshot since each can lead to the other."""
        left = """SELECT (SELECT count(*) FROM tasks WHERE state = 'queued')
                       + (SELECT count(*) FROM jobs WHERE state IN ('queued', 'running'))"""
        return self.db.execute(left).fetchone() == (0,)


class SteppedBot(Bot):
    """The real routes over HTTP and the real worker, which moves only when the test says so."""

    def __enter__(self):
        self._server, self.url = serve_in_thread(create_app(self.settings))
        self.github.webhook_url = f"{self.url}/webhook"
        self.pacer = Pacer(self.github.now)
        self.worker = Worker(self.db, self.settings, App(self.settings, self.pacer))
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        self.db.close()

    def deliver(self, *events):
        for event in events:
            assert self.github.deliver(event) in (200, 202)
        self.work()

    def step(self):
        """Run one task; False where none is due."""
        if task := tasks.start_next(self.db):
            self.worker.run(task)
        return task is not None

    def work(self):
        """Run every task, skipping the pauses and back-offs between them."""
        waiting = """UPDATE tasks SET due_at = ?
                     WHERE state = 'queued' AND coalesce(error, '') NOT LIKE '%rate limit%'"""
        paced = "SELECT max(due_at) FROM tasks WHERE state = 'queued' AND error LIKE 'pacing writes%'"
        while True:
            while self.step():
                pass
            if due_at := self.db.execute(paced).fetchone()[0]:
                self.github.skipped_seconds += max(0, due_at - time.time())
            if not self.db.execute(waiting, [time.time()]).rowcount:
                return


class ServedBot(Bot):
    """`numflake serve`, with gunicorn, the worker and the embedded runner as real processes."""

    def __init__(self, github, folder, *options, **variables):
        super().__init__(github, folder, **variables)
        self.options, self.log, self.process = options, folder / "serve.log", None
        self.bind = free_address()
        self.url = f"http://{self.bind}"
        github.webhook_url = f"{self.url}/webhook"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        self.db.close()

    def start(self):
        command = [*NUMFLAKE, "serve", "--bind", self.bind, *self.options]
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                command, env=clean_environment(**self.env), stdout=log, stderr=log
            )
        wait_for(self.healthy, "the service to start")

    def healthy(self):
        assert self.process.poll() is None, self.log.read_text()
        try:
            return requests.get(f"{self.url}/healthz", timeout=30).ok
        except requests.RequestException:
            return False

    def stop(self):
        self.process.terminate()
        return self.process.wait(120)

    def pid(self, part):
        """Of the latest "web", "worker" or "runner" process."""
        lines = [json.loads(line) for line in self.log.read_text().splitlines() if '"started"' in line]
        return [line["pid"] for line in lines if line.get("part") == part][-1]

    def deliver(self, *events):
        for event in events:
            assert self.github.deliver(event) in (200, 202)

    def settle(self, seconds=240):
        wait_for(self.idle, "the bot to finish its work", seconds)
