"""Saved copies of a job's folders, for one repository, and the rule that prunes them all."""

import contextlib
import hashlib
import json
import os
import shutil
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gpu_runner.trees import copy_tree, remove_tree, walk_files
from gpu_runner.workspace.folders import Folders

MAX_IDLE_SECONDS = 14 * 24 * 3600
# A command such as `pip install numpy` means something new after a while, in CI and so here.
MAX_AGE_SECONDS = 7 * 24 * 3600
MIN_FREE_DISK_BYTES = 2 << 30
_RECORD, _DOCUMENT = "entry.json", "document.json"


def cache_key(kind: str, *parts: object) -> str:
    return f"{kind}-{hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()[:24]}"


@dataclass(frozen=True)
class Cache:
    folders: Folders
    repository_id: int
    # False for a fork's job, which gets copies and saves nothing.
    writable: bool

    @property
    def root(self) -> Path:
        return self.folders.cache / str(self.repository_id)

    def restore(self, key: str, *, share_env: bool) -> list[str] | None:
        """Put an entry's folders in place of the job's and return its notes, or None without an entry."""
        entry = self.root / key
        try:
            record = json.loads((entry / _RECORD).read_text())
        except (OSError, ValueError):
            return None
        if time.time() - record["saved"] > MAX_AGE_SECONDS:
            return None
        for name in record["folders"]:
            remove_tree(self.folders.job / name)
            copy_tree(entry / name, self.folders.job / name, share=share_env and name == "env")
        os.utime(entry)
        return list(record["notes"])

    def save(self, key: str, folders: Sequence[Path], notes: Sequence[str] = (), *, share_env: bool) -> None:
        if not self.writable:
            return
        entry = self.root / key
        remove_tree(entry)
        entry.mkdir(parents=True)
        names = [folder.name for folder in folders if folder.exists()]
        try:
            for name in names:
                copy_tree(self.folders.job / name, entry / name, share=share_env and name == "env")
            # Written last: an entry that was cut short has no record, and is never used.
            record = {"folders": names, "notes": notes, "saved": time.time(), "bytes": _measure(entry)}
            (entry / _RECORD).write_text(json.dumps(record))
        except (OSError, RecursionError):
            # An unreadable file or a full disk costs the next job its head start, and this one nothing.
            remove_tree(entry)

    def read(self, key: str) -> bytes | None:
        """Of an entry that is one document."""
        try:
            return (self.root / key / _DOCUMENT).read_bytes()
        except OSError:
            return None

    def write(self, key: str, content: bytes) -> None:
        if self.writable:
            with contextlib.suppress(OSError):
                (self.root / key).mkdir(parents=True, exist_ok=True)
                (self.root / key / _DOCUMENT).write_bytes(content)
                os.utime(self.root / key)


def prune(cache: Path, max_bytes: int) -> None:
    """Drop what has lain unused for two weeks, then the least recently used until the rest fits."""
    entries = sorted(cache.glob("*/*"), key=lambda entry: entry.stat().st_mtime)
    sizes = {entry: _size(entry) for entry in entries}
    for entry in entries:
        idle = time.time() - entry.stat().st_mtime > MAX_IDLE_SECONDS
        if idle or sum(sizes.values()) > max_bytes or shutil.disk_usage(cache).free < MIN_FREE_DISK_BYTES:
            # A rename is atomic, so a kill midway leaves no half of an entry under its name.
            doomed = cache.with_name("pruned")
            remove_tree(doomed)
            remove_tree(entry.rename(doomed))
            del sizes[entry]
            with contextlib.suppress(OSError):
                entry.parent.rmdir()


def _size(entry: Path) -> int:
    try:
        return int(json.loads((entry / _RECORD).read_text())["bytes"])
    except (OSError, ValueError):
        return _measure(entry)


def _measure(entry: Path) -> int:
    return sum(status.st_size for _, status in walk_files(entry))
