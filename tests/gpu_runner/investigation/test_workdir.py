import errno
import os

import pytest

from analyzers.errors import InputError
from analyzers.fixes.patches import unified_diff
from analyzers.investigations import Fix
from gpu_runner.investigation.workdir import apply_fix, line_length

OLD, NEW = dict.fromkeys(("a.py", "b.py"), "old\n"), dict.fromkeys(("a.py", "b.py"), "new\n")
FIX = Fix("relative_tolerance", "", "", unified_diff(OLD, NEW), True)


@pytest.fixture
def folder(tmp_path):
    for name, text in OLD.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_a_patch_is_applied_and_modes_stay(folder):
    (folder / "a.py").chmod(0o751)
    assert apply_fix(folder, FIX) == "Applied the patch to a.py, b.py."
    assert contents(folder) == NEW
    assert (folder / "a.py").stat().st_mode & 0o777 == 0o751


@pytest.mark.parametrize(("function", "failing_call"), [("fsync", 4), ("replace", 2)])
def test_a_failure_on_the_last_file_leaves_every_file_as_it_was(folder, monkeypatch, function, failing_call):
    real, calls = getattr(os, function), []

    def full_disk(*arguments):
        calls.append(arguments)
        if len(calls) == failing_call:
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(*arguments)

    monkeypatch.setattr(os, function, full_disk)
    with pytest.raises(InputError, match="No space left"):
        apply_fix(folder, FIX)
    assert contents(folder) == OLD


def test_no_patch_goes_through_a_link(folder):
    (folder / "b.py").rename(folder / "c.py")
    (folder / "b.py").symlink_to("c.py")
    assert apply_fix(folder, FIX).startswith("Nothing applied")
    assert set(contents(folder).values()) == {"old\n"}


@pytest.mark.parametrize(
    ("name", "text", "limit"),
    [
        ("pyproject.toml", "[tool.isort]\nline_length = 70\n[tool.ruff]\nline-length = 100\n", 100),
        ("pyproject.toml", "[tool.black]\n", 88),
        ("ruff.toml", "line-length = 120\n", 120),
        ("setup.cfg", "[flake8]\r\nmax-line-length = 99\r\n", 99),
        (".editorconfig", "[*.md]\nmax_line_length = 72\n[*.{py,pyi}]\nmax_line_length = 90\n", 90),
        ("tox.ini", "[flake8\nmax-line-length = wide", None),
    ],
)
def test_the_line_length_comes_from_the_project_s_settings(tmp_path, name, text, limit):
    (tmp_path / name).write_bytes(text.encode())
    assert line_length(tmp_path) == limit
