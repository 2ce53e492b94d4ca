"""The weekly issue."""

from analyzers.failures.labels import describe
from analyzers.words import duration, plural
from bot.common.calendar import WEEK, date
from bot.findings.weekly.summary import MAX_TESTS, Entry, Summary
from bot.render.comments.answers import render_one
from bot.render.comments.markdown import Markdown, code, join, link, render_to_fit
from bot.views import quarantine
from bot.views.answer import HEADINGS, Answer
from bot.views.links import Links
from bot.views.text import naming
from bot.views.weekly import answer_from_entry, trend

COLUMNS = ("Test", "PRs", "CI time", "Failed runs", "Trend", HEADINGS.cause, HEADINGS.rate, HEADINGS.action)


def weekly_title(summary: Summary) -> str:
    return f"numflake: flaky tests in the week to {date(summary.until)}"


def render_weekly(summary: Summary, links: Links | None) -> Markdown:
    listed = summary.bugs + summary.ranked
    answers = {entry.cost.test: answer_from_entry(entry) for entry in listed}
    notes = [
        naming("These are new this week:", [entry.cost.test for entry in listed if entry.new]),
        naming("These returned after a quiet week:", [entry.cost.test for entry in listed if entry.returned]),
        naming(
            f"These failed last week, but not in this week's {plural(summary.runs, 'CI run')}:", summary.fixed
        ),
        naming(
            "These are not flaky, but were broken by a pull request:",
            [one.cost.test for one in summary.caught_changes],
        ),
        summary.unlisted and f"This leaves out {plural(summary.unlisted, 'test')} that cost less.",
        summary.set_aside
        and f"numflake set aside {plural(summary.set_aside, 'task')}: run `numflake doctor`.",
        summary.repository.settings_error,
        summary.repository.quarantine_error,
    ]
    return render_to_fit(
        "weekly.md",
        max(MAX_TESTS, len(listed)),
        since=date(summary.until - WEEK),
        until=date(summary.until),
        runs=summary.runs,
        columns=COLUMNS,
        ranked=[_row(entry, answers[entry.cost.test], links) for entry in summary.ranked],
        bugs=[_row(entry, answers[entry.cost.test], links) for entry in summary.bugs],
        bug_names=[code(entry.cost.test) for entry in summary.bugs],
        quarantine_columns=quarantine.COLUMNS,
        quarantined=[[code(one.entry.test), *quarantine.cells(one)] for one in summary.quarantine],
        faults=[
            [
                code(fault.machine) if fault.machine else "not named",
                describe(found) if found else "",
                fault.runs,
                fault.tests,
            ]
            for fault, found in summary.gpu_faults
        ],
        notes=[note for note in notes if note],
        evidence=[
            render_one(answer, links.test(entry.cost.test) if links else None, folded=True)
            for entry in listed
            if (answer := answers[entry.cost.test]) and (entry.real_bug or answer.evidence.investigation)
        ],
        overview=links and link("Charts and history", links.repository()),
    )


def _row(entry: Entry, answer: Answer | None, links: Links | None) -> list[object]:
    cost = entry.cost
    parts = [
        cost.on_branch and f"{cost.on_branch:,} on the default branch",
        cost.retried and f"{cost.retried:,} passed on a retry",
        cost.excused and f"{cost.excused:,} excused",
    ]
    among = join(parts, ", ")
    brief = answer and answer.brief
    measured = [brief.cause, brief.rate, brief.action] if brief else ["not investigated", "not rerun", ""]
    return [
        link(code(cost.test), links.test(cost.test) if links else None),
        f"{cost.pulls:,}",
        duration(cost.seconds) if cost.seconds else "none",
        f"{cost.runs:,}" + (f" ({among})" if among else ""),
        trend(entry),
        *measured,
    ]
