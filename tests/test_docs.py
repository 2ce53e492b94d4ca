"""Keeps the manual true."""

import json
import re
from dataclasses import astuple

import click
import pytest

from analyzers.causes.rules import RULES
from analyzers.causes.signals import SIGNALS
from analyzers.quarantine.file import parse_quarantine
from bot.cli import main
from bot.common.repository_settings import parse_repository_settings, setting_keys
from tests.support.system import ROOT

REFERENCE = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
PAGES = [ROOT / "README.md", ROOT / "examples" / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMANDS = {
    name: main.get_command(click.Context(main), name) for name in main.list_commands(click.Context(main))
}


def test_the_reference_lists_exactly_the_commands_and_their_options():
    rows = re.findall(r"^\| `numflake (\w+).*?` \|(.*?)\|", REFERENCE, re.MULTILINE)
    real = {
        name: {flag for parameter in command.params for flag in parameter.opts[:1] if flag.startswith("-")}
        for name, command in COMMANDS.items()
    }

    assert {name: set(re.findall(r"`(-[\w-]+)", options)) for name, options in rows} == real


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_an_example_in_its_help(name):
    assert f"numflake {name}" in COMMANDS[name].help.partition("Example")[2]


def test_the_reference_lists_exactly_the_repository_settings_with_their_defaults():
    rows = re.findall(r"^\| `([a-z_.]+)` \| (none|`.*?`) \|", REFERENCE, re.MULTILINE)

    assert {
        key: None if value == "none" else json.loads(value.strip("`")) for key, value in rows
    } == setting_keys()


def test_the_reference_lists_every_variable_that_the_commands_read():
    source = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "bot").rglob("*.py"))

    assert set(re.findall(r"NUMFLAKE_[A-Z_]+", REFERENCE)) == set(re.findall(r"NUMFLAKE_[A-Z_]+", source))


def test_every_settings_example_is_valid():
    examples = [
        text
        for page in PAGES
        for text in re.findall(r"```toml\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    ]

    assert examples
    for example in examples:
        (parse_quarantine if "[[entry]]" in example else parse_repository_settings)(example.encode())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings
            ], path


def test_the_manual_shows_exactly_the_rule_table_and_its_signals():
    page = (ROOT / "docs" / "verdicts.md").read_text(encoding="utf-8").partition("## The rule table")[2]
    rules = re.findall(r"^\| (\w+) \| (.*) \| `(\w+)` \| (yes|no) \|$", page, re.MULTILINE)
    shown = [
        (name, cause, re.sub("[`,]", "", needs).replace("not ", "!"), flaky == "yes")
        for name, needs, cause, flaky in rules
    ]

    assert shown == list(map(astuple, RULES))
    assert dict(re.findall(r"^\| `(\w+)` \| (.*\?) \|$", page, re.MULTILINE)) == {
        name: signal.question for name, signal in SIGNALS.items()
    }
