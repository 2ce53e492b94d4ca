"""Fetches an artifact or a log from GitHub's storage, within a size and a deadline."""

import time
from typing import IO
from urllib.parse import urljoin

import requests
from github.Repository import Repository as RepositoryApi
from urllib3.exceptions import HTTPError, ReadTimeoutError

from bot.github.requester import error_of

MAX_BYTES = 200 * 1024 * 1024
# For a whole download, however steadily it trickles, and for a silence within one.
DEADLINE_SECONDS = 60.0
SILENCE_SECONDS = 15.0


class Gone(Exception):
    """It has expired, or was deleted."""


class TooLarge(Exception):
    pass


class TooSlow(requests.Timeout):
    pass


def fetch(api: RepositoryApi, path: str, target: IO[bytes], seconds: float = DEADLINE_SECONDS) -> None:
    """`path` is a route that redirects to the file. A `RequestException` may pass with a retry."""
    if seconds <= 0:
        raise TooSlow("no time was left for a download")
    deadline = time.monotonic() + seconds
    reply = status, headers, _ = api.requester.requestJson("GET", f"{api.url}{path}")
    if status in (404, 410):
        raise Gone
    if "location" not in headers:
        raise error_of(reply)
    # The address is signed and on another host, which must not see our token.
    address = urljoin(api.requester.base_url, headers["location"])
    try:
        with requests.get(address, stream=True, timeout=min(SILENCE_SECONDS, seconds)) as response:
            if not response.ok:
                raise requests.HTTPError(f"GitHub's storage answered {response.status_code}")
            # Unlike `iter_content`, this gives what has come without waiting for a full chunk.
            while chunk := response.raw.read1(1 << 20, decode_content=True):
                target.write(chunk)
                if target.tell() > MAX_BYTES:
                    raise TooLarge
                if time.monotonic() > deadline:
                    raise TooSlow(f"a download took over {seconds:.0f} s")
    except (HTTPError, requests.ConnectionError, requests.Timeout) as error:
        # The error's own text has the signed address.
        if isinstance(error, TooSlow | requests.ReadTimeout | ReadTimeoutError):
            raise TooSlow("a download stalled, or ran past its deadline") from None
        raise requests.ConnectionError("the connection to GitHub's storage failed") from None
