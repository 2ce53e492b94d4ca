"""The user's own working files, for a local investigation."""

from pathlib import Path

from analyzers.fixes.patches import PatchDoesNotApply, apply_patch, patched_paths
from analyzers.investigations import Fix
from gpu_runner.investigation.scratch import read_sources

_MARKERS = ("pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini", "setup.py", ".git")


def project_root(cwd: Path) -> Path:
    """The nearest folder that looks like a project's top, so that a copy has more than the tests."""
    for folder in (cwd, *cwd.parents):
        if folder in (Path.home(), Path(cwd.anchor)):
            break
        if any((folder / marker).exists() for marker in _MARKERS):
            return folder
    return cwd


def line_length(root: Path) -> int | None:
    return None


def apply_fix(cwd: Path, fix: Fix | None) -> str:
    """Write a proven patch, whole or not at all. Returns a sentence on what was done."""
    if fix is None or fix.patch is None or not fix.proven:
        return "Nothing applied: there is no proven patch."
    try:
        texts = apply_patch(read_sources(cwd, cwd, patched_paths(fix.patch)), fix.patch)
        for path, text in texts.items():
            (cwd / path).write_bytes(text.encode())
    except PatchDoesNotApply as error:
        return f"Nothing applied: {error} is not here as it was when the patch was proven."
    except OSError as error:
        return f"Not applied: cannot write {error.filename}: {error.strerror}."
    return f"Applied the patch to {', '.join(texts)}."
