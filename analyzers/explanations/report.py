"""Puts an investigation's result together from its evidence."""

from collections.abc import Sequence
from dataclasses import replace

from analyzers.causes.evidence import Evidence
from analyzers.causes.margins import margin_histogram, ulp_histogram
from analyzers.causes.observations import Check
from analyzers.causes.rules import Verdict, judge
from analyzers.causes.signals import is_main_cause
from analyzers.explanations.experiments import describe_experiments
from analyzers.explanations.figures import code, distances_of, line_of
from analyzers.explanations.surroundings import switch_note
from analyzers.explanations.undecided import budget_to_finish
from analyzers.explanations.verdicts import explain
from analyzers.fixes import hints
from analyzers.investigations import Cause, Experiment, FaultReport, Fix, Investigation
from analyzers.reruns import KEPT_GROUP_SEEDS, RerunResult

_OFF_THE_KINK = Fix(
    "threshold_note",
    "keep the test's data off the kink",
    "Keep the test's data more than one step away from the function's kinks, or use a smaller step.",
    None,
    False,
)


def report(
    evidence: Evidence,
    written: RerunResult,
    unpinned: RerunResult | None = None,
    checks: Sequence[Check] = (),
    patch: Fix | None = None,
    further: Sequence[Experiment] = (),
) -> Investigation:
    """`checks` are one check's comparisons, for the histograms. `patch` is for all faults that take one."""
    if not written.trials:
        why = written.error or (written.skip_reason and f"Every seed was skipped: {written.skip_reason}")
        advice = "Get the test to run first." if why else "Raise `--budget`, or check whether the test hangs."
        why = why or "The time ran out before the first trial ended."
        return Investigation(
            written.test,
            Cause.INCONCLUSIVE,
            "no trial ran",
            why,
            False,
            written,
            advice=advice,
        )
    verdicts = judge(evidence)
    faults = [_fault(verdict, patch) for verdict in verdicts]
    gravest, is_flaky = faults[0], all(fault.flaky for fault in faults)
    if patch and not patch.proven and evidence.budget_needed:
        patch = replace(
            patch, advice=f"{patch.advice} `--budget {evidence.budget_needed}` should be enough for a proof."
        )
    return Investigation(
        written.test,
        gravest.cause,
        gravest.headline,
        gravest.explanation + _about_randomness(unpinned or written, written),
        flaky=is_flaky and written.rate < 1,
        rerun=written,
        unpinned_rerun=unpinned,
        experiments=(*describe_experiments(evidence, [verdict.case for verdict in verdicts]), *further),
        margins=margin_histogram(checks),
        ulps=ulp_histogram(checks),
        fix=(patch or gravest.fix) if is_flaky else None,
        distances=gravest.distances,
        faults=tuple(faults) if evidence.faults else (),
        advice=gravest.advice,
        budget_needed=budget_to_finish(verdicts[0]) if gravest.cause is Cause.INCONCLUSIVE else None,
    )


def _fault(verdict: Verdict, patch: Fix | None) -> FaultReport:
    case, rule, line = verdict.case, verdict.rule, line_of(verdict.case)
    words = explain(verdict)
    return FaultReport(
        line and f"{line[0]}:{line[1]}",
        rule.cause,
        words.headline,
        words.explanation,
        rule.flaky,
        case.count,
        tuple(case.seeds[:KEPT_GROUP_SEEDS]),
        distances_of(case) if rule.flaky or rule.name in ("cancellation", "accumulation") else None,
        replace(patch, patch=None, proof=()) if patch and verdict.takes_a_patch else _note(verdict),
        words.advice,
    )


def _note(verdict: Verdict) -> Fix | None:
    name, switches = verdict.rule.name, verdict.case.evidence.switches
    if name == "reordered" and "deterministic" in switches and is_main_cause(switches["deterministic"]):
        return switch_note("deterministic", verdict.case)
    if name in ("fma", "tf32"):
        return switch_note(name, verdict.case)
    return {"flip": hints.OFF_THE_THRESHOLD, "kink": _OFF_THE_KINK}.get(name)


def _about_randomness(studied: RerunResult, written: RerunResult) -> str:
    words = ""
    if written.seeded_by_date and studied.failures:
        words += f" Its seed comes from the date, so about 1 day in {round(1 / studied.rate):,} is red."
    if written.retried_by:
        words += (
            f" {code(written.retried_by)} retries the test, which hides most failures. The rate here is for"
            " one attempt."
        )
    if written.isolated:
        words += " Trials in one process disturbed each other, so each ran in its own."
    return words
