"""Finds the runs of pytest, unittest and GoogleTest in a log, and tallies them as a report's suites."""

import json
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import IO

from analyzers.reports.cascades import mark_broken_environment
from analyzers.reports.limits import MB, Budget
from analyzers.reports.logs.gtest_log import GoogleTestReader
from analyzers.reports.logs.lines import plain_lines
from analyzers.reports.logs.pytest_log import PytestReader
from analyzers.reports.logs.runs import PASSED, LoggedRun, RunReader
from analyzers.reports.logs.unittest_log import UnittestReader
from analyzers.reports.tally import Tally
from analyzers.triage import Triage

# actions/checkout fetches the merge commit by its id, at the start of the job.
_MERGE_COMMIT = re.compile(rb"\+([0-9a-f]{40}):refs/remotes/pull/\d{1,10}/merge")
_STEP_ENDS = ("Process completed with exit code", "The operation was canceled.")
_MOST_CHANNELS = 2000
_STEP = 16 * 1024


def read_log(source: str, file: IO[bytes], size: int, budget: Budget) -> Triage | None:
    """None where it shows no run of tests. Of a long log the end is read, since the failures are there."""
    file.seek(0)
    head = file.read(MB)
    merge = _MERGE_COMMIT.search(head)
    encoding: str = json.detect_encoding(head)
    if encoding in ("utf-16", "utf-32"):
        # The mark that gives the byte order may be in the part that is skipped.
        encoding += "-le" if head[0] == 0xFF else "-be"
    start = _start_of_tail(file, size, budget)
    file.seek(start)
    runs = _runs_in(plain_lines(file, encoding))
    if not runs:
        return None
    tally = Tally(source, budget)
    gaps = [gap for run in runs if (gap := _add(run, tally))]
    if start:
        gaps.insert(0, f"is long, so only its last {(size - start) / MB:.1f} MB were read; print less.")
    return replace(
        mark_broken_environment(tally.result()),
        seconds=sum(run.seconds for run in runs),
        unreadable=tuple(f"{source} {gap}" for gap in dict.fromkeys(gaps))[:3],
        logs=(source,),
        properties={"GITHUB_SHA": merge[1].decode()} if merge else {},
    )


def _start_of_tail(file: IO[bytes], size: int, budget: Budget) -> int:
    """A multiple of four, so that no UTF-16 or UTF-32 character is split."""
    start = max(0, size - budget.limits.log_bytes) // 4 * 4
    budget.unpack(size - start)
    file.seek(start)
    # A progress bar ends its lines with a carriage return alone.
    steps = [max(step.count(b"\n"), step.count(b"\r")) for step in iter(lambda: file.read(_STEP), b"")]
    lines = sum(steps)
    for count in steps:
        if lines <= budget.limits.log_lines:
            break
        start, lines = start + _STEP, lines - count
    budget.add_lines(lines)
    return start


def _runs_in(lines: Iterable[tuple[str, str]]) -> list[LoggedRun]:
    channels: dict[str, list[RunReader]] = {"": _readers()}
    for channel, line in lines:
        if channel not in channels and len(channels) < _MOST_CHANNELS:
            channels[channel] = _readers()
        readers = channels.get(channel, ())
        if line.startswith(_STEP_ENDS):
            for reader in readers:
                reader.end()
            continue
        for reader in readers:
            reader.read(line)
            if reader.is_quoting:
                break
    everyone = [reader for readers in channels.values() for reader in readers]
    for reader in everyone:
        reader.end()
    return [run for reader in everyone for run in reader.runs]


def _readers() -> list[RunReader]:
    """pytest may run either of the others and quote its output, so it looks first."""
    return [PytestReader(), UnittestReader(), GoogleTestReader()]


def _add(run: LoggedRun, tally: Tally) -> str | None:
    """Gives what is missing from the run."""
    tests, failed, skipped = tally.tests, tally.failed, tally.skipped
    tally.start_process()
    tally.open_suite({"name": run.runner})
    for case in run.cases:
        attributes = {"classname": case.classname, "name": case.name}
        if case.outcome is PASSED:
            tally.plain_passes([attributes])
        elif case.outcome.failures and not tally.admits(attributes, _last_error(case.outcome.failures[0])):
            tally.add_unlisted(attributes)
        else:
            tally.add(attributes, case.outcome)
    tally.close_suite()
    unnamed = max(0, run.failed - (tally.failed - failed))
    tally.failed += unnamed
    tally.skipped = max(tally.skipped, skipped + run.skipped)
    tally.tests = max(tally.tests + unnamed, tests + run.tests)
    if unnamed and not run.gap:
        return f"counts {unnamed:,} more failed than it names; save all of the output, with its tracebacks."
    return run.gap


def _last_error(text: str) -> str:
    """Enough to tell one error from another."""
    start = text.find("\nE  ")
    return text[start : start + 300] if start >= 0 else text[-300:]
