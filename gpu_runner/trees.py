"""Folders that tested code writes to: making, reading, copying and removing them. No link is followed."""

import contextlib
import os
import shutil
import stat
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path


def make_scratch() -> Path:
    return Path(tempfile.mkdtemp(prefix="numflake-")).resolve()


def read_plain_file(path: Path, limit: int, start: int = 0) -> bytes | None:
    """Some of its bytes. None where it is missing, or tested code has put a link or a pipe there."""
    with (
        contextlib.suppress(OSError),
        open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file,
    ):
        if stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            file.seek(start)
            return file.read(limit)
    return None


def walk_files(root: Path) -> Iterator[tuple[str, os.stat_result]]:
    """Every file and link, by its path from the root."""
    pending = [""]
    while pending:
        folder = pending.pop()
        with contextlib.suppress(OSError), os.scandir(root / folder) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    pending.append(f"{folder}{entry.name}/")
                else:
                    yield folder + entry.name, entry.stat(follow_symlinks=False)


def copy_tree(source: Path, target: Path, *, share: bool = False) -> None:
    """With `share`, files are hard links: quick, but only for trees that nothing will write to."""

    def copy(file: str, copied: str) -> None:
        # Reading a pipe that a build left behind would block for ever.
        if stat.S_ISREG(os.lstat(file).st_mode):
            (os.link if share else shutil.copy2)(file, copied)

    shutil.copytree(source, target, symlinks=True, copy_function=copy)


def remove_tree(root: Path) -> None:
    with contextlib.suppress(RecursionError):
        shutil.rmtree(root, ignore_errors=True)
    if os.path.lexists(root):
        # It holds read-only folders, as Go's module cache does, or is deeper than Python can recurse.
        for command in (["chmod", "-R", "u+rwX"], ["rm", "-rf"]):
            subprocess.run([*command, root], env={"PATH": os.defpath}, capture_output=True)
