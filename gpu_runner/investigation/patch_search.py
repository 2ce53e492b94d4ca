"""Looks for a patch that mends every fault and can be proven. What still fails is judged in turn."""

import itertools
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from analyzers.causes.margins import centre_of
from analyzers.causes.observations import Check, Observation
from analyzers.causes.rules import Verdict
from analyzers.causes.signals import is_main_cause, noise_of
from analyzers.fixes import hints
from analyzers.fixes.bounds import NOISE_HEADROOM
from analyzers.fixes.candidates import noise_candidates, rounding_candidates
from analyzers.fixes.faults import RoundingFault
from analyzers.fixes.patches import Texts, unified_diff
from analyzers.fixes.proof import Sensitivity, trials_needed
from analyzers.fixes.samples import factor_for, raise_counts
from analyzers.fixes.source import Candidate, Sources
from analyzers.investigations import Cause, Fix
from gpu_runner.experiments.margins import Margins
from gpu_runner.experiments.moved import find_moved
from gpu_runner.investigation import workdir
from gpu_runner.investigation.inquiry import Inquiry
from gpu_runner.investigation.proving import Prover

ROUNDS = 4
CANDIDATES = 5
# How far a shared bound may grow beyond what another check needs.
MOST_SLACK = 100
APPLIES_ELSEWHERE = "The test is installed, so apply the patch in its package's source tree."


@dataclass(frozen=True)
class Part:
    """One check's share of a patch. The candidate's texts include the earlier parts'."""

    fault: RoundingFault
    candidate: Candidate
    sensitivity: Sensitivity


class PatchSearch:
    def __init__(self, margins: Margins, inquiry: Inquiry) -> None:
        self.margins = margins
        self.inquiry = inquiry
        self.instruments = margins.instruments
        self.executor = margins.executor
        self.prover = Prover(margins)
        # Each patch so far, and what it catches; None where it fell.
        self.tried: dict[frozenset[tuple[str, str]], Sensitivity | None] = {}
        # Why the last candidate fell.
        self.objection: str | None = None

    def mend(self) -> Fix | None:
        """None where no cause calls for a patch, or where one uncovered a graver fault."""
        fix = None
        for _ in range(ROUNDS):
            verdicts = self.inquiry.settle()
            mendable = [one for one in verdicts if one.takes_a_patch and one.case.check]
            if not mendable or not all(one.rule.flaky for one in verdicts) or self._has_a_switch(verdicts):
                return None
            faults = [rounding_fault(self.margins, one) for one in mendable]
            original = self.instruments.sources(*(fault.check for fault in faults)).texts
            parts = self._compose(mendable, faults, original)
            if isinstance(parts, RoundingFault):
                why = self.objection or hints.why_no_patch(Sources(original), parts)
                return (
                    fix if fix and fix.patch and fix.proof[-1].startswith("It breaks") else _hint(parts, why)
                )
            texts = parts[-1].candidate.texts
            unmended = [seed for one in verdicts if one not in mendable for seed in one.case.seeds]
            proof, still_failing = self.prover.prove(original, texts, parts[0].sensitivity, unmended)
            if not proof.refuted:
                proof = replace(
                    proof, sensitivity=self.prover.with_sensitivity_before(parts[0].fault, proof.sensitivity)
                )
            fix = self._fix(parts, unified_diff(original, texts), proof.holds, proof.sentences())
            if not proof.refuted:
                return fix
            self.objection = "Under each bound that still catches a real error, some fresh seeds failed."
            seen = self.instruments.observe(still_failing, 0.1, [{"forgive": "known"}], texts=texts)
            faults_before = len(self.margins.evidence.faults)
            self.margins.add(still_failing, seen)
            moved = [find_moved(part.fault.check, original, texts, seen) for part in parts]
            fallen = [part for part, check in zip(parts, moved, strict=True) if check and check.failed]
            # Where another check has come to light, the parts so far may be sound.
            for part in fallen or parts * (len(self.margins.evidence.faults) == faults_before):
                self.tried[_key(part.candidate.texts)] = None
        return fix if all(one.rule.flaky for one in self.inquiry.settle()) else None

    def _has_a_switch(self, verdicts: Sequence[Verdict]) -> bool:
        """Deterministic kernels are a cure that needs no wider bound."""
        evidence = self.margins.evidence
        if evidence.on_gpu and verdicts[0].rule.name == "reordered" and "deterministic" not in evidence.tried:
            self.inquiry.run("deterministic", [])
        return "deterministic" in evidence.switches and is_main_cause(evidence.switches["deterministic"])

    def _compose(
        self, verdicts: Sequence[Verdict], faults: Sequence[RoundingFault], original: Texts
    ) -> list[Part] | RoundingFault:
        """One part after another, for each check that still fails; or the fault that got none."""
        parts: list[Part] = []
        for verdict, fault in zip(verdicts, faults, strict=True):
            texts, now = parts[-1].candidate.texts if parts else {}, fault
            if parts:
                # An earlier part may have mended this check too, or moved it.
                seen = self._under(verdict, texts)
                moved = find_moved(fault.check, original, texts, seen)
                if moved is None or not moved.failed:
                    continue
                now = replace(fault, check=moved)
            sources = (
                Sources({**original, **texts})
                if texts
                else self.instruments.sources(*(f.check for f in faults))
            )
            tries = (
                self._try(verdict, fault, c, original, texts) for c in self._candidates(verdict, sources, now)
            )
            if (part := next(filter(None, itertools.islice(tries, CANDIDATES)), None)) is None:
                return fault
            parts.append(part)
        return parts

    def _try(
        self, verdict: Verdict, fault: RoundingFault, candidate: Candidate, original: Texts, earlier: Texts
    ) -> Part | None:
        texts = {**earlier, **candidate.texts}
        # A patch outside the working folder would not apply from it.
        if any(path.startswith("..") or path not in original for path in texts):
            return None
        if _key(texts) not in self.tried:
            self.tried[_key(texts)] = self._sensitivity(verdict, fault, candidate.kind, original, texts)
        sensitivity = self.tried[_key(texts)]
        return Part(fault, replace(candidate, texts=texts), sensitivity) if sensitivity else None

    def _sensitivity(
        self, verdict: Verdict, fault: RoundingFault, kind: str, original: Texts, texts: Texts
    ) -> Sensitivity | None:
        self.executor.stage("trying a patch")
        seen = self._under(verdict, texts)
        moved = find_moved(fault.check, original, texts, seen)
        if moved is None or moved.failed or any(one.raised for one in seen):
            self.objection = (
                "Each patch that could be written left it failing."
                if self.executor.left
                else "The time ran out before one was proven."
            )
            return None
        alike = [found for one in seen if (found := one.like(moved))]
        if (
            kind == "dtype_upgrade"
            and moved.dtype != fault.check.dtype
            and not any(found.largest_error for found in alike)
        ):
            self.objection = "In float64 the test would compare a result with itself."
            return None
        if self._loosens_another(fault.check, original, texts, seen):
            self.objection = "Its bound also serves another check, which would then miss a real error."
            return None
        noise = noise_of(verdict.case)
        sensitivity = (
            self.prover.sensitivity_to_skew(fault, moved, texts)
            if noise and noise.is_p_value
            else self.prover.sensitivity(fault, moved, texts, keeps_bound=kind == "dtype_upgrade")
        )
        if sensitivity.is_blind:
            self.objection = "A bound wide enough to stop the failures would miss a real error."
        return None if sensitivity.is_blind else sensitivity

    def _loosens_another(
        self, own: Check, original: Texts, texts: Texts, seen: Sequence[Observation]
    ) -> bool:
        """One number may bound several checks, and errors are injected only into its own."""
        others = {
            (c.site, c.dtype): c for one in self.margins.sample[:20] for c in one.checks if c.form == "close"
        }
        others.pop((own.site, own.dtype), None)
        for check in others.values():
            moved = find_moved(check, original, texts, seen)
            if moved and (moved.rtol, moved.atol) != (check.rtol, check.atol):
                before, after = (one.atol + one.rtol * check.scale for one in (check, moved))
                errors = (one.largest_error for one in self.margins.like(check))
                if after > MOST_SLACK * max(before, *errors, 0.0) > 0:
                    return True
        return False

    def _under(self, verdict: Verdict, texts: Texts) -> list[Observation]:
        seeds = [one.study.seed for one in verdict.case.inputs][
            : max(2, self.executor.fitting(self.executor.leisure / 5))
        ]
        return self.instruments.observe(
            seeds, 0.1, [{"forgive": "all"}], texts=texts, pinned=not verdict.case.seeds
        )

    def _candidates(self, verdict: Verdict, sources: Sources, fault: RoundingFault) -> Iterator[Candidate]:
        if fault.cause is not Cause.SAMPLING:
            return rounding_candidates(sources, fault)
        count, noise = self.margins.evidence.studied, noise_of(verdict.case)
        factor = factor_for(count.failures / count.trials)
        # A skewed statistic needs more samples than a normal one.
        factors = (factor, 4 * factor) if noise and not noise.is_p_value else ()
        provable = self.executor.fitting(self.executor.left) / trials_needed(count)
        more = [
            (one, c)
            for one in factors
            if one <= provable
            for c in self._more_samples(verdict, sources, fault.check, one)
        ]
        # A test that is slow already is not made slower, if that can be helped.
        most = self.executor.fitting(15 * self.executor.leisure) / trials_needed(count)
        # A significance level is lowered, and never moved across zero.
        keeps_its_sign = (noise and noise.is_p_value) or not _would_change_sign(fault)
        wider = noise_candidates(sources, fault) if keeps_its_sign else ()
        return itertools.chain(
            (c for one, c in more if one <= most), wider, (c for one, c in more if one > most)
        )

    def _more_samples(self, verdict: Verdict, sources: Sources, check: Check, factor: int) -> list[Candidate]:
        noise = noise_of(verdict.case)
        scaling = noise and noise.scaling
        if not scaling:
            return []
        tried = itertools.islice(raise_counts(sources, check, scaling.factor), 5)
        pairs = zip(tried, raise_counts(sources, check, factor), strict=False)
        raised = next((full for small, full in pairs if small.change == scaling.change), None)
        if raised is None:
            return []
        advice = (
            f"Raise the sample count {raised.change} and keep the bound, so that the test catches as small"
            f" a bias as before. It may take up to {factor} times as long."
        )
        texts = filter(None, (raised.under_the_old_bound, raised.texts))
        return [Candidate("more_samples", "draw more samples", advice, one) for one in texts]

    def _fix(self, parts: Sequence[Part], patch: str, proven: bool, proof: tuple[str, ...]) -> Fix:
        first, others = parts[0].candidate, len(parts) - 1
        advice = (
            first.advice
            + f" The patch mends {'another check' if others == 1 else f'{others} more checks'} of the test"
            " too." * bool(others)
        )
        advice += f" {APPLIES_ELSEWHERE}" * self.instruments.project.is_installed
        is_seen = all(part.sensitivity.sees for part in parts)
        return Fix(first.kind, first.title, advice, patch, proven and is_seen, proof)


def rounding_fault(margins: Margins, verdict: Verdict) -> RoundingFault:
    case, subject = verdict.case, margins.executor.subject
    assert case.fault
    check = margins.instruments.with_scopes(case.fault)
    assert check
    check = check if case.check and case.check.beneath else replace(check, beneath=None)
    measured = margins.like(check) or [check]
    cause = Cause.TOLERANCE if verdict.rule.cause is Cause.NONDETERMINISM else verdict.rule.cause
    reference, centre = case.fault.reference, None
    distances = [found for one in case.inputs if (found := one.distances)]
    # Of the reference, and then of the code.
    pairs = [pair[::-1] if reference else pair for pair in distances if reference is not None]
    if check.form == "one_sided":
        wide = [one.study.widened.reading for one in case.inputs if one.is_cured and one.study.widened]
        truths = [reading.actual for reading in wide if reading and reading.actual is not None]
        centre = statistics.median(truths) if truths and cause is not Cause.THRESHOLD else check.limit
        centre = centre_of(measured) if cause is Cause.SAMPLING or check.is_a_score else centre
    return RoundingFault(
        cause,
        check,
        measured,
        case.inputs[0].study.dtype,
        reference_errs=2 * sum(one.reference_errs for one in case.inputs) > len(case.inputs),
        reference_is_exact=2 * sum(3 * theirs < ours for theirs, ours in pairs) > len(case.inputs),
        by_dtype=margins.by_dtype,
        has_siblings=subject.test.endswith("]"),
        case_id=subject.test.rpartition("::")[2],
        line_length=(
            None
            if margins.instruments.project.is_installed
            else workdir.line_length(margins.instruments.project.root)
        ),
        centre=centre,
        usual=margins.sampled(check),
    )


def _hint(fault: RoundingFault, why: str) -> Fix:
    hint = hints.MORE_SAMPLES if fault.cause is Cause.SAMPLING else hints.for_rounding(fault)
    return replace(hint, advice=f"{hint.advice} There is no patch for that. {why}")


def _key(texts: Texts) -> frozenset[tuple[str, str]]:
    return frozenset(texts.items())


def _would_change_sign(fault: RoundingFault) -> bool:
    """A limit that starts at zero, or that has to move across it, is left with nothing to check."""
    if fault.centre is None or fault.check.limit is None:
        return False
    extreme = (max if fault.check.upper else min)(check.value or 0.0 for check in fault.measured)
    return (fault.centre + NOISE_HEADROOM * (extreme - fault.centre)) * fault.check.limit <= 0
