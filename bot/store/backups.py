"""Copying the database while it is in use, and putting a copy back."""

import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from analyzers.errors import InputError
from bot.store import database, faults
from bot.store.database import FILE_NAME, open_unchanged

# A log left beside a restored file would be replayed into it.
PARTS = (FILE_NAME, f"{FILE_NAME}-wal", f"{FILE_NAME}-shm")


def back_up(data_dir: Path, target: Path) -> Path:
    """In a folder, the file is named for the time. It appears whole or not at all."""
    source = data_dir / FILE_NAME
    try:
        if not source.is_file():
            raise InputError(f"There is no database in {data_dir}: set NUMFLAKE_DATA_DIR to the service's.")
        if target.is_dir():
            target /= f"numflake-{_now()}.db"
        if os.path.lexists(target):
            raise InputError(f"{target} exists and is left as it is: name a new file, or a folder.")
        with tempfile.TemporaryDirectory(prefix=".numflake-", dir=target.parent) as scratch:
            _copy(source, Path(scratch, FILE_NAME))
            Path(scratch, FILE_NAME).rename(target)
    except (OSError, sqlite3.Error) as error:
        database.check_file(data_dir)
        raise InputError(
            f"Cannot copy {source} to {target} ({_reason(error)}): check the folder, the free space and "
            "`numflake doctor`."
        ) from error
    return target


def restore(data_dir: Path, backup: Path) -> Path | None:
    """The service must be stopped. Gives the folder that keeps the replaced database, if there was one."""
    with tempfile.TemporaryDirectory(prefix=".numflake-", dir=data_dir) as scratch:
        copy = Path(scratch, FILE_NAME)
        try:
            _copy(backup, copy)
            with closing(open_unchanged(copy)) as connection:
                connection.execute("SELECT 1 FROM repositories, sightings, tasks LIMIT 0")
        except (OSError, sqlite3.Error) as error:
            full = faults.advice_on(error) == faults.FULL
            advice = f"make room in {data_dir}" if full else "name a file that `numflake backup` wrote"
            raise InputError(f"Cannot restore {backup} ({_reason(error)}): {advice}.") from error
        try:
            database.prepare(copy.parent).close()
        except InputError as error:
            raise InputError(str(error).replace(str(copy), str(backup))) from error
        kept = _set_aside(data_dir)
        copy.rename(data_dir / FILE_NAME)
    return kept


def _copy(source: Path, target: Path) -> None:
    target.touch(mode=0o600)
    with closing(open_unchanged(source)) as original, closing(sqlite3.connect(target)) as copy:
        # In one step it reads one snapshot, and holds up no writer.
        original.backup(copy)
        faults.check_sound(copy)
        # One file, which opens in a read-only folder too.
        copy.execute("PRAGMA journal_mode = DELETE")


def _set_aside(data_dir: Path) -> Path | None:
    present = [data_dir / name for name in PARTS if (data_dir / name).exists()]
    if not present:
        return None
    kept = Path(tempfile.mkdtemp(prefix=f"replaced-{_now()}-", dir=data_dir))
    for part in present:
        shutil.move(part, kept)
    return kept


def _reason(error: Exception) -> str:
    return str(error.strerror if isinstance(error, OSError) else error)


def _now() -> str:
    return datetime.now(UTC).strftime("%Y%m%dT%H%M%SZ")
