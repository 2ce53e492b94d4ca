"""The service's own check of a patch, which comes from a machine that ran untrusted code."""

import posixpath
import re

from analyzers.fixes.patches import PatchDoesNotApply, Texts, apply_patch, patched_paths
from analyzers.words import INVISIBLE, printable

MAX_BYTES = 16 * 1024
MAX_FILES = 10

_LINE = r"[ +-].*\n(?:\\ No newline at end of file\n)?"
_HUNK = re.compile(r"@@ -\d{1,9}(?:,(\d{1,9}))? \+\d{1,9}(?:,(\d{1,9}))? @@.*\n")
# Past git's two usual lines, any other header makes, moves or links a file, or sets its mode.
_FILE = re.compile(r"(?:diff --git .*\n(?:index \w+\.\.\w+(?: 100\d+)?\n)?)?--- a/(.+?)\t?\n\+\+\+ b/\1\t?\n")
_TEST_FILE = re.compile(
    r"(?:^|/)(?:(?:[\w-]+[_-]|unit)?tests?/.+|conftest|tests?|test_[^/]*|[^/]*_tests?)\.py\Z"
)


class PatchRefused(Exception):
    """Its message ends a sentence that starts with "The patch"."""


def checked_paths(patch: str, directory: str) -> dict[str, str]:
    """From each path in the patch, which starts at `directory`, to its path in the repository."""
    if len(patch.encode(errors="replace")) > MAX_BYTES:
        raise PatchRefused(f"is over the limit of {MAX_BYTES // 1024} KB")
    named = _edited_files(patch)
    paths = {path: posixpath.normpath(posixpath.join(directory, path)) for path in named}
    if len(named) > MAX_FILES:
        raise PatchRefused(f"changes over {MAX_FILES} files")
    if len(set(paths.values())) != len(named) or named != patched_paths(patch):
        raise PatchRefused("names a file twice, or in an unclear way")
    for path in paths.values():
        hidden = any(part[:1] in ("", ".") for part in path.split("/"))
        if hidden or "\\" in path or not (path.isprintable() and _TEST_FILE.search(path)):
            raise PatchRefused(f"changes {_quoted(path)}, which is not a test file")
    added = (line.removesuffix("\r") for line in patch.split("\n") if line.startswith("+"))
    if any(map(INVISIBLE.search, added)):
        raise PatchRefused("adds characters that a reviewer cannot see")
    return paths


def _edited_files(patch: str) -> list[str]:
    """Reads the whole patch as git would, so that nothing can hide between its hunks."""
    paths, position, line = [], 0, re.compile(_LINE)
    not_an_edit = PatchRefused("does more than edit the text of existing files")
    while header := _FILE.match(patch, position):
        paths.append(header[1])
        position = header.end()
        while hunk := _HUNK.match(patch, position):
            old, new, position = int(hunk[1] or 1), int(hunk[2] or 1), hunk.end()
            while (old > 0 or new > 0) and (row := line.match(patch, position)):
                old, new, position = old - (row[0][0] != "+"), new - (row[0][0] != "-"), row.end()
            if old or new:
                raise not_an_edit
    if position != len(patch) or not paths:
        raise not_an_edit
    return paths


def checked_texts(patch: str, before: dict[str, bytes | None]) -> Texts:
    """The files after the patch. `before` has None for one that is missing, or is no plain file."""
    texts = {}
    for path, content in before.items():
        if content is None:
            raise PatchRefused(f"changes {_quoted(path)}, which is missing, a link or too large")
        try:
            texts[path] = content.decode()
        except UnicodeDecodeError:
            raise PatchRefused(f"changes {_quoted(path)}, which is not UTF-8") from None
    try:
        after = apply_patch(texts, patch)
    except PatchDoesNotApply as error:
        raise PatchRefused(f"does not apply to {_quoted(str(error))}") from None
    if after == texts:
        raise PatchRefused("changes nothing")
    return after


def _quoted(path: str) -> str:
    return f"`{printable(path).replace('`', '')[:200]}`"
