"""`numflake triage`, in sentences or as a table, and as JSON."""

import os
import shlex
from collections import defaultdict
from itertools import groupby
from typing import Any

from rich import box
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from analyzers.failures.hints import hint_for
from analyzers.failures.labels import describe, key_numbers, kind_label
from analyzers.failures.model import Diagnosis, Kind
from analyzers.reports.node_ids import guess_node_id
from analyzers.triage import Failure, Triage
from analyzers.words import plural, shorten
from bot.render.terminal.answer import show_answer
from bot.render.terminal.console import err, out, plain
from bot.views.answer import MOST_IN_SENTENCES
from bot.views.failure import answer_from_repeats, next_command

MAX_ROWS = 25
# In a CI log or a pipe, 80 columns would only cut test names in two.
_PIPED_WIDTH = 130
_NARROW_HINT = 15
_MAX_CELL_LINE = 120


def as_document(triage: Triage) -> dict[str, Any]:
    return {
        "tests": triage.tests,
        "failed": triage.failed,
        "skipped": triage.skipped,
        "failures": [
            {
                "test": failure.case.full,
                **_diagnosis_fields(failure.diagnosis),
                "source": failure.source,
                "echo_of": failure.echo_of,
                "echoes": failure.echoes,
            }
            for failure in triage.failures
        ],
        "retried": [
            {
                "test": retried.case.full,
                "failed_attempts": retried.failed_attempts,
                **(_diagnosis_fields(retried.diagnosis) if retried.diagnosis else {}),
                "source": retried.source,
            }
            for retried in triage.retried
        ],
        "broken_environment": triage.broken_environment,
        "unreadable": triage.unreadable,
    }


def _diagnosis_fields(diagnosis: Diagnosis) -> dict[str, Any]:
    return {
        "kind": diagnosis.kind,
        "facts": {name: value for name, value in vars(diagnosis.facts).items() if value is not None},
        "signature": diagnosis.signature,
        "error": diagnosis.error,
        "hint": vars(hint_for(diagnosis)),
    }


def warn_of_unreadable(triage: Triage) -> None:
    for sentence in triage.unreadable:
        err.print(plain(f"Warning: {sentence}", "yellow"), soft_wrap=True)


def show_triage(triage: Triage) -> None:
    if not out.is_terminal and "COLUMNS" not in os.environ:
        out.width = _PIPED_WIDTH
    out.print(plain(_headline(triage), "bold"), soft_wrap=True)
    groups = _group_repeats(triage)
    in_sentences = len(groups) <= MOST_IN_SENTENCES
    if in_sentences:
        for group in groups:
            _show_in_sentences(group, triage)
    else:
        out.print(_table(groups[:MAX_ROWS]))
        if hidden := sum(map(len, groups[MAX_ROWS:])):
            out.print(f"… and {plural(hidden, 'more failure')}; --json lists them all.\n")
        _show_hints(groups[:MAX_ROWS])
    if triage.retried:
        _show_retried(triage)
    _show_next_steps([] if in_sentences else [group[0] for group in groups[:MAX_ROWS]], triage)


def _show_in_sentences(group: list[Failure], triage: Triage) -> None:
    out.print()
    show_answer(answer_from_repeats(group, triage))


def _headline(triage: Triage) -> str:
    outside = len(triage.failures) + triage.unlisted - triage.failed
    counts = [f"{triage.failed:,} failed", f"{triage.skipped:,} skipped"]
    if triage.retried:
        counts.append(f"{len(triage.retried):,} passed only on a retry")
    if outside > 0:
        counts.append(f"{plural(outside, 'error')} outside any test")
    if triage.unreadable:
        counts.append(f"{plural(len(triage.unreadable), 'file')} not read whole")
    lines = [f"{plural(triage.tests, 'test')}: {', '.join(counts)}."]
    if not triage.tests:
        lines.append("No test ran, so this is not a pass.")
    if triage.broken_environment:
        lines.append(
            "Nearly every test failed alike: that is one broken environment or build, not flaky tests."
        )
    if triage.unlisted:
        lines.append(f"Another {triage.unlisted:,} failures are past the limit, and were only counted.")
    return "\n".join(lines)


def _group_repeats(triage: Triage) -> list[list[Failure]]:
    """One row for a fault that several parameters of a test, or several jobs, ran into."""
    groups = defaultdict(list)
    for failure in triage.first_failures:
        case, diagnosis = failure.case, failure.diagnosis
        groups[
            case.classname, case.name.partition("[")[0], diagnosis.signature, hint_for(diagnosis).title
        ].append(failure)
    # Ordinary failures come last, so that they never push a numeric one off the table.
    return sorted(groups.values(), key=lambda group: group[0].diagnosis.kind is Kind.OTHER)


def _table(groups: list[list[Failure]]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, leading=1)
    for heading in ("#", "Test", "What is wrong"):
        table.add_column(heading, overflow="fold")
    # A hint wraps between words; a test's name cannot.
    table.add_column("What to do", max_width=_NARROW_HINT if out.width < 100 else None)
    for number, group in enumerate(groups, 1):
        diagnosis = group[0].diagnosis
        error = diagnosis.error.removeprefix("AssertionError: ")
        table.add_row(
            str(number),
            _cell(group[0].case.name, _notes(group), "bold"),
            _cell(kind_label(diagnosis.kind), key_numbers(diagnosis) or [error], "red"),
            hint_for(diagnosis).title,
        )
    return table


def _cell(heading: str, details: list[str], style: str) -> Text:
    lines = [plain(shorten(detail, _MAX_CELL_LINE)) for detail in details if detail]
    return Text("\n").join([plain(shorten(heading, _MAX_CELL_LINE), style), *lines])


def _notes(group: list[Failure]) -> list[str]:
    failure = group[0]
    facts = failure.diagnosis.facts
    notes = [f"{facts.file.rpartition('/')[2]}:{facts.line}" if facts.file else failure.case.classname]
    if len(group) > 1:
        notes.append(f"and {len(group) - 1:,} more like it")
    if echoes := sum(member.echoes for member in group):
        notes.append(f"brought down {plural(echoes, 'later test')}")
    return notes


def _show_hints(groups: list[list[Failure]]) -> None:
    rows = defaultdict(list)
    for number, group in enumerate(groups, 1):
        rows[hint_for(group[0].diagnosis).advice].append(number)
    out.print(plain("What to do, judging by the text alone (nothing was run)", "bold"))
    hints = Table.grid(padding=(0, 2))
    hints.add_column(max_width=10)
    for advice, numbers in rows.items():
        hints.add_row(_as_ranges(numbers), advice)
    out.print(Padding(hints, (0, 0, 0, 1), expand=False))


def _as_ranges(numbers: list[int]) -> str:
    """[1, 2, 3, 5] reads "1-3, 5"."""
    runs = [[n for _, n in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])]
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def _show_retried(triage: Triage) -> None:
    out.print(plain("\nPassed only on a retry", "bold"))
    for retried in triage.retried[:MAX_ROWS]:
        cause = describe(retried.diagnosis) if retried.diagnosis else "the report does not keep the error"
        line = f" {retried.case.full}: {plural(retried.failed_attempts, 'failed attempt')} ({cause})"
        out.print(plain(line), soft_wrap=True)
    if len(triage.retried) > MAX_ROWS:
        out.print(f" … and {len(triage.retried) - MAX_ROWS:,} more; --json lists them all.")


def _show_next_steps(failures: list[Failure], triage: Triage) -> None:
    commands = [next_command(failure, triage) for failure in failures]
    retried = (guess_node_id(retried.case) for retried in triage.retried[:MAX_ROWS])
    commands += [f"numflake investigate {shlex.quote(node_id)}" for node_id in retried if node_id]
    if any(commands):
        out.print(plain("\nRun next", "bold"))
    for command in dict.fromkeys(filter(None, commands)):
        # Never wrapped, so that it can be copied.
        out.print(plain(f" {command}"), soft_wrap=True)
