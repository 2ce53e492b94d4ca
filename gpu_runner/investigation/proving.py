"""Tries a patch: against injected errors, on the failing seeds, beside other tests and on fresh seeds."""

import statistics
from collections.abc import Sequence
from dataclasses import replace

from analyzers.causes.observations import Check
from analyzers.fixes.faults import RoundingFault
from analyzers.fixes.patches import Texts
from analyzers.fixes.proof import (
    MUST_CATCH_IN_NOISE,
    WANTED_TRIALS,
    Proof,
    Sensitivity,
    kept_sensitivity,
    ladder,
    must_catch,
    trials_needed,
)
from analyzers.investigations import Cause, Count
from analyzers.reruns import RerunResult
from gpu_runner.experiments.executor import count_of
from gpu_runner.experiments.instruments import Variant
from gpu_runner.experiments.margins import Margins
from gpu_runner.investigation.neighbours import try_neighbours
from gpu_runner.investigation.predicting import predict_under
from gpu_runner.trials.subject import Subject

INJECTED_SEEDS = 5
OLD_SEEDS = 100
SKEWS = (0.8, 0.6, 0.4, 0.3, 0.2, 0.15, 0.1, 0.07, 0.05, 0.03, 0.02, 0.01, 0.005)
# Enough fresh failures to learn why a patch falls short.
FAILURES_TO_STUDY = 3


class Prover:
    def __init__(self, margins: Margins) -> None:
        self.margins = margins
        self.instruments = margins.instruments
        self.executor = margins.executor

    def sensitivity(
        self, fault: RoundingFault, moved: Check, texts: Texts, keeps_bound: bool, top: float | None = None
    ) -> Sensitivity:
        """Which errors the check catches where it stands in the patched test."""
        self.executor.stage("injecting errors")
        if moved.choices:
            # It still compares indices, and the least error of an index is 1.
            return Sensitivity(1.0, False, self._caught(fault, moved, [1.0], False, texts))
        usual, is_relative = must_catch(
            fault.measured, fault.cause is Cause.SAMPLING, fault.centre, fault.dtype
        )
        if fault.beneath and (moved.is_a_score or fault.check.choices):
            usual, is_relative = must_catch(fault.beneath, False, dtype=fault.dtype)[0], True
        top = top or usual
        top = min(top, kept_sensitivity(fault.measured)) if keeps_bound and not fault.beneath else top
        sizes = ladder(top) if self._is_quick else ladder(top)[:3]
        return Sensitivity(top, is_relative, self._caught(fault, moved, sizes, is_relative, texts))

    def with_sensitivity_before(self, fault: RoundingFault, sensitivity: Sensitivity) -> Sensitivity:
        """The proof does without this figure, so a slow test is spared it."""
        if sensitivity.before or fault.check.choices or not (sensitivity.sees and self._is_quick):
            return sensitivity
        return replace(
            sensitivity,
            before=self._caught(fault, fault.check, list(sensitivity.after), sensitivity.is_relative, {}),
        )

    @property
    def _is_quick(self) -> bool:
        return self.executor.fitting(self.executor.leisure) > 20 * INJECTED_SEEDS

    def prove(
        self, original: Texts, texts: Texts, sensitivity: Sensitivity, unmended: Sequence[int]
    ) -> tuple[Proof, Sequence[int]]:
        """The proof, and the seeds that still fail. `unmended` fail for a cause that takes no patch."""
        executor, evidence = self.executor, self.margins.evidence
        patched = self.instruments.patched(texts)
        executor.stage("trying the patch on the failing seeds")
        old = executor.run(self.old_seeds(unmended), 0.15, subject=patched)
        if set(old.overlaid) != set(patched.overlay):
            return Proof(evidence.studied, Count(0, 0), sensitivity), ()
        proof = Proof(evidence.studied, count_of(old), sensitivity)
        if executor.subject.unpin and evidence.unpinned and not old.failures:
            pinned = executor.run(executor.seeds(1), 0.05, subject=replace(patched, unpin=False))
            proof = replace(proof, pinned=count_of(pinned))
        if proof.refuted:
            return proof, old.failing_seeds
        fresh = self.run_fresh(patched)
        proof = replace(proof, fresh=count_of(fresh))
        if not proof.refuted and fresh.trials < trials_needed(evidence.studied) and evidence.studied.failures:
            proof = replace(proof, predicted=predict_under(self.instruments, texts))
        if not proof.refuted:
            proof = replace(proof, neighbours=try_neighbours(self.instruments, original, texts))
        return proof, fresh.failing_seeds[:FAILURES_TO_STUDY]

    def old_seeds(self, unmended: Sequence[int]) -> list[int]:
        executor, faults = self.executor, self.margins.evidence.faults
        known = dict.fromkeys(seed for fault in faults for seed in fault.margins if seed not in unmended)
        seeds = [*known, *self.instruments.failing][
            : min(OLD_SEEDS, max(10, executor.fitting(executor.leisure)))
        ]
        return [seed for seed in dict.fromkeys(seeds) if seed not in unmended]

    def run_fresh(self, patched: Subject, share: float = 0.85) -> RerunResult:
        executor, needed = self.executor, trials_needed(self.margins.evidence.studied)
        executor.stage("trying the patch on fresh seeds")

        def is_decided(count: Count, seconds: float) -> bool:
            if count.failures:
                return count.failures >= FAILURES_TO_STUDY or seconds > executor.leisure
            # A proof that cannot finish in the time left is not worth that time.
            is_hopeless = count.trials >= 5 and (needed / count.trials - 1) * seconds > 1.2 * executor.left
            executor.ran_short |= is_hopeless and seconds > 2 * executor.leisure
            return (
                seconds > 3 * executor.leisure
                if count.trials >= needed
                else is_hopeless and seconds > 2 * executor.leisure
            )

        wanted = needed if self.margins.studied.pinned else max(WANTED_TRIALS, needed)
        return executor.run(executor.fresh_seeds(wanted), share, subject=patched, until=is_decided)

    def sensitivity_to_skew(self, fault: RoundingFault, moved: Check, texts: Texts) -> Sensitivity:
        """Any p-value can be pushed under any level, so the error goes into the random draws."""
        self.executor.stage("injecting errors")
        seeds, skews = self.typical_seeds(fault)[:3], [{"kind": "skew", "amount": size} for size in SKEWS]
        before = self._verdicts(seeds, fault.check, SKEWS, skews, {}, "perturb_arguments")
        missed = max((size for size, is_caught in before.items() if not is_caught), default=0.0)
        if not (smallest := min((size for size in before if size > missed), default=None)):
            return Sensitivity(0.0, True, {})
        top = max(size for size in SKEWS if size <= MUST_CATCH_IN_NOISE * smallest)
        return Sensitivity(
            top,
            True,
            self._verdicts(seeds, moved, SKEWS, skews, texts, "perturb_arguments"),
            before,
            in_draws=True,
        )

    def _caught(
        self, fault: RoundingFault, check: Check, sizes: Sequence[float], is_relative: bool, texts: Texts
    ) -> dict[float, bool]:
        """Move the checked value by each size in turn, and see whether that same check then fails."""
        count = min(INJECTED_SEEDS, max(1, self.executor.fitting(self.executor.leisure / 2) // len(sizes)))
        seeds = self.typical_seeds(fault)[: count - (1 - count % 2)]
        # A lower limit is crossed by lowering the value.
        sign = -1 if check.form == "one_sided" and not check.upper else 1
        place: dict[str, object] = {
            "site": [[frame.file, frame.line] for frame in check.site],
            "difference": check.difference,
        }
        if fault.beneath and check.beneath and check.is_a_score:
            place |= {"difference": check.beneath.difference, "scattered": True}
        errors = [
            {"relative": size * is_relative, "absolute": sign * size * (not is_relative)} for size in sizes
        ]
        return self._verdicts(seeds, check, sizes, [{"inject": {**place, **one}} for one in errors], texts)

    def _verdicts(
        self,
        seeds: Sequence[int],
        check: Check,
        sizes: Sequence[float],
        variants: Sequence[Variant],
        texts: Texts,
        mode: str = "checks",
    ) -> dict[float, bool]:
        plan = [{**variant, "forgive": "all"} for variant in variants] * len(seeds)
        verdicts: dict[float, list[bool]] = {}
        for seen in self.instruments.observe(
            [seed for seed in seeds for _ in sizes], 0.15, plan, texts=texts, mode=mode
        ):
            if seen.injected or seen.altered:
                is_caught = any(found.site == check.site for found in seen.culprits)
                verdicts.setdefault(sizes[seen.position % len(sizes)], []).append(is_caught)
        return {size: 2 * sum(caught) > len(caught) for size, caught in verdicts.items()}

    def typical_seeds(self, fault: RoundingFault) -> list[int]:
        """Those whose values are of the usual size, so that a relative error means what it usually does."""
        typical = statistics.median(check.scale for check in fault.measured)
        checks = dict(self.margins.with_seeds(fault.check))
        return sorted(checks, key=lambda seed: (checks[seed].failed, abs(checks[seed].scale - typical)))
