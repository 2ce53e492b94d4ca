"""A plain build of the sources as they are now. The one in the working tree may be old, or missing."""

from contextlib import ExitStack, suppress

from analyzers.errors import InputError
from gpu_runner.devices.run import rerun
from gpu_runner.experiments.compiled.workbench import Workbench
from gpu_runner.experiments.rebuilding import run_build
from gpu_runner.investigation.scratch import scratch_copy
from gpu_runner.trials.command_worker import split_command
from gpu_runner.trials.run import check_request
from gpu_runner.trials.subject import Subject

_TRIALS = 3


def freshly_built(bench: Workbench, stack: ExitStack) -> Subject:
    """The working tree's own serves where a copy does not work, as for want of an ignored file."""
    assert bench.build
    check_request(bench.subject, (), None)
    split_command(bench.subject.command or "")
    copy = stack.enter_context(scratch_copy(bench.subject, bench.project.root, {}, without_builds=True))
    obstacle = run_build(bench.lab, copy.subject, copy, bench.build)
    passes = None if obstacle else _passes(bench, copy.subject)
    if passes:
        return copy.subject
    in_place = _passes(bench, bench.subject)
    if obstacle and in_place is None:
        raise InputError(f"Cannot build the test: {obstacle}. Check that --build works from this folder.")
    if passes is False and not in_place:
        return copy.subject
    bench.build, bench.obstacle = None, obstacle or "the test does not pass in a fresh copy"
    return bench.subject


def _passes(bench: Workbench, subject: Subject) -> bool | None:
    """Whether it does on any of a few seeds. None where it does not run."""
    lab, failed = bench.lab, None
    with suppress(InputError):
        for seed in lab.seeds(_TRIALS):
            result = rerun(lab.impatient(subject), [seed], budget=lab.left, stop=lab.stop)
            if not result.failures:
                return bool(result.trials or result.skipped) or None
            failed = False
    return failed
