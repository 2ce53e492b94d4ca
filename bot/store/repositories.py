"""The repositories that the App is installed on."""

import time

from pydantic import Json, TypeAdapter
from sqlite_utils import Database

from analyzers.quarantine.entries import Entry
from bot.github.payloads import RepositoryPayload
from bot.repository_settings import RepositorySettings
from bot.store.database import Row, insert

_entries = TypeAdapter(list[Entry])


class Repository(Row):
    id: int
    full_name: str
    installation_id: int
    clone_url: str
    default_branch: str
    private: bool
    installed: bool
    settings: Json[RepositorySettings]
    settings_error: str | None
    added_at: float
    # As on the default branch. Empty where the file has a mistake.
    quarantine: Json[list[Entry]]
    quarantine_error: str | None


def remember(db: Database, repository: RepositoryPayload, installation_id: int) -> Repository:
    values = repository.model_dump() | {"installation_id": installation_id, "installed": True}
    stated = (*repository.model_fields_set, "installation_id", "installed")
    updates = ", ".join(f"{column} = excluded.{column}" for column in stated)
    insert(db, "repositories", values | {"added_at": time.time()}, f"ON CONFLICT DO UPDATE SET {updates}")
    [stored] = Repository.select(db, "SELECT * FROM repositories WHERE id = ?", repository.id)
    return stored


def by_id(db: Database, repository_id: int) -> Repository | None:
    return Repository.first(db, "SELECT * FROM repositories WHERE id = ?", repository_id)


def by_name(db: Database, full_name: str) -> Repository | None:
    """A name can pass to a new repository; the newest holder has it."""
    sql = "SELECT * FROM repositories WHERE full_name = ? ORDER BY installed DESC, added_at DESC"
    return Repository.first(db, sql, full_name)


def installed(db: Database) -> list[Repository]:
    return Repository.select(db, "SELECT * FROM repositories WHERE installed ORDER BY full_name")


def save_settings(db: Database, repository_id: int, settings: RepositorySettings, error: str | None) -> None:
    db.execute(
        "UPDATE repositories SET settings = ?, settings_error = ? WHERE id = ?",
        [settings.model_dump_json(exclude_defaults=True), error, repository_id],
    )


def save_quarantine(db: Database, repository_id: int, entries: list[Entry], error: str | None) -> None:
    db.execute(
        "UPDATE repositories SET quarantine = ?, quarantine_error = ? WHERE id = ?",
        [_entries.dump_json(entries).decode(), error, repository_id],
    )


def set_installation(db: Database, repository_id: int, installation_id: int | None) -> None:
    """None where the App has been removed. The data stays, in case it comes back."""
    db.execute(
        "UPDATE repositories SET installed = ?, installation_id = coalesce(?, installation_id) WHERE id = ?",
        [installation_id is not None, installation_id, repository_id],
    )


def of_installation(db: Database, installation_id: int) -> list[Repository]:
    return Repository.select(db, "SELECT * FROM repositories WHERE installation_id = ?", installation_id)
