"""Judged by a real CommonMark parser with GitHub's tables, not by looking for backslashes."""

import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bot.render.comments.markdown import block, cell, code, html_code, join, prose
from gpu_runner.protocol import Outcome
from tests.support.reports import TOLERANCE, red

PIECES = [
    "@octocat",
    "#12",
    "|",
    "\\",
    "`",
    "``",
    "```",
    "\n",
    " ",
    "<img src=x>",
    "[a](b)",
    "![a](b)",
    "*",
    "_",
]
PIECES += [
    "https://x.io",
    "www.x.io",
    "</details>",
    "<!--",
    "&#64;",
    "a",
    "\r",
    "\u202e",
    "~~",
    "- ",
    "1. ",
    "> ",
    "=",
]
hostile = st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join)
parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
LIVE = re.compile(r"@\w|#\d|://|www\.")


def inline_tokens(markdown):
    return [child for token in parser.parse(markdown) for child in token.children or ()]


def assert_inert(markdown):
    for token in inline_tokens(markdown):
        assert token.type in ("text", "code_inline"), markdown
        assert token.type != "text" or not LIVE.search(token.content), markdown


@given(hostile)
@example("1. a")
@example("`a``@octocat")
def test_prose_is_one_paragraph_of_text_and_code(text):
    assert_inert(prose(text))
    assert [token.type for token in parser.parse(prose(text))] in (
        [],
        ["paragraph_open", "inline", "paragraph_close"],
    )


@given(hostile, hostile)
@example("\\|@octocat", "a")
def test_a_cell_stays_one_cell(name, text):
    table = f"| a | b | c |\n| - | - | - |\n| {cell(code(name))} | {cell(join([text, code(name)]))} | end |"

    assert_inert(table)
    assert inline_tokens(table)[-1].content == "end"


@given(hostile)
def test_a_block_cannot_be_closed_from_inside(text):
    assert [token.type for token in parser.parse(block(text))] == ["fence"]


@given(hostile)
def test_a_summary_holds_no_markup(text):
    assert not re.search(r"[<>@`\n]", html_code(text).removeprefix("<code>").removesuffix("</code>"))


@pytest.mark.parametrize("name", ["test_a[float16-1]", "a`b", "x < y & z"])
def test_code_shows_its_text_unchanged(name):
    assert [token.content for token in inline_tokens(code(name))] == [name]


def test_names_and_failure_text_stay_text_in_a_whole_comment(bot, pr, runner):
    attack = "@octocat | <img src=x> [a](https://x.io) `` #12\n</details>"
    bot.deliver(
        red(pr, {f"test_a[{attack}]": TOLERANCE.replace("AssertionError:", f"AssertionError: {attack}")})
    )
    runner.answer(Outcome(problem="setup", detail=attack, log=f"```\n{attack}"))

    page = re.sub(r"<code.*?</code>", "", parser.render(pr.findings), flags=re.DOTALL)
    assert not re.search(r"@octocat|<img|x\.io|#12", page)
    assert (page.count("<td>"), page.count("</details>")) == (0, 1)
