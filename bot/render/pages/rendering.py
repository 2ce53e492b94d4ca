"""HTML from the templates, in which text from users and tests stays text."""

import base64
import hashlib
import re
from datetime import UTC, datetime
from functools import cache
from importlib.resources import files
from urllib.parse import urlsplit

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from analyzers.failures.labels import describe
from analyzers.rates import format_percent
from analyzers.words import INVISIBLE, duration, plural
from bot.common.calendar import WEEK, date
from bot.render.pages import activity, charts
from bot.render.pages.names import name_of
from bot.store.repositories import Repository
from bot.views import notices, quarantine
from bot.views.answer import HEADINGS
from bot.views.evidence import patch_heading, proof_heading, say_fix
from bot.views.jobs import brief_result
from bot.views.text import REFERENCE, Urgent, capitalised

_CODE = re.compile(r"`([^`]+)`")
_DIGITS = r"\d[\d,.:]{0,15}(?:e[+-]?\d{1,3})?"
# A number, a range, a date or "3 of 1,000", with its unit. It is never too long for a phone's line.
NUMBER = re.compile(
    rf"((?<!\w)(?:[-−]|\((?:under |over )?)?{_DIGITS}(?:(?:[-–]| of | in ){_DIGITS})?"
    r"(?:-\d\d)?(?:%\)?| (?:s|min|h|ULP|GiB)\b)?)"
)


def render(template: str, **values: object) -> str:
    page = _templates().get_template(template).render(**values)
    # Shown, not dropped: a mark that reverses text could disguise a line of a patch.
    return INVISIBLE.sub("\ufffd", page.replace("\r\n", "\n"))


@cache
def content_security_policy() -> str:
    """Only our own style sheet and script, by their hashes. The script asks only this service."""
    style, script = (
        base64.b64encode(hashlib.sha256(_asset(name).encode()).digest()).decode()
        for name in ("style.css", "page.js")
    )
    return (
        f"default-src 'none'; style-src 'sha256-{style}'; script-src 'sha256-{script}'; "
        "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'"
    )


@cache
def _asset(name: str) -> Markup:
    return Markup((files("bot.render.pages") / "templates" / name).read_text(encoding="utf-8"))


def unbroken(text: str) -> Markup:
    """Text in which no line ends inside a number. The characters stay as they are, for a search or a copy."""
    parts = enumerate(NUMBER.split(text))
    whole = Markup('<span class="whole">{}</span>')
    return Markup().join(whole.format(part) if index % 2 else escape(part) for index, part in parts)


def words(text: object) -> Markup:
    """A view's text, in which backticks mark code. Nothing else in it is markup."""
    parts = enumerate(_CODE.split(str(text)))
    html = Markup().join(
        Markup("<code>{}</code>").format(part) if index % 2 else unbroken(part) for index, part in parts
    )
    return Markup("<strong>{}</strong>").format(html) if isinstance(text, Urgent) else html


def number(count: int) -> str:
    return f"{count:,}"


def percent(share: float) -> str:
    """A length in a chart."""
    return f"{100 * share:.2f}%"


def moment(seconds: float) -> Markup:
    return unbroken(datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M"))


def download(text: str) -> str:
    """An address that holds the file itself, so that it works in a saved page too."""
    return f"data:text/x-diff;base64,{base64.b64encode(text.encode(errors='replace')).decode()}"


def web_address(url: str | None) -> str | None:
    return url if url and url.startswith(("https://", "http://")) else None


def pull_address(repository: Repository, pull: int) -> str | None:
    home = web_address(repository.clone_url.removesuffix(".git"))
    return f"{home}/pull/{pull}" if home and not urlsplit(home).username else None


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("bot.render.pages"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=StrictUndefined,
    )
    ours = (unbroken, words, number, percent, moment, download, web_address, pull_address)
    shared = (
        name_of,
        capitalised,
        date,
        describe,
        duration,
        patch_heading,
        proof_heading,
        say_fix,
        brief_result,
        format_percent,
        plural,
    )
    templates.filters |= {function.__name__: function for function in (*ours, *shared)}
    templates.globals |= {"asset": _asset, "policy": content_security_policy(), "WEEK": WEEK}
    templates.globals |= {
        "HEADINGS": HEADINGS,
        "charts": charts,
        "activity": activity,
        "quarantine": quarantine,
        "notices": notices,
        "REFERENCE": REFERENCE,
    }
    return templates
