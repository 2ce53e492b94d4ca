"""What a duty works with."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from github import GithubException
from github.Repository import Repository as RepositoryApi
from requests import RequestException
from sqlite_utils import Database

from analyzers.errors import InputError
from analyzers.quarantine import file as quarantine_file
from bot.common.repository_settings import PATH, RepositorySettings, parse_repository_settings
from bot.common.settings import Settings
from bot.github import lookups
from bot.github.app import App
from bot.github.pacing import WritesPaused
from bot.github.refusals import is_refusal, rate_limit_wait
from bot.store import repositories
from bot.store.repositories import Repository
from bot.views.links import Links, links_to
from bot.worker.following import confirm

log = logging.getLogger(__name__)
T = TypeVar("T")
# No answer, or one of the wrong shape.
LOOKUP_ERRORS = (GithubException, RequestException, LookupError, TypeError, ValueError)


@dataclass
class Context:
    db: Database
    settings: Settings
    github: App
    repository: Repository

    @property
    def api(self) -> RepositoryApi:
        return self.github.repository(self.repository.installation_id, self.repository.full_name)

    @property
    def links(self) -> Links | None:
        return links_to(self.settings, self.repository)

    def refresh_repository_settings(self) -> None:
        """Read from the default branch only, so that a pull request cannot choose its own commands.

        An error leaves the last good settings in force, so that a typo cannot end watch-only mode.
        """
        self.repository = confirm(self.db, self.github, self.repository)
        content = lookups.file_content(self.api, PATH, self.repository.default_branch)
        try:
            settings, error = parse_repository_settings(content) if content else RepositorySettings(), None
        except InputError as problem:
            settings, error = self.repository.settings, str(problem)
        repositories.save_settings(self.db, self.repository.id, settings, error)
        self.repository = self.repository.model_copy(update={"settings": settings, "settings_error": error})
        self._refresh_quarantine()

    def _refresh_quarantine(self) -> None:
        content = lookups.file_content(self.api, quarantine_file.PATH, self.repository.default_branch)
        try:
            entries, error = quarantine_file.parse_quarantine(content or b""), None
        except InputError as problem:
            entries, error = [], str(problem)
        repositories.save_quarantine(self.db, self.repository.id, entries, error)
        self.repository = self.repository.model_copy(
            update={"quarantine": entries, "quarantine_error": error}
        )


def optional(lookup: Callable[[], T], *, patient: bool = False) -> T | None:
    """For an answer that is nice to have. A rate limit still raises: every request has to wait it out.

    For a `patient` caller so does an outage, and its task is tried again.
    """
    try:
        return lookup()
    except WritesPaused:
        return None
    except LOOKUP_ERRORS as error:
        refused = isinstance(error, GithubException) and is_refusal(error)
        is_outage = isinstance(error, GithubException | RequestException) and not refused
        if rate_limit_wait(error) is not None or (patient and is_outage):
            raise
        log.info("an optional lookup failed", extra={"error": error})
        return None
