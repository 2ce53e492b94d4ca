"""Runs trials under the `measure` probe, and reads what it saw."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from pydantic import ConfigDict, TypeAdapter, ValidationError

from analyzers.causes.evidence import Fault, Reading, Study
from analyzers.causes.observations import Check, Observation, Site
from analyzers.fixes.patches import Texts
from analyzers.fixes.source import Sources
from analyzers.investigations import Count
from gpu_runner.experiments.executor import TrialExecutor
from gpu_runner.experiments.project import Project
from gpu_runner.trials.subject import Subject
from gpu_runner.trials.trial import Trial

Variant = Mapping[str, Any]

_OBSERVATIONS = TypeAdapter(list[Observation], config=ConfigDict(allow_inf_nan=False))
_EXECUTED = TypeAdapter(dict[str, list[str]])


class Instruments:
    def __init__(self, executor: TrialExecutor, project: Project, build: str | None = None) -> None:
        self.executor = executor
        self.project = project
        # A shell command that compiles the project from its root.
        self.build = build
        # Seeds that failed in plain trials, and that passed in measured ones.
        self.failing: list[int] = []
        self.passing: list[int] = []
        self.executed: dict[str, list[str]] = {}
        self.scoped: dict[tuple[Site, str | None], Check] = {}
        self._sources = Sources({})
        self.places = {"root": str(project.root), "base": str(project.base)}

    @property
    def in_place(self) -> Subject:
        """The test in the working tree, which scratch copies start from."""
        return self.executor.subject

    def sources(self, *checks: Check) -> Sources:
        """The project's files that these checks pass through."""
        files = {frame.file for check in checks for frame in check.site}
        texts = self.project.read(files | {check.difference_at[0] for check in checks if check.difference_at})
        if texts != self._sources.texts:
            self._sources = Sources(texts)
        return self._sources

    def patched(self, texts: Texts) -> Subject:
        return replace(self.executor.subject, overlay=self.project.overlay(texts))

    def with_scopes(self, fault: Fault) -> Check | None:
        """One of the fault's comparisons, with the variables around it, which evidence leaves out."""
        check = fault.studies[0].check
        return check and self.scoped.get((check.site, check.dtype), check)

    def discover(self, seeds: Sequence[int]) -> None:
        """Learn which functions these seeds run, since only those are rewritten."""

        def note(trial: Trial) -> None:
            try:
                found = _EXECUTED.validate_python(trial.probes.get("discover", {}))
            except ValidationError:
                return
            for file, names in found.items():
                self.executed[file] = sorted({*self.executed.get(file, ()), *names})

        self.executor.probe("discover", self.places, seeds, 0.1, on_trial=note)

    def observe(
        self,
        seeds: Sequence[int],
        share: float,
        plan: Sequence[Variant] = (),
        *,
        mode: str = "checks",
        texts: Texts | None = None,
        pinned: bool = False,
        until: Callable[[Count, float], bool] | None = None,
    ) -> list[Observation]:
        """`plan` has a variant for each seed, or its last serves the rest. `texts` are patched files."""
        executor, seen = self.executor, list[Observation]()
        subject = replace(self.patched(texts or {}), unpin=executor.subject.unpin and not pinned)
        overlay = dict(subject.overlay)
        options = {**self.places, "executed": self.executed, "overlay": overlay, "mode": mode, "plan": plan}
        position = 0

        def note(trial: Trial) -> None:
            nonlocal position
            if trial.outcome != "skipped":
                seen.append(observed(trial, position))
            position += 1

        result = executor.probe("measure", options, seeds, share, subject=subject, on_trial=note, until=until)
        for check in (
            check
            for one in seen
            for check in one.culprits
            if check.scopes and not (texts or mode != "checks")
        ):
            self.scoped.setdefault((check.site, check.dtype), check)
        return seen if set(result.overlaid) == set(overlay) else []

    def alter(
        self,
        studies: Sequence[Study],
        variants: Callable[[Study], Sequence[Variant]],
        mode: str,
        texts: Texts | None = None,
    ) -> list[tuple[Study, list[Observation]]]:
        """Run each failing input under its variants. One that the time cut short is left out."""
        done = []
        for pinned in (False, True):
            plans = [(study, variants(study)) for study in studies if study.pinned == pinned]
            seeds = [study.seed for study, plan in plans for _ in plan]
            steps = [{**_following(study), **variant} for study, plan in plans for variant in plan]
            observed = self.observe(seeds, 0.4, steps, mode=mode, texts=texts, pinned=pinned) if seeds else []
            seen = {one.position: one for one in observed}
            start = 0
            for study, plan in plans:
                positions, start = range(start, start + len(plan)), start + len(plan)
                if all(position in seen for position in positions):
                    done.append((study, [seen[position] for position in positions]))
        return done


def studies_of(faults: Sequence[Fault]) -> list[Study]:
    """Each fault's first input comes first, so that all are covered if the time runs out.

    A crash or a hang needs no study, and each repeat of it costs a process. Hypothesis would search anew.
    """
    kept = [fault for fault in faults if fault.kind not in ("crash", "timeout") and not fault.searched]
    ranked = [(rank, study) for fault in kept for rank, study in enumerate(fault.studies)]
    return [study for _, study in sorted(ranked, key=lambda pair: pair[0])]


def reading_of(study: Study, seen: Observation) -> Reading | None:
    """None where the trial did not get as far as the failure."""
    check, followed = study.check, seen.followed
    if check and check.form != "opaque":
        if followed is None:
            return None
        floats = followed.beneath if check.is_a_score else followed if check.is_measured else None
        if floats and floats.is_measured:
            return Reading(followed.failed, floats.actual, floats.desired, floats.rms_error, floats.region)
        return Reading(followed.failed, gap=followed.choices.largest_error if followed.choices else None)
    if check:
        return (
            Reading(True)
            if any(one.site == check.site for one in seen.culprits)
            else None
            if seen.failed
            else Reading(False)
        )
    return Reading(seen.failed) if not seen.failed or seen.raised else None


def _following(study: Study) -> Variant:
    check = study.check
    if check is None:
        return {"forgive": "all"}
    focus = {"site": check.site, "occurrence": check.occurrence, "index": check.index, "signed": check.signed}
    beneath = check.beneath and {"difference": check.beneath.difference, "index": check.beneath.index}
    return {"forgive": "all", "focus": {**focus, "difference": check.difference, "beneath": beneath}}


def observed(trial: Trial, position: int) -> Observation:
    diagnosis, data = trial.diagnosis, trial.probes.get("measure")
    verdict: dict[str, Any] = {"seed": trial.seed, "failed": bool(diagnosis), "position": position}
    if diagnosis:
        verdict |= {"kind": diagnosis.kind, "error": diagnosis.error}
    try:
        return _OBSERVATIONS.validate_python([{**(data if isinstance(data, dict) else {}), **verdict}])[0]
    except ValidationError:
        return Observation(**verdict)
