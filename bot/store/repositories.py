"""The repositories that the App is installed on."""

import time
from typing import Any

from pydantic import Json, TypeAdapter
from sqlite_utils import Database

from analyzers.quarantine.entries import Entry
from bot.common.repository_settings import RepositorySettings
from bot.github.payloads import RepositoryPayload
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
    """For what GitHub has just said, or a repository's first event. A later event goes to `note_event`."""
    values = repository.model_dump() | {"installation_id": installation_id, "installed": True}
    stated = (*repository.model_fields_set, "installation_id", "installed")
    updates = ", ".join(f"{column} = excluded.{column}" for column in stated)
    insert(db, "repositories", values | {"added_at": time.time()}, f"ON CONFLICT DO UPDATE SET {updates}")
    [stored] = Repository.select(db, "SELECT * FROM repositories WHERE id = ?", repository.id)
    return stored


def note_event(db: Database, stated: RepositoryPayload, installation_id: int) -> bool:
    """Whether GitHub should be asked. An event may be late, so it can close pages but not open them."""
    if (known := by_id(db, stated.id)) is None:
        remember(db, stated, installation_id)
        return False
    # While the App was away, nothing told us whether the repository turned private.
    if not known.private and (not known.installed or changes(known, stated).get("private")):
        update(db, known.id, {"private": True})
    moved = not known.installed or known.installation_id != installation_id
    if moved:
        set_installation(db, known.id, installation_id)
    return moved or bool(changes(known, stated))


def changes(known: Repository, stated: RepositoryPayload) -> dict[str, Any]:
    fields = stated.model_dump(exclude_unset=True)
    return {name: value for name, value in fields.items() if value != getattr(known, name)}


def update(db: Database, repository_id: int, columns: dict[str, Any]) -> None:
    for column, value in columns.items():
        db.execute(f"UPDATE repositories SET {column} = ? WHERE id = ?", [value, repository_id])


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
