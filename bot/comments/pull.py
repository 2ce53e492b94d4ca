"""The one automatic comment on a pull request."""

from collections import Counter

from analyzers.failures.labels import kind_label
from analyzers.failures.model import Kind
from analyzers.fixes.patches import is_for_compiled_code
from analyzers.words import plural
from bot.comments import quarantine, rows
from bot.comments.evidence import render_evidence
from bot.comments.markdown import MAX_BODY, Markdown, bold, code, join, link, render_to_fit
from bot.comments.names import SHOWN_NAMES, short_names, some_names
from bot.findings.finding import Finding, Verdict
from bot.findings.history import History
from bot.findings.pull import MAX_FINDINGS, PullFindings
from bot.findings.quarantined import Quarantined
from bot.findings.waiting import waiting_for
from bot.pages.links import Links
from bot.store.runners import Runner

SHOWN_RUNS = 8
SHOWN_NOTES = 8
MISSING = {
    "absent": "and left no test report. Read its log.",
    "unreadable": "and its test report could not be read. Read its log.",
    "partial": "and only part of its test report could be read. Read its log.",
    "whole": "although no test in its report failed. Read its log.",
}


def render_pull_comment(state: PullFindings, runners: list[Runner], links: Links | None) -> Markdown:
    names = short_names([finding.failure.case for finding in state.findings])
    named = list(zip(state.findings, names, strict=True))
    newer = state.history.superseded_by
    return render_to_fit(
        "pull.md",
        MAX_FINDINGS,
        sha=state.sha[:7],
        headline=headline(state),
        newer_sha=newer[-1].sha[:7] if newer else None,
        all_passed=all(run.passed for run in newer),
        columns=rows.COLUMNS,
        rows=[rows.table_row(finding, name) for finding, name in named],
        evidence=[
            render_evidence(
                rows.evidence(
                    finding, name, links.test(finding.failure.case.full, finding.run.sha) if links else None
                )
            )
            for finding, name in named
        ],
        notes=[note for note in _notes(state, runners) if note],
        runs=_runs(state),
    )


def render_open_questions(history: History) -> Markdown:
    """Goes above all else in the comment."""
    questions = history.open_questions[-SHOWN_RUNS:]
    failed = [
        join([link(code(run.title), run.url), "failed on", code(run.sha[:7]), MISSING[run.reading]])
        for run in questions
    ]
    notes = list(dict.fromkeys(note for run in questions for note in run.notes))[:SHOWN_NOTES]
    older = history.shown and bold("The findings below are from other runs, and do not explain this one.")
    heading = join([bold("numflake"), code(questions[-1].sha[:7]), "It is not known what failed."], " · ")
    return join([heading, *failed, *notes, older], "\n\n")


def render_alarms(sha: str, alarms: list[Quarantined]) -> Markdown:
    heading = join([bold("numflake"), code(sha[:7]), "CI is green only by the quarantine"], " · ")
    return join([heading, *map(quarantine.status, alarms[:SHOWN_NOTES])], "\n\n")


def one_comment(sha: str, parts: list[Markdown]) -> Markdown:
    """The most pressing part comes first, and the last ones are left out where not all fit."""
    while len(parts) > 1 and sum(map(len, parts)) > MAX_BODY:
        parts = parts[:-1]
    nothing = join([bold("numflake"), code(sha[:7]), "Nothing to report any more."], " · ")
    return join(parts, "\n\n---\n\n") or nothing


def headline(state: PullFindings) -> str:
    # A test with two faults counts under the worse, and one that failed before excuses no other.
    not_numeric = set(state.not_numeric)
    unexcused = not_numeric | {one.failure.case.full for one in state.findings if not _excuses(one)}
    captions: dict[str, str] = {}
    for finding in state.findings:
        if not (_excuses(finding) and finding.failure.case.full in unexcused):
            captions.setdefault(finding.failure.case.full, finding.caption)
    counts = Counter(captions.values())
    counts[Verdict.NOT_RERUN.value] += state.unlisted.total()
    parts = [(n, words.replace("real bug", "real bugs") if n > 1 else words) for words, n in counts.items()]
    parts += [(state.echoes, "echoing another's fault"), (len(not_numeric - captions.keys()), "not numeric")]
    listed = ", ".join(f"{count:,} {words}" for count, words in parts if count)
    return f"{plural(sum(count for count, _ in parts), 'failed test')}: {listed}"


def _excuses(finding: Finding) -> bool:
    return finding.clears_change and not finding.real_bug


def _notes(state: PullFindings, runners: list[Runner]) -> list[object]:
    shown, jobs = state.history.shown, [job for finding in state.findings for job in finding.jobs]
    unlisted = ", ".join(
        f"{count:,} × {kind_label(Kind(kind))}" for kind, count in state.unlisted.most_common()
    )
    fork_not_run = state.pull.fork and not any(job.side == "head" for job in jobs)
    older = dict.fromkeys(f"`{run.title}` on `{run.sha[:7]}`" for run in shown if run.sha != state.sha)
    return [
        any(run.broken_environment for run in shown)
        and "Nearly every test failed alike: one broken environment or breaking change, not flakiness.",
        unlisted and f"Not listed: {unlisted}.",
        some_names("Not numeric:", state.not_numeric),
        some_names("Failed, then passed on a retry in the same run:", state.passed_on_retry),
        older and f"Some findings are from an earlier commit, with no newer run yet: {', '.join(older)}.",
        any(map(_can_be_fixed, state.findings))
        and "Comment `/flaky fix` to get each proven fix as a pull request.",
        *quarantine.notes(state.quarantine, [one.failure for one in state.findings], SHOWN_NOTES),
        fork_not_run and "A fork's code runs only when a maintainer comments `/flaky rerun`.",
        *dict.fromkeys(waiting_for(job, runners) for job in jobs),
        *list(dict.fromkeys(note for run in shown for note in run.notes))[:SHOWN_NOTES],
        state.repository.settings_error,
        state.repository.quarantine_error,
    ]


def _can_be_fixed(finding: Finding) -> bool:
    fix = finding.investigation and finding.investigation.fix
    can_be_opened = fix and fix.proven and not is_for_compiled_code(fix.patch or "")
    return bool(can_be_opened and finding.clears_change and not finding.fix_pull)


def _runs(state: PullFindings) -> Markdown:
    described = []
    for run in state.history.shown[-SHOWN_RUNS:]:
        title = link(code(run.title), run.url)
        jobs = join(map(code, run.failed_jobs[:SHOWN_NAMES]), ", ")
        described.append(
            join([title, run.attempt > 1 and f"attempt {run.attempt}", jobs and Markdown(f"({jobs})")])
        )
    return join(described, ", ")
