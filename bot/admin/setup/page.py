"""The pages that `numflake setup` shows in a browser."""

import html
import json
from importlib.resources import files
from typing import Any

from markupsafe import Markup

PAGE = Markup("""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{title} · numflake</title>
<style>{style}
form button {{ margin-top: 12px; padding: 8px 16px; border: 0; border-radius: 6px; font: inherit;
  font-weight: 600; color: var(--card); background: var(--blue); cursor: pointer; }}
</style>
<header><span class="brand">numflake</span></header>
<main><h1>{title}</h1>{content}</main>
</html>""")
START = Markup("""
<p>GitHub will ask you to confirm the App's name, and then where to install it.
Its key and secret are saved on the machine that runs <code>numflake setup</code>.</p>
<div class="card"><p>It sends its events to <code>{webhook}</code>, and asks for these permissions:</p>
<ul>{permissions}</ul></div>{form}""")
# A person copies this page out of a terminal, and the style sheet would make it ten times as long.
PORTABLE = (
    "<!doctype html><title>numflake</title>"
    "<body style='font:15px system-ui;margin:3em'><h1>Create numflake's GitHub App</h1>{form}"
)
FORM = (
    "<form method=post action='{action}'>"
    "<input type=hidden name=manifest value='{manifest}'><button>Continue to GitHub</button></form>"
)


def start_page(action: str, manifest: dict[str, Any]) -> str:
    permissions = Markup().join(
        Markup("<li>{}: {}</li>").format(name.replace("_", " ").capitalize(), level)
        for name, level in manifest["default_permissions"].items()
    )
    webhook, form = manifest["hook_attributes"]["url"], _form(action, manifest)
    return _page("Create the GitHub App", START.format(webhook=webhook, permissions=permissions, form=form))


def portable_page(action: str, manifest: dict[str, Any]) -> str:
    return PORTABLE.format(form=_form(action, manifest))


def refusal_page(reason: str) -> str:
    parts = (
        Markup("<code>{}</code>").format(part) if index % 2 else part
        for index, part in enumerate(reason.split("`"))
    )
    return _page(
        "The set-up is not finished", Markup('<p class="notice">{}</p>').format(Markup().join(parts))
    )


def _form(action: str, manifest: dict[str, Any]) -> Markup:
    # Double quotes can stay, which keeps the portable address short.
    quoted = html.escape(json.dumps(manifest, separators=(",", ":")), quote=False).replace("'", "&#39;")
    return Markup(FORM.format(action=html.escape(action), manifest=quoted))


def _page(title: str, content: Markup) -> str:
    style = (files("bot.render.pages") / "templates" / "style.css").read_text(encoding="utf-8")
    return PAGE.format(title=title, style=Markup(style), content=content)
