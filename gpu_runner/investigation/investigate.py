"""Finds why one test fails, and proves a fix: collect, judge, present."""

import math
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from pathlib import Path

from analyzers.causes.evidence import Evidence
from analyzers.causes.rules import judge
from analyzers.explanations.report import report
from analyzers.investigations import Cause, Experiment, Fix, Investigation
from analyzers.reruns import RerunResult
from analyzers.triage import CaseName
from gpu_runner.devices.replay import faulting_seed, replay_fault
from gpu_runner.experiments.compiled.fresh import freshly_built
from gpu_runner.experiments.compiled.instruments import CommandInstruments
from gpu_runner.experiments.compiled.scratch_build import ScratchBuild
from gpu_runner.experiments.executor import TrialExecutor
from gpu_runner.experiments.instruments import Instruments
from gpu_runner.experiments.margins import Margins
from gpu_runner.experiments.project import Project, project_of
from gpu_runner.experiments.rate import measure_rates, replay
from gpu_runner.investigation.compiled_patch_search import CompiledPatchSearch
from gpu_runner.investigation.inquiry import Inquiry
from gpu_runner.investigation.patch_search import PatchSearch
from gpu_runner.trials.rerun import replay_options
from gpu_runner.trials.session import Session
from gpu_runner.trials.subject import Subject

DEFAULT_BUDGET = 300.0
# About what a verdict and a proof take, besides meeting the failures: trials, and new processes.
_USUAL_TRIALS, _USUAL_STARTS = 400, 4
_GAPS = 20


def investigate(
    subject: Subject,
    *,
    budget: float = DEFAULT_BUDGET,
    first_seed: int = 0,
    preceded_by: Sequence[CaseName] = (),
    ci_seed: int | None = None,
    earlier: RerunResult | None = None,
    build: str | None = None,
    is_built: bool = True,
    root: Path | None = None,
    stop: threading.Event | None = None,
    on_stage: Callable[[str], None] | None = None,
    on_evidence: Callable[[Evidence], None] | None = None,
    session: Session | None = None,
) -> Investigation:
    """The working files are never changed. Where no trial ran, the result's `rerun` says why.

    `earlier` is a rerun of the same code, whose failing seeds are then studied. `root` is the project's
    folder: `subject.cwd` or one above it. `build` is a shell command that compiles the project from `root`;
    its time is outside the budget. Unless a command's program `is_built` from these very sources, the trials
    run in a fresh copy. A `session` is one that has turned to the subject, and it stays open.
    """
    with nullcontext(session) if session else Session(subject) as session, ExitStack() as copies:
        executor = TrialExecutor(session, budget, first_seed, stop, on_stage)
        scratch = ScratchBuild(executor, subject, Project(root or subject.cwd, subject.cwd), build, copies)
        if subject.command is not None and build and not is_built:
            executor.subject = freshly_built(scratch, copies)
        rates = measure_rates(executor, earlier, ci_seed)
        evidence, studied = rates.evidence, rates.studied
        if subject.command is None:
            project = project_of(subject, root or subject.cwd, studied.module_origins)
            instruments = Instruments(executor, project, build)
        else:
            instruments = CommandInstruments(scratch, evidence, studied)
        margins = Margins(instruments, evidence, studied)
        inquiry, replayed, fix = Inquiry(margins, preceded_by), tuple[Experiment, ...](), None
        if studied.trials:
            evidence.native |= build is not None
            evidence.replay = replay(executor, studied) if studied.failures else None
            if (seed := faulting_seed(studied)) is not None:
                executor.stage("replaying the CUDA fault")
                replayed = replay_fault(executor.subject, seed, executor.stop, executor.left / 4)
            margins.record()
            fix = _mend(margins, inquiry) if all(one.rule.flaky for one in inquiry.settle()) else None
            _describe_inputs(inquiry)
        evidence.interrupted = executor.stop.is_set()
        # Without a build, no budget gives a proof.
        is_settled = fix and evidence.command and evidence.command.obstacle
        if (executor.ran_short or not executor.left) and not (evidence.interrupted or is_settled):
            evidence.budget_needed = _budget_needed(executor, studied)
    if on_evidence:
        on_evidence(evidence)
    written = rates.written
    if subject.command is not None:
        # The copy that it ran in is gone.
        written = replace(written, replay_options=replay_options(subject))
    found = report(evidence, written, rates.unpinned, margins.main_checks(), fix, replayed)
    return replace(found, build=build)


def _mend(margins: Margins, inquiry: Inquiry) -> Fix | None:
    if isinstance(margins.instruments, CommandInstruments):
        return CompiledPatchSearch(margins, inquiry, margins.instruments).mend()
    return PatchSearch(margins, inquiry).mend()


def _describe_inputs(inquiry: Inquiry) -> None:
    """Whoever has to look for a fault wants to know what the failing inputs have in common."""
    causes = (Cause.BUG, Cause.APPROXIMATION, Cause.INCONCLUSIVE)
    faults = [one.case.fault for one in judge(inquiry.evidence) if one.rule.cause in causes]
    unseen = {id(fault): fault for fault in faults if fault and "inputs" not in fault.tried}
    if unseen and inquiry.executor.left:
        inquiry.run("inputs", list(unseen.values()))


def _budget_needed(executor: TrialExecutor, studied: RerunResult) -> int:
    trials = _USUAL_TRIALS + _GAPS * studied.trials / max(studied.failures, 1)
    seconds = max(
        2 * executor.budget, 2 * (trials * executor.trial_seconds + _USUAL_STARTS * executor.start_up_seconds)
    )
    unit = 10 ** max(math.floor(math.log10(seconds)), 0)
    return int(math.ceil(seconds / unit) * unit)
