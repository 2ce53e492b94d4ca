"""Unified diffs between two versions of some files."""

import ast
import difflib
import re
from collections.abc import Iterator, Mapping

from analyzers.fixes.languages import language_of

# A file's path from the working folder, to its text with its own line ends.
Texts = Mapping[str, str]

_HEADER = re.compile(r"^--- a/(.*?)\t?\n\+\+\+ b/.*\n(?=@@ )", re.MULTILINE)
_HUNK = re.compile(r"^@@ -(\d+).*\n", re.MULTILINE)
_NO_NEWLINE = "\n\\ No newline at end of file\n"


class PatchDoesNotApply(Exception):
    """Its message is the file's path."""


def unified_diff(before: Texts, after: Texts) -> str:
    """A plain unified diff. Unlike one with git's own headers, it applies from a repository's subfolder."""
    lines = []
    for path in sorted(after):
        # git needs the tab to find the end of a name with spaces.
        old, new = [f"{side}/{path}" + "\t" * (" " in path) for side in "ab"]
        for line in difflib.unified_diff(_lines(before[path]), _lines(after[path]), old, new):
            lines.append(line if line.endswith("\n") else line + _NO_NEWLINE)
    return "".join(lines)


def patched_paths(patch: str) -> list[str]:
    return _HEADER.findall(patch)


def is_for_compiled_code(patch: str) -> bool:
    """The service opens pull requests for Python test files alone."""
    return any(map(language_of, patched_paths(patch)))


def apply_patch(texts: Texts, patch: str) -> dict[str, str]:
    """Apply a diff made by `unified_diff`, at exactly its lines. The user's machine may have no git."""
    patched = {}
    _, *parts = _HEADER.split(patch)
    for path, body in zip(parts[::2], parts[1::2], strict=True):
        lines = _lines(texts.get(path, ""))
        _, *hunks = _HUNK.split(body)
        for first, hunk in reversed(list(zip(hunks[::2], hunks[1::2], strict=True))):
            rows = [row.removesuffix("\0\n") for row in _lines(hunk.replace(_NO_NEWLINE, "\0\n"))]
            old, new = ([row[1:] for row in rows if row[0] in marks] for marks in (" -", " +"))
            place = slice(int(first) - 1, int(first) - 1 + len(old))
            if lines[place] != old:
                raise PatchDoesNotApply(path)
            lines[place] = new
        patched[path] = "".join(lines)
    return patched


def moved_line(before: str, after: str, line: int) -> int:
    """Where a line is after a patch."""
    for _, start, end, new_start, new_end in difflib.SequenceMatcher(
        None, _lines(before), _lines(after), autojunk=False
    ).get_opcodes():
        if start < line <= end:
            return max(new_end - (end - line), new_start + 1)
    return line


def changed_definitions(before: str, after: str) -> set[str]:
    """The functions and methods that differ, as pytest names them; for other code, its class or ""."""
    try:
        old, new = (set(_definitions(ast.parse(text.encode()).body, "")) for text in (before, after))
    except (SyntaxError, ValueError):
        # The tested project's Python may be newer than this one.
        return {""}
    return {name for name, _ in new - old}


def _definitions(body: list[ast.stmt], owner: str) -> Iterator[tuple[str, str]]:
    for node in body:
        name = "::".join(filter(None, (owner, getattr(node, "name", ""))))
        if isinstance(node, ast.ClassDef):
            yield from ((name, ast.dump(decorator)) for decorator in node.decorator_list)
            yield from _definitions(node.body, name)
        elif not isinstance(node, ast.Import | ast.ImportFrom):
            yield name, ast.dump(node)


def _lines(text: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", text)
