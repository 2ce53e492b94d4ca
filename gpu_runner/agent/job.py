"""Doing one job, from its commit to its outcome."""

import os
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from analyzers.errors import InputError
from analyzers.quarantine.entries import why_refused
from analyzers.reruns import RerunResult
from gpu_runner.agent.missing_gpu import start_up_wanted_a_gpu, wanted_a_gpu
from gpu_runner.agent.reuse import EarlierResults
from gpu_runner.agent.subjects import find_subject, project_subject
from gpu_runner.cluster.cluster_rerun import rerun_job
from gpu_runner.cluster.connection import ClusterError
from gpu_runner.devices.gpu_rerun import rerun
from gpu_runner.devices.inventory import SickDevice, host_gpus
from gpu_runner.devices.replay import with_replay
from gpu_runner.protocol import STAGE_CHARACTERS, Job, Outcome, Source
from gpu_runner.trials.command_worker import split_command
from gpu_runner.trials.errors import CannotCollect, NoSuchTest
from gpu_runner.trials.leaks import rerun_undisturbed, with_leak_check
from gpu_runner.trials.locate import id_from_rootdir
from gpu_runner.trials.steps import LOG_CHARACTERS
from gpu_runner.trials.subject import Subject
from gpu_runner.workspace.errors import JobProblem
from gpu_runner.workspace.prepare import Host, Preparation, Workspace

CHECKPOINT_SECONDS = 0.5
NEEDS_GPU = "The test needs a GPU, and this runner has none."
# Each worker holds its own copy of the project's libraries.
MAX_DEFAULT_WORKERS = 8

# A stage, and a checkpoint where there is a new one.
Report = Callable[[str, Outcome | None], None]


def default_workers() -> int:
    """One core is left for the runner, and for a service on the same host."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, min(cores - 1, MAX_DEFAULT_WORKERS))


class JobRun:
    def __init__(self, job: Job, host: Host, workers: int | None, report: Report) -> None:
        self._job = job
        self._work = job.work
        self._host = host
        self._workers = workers
        self._gpus = host_gpus()
        self._report = report
        self._outcome = job.resume or Outcome()
        self._last_checkpoint = 0.0

    def outcome(self) -> Outcome:
        try:
            self._perform()
        except JobProblem as error:
            self._note(problem=error.problem, detail=error.detail, log=error.log[-LOG_CHARACTERS:])
            self._note(transient=error.transient)
        except CannotCollect as error:
            if not self._gpus.healthy and start_up_wanted_a_gpu(error.log):
                self._note(problem="needs_gpu", detail=NEEDS_GPU, log=error.log)
            else:
                self._note(problem="setup", detail=self._explain_import(error), log=error.log)
        except NoSuchTest as error:
            self._note(problem="no_such_test", detail=str(error))
        except SickDevice as error:
            self._note(problem="device", detail=str(error))
        except ClusterError as error:
            self._note(problem="runner", detail=str(error), transient=True)
        except InputError as error:
            self._note(problem="setup", detail=str(error))
        return self._outcome

    def _perform(self) -> None:
        preparation = Preparation(
            self._host, self._source(), self._work.recipe, self._job.git_token, self._stage
        )
        if self._outcome.tested_commit != preparation.commit:
            # Seeds that ran at another commit say nothing of this one.
            self._outcome = Outcome(tested_commit=preparation.commit, uninstalled=preparation.uninstalled)
        known, resumed = EarlierResults(self._work, preparation, self._gpus.devices), self._outcome.rerun
        if not self._work.screen and (answer := known.answer()):
            self._outcome = answer
            return
        base = self._work.changed_since
        changed = preparation.earlier_texts(base) if base else None
        workspace = preparation.workspace()
        if self._gpus.healthy:
            self._stage("checking the GPUs")
            self._gpus.check()
        if self._work.task == "audit":
            self._audit(workspace, changed)
            return
        self._stage("finding the test")
        subject = find_subject(self._work, workspace)
        if self._work.screen and not (self._outcome.screened or self._screen(subject)):
            return
        if self._work.task == "rerun":
            trials = self._work.trials if resumed else known.first_trials
            result = self._rerun(subject, workspace, trials)
            if trials < self._work.trials and not known.agrees(result):
                result = self._rerun(subject, workspace, self._work.trials)
        else:
            result = self._investigate(subject, workspace)
        if not self._gpus.healthy and (reason := wanted_a_gpu(result)):
            self._note(rerun=None, investigation=None)
            raise JobProblem("needs_gpu", NEEDS_GPU, reason)
        if not resumed:
            known.keep(self._outcome)

    def _screen(self, subject: Subject) -> bool:
        from gpu_runner.experiments.screening import screen

        assert self._work.seen
        self._stage("seeing whether the failure is numeric")
        self._note(screened=screen(subject, self._work.seen.diagnosis, self._host.folders.checkout))
        return self._outcome.screened is not None

    def _source(self) -> Source:
        """A rerun that began at the head goes on there, even if the merge commit can be had by now."""
        source = self._work.source
        began_at_head = self._outcome.rerun and self._outcome.tested_commit == source.commit
        return source.model_copy(update={"merge_commit": None}) if began_at_head else source

    def _rerun(self, subject: Subject, workspace: Workspace, trials: int) -> RerunResult:
        work, earlier = self._work, self._outcome.rerun
        done = earlier.seeds_tried if earlier else 0
        seeds = range(work.first_seed + done, work.first_seed + trials)
        budget = work.budget_seconds
        if earlier and budget is not None:
            budget -= earlier.seconds
        if earlier and (not seeds or (budget is not None and budget <= 0)):
            return earlier

        def record(result: RerunResult) -> RerunResult:
            whole = earlier.followed_by(result) if earlier else result
            warnings = tuple(dict.fromkeys([*whole.warnings, *workspace.warnings]))
            self._note(rerun=replace(whole, requested=trials, warnings=warnings))
            self._note_origins(result, workspace)
            return whole

        def checkpoint(result: RerunResult) -> None:
            if result.seeds_tried and time.monotonic() - self._last_checkpoint >= CHECKPOINT_SECONDS:
                self._last_checkpoint = time.monotonic()
                record(result)
                self._report("running trials", self._outcome)

        self._stage("running trials")
        options: dict[str, Any] = {"budget": budget, "on_progress": checkpoint}
        workers = self._workers or default_workers()
        run = partial(rerun, jobs=workers, tune=not self._workers)
        subject = replace(subject, isolate=bool(earlier and earlier.isolated))
        if (address := self._host.cluster) and not subject.isolate:
            result = rerun_job(address, self._host, subject, seeds, jobs=self._workers or 1, **options)
            options["budget"] = budget and budget - result.seconds
            return record(with_leak_check(subject, result, run=run, **options))
        return record(with_replay(subject, rerun_undisturbed(run, subject, seeds, **options)))

    def _investigate(self, subject: Subject, workspace: Workspace) -> RerunResult:
        # Late, since scipy would cost every rerun a second.
        from gpu_runner.investigation.investigate import DEFAULT_BUDGET, investigate
        from gpu_runner.quarantine import measure_flake

        work = self._work
        self._stage("investigating")
        found = investigate(
            subject,
            budget=work.budget_seconds or DEFAULT_BUDGET,
            first_seed=work.first_seed,
            preceded_by=work.preceded_by,
            ci_seed=work.ci_seed,
            earlier=work.earlier,
            build=workspace.rebuild,
            root=self._host.folders.checkout,
            on_stage=self._stage,
        )
        self._note(investigation=found)
        self._note_origins(found.rerun, workspace)
        if work.task == "quarantine" and not why_refused(found):
            self._stage("measuring how large its failures get")
            flakes = measure_flake(subject, found, work.budget_seconds or DEFAULT_BUDGET)
            self._note(node_id=None if subject.command else id_from_rootdir(subject), flakes=flakes)
        return found.rerun

    def _audit(self, workspace: Workspace, changed: dict[str, str] | None) -> None:
        from gpu_runner.audit.audit import DEFAULT_BUDGET, audit

        work, subject = self._work, project_subject(self._work, workspace)
        found = audit(
            subject,
            [work.case.name] if changed is None else [],
            changed=changed,
            budget=work.budget_seconds or DEFAULT_BUDGET,
            jobs=self._workers or default_workers(),
            root=self._host.folders.checkout,
            on_progress=lambda line: self._stage(line[:STAGE_CHARACTERS]),
        )
        # A comment draws no charts, and thousands of them would not fit in a message.
        tests = (replace(one, margins=None, checks=one.checks[:1]) for one in found.tests)
        self._note(audit=replace(found, tests=tuple(tests)))
        # An audit does not say whose code it loaded, so one more trial asks.
        if ran := [one for one in (*found.findings, *found.tests) if one.trials]:
            trial = rerun(replace(subject, test=ran[0].test), [0], budget=work.recipe.trial_seconds)
            self._note_origins(trial, workspace)

    def _note_origins(self, result: RerunResult, workspace: Workspace) -> None:
        """Foreign code in any part of a run, on any runner, taints the whole."""
        recipe, provenance = self._work.recipe, workspace.provenance
        if recipe.command:
            program = split_command(recipe.command)[0]
            from_commit, foreign = provenance.judge_program(program, workspace.cwd)
        else:
            from_commit, foreign = provenance.judge(result.module_origins)
        if False in (from_commit, self._outcome.code_from_commit):
            self._note(code_from_commit=False, foreign_modules=self._outcome.foreign_modules | foreign)
        elif from_commit:
            self._note(code_from_commit=True)

    def _explain_import(self, error: CannotCollect) -> str:
        if self._work.recipe.setup:
            return str(error)
        return "The tests do not import on the runner: give `setup` or `build` in .github/numflake.toml."

    def _stage(self, stage: str) -> None:
        self._report(stage, None)

    def _note(self, **findings: object) -> None:
        self._outcome = self._outcome.model_copy(update={**findings, "devices": self._gpus.devices})
