"""Reads every report in the given files, folders and zips. One broken file never hides the others."""

import io
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace

from analyzers.errors import InputError
from analyzers.reports.cascades import mark_broken_environment
from analyzers.reports.cases import tidy
from analyzers.reports.inputs import Input
from analyzers.reports.limits import MAX_EXCERPT, Budget, Limits
from analyzers.triage import Triage


def triage_paths(paths: Iterable[str | os.PathLike[str]], excerpt: int = MAX_EXCERPT) -> Triage:
    """Each is a report, a log, a folder, an archive or `-`. Raises InputError when nothing is readable."""
    seen: set[str] = set()
    inputs = [Input(os.fspath(path), Budget(Limits(excerpt=excerpt)), logs=True) for path in paths]
    for given in inputs:
        given.read_path(seen)
    return require_readable(inputs)


def triage_blobs(blobs: Iterable[tuple[str, bytes]]) -> Triage:
    """For reports that a runner had written. Half of one is no result, so it counts as unreadable."""
    inputs = []
    for name, data in blobs:
        inputs.append(Input(name, Budget(), fragments=False))
        inputs[-1].read_file(io.BytesIO(data))
    return require_readable(inputs)


def require_readable(inputs: Sequence[Input]) -> Triage:
    problems = tuple(
        problem
        for given in inputs
        for problem in ([no_report(given.name)] if given.is_empty else given.problems)
    )
    if not any(given.reports for given in inputs):
        first = problems[0] if problems else no_report(inputs[0].name if inputs else "The input")
        more = f" (and {len(problems) - 1:,} more could not be read)." if len(problems) > 1 else "."
        raise InputError(first.removesuffix(".") + more)
    return replace(outcome_of(inputs), unreadable=problems)


def outcome_of(inputs: Sequence[Input]) -> Triage:
    # Each input is judged first, since one job's machine may be broken while the others are well.
    jobs = [mark_broken_environment(Triage.combined(given.reports)) for given in inputs if given.reports]
    triage = jobs[0] if len(jobs) == 1 else mark_broken_environment(Triage.combined(jobs))
    commit = next((given.commit for given in inputs if given.commit), None)
    stated = {"GITHUB_SHA": commit} if commit else {}
    problems = tuple(problem for given in inputs for problem in given.problems)
    return replace(triage, unreadable=problems, properties=stated | triage.properties)


def no_report(name: str) -> str:
    return f"{tidy(name)} holds no JUnit report; make one with `pytest --junitxml=FILE`."
