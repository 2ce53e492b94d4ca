"""Uploaded reports, kept until the worker has read them."""

import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from pydantic import BaseModel, ConfigDict, Field, field_validator
from sqlite_utils import Database

from bot.store.database import insert
from gpu_runner.protocol import Sha


class Upload(BaseModel):
    """What the sender says of its reports."""

    model_config = ConfigDict(extra="forbid")

    commit: Sha
    pull: int | None = Field(default=None, ge=1, lt=2**31)
    branch: str | None = Field(default=None, max_length=255)
    # The CI job's name, which stays the same from one commit to the next.
    job: str = Field(default="CI", max_length=200)
    # Tells a retry of the job from a repeat of the upload.
    build: str | None = Field(default=None, max_length=200)
    url: str | None = Field(default=None, pattern=r"^https?://\S+$", max_length=1000)
    # Of `commit`, where it is a merge that CI made and GitHub has never seen.
    parents: list[Sha] = Field(default=[], max_length=20)
    received_at: float

    @field_validator("parents", mode="before")
    @classmethod
    def _as_git_prints_them(cls, value: object) -> object:
        return value.split() if isinstance(value, str) else value


def save(db: Database, repository_id: int, key: str, files: Iterable[tuple[str, bytes]]) -> None:
    for name, content in files:
        insert(
            db,
            "uploads",
            {"repository_id": repository_id, "key": key, "name": name[:200], "content": content},
        )


def files(db: Database, repository_id: int, key: str, scratch: Path) -> Iterator[tuple[str, IO[bytes]]]:
    """Each as a file in `scratch`, which lasts until the next: an upload may be too large to hold."""
    sql = "SELECT id, name FROM uploads WHERE repository_id = ? AND key = ? ORDER BY id"
    for row, name in db.execute(sql, [repository_id, key]).fetchall():
        with TemporaryFile(dir=scratch) as file:
            with db.conn.blobopen("uploads", "content", row, readonly=True) as blob:
                shutil.copyfileobj(blob, file)
            yield name, file


def discard(db: Database, repository_id: int, key: str) -> None:
    db.execute("DELETE FROM uploads WHERE repository_id = ? AND key = ?", [repository_id, key])
