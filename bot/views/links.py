"""The addresses of a repository's pages, and the expiring key that opens a private one's."""

import hashlib
import hmac
import re
import time
from dataclasses import dataclass
from urllib.parse import quote, urlencode

from bot.common.calendar import WEEK
from bot.common.settings import Settings
from bot.store.repositories import Repository

# A key is the same all week, so that a comment's text is too, and then lasts this much longer.
WEEKS_VALID = 4
KEY = re.compile(r"([0-9]{1,12})\.[0-9a-f]{32}")
# Percent-encoded, this many characters of any script still fit the 4,094 bytes of a request line.
WHOLE_NAME = 200


@dataclass(frozen=True)
class Links:
    # Where the service is, with no slash at the end. Inside a page it is relative.
    root: str
    full_name: str
    key: str | None = None

    def repository(self) -> str:
        return self._address("")

    def jobs(self, pull: int | None = None) -> str:
        return self._address("/jobs", pull=str(pull or ""))

    def test(self, name: str, commit: str | None = None) -> str:
        """With a commit, the page shows the evidence from there, and not the best from anywhere."""
        return self._address("/test", name=short_form(name), commit=commit)

    def _address(self, page: str, **query: str | None) -> str:
        stated = {name: value for name, value in (query | {"key": self.key}).items() if value}
        path = f"{self.root}/repos/{quote(self.full_name)}{page}"
        return f"{path}?{urlencode(stated)}" if stated else path


def links_to(settings: Settings, repository: Repository, now: float | None = None) -> Links | None:
    """For comments and issues. None where the service has no public address."""
    if settings.public_url is None:
        return None
    this_week = int((time.time() if now is None else now) // WEEK)
    key = _key(settings, repository, (this_week + 1 + WEEKS_VALID) * WEEK) if repository.private else None
    return Links(settings.public_url, repository.full_name, key)


def opens(settings: Settings, repository: Repository, key: str) -> bool:
    if not (match := KEY.fullmatch(key)):
        return False
    expires = int(match[1])
    return hmac.compare_digest(key, _key(settings, repository, expires)) and time.time() < expires


def short_form(name: str) -> str:
    """A test's name, or for a long one its start and a digest of the whole."""
    if len(name) <= WHOLE_NAME:
        return name
    return f"{name[:WHOLE_NAME]}~{hashlib.sha256(name.encode()).hexdigest()[:16]}"


def _key(settings: Settings, repository: Repository, expires: int) -> str:
    # Not the webhook secret: a person chose that one, and any link would let them guess at it offline.
    secret = f"{settings.private_key.private_numbers().d:x}".encode()
    # The id, since a name can pass to another repository.
    signature = hmac.new(secret, f"numflake page {repository.id} {expires}".encode(), hashlib.sha256)
    return f"{expires}.{signature.hexdigest()[:32]}"
