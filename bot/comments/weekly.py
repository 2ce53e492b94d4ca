"""The weekly issue."""

from analyzers.failures.labels import describe
from analyzers.words import duration, plural
from bot.calendar import WEEK, date
from bot.comments import quarantine, rows
from bot.comments.evidence import render_evidence
from bot.comments.markdown import Markdown, bold, code, join, link, render_to_fit
from bot.comments.names import some_names
from bot.findings.finding import Finding
from bot.pages.links import Links
from bot.weekly.summary import MAX_TESTS, Entry, Summary

COLUMNS = ("Test", "PRs", "CI time", "Failed runs", "Trend", "Fails (95% interval)", "Cause", "Fix")


def weekly_title(summary: Summary) -> str:
    return f"numflake: flaky tests in the week to {date(summary.until)}"


def render_weekly(summary: Summary, links: Links | None) -> Markdown:
    listed = summary.bugs + summary.ranked
    notes = [
        some_names("New this week:", [entry.cost.test for entry in listed if entry.new]),
        some_names("Returned after a quiet week:", [entry.cost.test for entry in listed if entry.returned]),
        some_names(f"Fixed, or quiet in this week's {plural(summary.runs, 'CI run')}:", summary.fixed),
        some_names(
            "Not flaky, but broken by a pull request:", [one.cost.test for one in summary.caught_changes]
        ),
        summary.unlisted and f"Not listed: {plural(summary.unlisted, 'cheaper test')}.",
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
        ranked=[_row(entry, links) for entry in summary.ranked],
        bugs=[_row(entry, links) for entry in summary.bugs],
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
            render_evidence(
                rows.evidence(entry.finding, entry.cost.test, links.test(entry.cost.test) if links else None)
            )
            for entry in listed
            if entry.finding and (entry.real_bug or ((found := entry.finding.investigation) and found.fix))
        ],
        overview=links and link("Charts and history", links.repository()),
    )


def trend(entry: Entry) -> str:
    if entry.new or entry.returned:
        return "new" if entry.new else "returned"
    now, before = entry.cost.runs, entry.runs_week_before
    return "level" if now == before else f"{'up' if now > before else 'down'} from {before:,}"


def _cause(finding: Finding) -> str:
    return bold(finding.bug.headline) if finding.bug else rows.cause_alone(finding)


def _row(entry: Entry, links: Links | None) -> list[object]:
    cost, finding = entry.cost, entry.finding
    parts = [
        cost.on_branch and f"{cost.on_branch:,} on the default branch",
        cost.retried and f"{cost.retried:,} passed on a retry",
        cost.excused and f"{cost.excused:,} excused",
    ]
    among = join(parts, ", ")
    measured = (
        [rows.rate(finding), _cause(finding), rows.fix(finding)]
        if finding
        else ["not rerun", "not investigated", ""]
    )
    return [
        link(code(cost.test), links.test(cost.test) if links else None),
        f"{cost.pulls:,}",
        duration(cost.seconds) if cost.seconds else "none",
        f"{cost.runs:,}" + (f" ({among})" if among else ""),
        trend(entry),
        *measured,
    ]
