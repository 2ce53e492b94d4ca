"""The user's own working files, for a local investigation."""

import errno
import os
import re
import stat
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from analyzers.errors import InputError
from analyzers.fixes.patches import PatchDoesNotApply, apply_patch, patched_paths
from analyzers.investigations import Fix
from gpu_runner.experiments.scratch import MAX_SOURCE_BYTES, read_sources
from gpu_runner.trees import read_plain_file

_MARKERS = ("pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini", "setup.py", ".git")
# The files that may set a line length, the formatter's first, each with the sections that do.
_SETTINGS = {
    **dict.fromkeys((".ruff.toml", "ruff.toml"), r"|(lint\.)?pycodestyle"),
    "pyproject.toml": r"tool\.(ruff(\.lint)?(\.pycodestyle)?|black|pyink|flake8)",
    **dict.fromkeys((".flake8", "setup.cfg", "tox.ini"), "flake8|pycodestyle|pep8"),
    ".editorconfig": r"\*|.*\bpy\b.*",
}
_SECTION = re.compile(r"^\[(.{1,200})\][ \t\r]*$", re.MULTILINE)
_LIMIT = re.compile(r"^[ \t]*(?:max[-_])?line[-_]length[ \t]*[=:][ \t]*([4-9]\d|[1-9]\d\d)\b", re.MULTILINE)


def project_root(cwd: Path) -> Path:
    """The nearest folder that looks like a project's top, so that a copy has more than the tests."""
    for folder in (cwd, *cwd.parents):
        if folder in (Path.home(), Path(cwd.anchor)):
            break
        if any((folder / marker).exists() for marker in _MARKERS):
            return folder
    return cwd


def line_length(root: Path) -> int | None:
    """The limit that the project's formatter or linter sets."""
    texts = {
        name: (read_plain_file(root / name, MAX_SOURCE_BYTES) or b"").decode(errors="replace")
        for name in _SETTINGS
    }
    for name, sections in _SETTINGS.items():
        parts = ["", *_SECTION.split(texts[name])]
        for section, body in zip(parts[::2], parts[1::2], strict=True):
            if re.fullmatch(sections, section) and (limit := _LIMIT.search(body)):
                return int(limit[1])
    # black's and ruff's default.
    return 88 if re.search(r"^\[tool\.(black|ruff)\b", texts["pyproject.toml"], re.MULTILINE) else None


def apply_fix(cwd: Path, fix: Fix | None) -> str:
    """Write a proven patch, whole or not at all. Returns a sentence on what was done."""
    if fix is None or fix.patch is None or not fix.proven:
        return "Nothing applied: there is no proven patch."
    try:
        texts = apply_patch(read_sources(cwd, cwd, patched_paths(fix.patch)), fix.patch)
    except PatchDoesNotApply as error:
        return f"Nothing applied: {error} is not here as it was when the patch was proven."
    try:
        _replace_all({cwd / path: text.encode() for path, text in texts.items()})
    except OSError as error:
        raise InputError(
            f"Cannot write {', '.join(texts)} ({error.strerror}), so nothing was applied;"
            " mend that, then apply the patch with `git apply`."
        ) from error
    return f"Applied the patch to {', '.join(texts)}."


def _replace_all(contents: Mapping[Path, bytes]) -> None:
    """All that takes room is written first, the way back included, so that only renames remain."""
    with ExitStack() as cleanup:

        def beside(path: Path, content: bytes) -> Path:
            handle, name = tempfile.mkstemp(prefix=".numflake-", dir=path.parent)
            cleanup.callback(Path(name).unlink, missing_ok=True)
            with open(handle, "wb") as file:
                file.write(content)
                file.flush()
                status = path.lstat()
                with suppress(PermissionError):
                    os.fchown(handle, status.st_uid, status.st_gid)
                os.fchmod(handle, stat.S_IMODE(status.st_mode))
                os.fsync(handle)
            return Path(name)

        # A rename would go through where a write is forbidden.
        if not all(os.access(path, os.W_OK) for path in contents):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        versions = {
            path: (beside(path, path.read_bytes()), beside(path, new)) for path, new in contents.items()
        }
        with ExitStack() as undo:
            for path, (old, new) in versions.items():
                new.replace(path)
                undo.callback(old.replace, path)
            undo.pop_all()
