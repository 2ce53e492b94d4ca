"""Joins several changes of the same files, each of which was made against the files as they are."""

import difflib
from collections.abc import Iterable

from analyzers.fixes.patches import Texts

# The lines that are replaced, and what takes their place.
Hunk = tuple[int, int, tuple[str, ...]]


class Merger:
    def __init__(self, original: Texts) -> None:
        self.original = original
        self._hunks: dict[str, set[Hunk]] = {}

    def add(self, texts: Texts) -> bool:
        """False, and nothing is added, where it changes a line that an earlier one changed otherwise."""
        new = {path: set(_hunks(self.original[path], text)) for path, text in texts.items()}
        for path, hunks in new.items():
            if any(_clash(ours, theirs) for ours in hunks for theirs in self._hunks.get(path, ())):
                return False
        for path, hunks in new.items():
            self._hunks.setdefault(path, set()).update(hunks)
        return True

    @property
    def texts(self) -> Texts:
        merged = {}
        for path, hunks in self._hunks.items():
            lines = self.original[path].splitlines(keepends=True)
            for start, end, new in sorted(hunks, reverse=True):
                lines[start:end] = new
            merged[path] = "".join(lines)
        return merged


def _hunks(before: str, after: str) -> Iterable[Hunk]:
    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    for tag, start, end, new_start, new_end in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if tag != "equal":
            yield start, end, tuple(new[new_start:new_end])


def _clash(ours: Hunk, theirs: Hunk) -> bool:
    return ours != theirs and (ours[0] == theirs[0] or (ours[0] < theirs[1] and theirs[0] < ours[1]))
