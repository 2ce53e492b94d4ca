import pytest

from analyzers.fixes.patches import unified_diff
from analyzers.patch_check import MAX_BYTES, PatchRefused, checked_paths, checked_texts


def edit(path="tests/test_a.py", after="b\n"):
    return unified_diff({path: "a\n"}, {path: after})


@pytest.mark.parametrize(
    "path", ["test_a.py", "pkg/a_test.py", "conftest.py", "pkg/tests/helpers.py", "unit_tests/my data.py"]
)
def test_an_edit_to_a_test_file_passes(path):
    assert checked_paths(edit(path), "python") == {path: f"python/{path}"}
    assert checked_texts(edit(path, "b"), {path: b"a\n"}) == {path: "b"}


@pytest.mark.parametrize(
    "path",
    [
        ".github/workflows/ci.yml",
        ".github/tests/test_a.py",
        "tests/../.github/test_a.py",
        "../test_a.py",
        "/tests/test_a.py",
        "tests\\..\\test_a.py",
        "tests/data.txt",
        "pkg/testing.py",
        "pkg/latest.py",
        "contests/a.py",
        "setup.py",
    ],
)
def test_any_other_file_is_refused(path):
    with pytest.raises(PatchRefused, match="not a test file"):
        checked_paths(edit(path), ".")


@pytest.mark.parametrize(
    ("patch", "words"),
    [
        ("", "does more"),
        (f"diff --git a/t b/t\nold mode 100644\nnew mode 100755\n{edit()}", "does more"),
        (f"diff --git a/t b/t\nindex 1..2 120000\n{edit()}", "does more"),
        (f"{edit()}diff --git a/t b/u\nrename from t\nrename to u\n", "does more"),
        (edit().replace("--- a/tests/test_a.py", "--- /dev/null"), "does more"),
        (edit().replace("+++ b/tests/test_a.py", "+++ /dev/null"), "does more"),
        (edit().replace("+++ b/tests/test_a.py", "+++ b/setup.py"), "does more"),
        (edit() + "--- setup.py\n+++ setup.py\n@@ -1 +1 @@\n-a\n+b\n", "does more"),
        (edit() + edit("tests/./test_a.py"), "twice"),
        (edit(after="b\u202e\n"), "cannot see"),
        (edit(after="b" * MAX_BYTES), "over the limit of 16 KB"),
        ("".join(edit(f"test_{number}.py") for number in range(11)), "over 10 files"),
    ],
)
def test_anything_but_a_small_visible_edit_is_refused(patch, words):
    with pytest.raises(PatchRefused, match=words):
        checked_paths(patch, ".")


def test_a_patch_for_other_text_is_refused():
    with pytest.raises(PatchRefused, match="does not apply"):
        checked_texts(edit(), {"tests/test_a.py": b"c\n"})
