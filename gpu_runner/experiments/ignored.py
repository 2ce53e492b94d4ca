"""What git ignores. Git is not asked, as it would obey the settings of a tree that tested code can write."""

import os
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from gpu_runner.trees import read_plain_file

_MOST_BYTES = 1 << 16
_MOST_INDEX_BYTES = 64 << 20


@dataclass(frozen=True)
class Ignored:
    root: Path
    # Git's list of tracked files, which no rule ignores.
    index: bytes
    # Each pattern with its folder. The last that matches decides.
    rules: tuple[tuple[Path, str], ...] = ()
    is_all: bool = False

    @classmethod
    def at(cls, root: Path) -> "Ignored":
        index = read_plain_file(root / ".git/index", _MOST_INDEX_BYTES) or b""
        return cls(root, index, _rules(root, ".git/info/exclude") + _rules(root, ".gitignore"))

    def within(self, folder: Path) -> "Ignored":
        rules = self.rules + _rules(folder, ".gitignore")
        return replace(self, rules=rules, is_all=self._matches(folder, is_folder=True))

    def covers(self, path: Path, is_folder: bool) -> bool:
        entry = os.fsencode(path.relative_to(self.root)) + (b"/" if is_folder else b"\0")
        return self._matches(path, is_folder) and not _is_listed(entry, self.index)

    def _matches(self, path: Path, is_folder: bool) -> bool:
        if self.is_all:
            return True
        for folder, rule in reversed(self.rules):
            pattern = rule.removeprefix("!").rstrip("/")
            if rule.endswith("/") and not is_folder:
                continue
            if (
                _fits(pattern, path.relative_to(folder).parts)
                if "/" in pattern
                else fnmatchcase(path.name, pattern)
            ):
                return not rule.startswith("!")
        return False


def _rules(folder: Path, name: str) -> tuple[tuple[Path, str], ...]:
    lines = (read_plain_file(folder / name, _MOST_BYTES) or b"").decode(errors="replace").splitlines()
    return tuple((folder, line.strip()) for line in lines if line.strip() and not line.startswith("#"))


def _fits(pattern: str, parts: tuple[str, ...]) -> bool:
    # How many of the parts the pattern so far can stand for.
    reached = {0}
    steps = pattern.strip("/").removesuffix("**").split("/")
    for step in (step or "*" for step in steps):
        if step == "**":
            reached = set(range(min(reached, default=len(parts) + 1), len(parts) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(parts) and fnmatchcase(parts[at], step)}
    return len(parts) in reached


def _is_listed(entry: bytes, index: bytes) -> bool:
    """A name in the index follows its length, whose first byte is zero; the end of a longer name does not."""
    at = index.find(entry)
    while at >= 0 and index[at - 2] != 0:
        at = index.find(entry, at + 1)
    return at >= 0
