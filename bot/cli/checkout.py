"""The quarantine file of the repository that a command runs in."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from analyzers.errors import InputError
from analyzers.quarantine.entries import Entry
from analyzers.quarantine.file import MAX_BYTES, PATH, parse_quarantine
from analyzers.reports.node_ids import is_named
from analyzers.reports.read import triage_paths
from bot.common.folders import repository_root

MAX_SOURCE_BYTES = 8 << 20


def _is_report(target: str) -> bool:
    return (
        target == "-"
        or target.lower().endswith((".xml", ".zip", ".gz", ".log", ".txt"))
        or os.path.isdir(target)
    )


@dataclass(frozen=True)
class Checkout:
    root: Path

    @classmethod
    def here(cls) -> "Checkout":
        return cls(repository_root(Path.cwd()))

    @property
    def file(self) -> Path:
        return self.root / PATH

    def content(self) -> bytes:
        try:
            with self.file.open("rb") as file:
                return file.read(MAX_BYTES + 1)
        except FileNotFoundError:
            return b""
        except OSError as error:
            raise InputError(f"Cannot read {self.file} ({error.strerror}): check its permissions.") from error

    def entries(self) -> list[Entry]:
        return parse_quarantine(self.content())

    def replace_entries(self, name: str, entries: Sequence[Entry]) -> None:
        # Late, since `gate` never writes.
        from analyzers.quarantine.editing import with_entries

        content, target = with_entries(self.content(), name, entries), self.file.resolve()
        draft = target.with_name(f".{target.name}.{os.getpid()}")
        try:
            target.parent.mkdir(exist_ok=True)
            draft.write_bytes(content)
            draft.replace(target)
        except OSError as error:
            raise InputError(f"Cannot write {self.file} ({error.strerror}), so it is as it was.") from error
        finally:
            draft.unlink(missing_ok=True)

    def quarantined_among(self, targets: Sequence[str]) -> list[str]:
        """By their names alone, since a quarantined test may no longer exist."""
        names = list(dict.fromkeys(entry.name for entry in self.entries()))
        chosen: list[str] = []
        for target in targets:
            if _is_report(target):
                failed = {failure.case.full for failure in triage_paths([target]).failures}
                matching = [name for name in names if name in failed]
            else:
                matching = [name for name in names if is_named(name, target)]
            if not matching:
                raise InputError(f"`{PATH}` has no entry for {target}, so nothing was removed.")
            chosen += matching
        return list(dict.fromkeys(chosen))

    def read_source(self, path: str) -> str | None:
        """pytest prints a path from the folder that it ran in."""
        for file in (folder / path for folder in (Path.cwd(), self.root) if path.endswith(".py")):
            with suppress(OSError, ValueError):
                if file.is_file() and file.stat().st_size <= MAX_SOURCE_BYTES:
                    return file.read_text("utf-8-sig", errors="replace")
        return None
