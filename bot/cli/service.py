"""For commands that work on the service's database and talk to GitHub as its App."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from github import GithubException
from requests import RequestException

from analyzers.errors import InputError
from bot.common.logs import scrub
from bot.common.settings import load_settings
from bot.github.app import App
from bot.store import database, repositories
from bot.worker.context import Context


@contextmanager
def github_errors_as_input() -> Iterator[None]:
    try:
        yield
    except (GithubException, RequestException) as error:
        reason = scrub(str(error))[:200]
        raise InputError(f"GitHub did not take the request ({reason}): run `numflake doctor`.") from error


def open_repository(full_name: str) -> Context:
    if not re.fullmatch(r"[\w-][\w.-]*/[\w.-]+", full_name):
        raise InputError(f"{full_name!r} is not a repository's name: give it as OWNER/REPO.")
    settings = load_settings()
    db, github = database.prepare(settings.data_dir), App(settings)
    if (repository := repositories.by_name(db, full_name)) is None:
        with github_errors_as_input():
            repository = repositories.remember(db, *github.describe(full_name))
    return Context(db, settings, github, repository)
