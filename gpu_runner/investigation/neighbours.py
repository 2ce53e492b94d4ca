"""A patch may change a fixture, a helper or a constant that other tests share, so they are run with it."""

import os
from collections.abc import Mapping
from dataclasses import replace

from analyzers.changes import Tally, compare
from analyzers.errors import InputError
from analyzers.fixes.patches import Texts, changed_definitions
from analyzers.fixes.proof import Neighbours
from analyzers.reports.read import triage_blobs
from analyzers.triage import Triage
from gpu_runner.experiments.executor import TrialExecutor
from gpu_runner.experiments.instruments import Instruments
from gpu_runner.trials.locate import locate_all

# For one run of them: of the time left, and in spells of leisure beyond the start-up.
SHARE, SPELLS = 0.5, 5
MOST_SUSPECTS = 3
SUSPECT_SEEDS = 50


def try_neighbours(instruments: Instruments, original: Texts, texts: Texts) -> Neighbours | None:
    """None where the patch cannot reach another test."""
    neighbours, executor = None, instruments.executor
    for target in _reach(executor.subject.test, original, texts):
        executor.stage("trying the patch on the tests beside it")
        neighbours = _try(executor, target, instruments.project.overlay(texts))
        if neighbours.broken or neighbours.in_doubt or neighbours.ran is None:
            break
    return neighbours


def _reach(test: str, original: Texts, texts: Texts) -> list[str]:
    """pytest's arguments for the tests that may share the changed code, the nearest first."""
    place, _, name = test.partition("::")
    function = name.partition("[")[0]
    changed = {one for path, text in texts.items() for one in changed_definitions(original[path], text)}
    if changed == {function}:
        return [] if function == name else [f"{place}::{function}"]
    owner = function.rpartition("::")[0]
    # A decorator such as `parameterized` renames the tests that it makes of one method.
    if owner and all(one == owner or one.startswith(f"{owner}::") for one in changed):
        return [f"{place}::{owner}"]
    if place.endswith(".py") and not os.path.isabs(place) and set(texts) != {os.path.normpath(place)}:
        return [place, os.path.commonpath([place, *texts]) or os.curdir]
    return [place]


def _try(executor: TrialExecutor, target: str, overlay: Mapping[str, str]) -> Neighbours:
    if (patched := _run_once(executor, target, overlay)) is None:
        return Neighbours(None)
    suspects = [failure.case for failure in patched.failures]
    if suspects and (unpatched := _run_once(executor, target, {})):
        failed_anyway = {failure.case for failure in unpatched.failures}
        suspects = [case for case in suspects if case not in failed_anyway]
    try:
        tests = locate_all(executor.subject, suspects[:MOST_SUSPECTS])
    except InputError:
        return Neighbours(None, in_doubt=len(suspects))
    ran, in_doubt = max(patched.tests - patched.skipped - 1, 0), len(suspects)
    for test in filter(None, tests):
        if is_broken := _is_broken(executor, test, overlay):
            return Neighbours(ran, test)
        in_doubt -= is_broken is False
    return Neighbours(ran, in_doubt=in_doubt)


def _run_once(executor: TrialExecutor, target: str, overlay: Mapping[str, str]) -> Triage | None:
    """Under plain pytest, as CI would. None where it did not finish."""
    seconds = min(executor.left * SHARE, executor.start_up_seconds + SPELLS * executor.leisure)
    try:
        data = executor.session.run_suite([target], overlay, seconds, executor.stop)
        return triage_blobs([("neighbours.xml", data)]) if data else None
    except InputError:
        return None


def _is_broken(executor: TrialExecutor, test: str, overlay: Mapping[str, str]) -> bool | None:
    """It may only be flaky itself, which the same seeds on both versions tell."""
    after, before = (
        executor.run(
            executor.seeds(SUSPECT_SEEDS),
            0.05,
            subject=replace(executor.subject, test=test, unpin=False, overlay=one),
        )
        for one in (overlay, {})
    )
    if not (after.trials and before.trials):
        return None
    change = compare(Tally(after.failures, after.trials), Tally(before.failures, before.trials))
    # A slow test gives too few trials for significance, and failing them all is then enough.
    return change.is_rise or (after.failures == after.trials and not before.failures)
