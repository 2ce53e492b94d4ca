"""Each experiment as a line of evidence."""

from collections.abc import Iterator, Sequence

from analyzers.causes.cases import Case
from analyzers.causes.evidence import Evidence, Reading
from analyzers.causes.signals import few_ulp, noise_of, relies_on_its_data, rounding, separate, share_of
from analyzers.explanations.compiled import describe_reach
from analyzers.explanations.figures import code, line_of, place, rough, say_leak
from analyzers.explanations.races import describe_race
from analyzers.explanations.surroundings import SWITCHES, explained
from analyzers.investigations import Count, Experiment
from analyzers.rates import format_percent
from analyzers.words import plural

_THROWN = {
    "fma": "turned FMA off",
    "tf32": "turned TF32 off",
    "deterministic": "asked for deterministic kernels",
}
# The experiment's name in JSON, which is released and so stays.
PERTURBATION = "nudge"


def describe_experiments(evidence: Evidence, cases: Sequence[Case]) -> list[Experiment]:
    """Those on single inputs are given for the gravest case."""
    of_case = [*_of_margins(cases[0]), *_of_inputs(cases[0])]
    return [
        *_of_seeds(evidence),
        *of_case,
        *_of_surroundings(evidence),
        *describe_race(cases[0]),
        *describe_reach(cases[0]),
    ]


def _of_seeds(evidence: Evidence) -> Iterator[Experiment]:
    if count := evidence.under_pytest:
        finding = (
            f"Plain pytest keeps that seed, and the test then {'fails' if count.failures else 'passes'}."
        )
        yield Experiment(
            "unpin", "replaced the seed that is set before the test", finding, count, evidence.written
        )
    if count := evidence.unpinned:
        finding = "A pinned seed gives only one input, so the experiments ran without it."
        if count != evidence.studied:
            finding = "Nearly all other inputs fail." if count.failures else "Other inputs pass."
            finding += " The test relies on its exact data." * relies_on_its_data(Case(evidence))
        yield Experiment("unpin", "changed the pinned seed", finding, evidence.written, count)
    if evidence.ci_seed:
        seed, count = evidence.ci_seed
        if count is None:
            finding = (
                "That seed belongs to the project's own seeding. Name that with `--seed-env` or"
                " `--seed-hook`."
            )
            yield Experiment("ci_seed", f"did not run CI's seed, {seed}", finding)
        else:
            finding = (
                "It fails here too."
                if count.failures
                else "It passes here, so its inputs alone do not explain CI."
            )
            yield Experiment("ci_seed", f"ran CI's seed, {seed}", finding, Count(1, 1), count)
    if (count := evidence.replay) and count.trials:
        finding = (
            "The failure can be replayed."
            if count.failures == count.trials
            else "The seed alone does not decide the failure."
        )
        yield Experiment(
            "replay",
            "ran failing seeds again in a fresh process",
            finding,
            Count(count.trials, count.trials),
            count,
        )


def _of_margins(case: Case) -> Iterator[Experiment]:
    spread, line = case.fault and case.fault.spread, line_of(case)
    if spread and line and (passes := spread.count.trials - spread.count.failures):
        meaning = {
            True: "The failures stand apart from the usual errors.",
            False: "The failures are just the largest of the usual errors.",
            None: "",
        }
        finding = (
            f"{spread.near_passes:,} of {passes:,} passing trials used over a tenth of the tolerance."
            f" {meaning[None if few_ulp(case) and rounding(case) else separate(case)]}"
        )
        yield Experiment(
            "margins", f"measured the error of passing and failing trials at {place(line)}", finding.strip()
        )


def _of_inputs(case: Case) -> Iterator[Experiment]:
    studies = [one.study for one in case.inputs]
    changed = "moved the random inputs of failing seeds by a few ULP"
    if perturbed := [reading for study in studies for reading in study.perturbed]:
        moves = 2 * sum(bool(one.is_fragile) for one in case.inputs) > len(studies)
        finding = "The error changes completely, as rounding does." if moves else _stays(perturbed)
        if moves and all(one.is_rounding is False for one in case.inputs):
            finding = "Part of the error changes, and the rest stays."
        yield _counted(PERTURBATION, changed, finding, perturbed)
    elif any(study.shift != 1 for study in studies):
        yield Experiment(
            PERTURBATION, changed, "That gave no answer: the test was not seen to draw any floats."
        )
    changed, cures = "ran failing seeds in float64, on the same data", [one.is_cured for one in case.inputs]
    widened = [study.widened for study in studies if study.widened and study.widened.altered]
    if True in cures or False in cures:
        readings = [one.reading for one in widened if one.reading]
        is_cured = cures.count(True) > cures.count(False)
        yield _counted(
            "float64", changed, "The error all but vanishes." if is_cured else _stays(readings), readings
        )
    elif widened:
        leak = next((one.leak for one in widened if one.leak), None)
        why = (
            say_leak(leak)
            if leak
            else "a kernel or a quantisation still rounds"
            if any(one.reading for one in widened)
            else "the test then stopped before its check"
        )
        truth = " The reference in float64 stands in for the true result." * any(
            one.distances for one in case.inputs
        )
        yield Experiment("float64", changed, f"That gave no answer: {why}.{truth}")
    if any(study.jittered is not None for study in studies):
        lines = [one.unstable_line for one in case.inputs if one.unstable_line]
        finding = (
            f"The one at {place(lines[0])} makes the error." if lines else "None of them makes the error."
        )
        yield Experiment(
            "cancellation", "changed each subtraction of nearly equal numbers by a few ULP", finding
        )
    if cut := case.fault and case.fault.shortening:
        finding = f"The usual relative error goes from {rough(cut.written)} to {rough(cut.shortened)}."
        yield Experiment("accumulation", f"cut a size from {cut.size:,} to {cut.shorter:,}", finding)
    elif summed := [
        one.study.accumulated for one in case.inputs if one.sums_narrowly and one.study.accumulated
    ]:
        yield _counted("accumulation", "kept running sums in float32", "The error disappears.", summed)
    if found := case.fault and case.fault.alignment:
        figures = map(rough, (found.written, found.aligned, found.ragged))
        finding = "The usual relative error goes from {} to {}, and is {} just past them.".format(*figures)
        yield Experiment("alignment", "rounded the test's sizes up to powers of two", finding)
    if stepped := [study.stepped for study in studies if study.stepped]:
        finding = "The error stays." if any(one.failed for one in stepped) else "The error disappears."
        yield _counted("step", "shrank the finite difference's step", finding, stepped)
    if (noise := noise_of(case)) and (scaling := noise.scaling) and scaling.spread:
        left, expected = (
            format_percent(1 / ratio) for ratio in (noise.shrinkage(scaling), scaling.factor**0.5)
        )
        finding = f"The error is now {left} of what it was. Pure sampling noise would fall to {expected}."
        yield Experiment(
            "samples",
            f"raised the sample count {scaling.change}",
            finding,
            noise.spread.count,
            scaling.spread.count,
        )


def _of_surroundings(evidence: Evidence) -> Iterator[Experiment]:
    for name, switched in evidence.switches.items():
        if switched.obstacle:
            yield Experiment(
                name, _THROWN[name], f"That gave no answer: {switched.obstacle}.", evidence.studied
            )
        else:
            changed = f"{_THROWN[name]} with {' and '.join(map(code, switched.flags))}, on fresh seeds"
            finding = f"{SWITCHES[name]} explains {explained(switched)}."
            yield Experiment(name, changed, finding, switched.before, switched.after, share_of(switched))
    if (filled := evidence.filled) and filled.reached:
        finding = f"The result followed the pattern every time, on {plural(filled.reached, 'failing seed')}."
        yield Experiment("fill", "filled fresh memory with different patterns", finding)
    if found := evidence.sequence:
        finding = (
            "The same seeds fail."
            if found.shows
            else "Different seeds fail this time, so earlier trials are not the cause."
        )
        yield Experiment(
            "sequence", "ran the same seeds in the same order", finding, evidence.studied, found.count
        )
    for name, found, changed in (
        ("process", evidence.processes, "ran it in {count} processes, each with its own `PYTHONHASHSEED`"),
        ("order", evidence.order, "ran it after {tests} that came before it"),
    ):
        if found:
            finding = "That changes whether it passes." if found.shows else "That makes no difference."
            changed = changed.format(count=found.tried, tests=plural(found.tried, "test"))
            yield Experiment(name, changed, finding, evidence.studied, found.count)


def _stays(readings: Sequence[Reading]) -> str:
    """A small change can carry an error across the bound, and the count would then seem to say it is gone."""
    some_pass = not all(one.failed for one in readings)
    return f"The error stays{', even where the test now passes' * some_pass}."


def _counted(name: str, changed: str, finding: str, runs: Sequence[Reading]) -> Experiment:
    """No share is given: these seeds were chosen for failing, so any change cures some by luck."""
    return Experiment(
        name, changed, finding, Count(len(runs), len(runs)), Count(sum(one.failed for one in runs), len(runs))
    )
