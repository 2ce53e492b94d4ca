"""Which files of a checkout have been read, by any program in any language. Access times tell."""

import os
import stat
import subprocess
from collections.abc import Iterable
from pathlib import Path

from gpu_runner.trees import walk_files

_HISTORY = ".git/objects"


class ReadWatch:
    """Begins when it is made. Where it is in doubt, a file counts as read."""

    def __init__(self, checkout: Path, tracked: Iterable[str]) -> None:
        self._checkout = checkout
        self._history = {f"{_HISTORY}/{path}" for path, _ in walk_files(checkout / _HISTORY)}
        self._marks = {path: self._mark(path) for path in (*tracked, *self._history)}

    def read(self) -> set[str] | None:
        """None where any file may have been: git can show a file without opening it."""
        found = {path for path, mark in self._marks.items() if mark is None or mark != self._times(path)}
        return None if found & self._history or not _records_reads(self._checkout.parent) else found

    def _mark(self, path: str) -> tuple[int, int] | None:
        """Links, submodules, empty files and git's own settings have their effect without being read."""
        file = self._checkout / path
        try:
            status = file.lstat()
            if not (stat.S_ISREG(status.st_mode) and status.st_size) or file.name.startswith(".git"):
                return None
            # A build may have put a link on the way, which must not lead to one of the host's files.
            if not file.resolve().is_relative_to(self._checkout):
                return None
            # Linux updates an access time only where it is the older one.
            os.utime(file, ns=(0, status.st_mtime_ns))
        except OSError:
            return None
        return self._times(path)

    def _times(self, path: str) -> tuple[int, int] | None:
        try:
            status = (self._checkout / path).lstat()
        except OSError:
            return None
        return status.st_atime_ns, status.st_ctime_ns


def _records_reads(folder: Path) -> bool:
    """Not under `noatime`, nor where a copy can share a file's blocks without reading them."""
    probe, copy = folder / "read-probe", folder / "read-probe-copy"
    probe.write_text("probe")
    os.utime(probe, ns=(0, probe.stat().st_mtime_ns))
    subprocess.run(["cp", "--reflink=auto", probe, copy], env={"PATH": os.defpath}, capture_output=True)
    return probe.stat().st_atime_ns > 0
