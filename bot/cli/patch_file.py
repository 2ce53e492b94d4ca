"""Proven patches as a mailbox for `git am`: one commit for each, with the reasons as its message."""

import base64
import os
import textwrap
from contextlib import suppress
from pathlib import Path

from analyzers.errors import InputError
from analyzers.fixes.merging import Merger
from analyzers.fixes.patches import PatchDoesNotApply, apply_patch, patched_paths, unified_diff
from analyzers.quarantine.editing import with_entries
from analyzers.quarantine.file import PATH, parse_quarantine
from analyzers.reports.node_ids import report_name
from analyzers.words import plural, printable
from bot.cli.checkout import Checkout
from bot.common.folders import repository_root
from bot.views.fix_text import FixText, title
from gpu_runner.experiments.scratch import read_sources

WIDTH = 72
HEADERS = """\
From 0000000000000000000000000000000000000000 Mon Sep 17 00:00:00 2001
From: numflake <numflake@localhost>
Subject: [PATCH] {subject}
MIME-Version: 1.0
Content-Type: text/plain; charset=UTF-8
Content-Transfer-Encoding: {encoding}

"""


class PatchFile:
    def __init__(self, path: Path, cwd: Path) -> None:
        self._path, self._cwd, self._root = path, cwd, repository_root(cwd)
        self._on_disk: dict[str, str] = {}
        self._merger = Merger(self._on_disk)
        self._quarantine = b""
        with suppress(InputError):
            self._quarantine = Checkout(self._root).content()
        self._mails: list[str] = []
        self._left_out: list[str] = []

    def add(self, text: FixText | None) -> None:
        """Call it while the files are as the patch found them. Each commit goes on from the one before."""
        if not (text and text.fix.proven and text.fix.patch):
            return
        now = read_sources(self._root, self._cwd, patched_paths(text.fix.patch))
        if any(self._on_disk.get(path, source) != source for path, source in now.items()):
            # `--apply` has written the earlier patches.
            self._on_disk.clear()
            self._merger = Merger(self._on_disk)
        self._on_disk |= now
        before = {**self._on_disk, **self._merger.texts}
        try:
            fits = self._merger.add(apply_patch(now, text.fix.patch))
        except PatchDoesNotApply:
            fits = False
        if not fits:
            self._left_out.append(f"Left out {text.test}: its lines are not here, or another patch has them.")
        elif diff := unified_diff(self._from_root(before), self._from_root(dict(self._merger.texts))):
            self._mails.append(_mail(text, diff + self._lift_quarantine(text.test)))

    def _from_root(self, texts: dict[str, str]) -> dict[str, str]:
        """`git am` reads paths from the repository's root, wherever it runs."""
        return {os.path.relpath(self._cwd / path, self._root): text for path, text in texts.items()}

    def _lift_quarantine(self, test: str) -> str:
        with suppress(InputError, UnicodeDecodeError):
            before, name = self._quarantine, report_name(test)
            if any(entry.name == name for entry in parse_quarantine(before)):
                self._quarantine = with_entries(before, name)
                return unified_diff({PATH: before.decode()}, {PATH: self._quarantine.decode()})
        return ""

    def write(self) -> list[str]:
        """Returns what was done."""
        try:
            self._path.write_bytes("".join(self._mails).encode(errors="replace"))
        except OSError as error:
            raise InputError(f"Cannot write {self._path} ({error.strerror}): name another file.") from error
        if not self._mails:
            return [f"There is no proven patch, so {self._path} is empty.", *self._left_out]
        return [f"Wrote {plural(len(self._mails), 'commit')} for `git am {self._path}`.", *self._left_out]


def _mail(text: FixText, diff: str) -> str:
    parts = [*(_wrapped(one) for one in text.paragraphs), "With the change:"]
    parts.append("\n".join(_wrapped(check, "- ") for check in text.fix.proof))
    if text.replay:
        parts += ["To see the failure without the change:", f"    {printable(text.replay)}"]
    body = "\n\n".join(parts) + f"\n---\n{diff}\n"
    # git drops the carriage returns of a plain mail.
    encoded = base64.encodebytes(body.encode(errors="replace")).decode() + "\n" if "\r" in body else None
    headers = HEADERS.format(subject=title("Fix", [text.test]), encoding="base64" if encoded else "8bit")
    return headers + (encoded or body)


def _wrapped(paragraph: str, bullet: str = "") -> str:
    lines = textwrap.wrap(
        printable(paragraph),
        WIDTH,
        initial_indent=bullet,
        subsequent_indent=" " * len(bullet),
        break_long_words=False,
        break_on_hyphens=False,
    )
    # git takes these for the start of the diff, or of the next mail.
    return "\n".join(" " * line.startswith(("---", "diff -", "Index: ", "From ")) + line for line in lines)
