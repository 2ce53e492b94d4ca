"""The folded evidence on one test, shared by the automatic comment, replies and job summaries."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from analyzers.changes import Tally, has_interval, tally
from analyzers.environments import GPU_MODEL
from analyzers.failures.labels import describe
from analyzers.failures.model import Diagnosis
from analyzers.investigations import Cause, Experiment, Fix, Histogram, Investigation
from analyzers.rates import format_percent, format_rate
from analyzers.reruns import RerunResult, replay_command
from analyzers.words import plural
from bot.comments.markdown import Markdown, code, join, link, render

if TYPE_CHECKING:
    # pydantic would slow the start of `triage --markdown`.
    from gpu_runner.protocol import Outcome

BAR_WIDTH = 24
_WITHOUT_A_FIX = {
    Cause.BUG: "fix the code",
    Cause.BROKEN: "fix the code",
    Cause.APPROXIMATION: "decide whether it is by design",
}
SHOWN_SEEDS = 5
SHOWN_GROUPS = 3
SHOWN_VERSIONS = 12
MEASURED_NOTES = ("fmad_note", "tf32_note", "deterministic_note")
STALE_CODE = (
    "The test loaded `{module}` from `{file}`, which is not this commit's code, so these trials say nothing "
    'about this change. Add a `build` command to `.github/numflake.toml`, such as `build = "pip install ."`.'
)


@dataclass(frozen=True)
class Evidence:
    name: str
    # A few plain words of our own, beside the name.
    caption: str
    paragraphs: list[object] = field(default_factory=list)
    investigation: Investigation | None = None
    rerun: RerunResult | None = None
    outcome: "Outcome | None" = None
    page: str | None = None

    @property
    def reruns(self) -> list[RerunResult]:
        found = self.investigation
        return list(filter(None, [self.rerun, *((found.unpinned_rerun, found.rerun) if found else ())]))

    @property
    def failing(self) -> RerunResult | None:
        """The rerun whose seeds to replay: where there is a choice, one whose seeds decide the inputs."""
        with_seeds = (rerun for rerun in self.reruns if rerun.failing_seeds)
        return min(with_seeds, key=lambda rerun: rerun.pinned, default=None)

    @property
    def seeds(self) -> tuple[int, ...]:
        """Empty for a test that fails on its own pinned seed, whatever the trial's."""
        failing = self.failing
        same_inputs = failing and failing.pinned and failing.failures == failing.trials
        return failing.failing_seeds if failing and not same_inputs else ()

    @property
    def replay(self) -> str | None:
        return replay_command(self.failing, self.failing.failing_seeds[0]) if self.failing else None

    @property
    def machine(self) -> Markdown | None:
        if not self.reruns:
            return None
        devices = self.outcome.devices if self.outcome else ()
        versions = dict(self.outcome.versions if self.outcome else self.reruns[0].versions)
        model = versions.pop(GPU_MODEL, "")
        names = ", ".join(dict.fromkeys(device.name for device in devices)) or model
        libraries = ", ".join(
            f"{name} {version}" for name, version in list(versions.items())[:SHOWN_VERSIONS]
        )
        return join(["Ran on", code(names) if names else "a CPU", libraries and "with", libraries])


def render_evidence(evidence: Evidence) -> Markdown:
    found = evidence.investigation
    histograms = (found.margins, found.ulps) if found else ()
    return render(
        "evidence.md",
        evidence=evidence,
        found=found,
        fix_heading=found and found.fix and fix_heading(found.fix),
        experiments=[_experiment_row(one) for one in found.experiments] if found else [],
        charts=[_chart(one) for one in histograms if one and any(one.counts)],
        seeds=evidence.seeds[:SHOWN_SEEDS],
        footer=join([evidence.machine, evidence.page and link("Charts and history", evidence.page)], " · "),
    )


def rate_in_words(rerun: RerunResult, counted: Tally | None = None) -> str:
    """Of all its failures, or of those `counted` for one fault."""
    counted = counted or tally(rerun, None)
    plain = f"{counted.failures:,} of {counted.trials:,}"
    if has_interval(counted, rerun):
        words = format_rate(counted.failures, counted.trials)
        words += ", on one draw of its shared data" * rerun.drawn_once
    elif counted.masked:
        words = plain
    elif rerun.pinned and counted.failures in (0, counted.trials):
        inputs = "one draw of its data" if rerun.drawn_once else "its pinned seed"
        words = f"{'always' if counted.failures else 'never'} on {inputs}"
    else:
        words = f"{plain} in one process, but not each seed alone"
    others = f"; {counted.other_failures:,} more in other ways" if counted.other_failures else ""
    return f"{'unpinned, ' * rerun.unpinned}{words}{others}"


def failure_in_words(diagnosis: Diagnosis, echoes: int) -> str:
    return describe(diagnosis) + (f", then {plural(echoes, 'echo')}" if echoes else "")


def fix_heading(fix: Fix) -> str:
    return "Proven fix" if fix.proven else "Hint, not proven" if _is_hint(fix) else "Advice"


def _is_hint(fix: Fix) -> bool:
    """A note on a switch states what an experiment measured, and has no patch to prove."""
    return fix.kind not in MEASURED_NOTES


def rates_in_words(written: RerunResult, unpinned: RerunResult | None, fault: Diagnosis | None = None) -> str:
    """The test as written, then with its pin lifted. Given a fault, only its failures count."""
    reruns = [written, replace(unpinned, unpinned=True)] if unpinned else [written]
    return "; ".join(rate_in_words(one, tally(one, fault)) for one in reruns)


def fix_in_words(found: Investigation) -> str:
    if (fix := found.fix) is None:
        return _WITHOUT_A_FIX.get(found.cause, "none found")
    if fix.proven:
        return f"{fix.title}, proven"
    return f"hint: {fix.title}" if _is_hint(fix) else fix.title


def failures_by_signature(rerun: RerunResult) -> Markdown:
    groups = (f"{group.count:,} × {describe(group.diagnosis)}" for group in rerun.groups[:SHOWN_GROUPS])
    return join(groups, "; ")


def stale_code_warning(outcome: "Outcome") -> str | None:
    if not outcome.ran_other_code:
        return None
    module, file = next(iter(outcome.foreign_modules.items()), ("the project", "outside the checkout"))
    return STALE_CODE.format(module=module, file=file)


def _experiment_row(experiment: Experiment) -> list[str]:
    before, after = (
        f"{count.failures:,} of {count.trials:,}" if count else ""
        for count in (experiment.before, experiment.after)
    )
    share = "" if experiment.share_explained is None else format_percent(experiment.share_explained)
    return [experiment.changed, before, after, share, experiment.finding]


def _chart(histogram: Histogram) -> str:
    label_width, tallest = max(map(len, histogram.labels)), max(histogram.counts)
    lines = [histogram.title]
    for index, (label, count) in enumerate(zip(histogram.labels, histogram.counts, strict=False)):
        if index == histogram.first_failing_bin:
            lines.append(f"{'bound':>{label_width}} {'-' * BAR_WIDTH}")
        bar = "█" * round(BAR_WIDTH * count / tallest) or ("▏" if count else "")
        lines.append(f"{label:>{label_width}} {bar:<{BAR_WIDTH}} {count:,}")
    return "\n".join(lines)
