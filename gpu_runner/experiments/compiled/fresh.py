"""A plain build of the sources as they are now. The one in the working tree may be old, or missing."""

from contextlib import ExitStack, suppress

from analyzers.errors import InputError
from gpu_runner.devices.gpu_rerun import rerun
from gpu_runner.experiments.compiled.scratch_build import ScratchBuild
from gpu_runner.experiments.rebuilding import run_build
from gpu_runner.experiments.scratch import scratch_copy
from gpu_runner.trials.command_worker import split_command
from gpu_runner.trials.rerun import check_request
from gpu_runner.trials.subject import Subject

_TRIALS = 3


def freshly_built(scratch: ScratchBuild, stack: ExitStack) -> Subject:
    """The working tree's own serves where a copy does not work, as for want of an ignored file."""
    assert scratch.build
    check_request(scratch.subject, (), None)
    split_command(scratch.subject.command or "")
    copy = stack.enter_context(scratch_copy(scratch.subject, scratch.project.root, {}, without_builds=True))
    obstacle = run_build(scratch.executor, copy.subject, copy, scratch.build)
    passes = None if obstacle else _passes(scratch, copy.subject)
    if passes:
        return copy.subject
    in_place = _passes(scratch, scratch.subject)
    if obstacle and in_place is None:
        raise InputError(f"Cannot build the test: {obstacle}. Check that --build works from this folder.")
    if passes is False and not in_place:
        return copy.subject
    scratch.build, scratch.obstacle = None, obstacle or "the test does not pass in a fresh copy"
    return scratch.subject


def _passes(scratch: ScratchBuild, subject: Subject) -> bool | None:
    """Whether it does on any of a few seeds. None where it does not run."""
    executor, failed = scratch.executor, None
    with suppress(InputError):
        for seed in executor.seeds(_TRIALS):
            result = rerun(executor.impatient(subject), [seed], budget=executor.left, stop=executor.stop)
            if not result.failures:
                return bool(result.trials or result.skipped) or None
            failed = False
    return failed
