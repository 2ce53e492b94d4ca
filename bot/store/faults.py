"""What can go wrong with the database or its disk, and what an operator does about each."""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from analyzers.errors import InputError

# For `AS MATERIALIZED`, and `ON CONFLICT DO UPDATE` with no target.
OLDEST_SQLITE = (3, 35)
# Room for a few webhooks. `doctor` warns long before that.
PROBE_BYTES = 256 * 1024

DAMAGED = "The database is damaged: stop the service, and run `numflake backup --restore FILE`."
FULL = "The disk that holds the database is full or cannot be written: make room, or check the disk."
UNWRITABLE = "The database cannot be opened for writing: check its disk, and who owns the data folder."
ADVICE = {
    sqlite3.SQLITE_CORRUPT: DAMAGED,
    sqlite3.SQLITE_NOTADB: DAMAGED,
    sqlite3.SQLITE_FULL: FULL,
    sqlite3.SQLITE_IOERR: FULL,
    sqlite3.SQLITE_READONLY: UNWRITABLE,
    sqlite3.SQLITE_CANTOPEN: UNWRITABLE,
    sqlite3.SQLITE_BUSY: "Another program holds the database's lock: close it, and try again.",
}


def advice_on(error: BaseException) -> str | None:
    """None where the storage is not at fault, as for a mistake in our own SQL. It names no path."""
    # The low byte of an extended code is its kind.
    return ADVICE.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)


def is_damage(error: BaseException) -> bool:
    return advice_on(error) == DAMAGED


def check_sound(connection: sqlite3.Connection) -> None:
    """Reads every page, and raises what SQLite would on meeting a damaged one."""
    try:
        sound = connection.execute("SELECT quick_check = 'ok' FROM pragma_quick_check").fetchone()[0]
    except UnicodeDecodeError:
        # SQLite's complaint quotes the damaged schema.
        sound = False
    if not sound:
        error = sqlite3.DatabaseError("it is damaged")
        error.sqlite_errorcode = sqlite3.SQLITE_CORRUPT
        raise error


def has_room(folder: Path) -> bool:
    """By writing, since the free space shows no quota, lack of inodes or read-only mount."""
    try:
        with tempfile.TemporaryFile(dir=folder) as probe:
            probe.write(bytes(PROBE_BYTES))
    except OSError:
        return False
    return True


def check_sqlite() -> None:
    with closing(sqlite3.connect(":memory:")) as connection:
        try:
            has_json = bool(connection.execute("SELECT json('1')").fetchone())
        except sqlite3.OperationalError:
            has_json = False
    if sqlite3.sqlite_version_info < OLDEST_SQLITE or not has_json:
        raise InputError(
            f"The service needs SQLite {'.'.join(map(str, OLDEST_SQLITE))} or newer with its JSON functions, "
            f"and this Python has {sqlite3.sqlite_version}{'' if has_json else ' without them'}: install "
            "numflake under a Python with a newer one, such as conda-forge's, or use the Docker image."
        )
