"""What every request needs and PyGithub leaves out: pacing, redirected writes, and a current token."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Any
from urllib.parse import urljoin

from github import Auth, GithubException
from github.Requester import Requester

from bot.github.pacing import Pacer
from bot.github.refusals import rate_limit_wait

Reply = tuple[int, dict[str, Any], str]
# Later versions drop fields that numflake reads.
API_VERSION = "2022-11-28"
TIMEOUT_SECONDS = 15
# A token lasts an hour by GitHub's clock, which may differ from ours.
RENEW_EARLY_SECONDS = 300
MAX_REDIRECTS = 3


class InstallationToken(Auth.Auth):
    def __init__(self, create: Callable[[], dict[str, Any]]) -> None:
        self._create = create
        self._granted: dict[str, Any] = {}
        self._good_until = 0.0

    @property
    def token_type(self) -> str:
        return "token"

    @property
    def token(self) -> str:
        if time.time() >= self._good_until:
            self.renew()
        return str(self._granted["token"])

    def renew(self) -> bool:
        """Whether the new token may do something that the old one could not."""
        before, self._granted = self._granted, self._create()
        expires = datetime.fromisoformat(self._granted["expires_at"])
        self._good_until = expires.timestamp() - RENEW_EARLY_SECONDS
        return "permissions" not in before or before["permissions"] != self._granted.get("permissions")


class AppRequester(Requester):
    def __init__(self, auth: Auth.Auth, base_url: str) -> None:
        # PyGithub's own retries repeat POSTs and sleep through limits; the queue does both safely.
        super().__init__(
            auth=auth,
            base_url=base_url,
            timeout=TIMEOUT_SECONDS,
            user_agent="numflake",
            per_page=100,
            verify=True,
            retry=None,
            pool_size=None,
            lazy=True,
            api_version=API_VERSION,
        )

    def requestJson(self, verb: str, url: str, *arguments: Any, **options: Any) -> Reply:
        """A moved repository answers a write with 307, which PyGithub would take for success."""
        for _ in range(MAX_REDIRECTS + 1):
            status, headers, body = super().requestJson(verb, url, *arguments, **options)
            if status not in (301, 307, 308) and not (300 <= status < 400 and verb != "GET"):
                return status, headers, body
            url = urljoin(self.base_url, headers.get("location", ""))
            # The token is for GitHub alone.
            if status not in (307, 308) or not url.startswith(f"{self.base_url.rstrip('/')}/"):
                break
        raise GithubException(status, {"message": "A redirect that cannot be followed"}, headers)


class InstallationRequester(AppRequester):
    def __init__(self, token: InstallationToken, base_url: str, pacer: Pacer, installation: int) -> None:
        super().__init__(token, base_url)
        self._token, self._pacer, self._installation = token, pacer, installation
        self.requests_left = -1

    def requestJson(self, verb: str, url: str, *arguments: Any, **options: Any) -> Reply:
        send = partial(super().requestJson, verb, url, *arguments, **options)
        if verb != "GET":
            self._pacer.take(self._installation)
        sent_at = self._pacer.now()
        reply = send()
        # A token keeps the permissions that it was made with, so one granted since takes a new token.
        if reply[0] == 403 and rate_limit_wait(error_of(reply)) is None and self._token.renew():
            reply = send()
        status, headers, body = reply
        # Search has a small limit of its own, which says nothing of the others.
        if url.startswith("/search/"):
            return reply
        if (left := headers.get("x-ratelimit-remaining", "")).isdigit():
            self.requests_left = int(left)
        if status < 300 and verb != "GET":
            self._pacer.note_accepted(self._installation)
        # The hourly limit names its own end. Any other is a secondary one, whose wait has to grow.
        elif status >= 400 and left != "0" and (asked := rate_limit_wait(error_of(reply))) is not None:
            headers["retry-after"] = str(round(self._pacer.back_off(self._installation, sent_at, asked)))
        return status, headers, body


def error_of(reply: Reply) -> GithubException:
    status, headers, body = reply
    said = {"message": body[:200]}
    with suppress(ValueError, TypeError):
        said = dict(json.loads(body))
    return Requester.createException(status, headers, said)
