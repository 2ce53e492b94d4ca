"""A patch may change a fixture, a helper or a constant that other tests share, so they are run with it."""

import os
from dataclasses import replace

from analyzers.changes import Tally, compare
from analyzers.errors import InputError
from analyzers.fixes.patches import Texts, changed_definitions
from analyzers.fixes.proof import Neighbours
from analyzers.reports.read import triage_blobs
from analyzers.triage import Triage
from gpu_runner.investigation.bench import Bench
from gpu_runner.investigation.lab import Lab
from gpu_runner.investigation.scratch import Scratch
from gpu_runner.trees import read_plain_file
from gpu_runner.trials.command_worker import MAX_REPORT_BYTES
from gpu_runner.trials.locate import locate_all
from gpu_runner.trials.steps import run_step
from gpu_runner.trials.subject import Launch

# Of the time left, for one run of them.
SHARE = 0.25
MOST_SUSPECTS = 3
SUSPECT_SEEDS = 50


def try_neighbours(bench: Bench, copy: Scratch, original: Texts, texts: Texts) -> Neighbours | None:
    """None where the patch cannot reach another test."""
    neighbours = None
    for target in _reach(copy.subject.test, original, texts):
        bench.lab.stage("trying the patch on the tests beside it")
        neighbours = _try(bench, copy, target, original, texts)
        if neighbours.broken or neighbours.ran is None:
            break
    return neighbours


def _reach(test: str, original: Texts, texts: Texts) -> list[str]:
    """pytest's arguments for the tests that may share the changed code, the nearest first."""
    place, _, name = test.partition("::")
    function = name.partition("[")[0]
    changed = {one for path, text in texts.items() for one in changed_definitions(original[path], text)}
    if changed == {function}:
        return [] if function == name else [f"{place}::{function}"]
    if place.endswith(".py") and not os.path.isabs(place) and set(texts) != {os.path.normpath(place)}:
        return [place, os.path.commonpath([place, *texts]) or os.curdir]
    return [place]


def _try(bench: Bench, copy: Scratch, target: str, original: Texts, texts: Texts) -> Neighbours:
    lab = bench.lab
    if (patched := _run_once(lab, copy, target)) is None:
        return Neighbours(None)
    suspects = [failure.case for failure in patched.failures]
    if suspects and copy.write({path: original[path] for path in texts}):
        unpatched = _run_once(lab, copy, target)
        copy.write(texts)
        failed_anyway = {failure.case for failure in unpatched.failures} if unpatched else set()
        suspects = [case for case in suspects if case not in failed_anyway]
    try:
        tests = locate_all(copy.subject, suspects[:MOST_SUSPECTS])
    except InputError:
        return Neighbours(None)
    broken = next((test for test in tests if test and _is_broken(bench, copy, test)), None)
    if broken is None and (None in tests or len(suspects) > MOST_SUSPECTS):
        return Neighbours(None)
    return Neighbours(max(patched.tests - patched.skipped - 1, 0), broken)


def _run_once(lab: Lab, copy: Scratch, target: str) -> Triage | None:
    """Under plain pytest, as CI would. None where it did not finish."""
    subject, report = copy.subject, copy.folder / "neighbours.xml"
    options = (*subject.pytest_args, "--maxfail=0", "--assert=plain", "--tb=short", f"--junitxml={report}")
    # Bytecode would outlive a patch that keeps a file's size within the same second.
    env = {**subject.env, "PYTHONDONTWRITEBYTECODE": "1"}
    launch = Launch((subject.python, "-m", "pytest", target, *options), subject.cwd, env)
    status = run_step(subject.launcher, launch, lab.left * SHARE, lab.stop).status
    try:
        data = read_plain_file(report, MAX_REPORT_BYTES) if status in (0, 1) else None
        return triage_blobs([(report.name, data)]) if data else None
    except InputError:
        return None


def _is_broken(bench: Bench, copy: Scratch, test: str) -> bool:
    """It may only be flaky itself, which the same seeds on both versions tell."""
    lab = bench.lab
    after, before = (
        lab.run(replace(subject, test=test, unpin=False), lab.seeds(SUSPECT_SEEDS), 0.05).count
        for subject in (copy.subject, bench.subject)
    )
    if not (after.trials and before.trials):
        return True
    change = compare(Tally(after.failures, after.trials), Tally(before.failures, before.trials))
    # A slow test gives too few trials for significance, and failing them all is then enough.
    return change.is_rise or (after.failures == after.trials and not before.failures)
