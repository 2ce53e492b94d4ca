"""The text of a view: plain sentences, in which backticks mark code. Each medium escapes it."""

import re
from collections.abc import Iterable, Sequence

from analyzers.words import printable, shorten

MAX_NAME = 120
SHOWN_NAMES = 5
REFERENCE = re.compile(r"(#\d+)")


class Linked(str):
    """Text that is wholly ours, so that `#12` in it may become a link to that pull request or issue."""

    __slots__ = ()


class Urgent(str):
    """Text that a medium should make stand out."""

    __slots__ = ()


def code(text: str, limit: int = MAX_NAME) -> str:
    """Nothing in the text can end its span."""
    line = shorten(printable(text[: 4 * limit]), limit).replace("`", "'")
    return f"`{line or ' '}`"


def commit(sha: str) -> str:
    return code(sha[:7])


def sentences(*parts: object) -> str:
    """Empty parts are left out."""
    return " ".join(str(part) for part in parts if part)


def present(parts: Iterable[object]) -> tuple[str, ...]:
    """The parts that are text, each once."""
    return tuple(dict.fromkeys(part for part in parts if part and isinstance(part, str)))


def listed(items: Sequence[str], most: int = SHOWN_NAMES) -> str:
    """As in "a, b and 3 more"."""
    shown = [*items[:most], *([f"{len(items) - most:,} more"] if len(items) > most else [])]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def naming(lead: str, tests: Sequence[str]) -> str | None:
    """A sentence that ends in a few of the tests' names."""
    names = [*map(code, tests[:SHOWN_NAMES]), *tests[SHOWN_NAMES:]]
    return f"{lead} {listed(names)}." if tests else None


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
