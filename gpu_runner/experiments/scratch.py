"""The project's files: read from the working tree, and built again in a scratch copy.

Tested code can write to both, so no link is followed, and no path that it names is believed.
"""

import os
import shutil
import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from analyzers.fixes.languages import language_of
from gpu_runner.experiments.ignored import Ignored
from gpu_runner.trees import make_scratch, remove_tree
from gpu_runner.trials.subject import Launch, Launcher, Subject

MAX_SOURCE_BYTES = 1 << 20
# A larger file is data or a binary, and is linked to.
MAX_COPIED_BYTES = 8 << 20
_LEFT_OUT = {".git", ".hg", "node_modules", ".tox", ".nox", ".mypy_cache", ".pytest_cache"}
_BUILT = (".o", ".so", ".dylib")


def inside(root: Path, path: Path) -> Path | None:
    """The real path, if it is under `root`."""
    try:
        real = path.resolve()
    except (OSError, ValueError, RuntimeError):
        return None
    return real if real.is_relative_to(root.resolve()) else None


def read_sources(root: Path, cwd: Path, paths: Iterable[str]) -> dict[str, str]:
    """The source files among `paths` that lie in the project, with the conftest files above them."""
    conftests = [
        str(folder / "conftest.py") for path in paths if path.endswith(".py") for folder in Path(path).parents
    ]
    texts = {}
    for path in dict.fromkeys([*paths, *conftests]):
        real = inside(root, cwd / path)
        is_source = path.endswith(".py") or language_of(path)
        if real is None or not is_source or os.path.relpath(real, cwd.resolve()) != path:
            continue
        try:
            status = real.stat()
            if stat.S_ISREG(status.st_mode) and status.st_size <= MAX_SOURCE_BYTES:
                texts[path] = real.read_bytes().decode()
        except (OSError, UnicodeDecodeError):
            continue
    return texts


@dataclass(frozen=True)
class _WithFolder:
    """Makes the scratch folder reachable under a launcher that is a sandbox."""

    launcher: Launcher
    folder: Path

    def prepare(self, launch: Launch) -> tuple[list[str], dict[str, str]]:
        return self.launcher.prepare(replace(launch, writable=(*launch.writable, self.folder)))


@dataclass(frozen=True)
class Scratch:
    folder: Path
    root: Path
    # The same test, in the copy.
    subject: Subject
    # Whether compiled files were left behind, to be built again.
    dropped_builds: bool

    def foreign_modules(self, origins: Mapping[str, str], original: Path) -> list[str]:
        """The modules that still came from the working tree, though the copy has them."""
        paths = {name: inside(original, Path(file)) for name, file in origins.items()}
        root = original.resolve()
        return [
            name
            for name, path in paths.items()
            if path and os.path.lexists(self.root / path.relative_to(root)) and not is_installed(path)
        ]


@contextmanager
def scratch_copy(
    subject: Subject, root: Path, origins: Mapping[str, str], without_builds: bool = False
) -> Iterator[Scratch]:
    """`origins` says where the project's modules were loaded from, so that the copy's can come first."""
    folder, root = make_scratch(), root.resolve()
    try:
        copy = folder / "tree" / (root.name or "root")
        loaded = filter(None, (inside(root, Path(file)) for file in origins.values()))
        needed = {up for path in (*loaded, subject.cwd.resolve()) for up in (path, *path.parents)}
        dropped = _copy(root, copy, folder, without_builds, Ignored.at(root), needed)
        (folder / "tmp").mkdir()

        def moved(text: str) -> str:
            if text == str(root):
                return str(copy)
            return text if is_installed(Path(text)) else text.replace(f"{root}{os.sep}", f"{copy}{os.sep}")

        probe = Launch((subject.python,), subject.cwd, subject.env)
        inherited = subject.launcher.prepare(probe)[1].get("PYTHONPATH", "").split(os.pathsep)
        # An editable install points at the working tree, wherever pytest starts.
        entries = [*filter(None, inherited), *_import_roots(root, origins)]
        env = {name: moved(value) for name, value in subject.env.items()}
        env |= {
            "PYTHONPATH": os.pathsep.join(dict.fromkeys(map(moved, entries))),
            "TMPDIR": str(folder / "tmp"),
        }
        there = replace(
            subject,
            test=moved(subject.test),
            cwd=copy / subject.cwd.resolve().relative_to(root),
            pytest_args=tuple(map(moved, subject.pytest_args)),
            command=subject.command and moved(subject.command),
            env=env,
            launcher=_WithFolder(subject.launcher, folder),
        )
        yield Scratch(folder, copy, there, dropped)
    finally:
        remove_tree(folder)


def is_installed(path: Path) -> bool:
    return any(part.endswith("-packages") for part in path.parts)


def _import_roots(root: Path, origins: Mapping[str, str]) -> Iterator[str]:
    for name, file in origins.items():
        path = inside(root, Path(file))
        if path and not is_installed(path):
            depth = name.count(".") + (path.stem == "__init__")
            if depth < len(path.parents) and path.parents[depth].is_relative_to(root):
                yield str(path.parents[depth])


def _copy(
    source: Path, target: Path, scratch: Path, without_builds: bool, ignored: Ignored, needed: set[Path]
) -> bool:
    """What git ignores is copied only if `needed`. Returns whether a compiled file was left out."""
    dropped = False
    target.mkdir(parents=True)
    try:
        entries = list(os.scandir(source))
    except OSError:
        return False
    for entry in entries:
        path, new = Path(entry.path), target / entry.name
        # Bytecode saves time, but pytest's own keeps the path that it was made at.
        is_pytests = entry.name.endswith(".pyc") and "-pytest-" in entry.name
        if entry.name in _LEFT_OUT or is_pytests or path == scratch:
            continue
        is_folder = entry.is_dir(follow_symlinks=False)
        is_built = entry.name.endswith(_BUILT) or entry.name == "CMakeCache.txt"
        if is_folder and (os.path.lexists(path / "pyvenv.cfg") or os.path.lexists(path / "conda-meta")):
            new.symlink_to(path)
        elif without_builds and is_built and entry.is_file(follow_symlinks=False):
            dropped = True
        # A library that ctypes loads is no module, so it is never seen to be needed.
        elif path not in needed and not is_built and ignored.covers(path, is_folder):
            continue
        elif entry.is_symlink():
            new.symlink_to(os.readlink(path))
        elif is_folder:
            dropped |= _copy(path, new, scratch, without_builds, ignored.within(path), needed)
        elif entry.is_file() and os.access(path, os.R_OK):
            if entry.stat().st_size > MAX_COPIED_BYTES and not without_builds:
                new.symlink_to(path)
            else:
                shutil.copy2(path, new, follow_symlinks=False)
    return dropped
