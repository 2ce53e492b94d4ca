"""The evidence behind an answer, which comes last, and folded where the medium can fold."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from analyzers.environments import GPU_MODEL
from analyzers.failures.labels import describe
from analyzers.investigations import Cause, Count, Experiment, Fix, Histogram, Investigation
from analyzers.rates import format_percent
from analyzers.reruns import RerunResult, replay_command
from bot.views.text import capitalised, code, commit, listed, sentences

if TYPE_CHECKING:
    # pydantic would slow the start of `triage --markdown`.
    from gpu_runner.protocol import Outcome

SHOWN_SEEDS = 5
SHOWN_GROUPS = 3
SHOWN_VERSIONS = 12
LOG_END = 1500
# A note on a switch states what an experiment measured, and has no patch to prove.
MEASURED_NOTES = ("fmad_note", "tf32_note", "deterministic_note")


@dataclass(frozen=True)
class Evidence:
    paragraphs: tuple[str, ...] = ()
    investigation: Investigation | None = None
    rerun: RerunResult | None = None
    outcome: "Outcome | None" = None
    # The end of the log of a job that could not run.
    log: str = ""

    @property
    def is_empty(self) -> bool:
        return not (self.paragraphs or self.reruns or self.log)

    @property
    def fix(self) -> Fix | None:
        return self.investigation.fix if self.investigation else None

    @property
    def histograms(self) -> list[Histogram]:
        found = self.investigation
        if found is None:
            return []
        # An exact check has no margins, and with FMA the size in ULP is the point.
        with_ulps = found.margins is None or found.cause in (Cause.FMA, Cause.TOLERANCE)
        return [one for one in (found.margins, found.ulps if with_ulps else None) if one and any(one.counts)]

    @property
    def experiments(self) -> list[str]:
        return list(map(say_experiment, self.investigation.experiments if self.investigation else ()))

    @property
    def reruns(self) -> list[RerunResult]:
        found = self.investigation
        every = [self.rerun, *((found.unpinned_rerun, found.rerun) if found else ())]
        return [rerun for rerun in every if rerun and rerun.trials]

    @property
    def failing(self) -> RerunResult | None:
        """The rerun whose seeds to replay: where there is a choice, one whose seeds decide the inputs."""
        with_seeds = (rerun for rerun in self.reruns if rerun.failing_seeds)
        chosen, found = min(with_seeds, key=lambda rerun: rerun.pinned, default=None), self.investigation
        if not (chosen and found and len(found.faults) > 1 and (own := found.faults[0].seeds)):
            return chosen
        if chosen.failing_seeds[0] in own:
            return chosen
        # Its seeds are those of all the test's faults, and the answer is about the first.
        return replace(found.unpinned_rerun or found.rerun, failing_seeds=own)

    @property
    def seeds(self) -> str:
        """Which seeds fail, as a sentence."""
        if (failing := self.failing) is None or not self.seeds_decide:
            return ""
        if failing.pinned and failing.failures == failing.trials:
            return "The test pins its own seed, so any trial shows the failure."
        seeds = [str(seed) for seed in failing.failing_seeds[:SHOWN_SEEDS]]
        if failing.failures > len(seeds):
            return f"The failing seeds include {listed(seeds)}."
        return f"It failed on seed{'s' * (len(seeds) > 1)} {listed(seeds)}."

    @property
    def replay(self) -> str | None:
        return replay_command(self.failing, self.failing.failing_seeds[0]) if self.failing else None

    @property
    def seeds_decide(self) -> bool:
        """False where failing seeds passed when they were run again, so that no command replays a failure."""
        experiments = self.investigation.experiments if self.investigation else ()
        again = next((one.after for one in experiments if one.name == "replay"), None)
        return again is None or again.failures == again.trials

    @property
    def machine(self) -> str:
        if not self.reruns:
            return ""
        devices = self.outcome.devices if self.outcome else ()
        versions = dict(self.outcome.versions if self.outcome else self.reruns[0].versions)
        model = versions.pop(GPU_MODEL, "")
        names = ", ".join(dict.fromkeys(device.name for device in devices)) or model
        libraries = listed([f"{name} {version}" for name, version in versions.items()], SHOWN_VERSIONS)
        return f"It ran on {code(names) if names else 'a CPU'}{f' with {libraries}' if libraries else ''}."


def say_experiment(experiment: Experiment) -> str:
    before, after = experiment.before, experiment.after
    counts = ""
    if after and before and before.failures == before.trials:
        counts = f"{_share(after)} trials still failed."
    elif after:
        counts = f"{_share(after)} trials failed{f', against {_share(before)} before' if before else ''}."
    share = None if " explains " in experiment.finding else experiment.share_explained
    return sentences(
        f"{capitalised(experiment.changed)}{':' if counts else '.'}",
        counts,
        experiment.finding,
        share and f"That explains {format_percent(share)} of the failures.",
    )


def _share(count: Count) -> str:
    return f"{count.failures:,} of {count.trials:,}"


def is_untested(fix: Fix) -> bool:
    return not fix.proven and fix.kind not in MEASURED_NOTES


def say_fix(fix: Fix) -> str:
    """Its advice, and how far that can be trusted."""
    if fix.proven:
        return f"{fix.advice} The patch below makes the change, and numflake has proven it by experiment."
    return fix.advice + " numflake has not proven this fix." * is_untested(fix)


def brief_fix(fix: Fix) -> str:
    return fix.title + (", with the proven patch" if fix.proven else " (untested)" * is_untested(fix))


def patch_heading(fix: Fix) -> str:
    return "The proven patch" if fix.proven else "A patch that is not proven"


def proof_heading(fix: Fix) -> str:
    return "How it was proven" if fix.proven else "What was tried"


def failures_by_signature(rerun: RerunResult) -> str:
    groups = [f"{group.count:,} × {describe(group.diagnosis)}" for group in rerun.groups[:SHOWN_GROUPS]]
    return f"The runner saw these failures: {'; '.join(groups)}." if groups else ""


def stale_code_warning(outcome: "Outcome") -> str | None:
    if not outcome.ran_other_code:
        return None
    module, file = next(iter(outcome.foreign_modules.items()), ("the project", "outside the checkout"))
    return (
        f"The test loaded {code(module)} from {code(file, 300)}, which is not this commit's code. So these"
        " trials say nothing about this change. Add a `build` command to `.github/numflake.toml`, such as"
        ' `build = "pip install ."`.'
    )


def reuse_note(outcome: "Outcome") -> str | None:
    if not outcome.reused_from:
        return None
    return f"This was measured at {commit(outcome.reused_from)}, where the test behaves in the same way."
