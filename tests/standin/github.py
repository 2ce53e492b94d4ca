"""The stand-in's servers, its App, its webhook deliveries, and faults on demand."""

import hashlib
import hmac
import json
import logging
import re
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache

import requests
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from werkzeug.serving import make_server

from tests.standin.action_routes import actions
from tests.standin.app_routes import app_settings
from tests.standin.git_routes import git_database
from tests.standin.limits import Limits
from tests.standin.repository import Repository, ids, stamp
from tests.standin.routes import across, repo
from tests.standin.server import api_routes
from tests.standin.storage import storage_routes


@cache
def app_key():
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


def serve_in_thread(application):
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", 0, application, threaded=True)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    return server, f"http://127.0.0.1:{server.server_port}"


@dataclass
class Fault:
    request: str
    status: int
    times: float
    # Whether GitHub carries the request out before it answers with the error.
    saved: bool
    headers: dict
    # Called as the request arrives, for a test that stops a process at that step.
    action: object
    message: str | None


@dataclass
class Hang:
    request: str
    seconds: float | None
    reached: threading.Event = field(default_factory=threading.Event)
    released: threading.Event = field(default_factory=threading.Event)

    def release(self):
        self.released.set()


@dataclass
class Registration:
    """The App's settings on GitHub. They start as the platform's least for numflake."""

    permissions: dict = field(
        default_factory=lambda: (
            dict.fromkeys(("actions", "contents", "metadata"), "read")
            | dict.fromkeys(("checks", "issues", "pull_requests"), "write")
        )
    )
    events: list = field(
        default_factory=lambda: ["issue_comment", "pull_request", "repository", "workflow_run"]
    )
    owner: str = "maintainer"
    hook: dict = field(default_factory=dict)
    # What every installation differs in.
    installation: dict = field(default_factory=dict)
    codes: dict = field(default_factory=dict)


class GitHub:
    app_id = 7
    webhook_secret = "the stand-in's secret"

    def __init__(self, folder):
        self.folder = folder
        self.key, self.registration = app_key(), Registration()
        self.repositories, self.tokens, self.grants = {}, {}, {}
        self.faults, self.requests, self.deliveries = [], [], []
        self.hangs, self.closed = [], threading.Event()
        self.skipped_seconds, self.limits = 0, Limits(self.now)
        self.former_names = {}
        # Enterprise Server has no `return_run_details`: there it is "ignored" or "refused".
        self.run_details = "given"
        # How many listings a dispatched run is missing from.
        self.listing_lag = 0
        # Far under GitHub's, so that every list in every test has to be paged.
        self.page_size = 3
        self.webhook_url = None
        self.application = api_routes(self, across, repo, actions, app_settings, git_database)
        self._api, self.url = serve_in_thread(self.application)
        self._storage, self.storage_url = serve_in_thread(storage_routes(self))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.closed.set()
        for hang in self.hangs:
            hang.release()
        for server in (self._api, self._storage):
            server.shutdown()
            server.server_close()

    def now(self):
        """The clock of the rate limits, which a test moves on through `skipped_seconds`."""
        return time.monotonic() + self.skipped_seconds

    def settings(self, data_dir):
        """The variables that point a service at this stand-in."""
        key_file = self.folder / "app.pem"
        key_file.parent.mkdir(parents=True, exist_ok=True)
        key_file.write_bytes(
            self.key.private_bytes(
                serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
            )
        )
        return {
            "NUMFLAKE_DATA_DIR": str(data_dir),
            "NUMFLAKE_GITHUB_URL": self.url,
            "NUMFLAKE_APP_ID": str(self.app_id),
            "NUMFLAKE_PRIVATE_KEY_FILE": str(key_file),
            "NUMFLAKE_WEBHOOK_SECRET": self.webhook_secret,
        }

    def create_repository(self, full_name="acme/kernels", files=None, *, private=False):
        self.repositories[full_name] = Repository(self, full_name, files, private)
        return self.repositories[full_name]

    def signed(self, event):
        """The body and headers of a delivery."""
        body = json.dumps(event.payload).encode()
        signature = hmac.new(self.webhook_secret.encode(), body, hashlib.sha256).hexdigest()
        return body, {
            "Content-Type": "application/json",
            "X-GitHub-Event": event.name,
            "X-GitHub-Delivery": event.guid,
            "X-Hub-Signature-256": f"sha256={signature}",
        }

    def deliver(self, event):
        """Gives the status, or 0 where the service is down."""
        body, headers = self.signed(event)
        status = 0
        with suppress(requests.ConnectionError):
            status = requests.post(self.webhook_url, data=body, headers=headers, timeout=60).status_code
        record = {
            "id": next(ids),
            "guid": event.guid,
            "delivered_at": stamp(time.time()),
            "status_code": status,
        }
        self.deliveries.append((record, event))
        return status

    def fail(self, request, status=502, *, times=1, saved=False, headers=None, action=None, message=None):
        """`request` is a pattern for "METHOD /path"."""
        self.faults.append(Fault(request, status, times, saved, headers or {}, action, message))

    def fault_for(self, request):
        for fault in self.faults:
            if fault.times > 0 and re.search(fault.request, request):
                fault.times -= 1
                return fault
        return None

    def hang(self, request, seconds=None):
        """Hold each such request for that long, or until `release()`. Downloads are "GET /storage/..."."""
        self.hangs.append(Hang(request, seconds))
        return self.hangs[-1]

    def hold(self, request):
        for hang in self.hangs:
            if re.search(hang.request, request):
                hang.reached.set()
                hang.released.wait(hang.seconds)

    def count(self, request):
        return sum(bool(re.search(request, line)) for line in self.requests)
