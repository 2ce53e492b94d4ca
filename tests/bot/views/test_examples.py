"""Every cause, and every answer to "is it my change?", as each medium shows it.

The files in `examples/` are what a user reads. After a change of wording, write them again with
`UPDATE_EXAMPLES=1 pytest tests/bot/views`, and read the diff.
"""

import html
import json
import os
import re
from pathlib import Path

import pytest
import requests
from markdown_it import MarkdownIt

from analyzers.investigations import Cause
from bot.render.comments.local import render_local
from bot.render.pages.files import investigations_page
from bot.render.terminal.console import out
from bot.render.terminal.investigation import show
from bot.views.documents import answered_investigation_json
from bot.views.links import Links
from gpu_runner.protocol import Outcome
from tests.bot.views.cases import failure_text, investigation_of, node_id
from tests.support.reports import A100, SHAPE, TOLERANCE, RunnerCalls, junit, red, reran
from tests.support.service import SteppedBot

EXAMPLES = Path(__file__).with_name("examples")
PARTS = ("change", "rate", "cause", "action", "command")


def compare(folder, name, text):
    path, text = EXAMPLES / folder / name, text.strip() + "\n"
    if os.environ.get("UPDATE_EXAMPLES"):
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, "utf-8")
    assert text == path.read_text("utf-8")


def page_text(page):
    """As a reader sees it, down to the test's history, which has today's date."""
    main = re.search(r"<main[^>]*>(.*?)(?:<section id=\"history\"|</main>)", page, re.DOTALL)[1]
    main = re.sub(r"<(svg|button)\b.*?</\1>", "", main, flags=re.DOTALL)
    main = re.sub(r'<span class="scale">.*?</span></span>', "", main, flags=re.DOTALL)
    blocks = re.split(r"</(?:p|b|h\d|li|pre|div|summary|tr)>", main)
    plain = (html.unescape(re.sub(r"<[^>]*>", "", block)) for block in blocks)
    lines = (text.strip() if "\n@@ " in text else " ".join(text.split()) for text in plain)
    return "\n\n".join(filter(None, lines))


def words(text):
    return " ".join(text.replace("`", "").split())


def markdown_words(text):
    return words(html.unescape(re.sub(r"<[^>]*>", "", MarkdownIt().render(text))))


def assert_says_in_order(answer, *media):
    said = [answer["headline"].rpartition("` ")[2], *(answer[part] for part in PARTS if answer[part])]
    for text in media:
        position = 0
        for part in map(words, said):
            assert part in text[position:]
            position = text.index(part, position)


@pytest.mark.parametrize("cause", Cause)
def test_an_investigation_reads_the_same_in_the_terminal_a_job_summary_a_page_and_json(cause, monkeypatch):
    found = investigation_of(cause)
    monkeypatch.setattr(out, "_width", 100)
    with out.capture() as printed:
        show(found)
    terminal, answer = (
        re.sub(r"\x1b\[[\d;]*m", "", printed.get()),
        answered_investigation_json(found)["answer"],
    )

    assert found.cause is cause
    summary, page = render_local(None, [(None, found)]), page_text(investigations_page([found]))
    assert_says_in_order(answer, words(terminal), markdown_words(summary), words(page))
    assert answer["action"]
    assert answer["command"] or cause is not Cause.INCONCLUSIVE
    compare(cause, "terminal.txt", terminal)


def check_pull_request(bot, pr, folder, test):
    """Compares the comment, the page and the JSON with their files and with each other. Gives the answer."""
    name = pr.repository.full_name
    page = requests.get(Links(bot.url, name).test(test, pr.head), timeout=60).text
    answer = requests.get(Links(f"{bot.url}/api/v1", name).test(test, pr.head), timeout=60).json()["answer"]
    assert_says_in_order(answer, markdown_words(pr.findings), words(page_text(page)))
    for file, text in (
        ("comment.md", pr.findings.partition("\n")[2]),
        ("page.txt", page_text(page)),
        ("answer.json", json.dumps(answer, indent=2, ensure_ascii=False)),
    ):
        steady = text.replace(pr.head[:7], "1111111").replace(pr.base[:7], "0000000")
        compare(folder, file, re.sub(r"\]\(http[^)]*\)", "](https://example.com)", steady))
    return answer


def fail_in_ci(bot, pr, cause, text=None):
    file, *_, name = node_id(cause).split("::")
    module = f"tests.{file.removesuffix('.py')}"
    bot.deliver(pr.finish_run({"junit": junit({name: text or failure_text(cause)}, classname=module)}))
    return f"{module}::{name}"


@pytest.mark.parametrize("cause", Cause)
def test_each_cause_reads_the_same_on_a_pull_request_its_page_and_json(bot, pr, cause):
    runner, found = (
        RunnerCalls(bot, devices=(A100,) * (cause in (Cause.DEVICE, Cause.TF32))),
        investigation_of(cause),
    )
    runner.claim()
    test = fail_in_ci(bot, pr, cause)
    ran = Outcome(rerun=found.rerun, code_from_commit=True, devices=runner.offer.devices)
    base = [ran] if found.rerun.failures else []
    runner.answer(ran, *base, Outcome(investigation=found, code_from_commit=True, devices=ran.devices))

    answer = check_pull_request(bot, pr, cause, test)
    assert answer["cause"] == found.explanation or cause is Cause.STABLE
    assert answer["caused_by_change"] is (False if base else None)


@pytest.mark.parametrize(
    ("folder", "counts", "caused"),
    [
        ("waiting", [], None),
        ("broken-by-the-change", [10_000, 0], True),
        ("made-worse", [400, 90], True),
        ("too-rare", [2, 0], None),
    ],
)
def test_each_answer_on_the_change(bot, pr, runner, folder, counts, caused):
    test, text = fail_in_ci(bot, pr, Cause.PRECISION), failure_text(Cause.PRECISION)
    runner.answer(*(reran(count, 10_000, text, test=node_id(Cause.PRECISION)) for count in counts))

    assert check_pull_request(bot, pr, folder, test)["caused_by_change"] is caused


def test_a_fork_that_breaks_a_flaky_test(bot, repo, runner):
    pr, found = repo.open_pull(fork=True), investigation_of(Cause.PRECISION)
    gross = re.sub(r"violations: \S+", "violations: 3.5", failure_text(Cause.PRECISION))
    test = fail_in_ci(bot, pr, Cause.PRECISION, gross)
    runner.answer(
        *(
            Outcome(**{part: value}, code_from_commit=True)
            for part, value in (("rerun", found.rerun), ("investigation", found))
        )
    )

    assert check_pull_request(bot, pr, "fork-with-a-larger-error", test)["caused_by_change"] is None


@pytest.mark.parametrize("count", [2, 3])
def test_it_takes_three_failures_to_make_a_table(bot, pr, runner, count):
    failures = {"test_sum": TOLERANCE, "test_nms": SHAPE, "test_mean": TOLERANCE.replace(":12:", ":30:")}
    bot.deliver(pr.finish_run({"junit": junit(dict(list(failures.items())[:count]))}))

    assert ("| --- |" in pr.findings) == (count == 3)


@pytest.mark.parametrize("command", ["rerun", "fix", "audit test_sum"])
def test_the_comment_and_a_reply_link_to_the_jobs_while_any_is_unfinished(github, tmp_path, command):
    repo = github.create_repository()
    pr = repo.open_pull()
    with SteppedBot(github, tmp_path, NUMFLAKE_PUBLIC_URL="https://bot.example") as bot:
        bot.deliver(red(pr), pr.comment(f"/flaky {command}"))
        assert all("/jobs?pull=1" in text for text in (pr.findings, pr.replies[0]))

        bot.deliver(pr.comment("/flaky cancel"))
        assert not any("/jobs" in text for text in (pr.findings, pr.replies[0]))
