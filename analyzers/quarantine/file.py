"""Reading the quarantine file. One mistake refuses all of it, and names its line."""

import difflib
import json
import math
import re
import tomllib
from collections.abc import Callable
from datetime import date
from typing import Any

from analyzers.errors import InputError
from analyzers.failures.model import Kind
from analyzers.quarantine.entries import EXCUSABLE, Entry
from analyzers.quarantine.sizes import MEASURES
from analyzers.words import printable

PATH = ".github/numflake-quarantine.toml"
TABLE = "entry"
MAX_BYTES = 512 * 1024


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _is_digest(value: object) -> bool:
    return isinstance(value, str) and bool(re.fullmatch("[0-9a-f]{12}", value))


def _is_size(value: Any) -> bool:
    return type(value) in (int, float) and 0 <= value < math.inf


def _are_sizes(value: object) -> bool:
    return isinstance(value, dict) and value.keys() <= MEASURES.keys() and all(map(_is_size, value.values()))


_DIGEST = (_is_digest, "the 12 digits and letters that `numflake quarantine` wrote, in quotes")
# In the order in which they are written.
KEYS: dict[str, tuple[Callable[[Any], bool], str]] = {
    "test": (_is_text, "a test's name in quotes"),
    "cause": (_is_text, "some words in quotes"),
    "rate": (lambda value: _is_size(value) and 0 < value <= 1, "a number above 0 and at most 1"),
    "largest": (_are_sizes, f"a table of finite sizes, each one of {', '.join(MEASURES)}"),
    "expires": (lambda value: type(value) is date, "a date without quotes, such as 2030-01-31"),
    "kind": (lambda value: value in EXCUSABLE, " or ".join(f'"{kind}"' for kind in EXCUSABLE)),
    "signature": _DIGEST,
    "lineage": _DIGEST,
}
_OPTIONAL = ("lineage",)


def decode(content: bytes) -> str:
    return re.sub(r"\r+\n?", "\n", content.decode(json.detect_encoding(content), errors="replace"))


def parse_quarantine(content: bytes) -> list[Entry]:
    if len(content) > MAX_BYTES:
        raise InputError(f"`{PATH}` is over {MAX_BYTES // 1024} KB, so it excuses nothing: shorten it.")
    text = decode(content)
    lines = text.rstrip("\n").split("\n")
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        place = re.search(r"at line (\d+)", str(error))
        reason = printable(str(error).partition(" (at ")[0])[:200]
        raise _mistake(
            int(place[1]) if place else len(lines), f"this is not valid TOML ({reason})"
        ) from error
    tables = document.pop(TABLE, [])
    if document or not (isinstance(tables, list) and all(isinstance(table, dict) for table in tables)):
        line = _line_of(next(iter(document), TABLE), lines, 1)
        raise _mistake(line, f"each entry must start with `[[{TABLE}]]`, and nothing else belongs here")
    header = re.compile(rf"""\s*\[\[\s*["']?{TABLE}["']?\s*\]\]""")
    starts = [number for number, line in enumerate(lines, 1) if header.match(line)]
    # An array of inline tables has no headers.
    starts += [_line_of(TABLE, lines, 1)] * (len(tables) - len(starts))
    return [_entry(table, lines, start) for table, start in zip(tables, starts, strict=False)]


def _entry(table: dict[str, Any], lines: list[str], start: int) -> Entry:
    for key, value in table.items():
        if key not in KEYS:
            [nearest] = difflib.get_close_matches(key[:60].lower(), KEYS, n=1, cutoff=0)
            problem = f"`{printable(key)[:60]}` is not a key (the nearest is `{nearest}`)"
            raise _mistake(_line_of(key, lines, start), problem)
        is_valid, wanted = KEYS[key]
        if not is_valid(value):
            raise _mistake(_line_of(key, lines, start), f"`{key}` must be {wanted}")
    if missing := [key for key in KEYS if key not in table and key not in _OPTIONAL]:
        raise _mistake(start, f"this entry lacks `{missing[0]}`, which `numflake quarantine TEST` writes")
    values: dict[str, Any] = table | {"kind": Kind(table["kind"])}
    return Entry(**values)


def _line_of(key: str, lines: list[str], start: int) -> int:
    """tomllib keeps no places, so this finds the key's first use from a line on."""
    opening = re.compile(rf"""[\s\[]*(?:{TABLE}\.)?["']?{re.escape(key)}["']?\s*[=.\]]""")
    return next(
        (number for number, line in enumerate(lines[start - 1 :], start) if opening.match(line)), start
    )


def _mistake(line: int, problem: str) -> InputError:
    return InputError(f"`{PATH}`, line {line}: {problem}. Until that is mended, the file excuses nothing.")
