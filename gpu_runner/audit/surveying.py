"""Carries out one step of a test's survey in a warm session."""

import contextlib
import math
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from analyzers.auditing.steps import QUICK_SECONDS, Step
from analyzers.auditing.survey import Survey
from analyzers.errors import InputError
from analyzers.investigations import Count
from analyzers.reruns import RELIES_ON_ITS_DATA, RerunResult
from gpu_runner.audit.session_pool import SessionPool
from gpu_runner.devices.gpu_rerun import rerun, warm_up
from gpu_runner.experiments.instruments import observed
from gpu_runner.experiments.project import Project, project_of
from gpu_runner.trials.session import Session
from gpu_runner.trials.subject import MAX_SEED, Subject
from gpu_runner.trials.trial import Trial

# Enough to see whether a test's data varies.
FIRST_TRIALS = 4
REPLAYED_SEEDS = 3
WRITTEN_TRIALS = 5
# A partly pinned test runs as written for this many mean gaps between its unpinned failures.
WRITTEN_GAPS = 20
INJECTED_SEEDS = 3
# A trial has hung once it takes this many times the usual time, and at least this many seconds.
PATIENCE, LEAST_PATIENCE = 200, 10


class _Discovered(BaseModel):
    executed: dict[str, list[str]]
    rewritten: list[str]


class Surveyor:
    def __init__(
        self, pool: SessionPool, session: Session, subject: Subject, root: Path, first_seed: int
    ) -> None:
        self.pool = pool
        self.session = session
        self.subject = subject
        self.root = root
        self.first_seed = first_seed
        self._likely: list[str] = []
        self._projects: dict[str, Project] = {}

    def take(self, survey: Survey, step: Step, seconds: float, patience: float) -> None:
        """It starts no trial after `seconds`, and gives up a running one after `patience` more."""
        began = time.monotonic()
        try:
            self.turn_to(survey)
            began = time.monotonic()
            if step.kind in ("measure", "count"):
                self._go_on(survey, step, seconds, patience)
            else:
                {"replay": self._replay, "as_written": self._as_written, "inject": self._inject}[step.kind](
                    survey
                )
        except InputError as error:
            survey.error = str(error)
        survey.spent += time.monotonic() - began
        self._reconsider(survey)

    def turn_to(self, survey: Survey) -> None:
        if not self.session.is_warm:
            # A test that ran in place has ended the process. The next is not charged for a new one.
            self.session.close()
            warm_up(self.session, self.pool.stop)
        self.session.turn_to(replace(self.subject, test=survey.test))

    def variant(self, survey: Survey) -> Subject:
        return replace(self.subject, test=survey.test, unpin=survey.unpin, isolate=survey.isolate)

    def project(self, survey: Survey) -> Project:
        """An installed test's is its package, and a run has to tell where that is."""
        is_installed = "--pyargs" in self.subject.pytest_args and ".py::" not in survey.test
        package = survey.test.partition(".")[0] if is_installed else ""
        if package not in self._projects:
            subject, origins = self.session.subject, {}
            if package:
                self.session.seeded_by_date = False
                origins = rerun(subject, [0], session=self.session, budget=LEAST_PATIENCE).module_origins
            self._projects[package] = project_of(subject, self.root, origins)
        return self._projects[package]

    def _go_on(self, survey: Survey, step: Step, seconds: float, patience: float) -> None:
        earlier, halt, began = survey.result, threading.Event(), time.monotonic()
        start = self.first_seed + (earlier.seeds_tried if earlier else 0)
        count, failures, warm = 0, 0, began

        def note(trial: Trial) -> None:
            nonlocal count, failures, warm
            # The first trial pays for the fork and for rewriting the test.
            warm = warm if count else time.monotonic()
            count, failures = count + 1, failures + bool(trial.diagnosis)
            if trial.outcome != "skipped":
                self._note(survey, trial)
            is_dull = not earlier and count >= FIRST_TRIALS and (failures > 1 or not survey.varies)
            # The first failure changes what the test needs.
            is_news = failures > 0 and not survey.failures and count >= FIRST_TRIALS
            is_late = time.monotonic() - warm > seconds and (survey.measured >= 2 or failures > 0)
            if is_dull or is_news or is_late:
                halt.set()

        seeds = range(start, min(start + step.trials + (not survey.executed), MAX_SEED + 1))
        probes = {"survey": self._options(survey)} if step.kind == "measure" else {}
        subject = self.variant(survey)
        if survey.trials:
            hang = min(math.ceil(max(LEAST_PATIENCE, PATIENCE * self._pace(survey))), subject.timeout)
            subject, patience = replace(subject, timeout=hang), max(patience, hang + 1)
        part = self._run(subject, seeds, seconds + patience, probes, note, halt)
        if survey.measured < 2 and not self.pool.stop.is_set():
            survey.waited = time.monotonic() - began
        part = replace(part, requested=part.seeds_tried, warnings=())
        survey.result = earlier.followed_by(part) if earlier else part if part.seeds_tried else None
        survey.plain_failures += 0 if probes else part.failures
        survey.error = part.error or (None if seeds else "No seed is left; start lower.")
        if part.cached_draws and not survey.isolate:
            survey.isolate = True
            survey.start_over()

    @staticmethod
    def _pace(survey: Survey) -> float:
        return survey.result.trial_seconds / survey.trials if survey.result and survey.trials else 0.0

    def _note(self, survey: Survey, trial: Trial) -> None:
        data = trial.probes.get("survey")
        if isinstance(data, dict) and "executed" in data:
            with contextlib.suppress(ValidationError):
                found = _Discovered.model_validate(data)
                survey.executed, self._likely = found.executed, found.rewritten or self._likely
        elif data is not None:
            survey.add(observed(replace(trial, probes={"measure": data}), 0))

    def _options(self, survey: Survey) -> dict[str, Any]:
        project = self.project(survey)
        places = {"root": str(project.root), "base": str(project.base)}
        return {**places, "executed": survey.executed, "likely": self._likely}

    def _run(
        self,
        subject: Subject,
        seeds: Sequence[int],
        seconds: float,
        probes: dict[str, Any],
        on_trial: Callable[[Trial], None] | None = None,
        halt: threading.Event | None = None,
    ) -> RerunResult:
        halt = halt or threading.Event()
        if subject.isolate and not self.session.is_untouched:
            # Where forks are unsafe, each isolated trial pays for a start.
            seconds += 3 * self.session.start_up_seconds
        if subject.unpin:
            # Finding out takes two processes, and matters only for the test as written.
            self.session.seeded_by_date = False
        return rerun(
            subject,
            seeds,
            session=self.session,
            budget=min(seconds, self.pool.left),
            stop=halt,
            probes={"brief": {}, **probes},
            on_trial=on_trial,
            on_progress=lambda _: halt.set() if self.pool.stop.is_set() else None,
            inventory=False,
        )

    def _check(self, survey: Survey, subject: Subject, seeds: Sequence[int], **options: Any) -> RerunResult:
        """A few trials that decide a status."""
        seconds = max(LEAST_PATIENCE, 5 * self._pace(survey) * len(seeds), self.pool.left / 10)
        return self._run(subject, seeds, seconds, options.pop("probes", {}), **options)

    def _replay(self, survey: Survey) -> None:
        """An earlier trial, an earlier test or the probe may have caused the failures."""
        assert survey.result
        result = survey.result
        if any(group.diagnosis.kind == "timeout" for group in result.groups):
            survey.replays = True
            return
        alone = replace(self.variant(survey), isolate=True)
        again = self._check(survey, alone, result.failing_seeds[-REPLAYED_SEEDS:])
        survey.replays = again.failures > 0 or not again.trials
        if not survey.replays and not survey.isolate:
            survey.in_one_process, survey.isolate = Count(result.failures, result.trials), True
            survey.start_over()
            if not self.session.is_untouched:
                self.session.close()

    def _as_written(self, survey: Survey) -> None:
        subject, seeds = replace(self.variant(survey), unpin=False), range(self.first_seed, MAX_SEED + 1)
        written = survey.as_written = self._check(survey, subject, seeds[:WRITTEN_TRIALS])
        if not (survey.result and survey.failures) or written.pinned or written.unpinned:
            return
        # Only a part of its data is pinned. If that part decides the failures, CI's rate takes a count.
        again = self._check(survey, subject, survey.result.failing_seeds[:REPLAYED_SEEDS])
        survey.pin_matters = again.failures < again.trials
        if survey.pin_matters:
            count = WRITTEN_GAPS * survey.trials // survey.failures
            more = self._run(subject, seeds[:count], QUICK_SECONDS, {})
            survey.as_written = more if more.trials > written.trials else written

    def _inject(self, survey: Survey) -> None:
        """See whether the test passes with a loose check's values grossly off, up and down."""
        keys = [key for key in survey.suspects if key not in survey.missed]
        runs = [
            (key, seed, sign)
            for key in keys
            for seed in survey.series[key].seeds[: INJECTED_SEEDS if survey.is_random else 1]
            for sign in (1, -1)
        ]
        plan = []
        for key, _, sign in runs:
            series, check = survey.series[key], survey.series[key].check
            place = {
                "site": [[frame.file, frame.line] for frame in check.site],
                "difference": check.difference,
            }
            plan.append({"inject": {**place, "relative": sign * 0.95 * series.gross_error, "absolute": 0}})
        trials: list[Trial] = []
        probes = {"survey": {**self._options(survey), "plan": plan}}
        self._check(
            survey, self.variant(survey), [seed for _, seed, _ in runs], probes=probes, on_trial=trials.append
        )
        for key in keys if self.pool.left else ():
            seen = [
                observed(replace(trial, probes={"measure": trial.probes.get("survey")}), 0)
                for (own, _, _), trial in zip(runs, trials, strict=False)
                if own == key
            ]
            survey.missed[key] = 2 * sum(one.injected and not one.failed for one in seen) > len(seen)

    def _reconsider(self, survey: Survey) -> None:
        """A test that expects the very numbers of its pinned seed can only be judged on those."""
        written, result = survey.as_written, survey.result
        passes = written and written.trials and (not written.failures or written.unpinned)
        if survey.unpin and passes and result and result.rate >= RELIES_ON_ITS_DATA:
            if written and written.failures:
                survey.error = "It fails once the global seed that its module sets is replaced."
            elif result.trials >= 10 or survey.spent > LEAST_PATIENCE:
                survey.unpin = False
                survey.start_over()
