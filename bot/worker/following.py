"""Keeping a repository's name, privacy and installation as GitHub has them now. An event may be days old."""

from sqlite_utils import Database

from bot.github.app import App
from bot.github.payloads import RepositoryPayload
from bot.store import jobs, repositories
from bot.store.database import transaction
from bot.store.repositories import Repository


def confirm(db: Database, github: App, stored: Repository) -> Repository:
    """One request, where nothing has changed."""
    found = github.read_repository(stored.installation_id, stored.full_name)
    if found and found.id == stored.id and not repositories.changes(stored, found):
        return stored
    return follow(db, github, stored)


def follow(db: Database, github: App, stored: Repository, heard_name: str | None = None) -> Repository:
    installation_id, found = _locate(github, stored, heard_name or stored.full_name)
    with transaction(db):
        repositories.set_installation(db, stored.id, installation_id)
        if installation_id is None:
            jobs.cancel(db, stored.id)
        elif found:
            # Only what differs, so that a `privatized` event which came during the request stands.
            repositories.update(db, stored.id, repositories.changes(stored, found))
    return repositories.by_id(db, stored.id) or stored


def _locate(github: App, stored: Repository, heard_name: str) -> tuple[int | None, RepositoryPayload | None]:
    """A former name redirects only until another repository takes it, so the id decides."""
    names = list(dict.fromkeys((heard_name, stored.full_name)))

    def under(name: str, installation_id: int) -> RepositoryPayload | None:
        found = github.read_repository(installation_id, name)
        return found if found and found.id == stored.id else None

    candidates = [stored.installation_id] if stored.installed else []
    for name in names:
        if installation_id := github.installation_for(name):
            if found := under(name, installation_id):
                return installation_id, found
            candidates.append(installation_id)
    # A 404 may only mean a server without that route; a refused token is proof.
    for installation_id in dict.fromkeys(candidates):
        if github.has_access(installation_id, stored.id):
            named = next(filter(None, (under(name, installation_id) for name in names)), None)
            return installation_id, named or github.find_repository(installation_id, stored.id)
    return None, None
