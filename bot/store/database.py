"""Opening the database, transactions, and rows as typed values."""

import fcntl
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict
from sqlite_utils import Database

from analyzers.errors import InputError
from bot.store import faults
from bot.store.migrations import migrations
from bot.store.ownership import refuse_root_in

FILE_NAME = "numflake.db"
BUSY_SECONDS = 30

# SQLite makes waiting writers sleep and poll; a lock hands over at once between one process's threads.
_writer = threading.RLock()


class Row(BaseModel):
    model_config = ConfigDict(frozen=True)

    @classmethod
    def select(cls, db: Database, sql: str, *parameters: Any) -> list[Self]:
        return [cls.model_validate(row) for row in db.query(sql, parameters)]

    @classmethod
    def first(cls, db: Database, sql: str, *parameters: Any) -> Self | None:
        return next(iter(cls.select(db, f"{sql} LIMIT 1", *parameters)), None)


def connect(data_dir: Path) -> Database:
    """One thread's connection to a database that `prepare` has brought up to date."""
    db = Database(sqlite3.connect(data_dir / FILE_NAME, timeout=BUSY_SECONDS), execute_plugins=False)
    db.execute("PRAGMA foreign_keys = ON")
    return db


def prepare(data_dir: Path) -> Database:
    """Create or upgrade the database, and connect to it."""
    faults.check_sqlite()
    refuse_root_in(data_dir)
    try:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (data_dir / "migration.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (data_dir / FILE_NAME).exists():
                (data_dir / FILE_NAME).touch(mode=0o600)
            db = connect(data_dir)
            refuse_newer(db, data_dir / FILE_NAME)
            db.enable_wal()
            migrations.apply(db)
    except (OSError, sqlite3.DatabaseError, UnicodeDecodeError) as error:
        check_file(data_dir)
        advice = faults.advice_on(error) or "Set NUMFLAKE_DATA_DIR to a folder that this user can write."
        raise InputError(f"Cannot use the database in {data_dir} ({error}). {advice}") from error
    return db


def open_unchanged(path: Path) -> sqlite3.Connection:
    """Neither creates nor upgrades it."""
    return sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True, timeout=BUSY_SECONDS)


def check_file(data_dir: Path) -> None:
    """Refuses a damaged database. Damage can pass for any other error, so this is how to tell."""
    try:
        with closing(open_unchanged(data_dir / FILE_NAME)) as connection:
            faults.check_sound(connection)
    except sqlite3.Error as error:
        if faults.is_damage(error):
            raise InputError(f"Cannot use {data_dir / FILE_NAME}. {faults.DAMAGED}") from error


def refuse_newer(db: Database, path: Path) -> None:
    with closing(Database(memory=True)) as empty:
        known = {migration.name for migration in migrations.pending(empty)}
    if any(migration.name not in known for migration in migrations.applied(db)):
        db.close()
        raise InputError(f"{path} was written by a newer numflake and is left untouched: upgrade numflake.")


@contextmanager
def transaction(db: Database) -> Iterator[None]:
    """Takes the write lock first: a deferred transaction that reads, then writes, fails without waiting."""
    if db.conn.in_transaction:
        yield
        return
    with _writer:
        db.execute("BEGIN IMMEDIATE")
        try:
            yield
            db.commit()
        except BaseException:
            db.rollback()
            raise


def insert(db: Database, table: str, values: dict[str, Any], on_conflict: str = "") -> int:
    """The new row's id, or 0 where none was added. Unlike `Table.insert`, it never reads the schema."""
    columns, marks = ", ".join(values), ", ".join("?" * len(values))
    with transaction(db):
        cursor = db.execute(
            f"INSERT INTO {table} ({columns}) VALUES ({marks}) {on_conflict}", [*values.values()]
        )
    return (cursor.lastrowid or 0) if cursor.rowcount else 0


def upsert(db: Database, table: str, values: dict[str, Any]) -> None:
    assignments = ", ".join(f"{column} = excluded.{column}" for column in values)
    insert(db, table, values, f"ON CONFLICT DO UPDATE SET {assignments}")
