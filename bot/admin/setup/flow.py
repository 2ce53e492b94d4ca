"""GitHub's manifest flow: a browser posts the manifest, and a code comes back by redirect or by hand."""

import hmac
import logging
import os
import secrets
import select
import threading
import time
from base64 import b64encode
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Self
from urllib.parse import parse_qs

from flask import Flask, Response, redirect, request
from flask.typing import ResponseReturnValue
from werkzeug.serving import make_server

from analyzers.errors import InputError
from bot.admin.setup import credentials
from bot.admin.setup.credentials import CreatedApp
from bot.admin.setup.manifest import AppPlan
from bot.admin.setup.page import portable_page, refusal_page, start_page

# As long as GitHub's code lasts.
PATIENCE_SECONDS = 3600
POLL_SECONDS = 0.1
STDIN = 0


class ManifestFlow:
    def __init__(self, plan: AppPlan, folder: Path) -> None:
        self._plan, self._folder = plan, folder
        self._state = secrets.token_urlsafe(16)
        self._created: CreatedApp | None = None
        self._lock = threading.Lock()
        self._refusals: list[str] = []
        self._answered = threading.Event()
        pages = Flask(__name__)
        pages.add_url_rule("/", view_func=self._start)
        pages.add_url_rule("/created", view_func=self._come_back)
        pages.register_error_handler(InputError, self._refuse)
        # Its request log would show the code.
        logging.getLogger("werkzeug").disabled = True
        self._server = make_server("127.0.0.1", 0, pages, threaded=True)
        self._url = f"http://127.0.0.1:{self._server.server_port}"
        self._action = f"{plan.form_url}?state={self._state}"
        self._manifest = plan.manifest(f"{self._url}/created")

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(POLL_SECONDS,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    @property
    def local_address(self) -> str:
        return f"{self._url}/?state={self._state}"

    @property
    def portable_address(self) -> str:
        """The same form inside its own address, for a browser that cannot reach this machine."""
        page = portable_page(self._action, self._manifest)
        return f"data:text/html;base64,{b64encode(page.encode()).decode()}"

    def wait(self, complain: Callable[[str], None]) -> CreatedApp:
        """A wrong code or a failed request ends nothing: the App may exist by now, and its key is wanted."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        typed = _typed_lines()
        while not (self._created and self._answered.is_set()):
            if time.monotonic() > deadline:
                raise InputError("No App came back from GitHub within an hour: run `numflake setup` again.")
            if line := next(typed):
                self._take_pasted(line)
            while self._refusals:
                complain(self._refusals.pop(0))
        return self._created

    def _start(self) -> ResponseReturnValue:
        self._check_state(request.args.get("state", ""))
        return start_page(self._action, self._manifest)

    def _come_back(self) -> ResponseReturnValue:
        self._check_state(request.args.get("state", ""))
        response = redirect(self._redeem(request.args.get("code", "")).install_url)
        response.call_on_close(self._answered.set)
        return response

    def _take_pasted(self, line: str) -> None:
        query = {name: values[0] for name, values in parse_qs(line.rpartition("?")[2]).items()}
        try:
            # A bare code needs no state, since no other site can type here.
            if "code" in query:
                self._check_state(query.get("state", ""))
            self._redeem(query.get("code", line))
            self._answered.set()
        except InputError as error:
            self._refusals.append(str(error))

    def _refuse(self, error: InputError) -> Response:
        self._refusals.append(str(error))
        return Response(refusal_page(str(error)), 400)

    def _check_state(self, state: str) -> None:
        if not hmac.compare_digest(state.encode(errors="replace"), self._state.encode()):
            raise InputError(
                "That address is not from this run of `numflake setup`: start from the one that it printed. "
                "To finish an earlier run, paste only the value after `code=`."
            )

    def _redeem(self, code: str) -> CreatedApp:
        with self._lock:
            if self._created is None:
                app = credentials.redeem(self._plan.api_url, code)
                credentials.save(self._folder, self._plan, app)
                self._created = app
            return self._created


def _typed_lines() -> Iterator[str]:
    """Gives "" after each pause with nothing typed, so that the browser's answer is never kept waiting."""
    pending, is_open = b"", True
    while True:
        if not is_open:
            time.sleep(POLL_SECONDS)
        elif select.select([STDIN], [], [], POLL_SECONDS)[0]:
            try:
                chunk = os.read(STDIN, 4096)
            except OSError:
                # As under nohup.
                chunk = b""
            is_open = bool(chunk)
            *lines, pending = (pending + (chunk or b"\n")).split(b"\n")
            yield from (line.decode(errors="replace").strip().strip("\"'<>") for line in lines)
        yield ""
