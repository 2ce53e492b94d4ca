"""Looks for a patch to a compiled or JVM test, and proves it by building a copy and running that."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

from analyzers.fixes import hints
from analyzers.fixes.compiled.candidates import candidates, is_test_code
from analyzers.fixes.faults import RoundingFault
from analyzers.fixes.patches import Texts, unified_diff
from analyzers.fixes.proof import Neighbours, Proof, Sensitivity, kept_sensitivity, ladder, must_catch
from analyzers.fixes.source import Candidate
from analyzers.investigations import Count, Fix
from gpu_runner.experiments.compiled.instruments import CommandInstruments
from gpu_runner.experiments.compiled.probing import injecting
from gpu_runner.experiments.executor import count_of
from gpu_runner.experiments.margins import Margins
from gpu_runner.investigation.inquiry import Inquiry
from gpu_runner.investigation.patch_search import rounding_fault
from gpu_runner.investigation.proving import INJECTED_SEEDS, Prover

# Each costs two builds.
ATTEMPTS = 4
_UNREAD = "The bound is written in a way that numflake cannot edit."


class CompiledPatchSearch:
    def __init__(self, margins: Margins, inquiry: Inquiry, instruments: CommandInstruments) -> None:
        self.margins = margins
        self.inquiry = inquiry
        self.instruments = instruments
        self.scratch = instruments.scratch
        self.executor = margins.executor
        self.prover = Prover(margins)
        self.fallen: list[Texts] = []
        self.objection = _UNREAD

    def mend(self) -> Fix | None:
        """None where no cause calls for a patch, or where one uncovered a graver fault."""
        for attempt in itertools.count():
            verdicts = self.inquiry.settle()
            mendable = [one for one in verdicts if one.takes_a_patch and one.case.check]
            if not mendable or not all(one.rule.flaky for one in verdicts):
                return None
            faults = [rounding_fault(self.margins, one) for one in mendable]
            parts = self._compose(faults) if attempt < ATTEMPTS and self.executor.left else None
            if not parts:
                break
            unmended = [seed for one in verdicts if one not in mendable for seed in one.case.seeds]
            if fix := self._prove(faults, parts, unmended):
                return fix
        if obstacle := self.instruments.reach.obstacle:
            self.objection = f"A patch has to be built to be tried, and {obstacle}."
        hint = hints.MORE_SAMPLES if faults[0].is_noise else _advice(faults[0])
        return replace(hint, advice=f"{hint.advice} There is no patch for that. {self.objection}")

    def _compose(self, faults: Sequence[RoundingFault]) -> list[Candidate] | None:
        """One part for each check. Each one's texts include the earlier parts'."""
        parts: list[Candidate] = []
        for fault in {fault.check.site: fault for fault in faults}.values():
            texts = parts[-1].texts if parts else {}
            place = self.instruments.place_of(fault.check)
            sides = self.instruments.sides_at(place, texts) if place else None
            # A patch outside the working folder would not apply from it.
            if sides is None or sides.source.path.startswith(".."):
                return None
            if not is_test_code(sides.source):
                self.objection = "The check is in the code under test, and a patch changes only test code."
                return None
            whole = (replace(one, texts={**texts, **one.texts}) for one in candidates(sides, fault))
            if (part := next((one for one in whole if one.texts not in self.fallen), None)) is None:
                return None
            parts.append(part)
        return parts

    def _prove(
        self,
        faults: Sequence[RoundingFault],
        parts: Sequence[Candidate],
        unmended: Sequence[int],
    ) -> Fix | None:
        texts, evidence = parts[-1].texts, self.margins.evidence
        self.executor.stage("trying a patch")
        patched = self.scratch.built_with(texts)
        if patched is None:
            self.objection = f"With the patch, {self.scratch.obstacle}."
            self.fallen += [part.texts for part in parts]
            return None
        old = self.executor.run(self.prover.old_seeds(unmended), 0.15, subject=patched)
        fresh = old if old.failures else self.prover.run_fresh(patched, share=0.7)
        if fresh.failures:
            self.objection = "Under each patch that could be written, some seeds still failed."
            self._study(fresh.failing_seeds, parts)
            return None
        by_site = {fault.check.site: fault for fault in faults}.values()
        sensitivities = [
            self._sensitivity(fault, part, texts) for fault, part in zip(by_site, parts, strict=True)
        ]
        if blind := [
            part.texts for part, sensitivity in zip(parts, sensitivities, strict=True) if sensitivity.is_blind
        ]:
            self.objection = "A bound wide enough to stop the failures would miss a real error."
            self.fallen += blind
            return None
        proof = Proof(evidence.studied, count_of(old), sensitivities[0], fresh=count_of(fresh))
        if any(self._may_be_shared(fault, part) for fault, part in zip(by_site, parts, strict=True)):
            proof = replace(proof, neighbours=Neighbours(None))
        first, others = parts[0], len(parts) - 1
        more = (
            f" The patch mends {'another check' if others == 1 else f'{others} more checks'} of the test too."
        )
        patch = unified_diff(self.instruments.project.read(texts), texts)
        is_proven = proof.holds and all(sensitivity.sees for sensitivity in sensitivities)
        return Fix(
            first.kind, first.title, first.advice + more * bool(others), patch, is_proven, proof.sentences()
        )

    def _study(self, seeds: Sequence[int], parts: Sequence[Candidate]) -> None:
        """What still fails is judged like the rest, since the flake may have been hiding a bug."""
        faults = len(self.margins.evidence.faults)
        self.margins.add(seeds[:10], [])
        if len(self.margins.evidence.faults) == faults:
            self.fallen += [part.texts for part in parts]

    def _sensitivity(self, fault: RoundingFault, part: Candidate, texts: Texts) -> Sensitivity:
        """Moves the checked value of seeds that pass, so that any failure is that check's."""
        self.executor.stage("injecting errors")
        top, is_relative = must_catch(fault.measured, fault.is_noise, dtype=fault.dtype)
        top = min(top, kept_sensitivity(fault.measured)) if part.kind == "dtype_upgrade" else top
        place = self.instruments.place_of(fault.check)
        sides = self.instruments.sides_at(place, texts) if place else None
        if not (place and sides):
            return Sensitivity(top, is_relative, {})
        value = sides.comparison.sides[
            0 if sides.reference is None or not fault.check.signed else 1 - sides.reference
        ]
        subject = self.scratch.built_with({**texts, place[0]: injecting(sides.source, [value])})
        passing = set(self.instruments.passing)
        seeds = [seed for seed in self.prover.typical_seeds(fault) if seed in passing][:INJECTED_SEEDS]
        caught: dict[float, bool] = {}
        name = "NUMFLAKE_RELATIVE" if is_relative else "NUMFLAKE_ABSOLUTE"
        for size in (
            ladder(top) if subject and not self.executor.run(seeds, 0.2, subject=subject).failures else ()
        ):
            assert subject
            count = count_of(
                self.executor.run(seeds, 0.2, subject=replace(subject, env={**subject.env, name: repr(size)}))
            )
            if count == Count(0, 0):
                break
            caught[size] = 2 * count.failures > count.trials
            if not caught[size]:
                break
        return Sensitivity(top, is_relative, caught)

    def _may_be_shared(self, fault: RoundingFault, part: Candidate) -> bool:
        """A command runs one test, so no other can be tried."""
        place = self.instruments.place_of(fault.check)
        sides = self.instruments.sides_at(place) if place else None
        return sides is None or sides.is_shared(with_reference=part.kind == "dtype_upgrade")


def _advice(fault: RoundingFault) -> Fix:
    if fault.reference_errs:
        return Fix(
            "dtype_upgrade", "compute in a wider dtype", "Compute the reference in double.", None, False
        )
    advice = "Make the bound a few times the largest error, in proportion to the expected value."
    return Fix("relative_tolerance", "use a relative tolerance", advice, None, False)
