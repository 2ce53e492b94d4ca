from dataclasses import replace

import pytest

from analyzers.fixes.patches import unified_diff
from analyzers.investigations import Cause
from analyzers.quarantine.file import PATH
from bot.cli.patch_file import PatchFile
from bot.views.fix_text import fix_text
from gpu_runner.investigation.workdir import apply_fix
from tests.support.reports import investigated
from tests.support.workspaces import Origin

ENTRY = """\
[[entry]]
test = "test_ops.py::test_a"
cause = "rounding"
rate = 0.1
largest = {}
expires = 2030-01-01
kind = "other"
signature = "aaaaaaaaaaaa"
"""


def fixing(name, before, after):
    patch = unified_diff({"test_ops.py": before}, {"test_ops.py": after})
    found = investigated(Cause.TOLERANCE, patch=patch).investigation
    # Wrapped, these start lines as a diff or a mail would.
    explanation = " ".join(f"{'x' * 72} {start}" for start in ("--- a/µ", "From me", "diff -u"))
    return fix_text(replace(found, test=f"test_ops.py::{name}", explanation=explanation))


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("applied", [False, True])
def test_git_am_takes_neighbouring_patches_from_a_subfolder(tmp_path, line_end, applied):
    origin, source = Origin(tmp_path / "project"), line_end.join(["a = 1", "", "b = 1  # µ", ""])
    file = origin.path / "python" / "test_ops.py"
    file.parent.mkdir()
    file.write_bytes(source.encode())
    origin.commit({PATH: f"# Ours.\n{ENTRY}"})
    commits = PatchFile(tmp_path / "fix.patch", file.parent)

    for name in "ab":
        now = file.read_bytes().decode()
        text = fixing(f"test_{name}", now, now.replace(f"{name} = 1", f"{name} = 2{line_end}{name} += 1"))
        commits.add(text)
        if applied:
            apply_fix(file.parent, text.fix)
    commits.add(fixing("test_c", source, source.replace("a = 1", "a = 3")))
    said = commits.write()

    origin.git("checkout", ".")
    origin.git("am", tmp_path / "fix.patch")
    assert file.read_bytes().decode() == line_end.join(["a = 2", "a += 1", "", "b = 2", "b += 1  # µ", ""])
    assert (origin.path / PATH).read_text() == "# Ours.\n"
    assert origin.git("log", "-2", "--format=%s").splitlines() == ["Fix test_b", "Fix test_a"]
    message = origin.git("log", "-1", "--format=%b")
    assert all(words in message for words in ("10 of 1,000", "--- a/µ", "diff -u", "- It held.", "--seed 0"))
    assert said[1].startswith("Left out test_ops.py::test_c")


def test_with_no_proven_patch_an_earlier_file_is_emptied(tmp_path):
    (tmp_path / "fix.patch").write_text("stale")
    commits, text = PatchFile(tmp_path / "fix.patch", tmp_path), fixing("test_a", "a\n", "b\n")
    (tmp_path / "test_ops.py").write_text("a\n")

    commits.add(replace(text, fix=replace(text.fix, proven=False)))

    assert "no proven patch" in commits.write()[0]
    assert (tmp_path / "fix.patch").read_text() == ""
