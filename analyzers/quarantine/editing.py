"""Changing the quarantine file, and keeping people's comments, order and line ends."""

import json
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

import tomlkit
from tomlkit.items import AoT, Comment, Table

from analyzers.errors import InputError
from analyzers.quarantine.entries import Entry
from analyzers.quarantine.file import KEYS, PATH, TABLE, decode, parse_quarantine
from analyzers.quarantine.sizes import COUNTS

HEADING = """\
# Known flakes. `numflake gate` excuses a failure only at the same check, up to the sizes in `largest`,
# and until `expires`. `numflake quarantine TEST` adds or renews an entry, and `--remove` drops it.
"""


def with_entries(content: bytes | None, name: str, entries: Sequence[Entry] = ()) -> bytes:
    """The file, with these as the only entries of the test that a report calls `name`.

    An old entry is renewed where it stands. Raises InputError for a file with a mistake.
    """
    before = parse_quarantine(content := content or HEADING.encode())
    document = tomlkit.parse(decode(content).removesuffix("\n") + "\n")
    tables = document.get(TABLE, tomlkit.aot())
    if not isinstance(tables, AoT):
        raise InputError(f"In `{PATH}`, start each entry with `[[{TABLE}]]`, so that it can be edited.")
    own = [index for index, entry in enumerate(before) if entry.name == name]
    for index, entry in zip(own, entries, strict=False):
        _fill(tables[index], entry)
    tail = ""
    for index in reversed(own[len(entries) :]):
        comments = _comments_around(tables[index])
        del tables[index]
        if index < len(tables):
            tables[index].trivia.indent = comments + tables[index].trivia.indent
        else:
            tail = comments + tail
    if not tables:
        document.pop(TABLE, None)
    text = document.as_string() + tail
    for entry in entries[len(own) :]:
        text = f"{text.rstrip()}\n\n[[{TABLE}]]\n{_fill(tomlkit.table(), entry).as_string()}"
    text = text.strip("\n") + "\n"
    encoding = json.detect_encoding(content)
    return text.replace("\n", "\r\n" if b"\r" in content else "\n").encode(encoding)


def _fill(table: Table, entry: Entry) -> Table:
    largest = tomlkit.inline_table()
    largest.update(
        {
            name: int(size) if name in COUNTS and size % 1 == 0 else size
            for name, size in entry.largest.items()
        }
    )
    values: dict[str, Any] = vars(entry) | {"kind": entry.kind.value, "largest": largest}
    for key in KEYS:
        if values[key] is None:
            table.pop(key, None)
        elif table.get(key) != values[key]:
            table[key] = values[key]
    return table


def _comments_around(table: Table) -> str:
    """tomlkit files the comments above an entry under the one before it, so they must outlive that one."""
    trailing = [item for _, item in takewhile(lambda pair: pair[0] is None, reversed(table.value.body))][::-1]
    kept = any(isinstance(item, Comment) for item in trailing)
    return "".join(item.as_string() for item in trailing).lstrip("\n") if kept else ""
