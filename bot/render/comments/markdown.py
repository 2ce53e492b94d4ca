"""Markdown in which text from users and tests stays text: no mention, link, HTML or broken table.

A template escapes every value that is not already `Markdown`, so forgetting a filter is safe.
"""

import html
import re
from collections.abc import Iterable
from functools import cache
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined

from analyzers.words import INVISIBLE, plural, shorten
from bot.views.text import MAX_NAME, REFERENCE, Linked, Urgent

# GitHub refuses a body over 65,536 characters.
MAX_BODY = 60_000
MAX_SENTENCES = 1500
MAX_BLOCK = 4000

# Code spans, and the words that GitHub would turn into a mention, a reference or a link.
CODE_OR_LINK = re.compile(
    r"`([^`]+)`|(?<![^\s`])([^\s`]*(?:@|#\d|://|www\.|\bGH-\d|\b[0-9a-f]{40}\b)[^\s`]*)", re.IGNORECASE
)
PUNCTUATION = re.compile(r"[\\`*\[\]|~$#]|(?<!\w)_|_(?!\w)|^[-+=]")
LIST_NUMBER = re.compile(r"^(\d+)(?=[.)]( |$))")


class Markdown(str):
    """Text that is safe to post as it is."""

    __slots__ = ()


def _one_line(text: str, limit: int) -> str:
    return shorten(" ".join(INVISIBLE.sub("", text[: limit * 4]).split()), limit)


def code(text: str, limit: int = MAX_NAME) -> Markdown:
    line = _one_line(text, limit) or " "
    fence = _fence(line, 1)
    pad = " " if "`" in (line[0], line[-1]) else ""
    return Markdown(f"{fence}{pad}{line}{pad}{fence}")


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


def prose(text: object) -> Markdown:
    """Plain sentences, where backticks mark code."""
    if isinstance(text, Markdown):
        return text
    if isinstance(text, Urgent):
        return bold(str(text))
    if isinstance(text, Linked):
        parts = enumerate(REFERENCE.split(text))
        return Markdown("".join(part if index % 2 else _escape(part) for index, part in parts))
    line, pieces, position = _one_line(str(text), MAX_SENTENCES), [], 0
    for match in CODE_OR_LINK.finditer(line):
        # Two spans that touch would read as one longer fence.
        between = _escape(line[position : match.start()]) or (" " if position else "")
        pieces += [between, code(match[1] or match[2], MAX_SENTENCES)]
        position = match.end()
    return Markdown(LIST_NUMBER.sub(r"\1\\", "".join(pieces) + _escape(line[position:])))


def _escape(text: str) -> str:
    return PUNCTUATION.sub(r"\\\g<0>", html.escape(text, quote=False))


def cell(text: object) -> Markdown:
    """In a table, a bar ends the cell even inside a code span."""
    return Markdown(
        re.sub(r"(\\*)\|", lambda bar: bar[0] if len(bar[1]) % 2 else f"{bar[1]}\\|", prose(text))
    )


def html_code(text: str) -> Markdown:
    """For `<summary>`, where Markdown is not read."""
    escaped = re.sub(r"[^\w .,:/=()-]", lambda match: f"&#{ord(match[0])};", _one_line(text, MAX_NAME))
    return Markdown(f"<code>{escaped}</code>")


def block(text: str, language: str = "", limit: int = MAX_BLOCK) -> Markdown:
    body = INVISIBLE.sub("", text).rstrip("\n")
    if len(body) > limit:
        body = f"{body[:limit]}\n… (cut short)"
    fence = _fence(body, 3)
    return Markdown(f"{fence}{language}\n{body}\n{fence}")


def link(label: object, url: str | None) -> Markdown:
    if not (url and url.startswith(("https://", "http://"))):
        return prose(label)
    return Markdown(f"[{prose(label)}]({quote(url, safe=':/?&=%#+,;@')})")


def reference(number: int) -> Markdown:
    return Markdown(f"#{number:d}")


def bold(text: object) -> Markdown:
    return Markdown(f"**{prose(text)}**")


def join(parts: Iterable[object], separator: str = " ") -> Markdown:
    """The separator is ours, and is not escaped. Empty parts are left out."""
    return Markdown(separator.join(prose(part) for part in parts if part))


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("bot.render.comments"),
        finalize=prose,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=StrictUndefined,
    )
    filters = (block, bold, cell, code, html_code, link, plural, reference)
    templates.filters |= {function.__name__: function for function in filters} | {"joined": join}
    return templates


def render(template: str, **values: object) -> Markdown:
    return Markdown(_templates().get_template(template).render(**values).strip())


def render_to_fit(template: str, most: int, **values: object) -> Markdown:
    """Halves the template's `room`, its count of long parts, until GitHub would take the result."""
    while len(body := render(template, room=most, **values)) > MAX_BODY and most:
        most //= 2
    if len(body) <= MAX_BODY:
        return body
    # No fenced block is left by now, so a cut between lines leaves the rest as it was.
    return Markdown(body[:MAX_BODY].rpartition("\n")[0] + "\n\nThe rest does not fit.")
