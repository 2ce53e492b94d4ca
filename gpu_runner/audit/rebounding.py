"""A wider or a tighter bound for a test that has not failed, through the proof that any patch gets."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from analyzers.auditing.series import Key, Series, combined
from analyzers.auditing.survey import Survey
from analyzers.auditing.tighter import tighter_bounds, tighter_candidates
from analyzers.audits import RISKY_RATE, Prediction
from analyzers.causes.evidence import Evidence
from analyzers.causes.margins import centre_of, spread_of
from analyzers.causes.observations import Check
from analyzers.failures.error_size import EPSILON
from analyzers.failures.labels import format_number
from analyzers.fixes.bounds import HEADROOM
from analyzers.fixes.candidates import noise_candidates, rounding_candidates
from analyzers.fixes.faults import RoundingFault
from analyzers.fixes.merging import Merger
from analyzers.fixes.patches import Texts, unified_diff
from analyzers.fixes.proof import Sensitivity
from analyzers.fixes.source import Candidate, Sources
from analyzers.investigations import Cause, Count, Fix
from gpu_runner.audit.surveying import Surveyor
from gpu_runner.experiments.executor import TrialExecutor
from gpu_runner.experiments.instruments import Instruments
from gpu_runner.experiments.margins import Margins
from gpu_runner.experiments.moved import find_moved
from gpu_runner.investigation import workdir
from gpu_runner.investigation.patch_search import APPLIES_ELSEWHERE, CANDIDATES
from gpu_runner.investigation.predicting import series_under
from gpu_runner.investigation.proving import Prover

MOST_CHECKS = 8
SAMPLE_TRIALS = 1000
# A usual error of more epsilons than this is no plain rounding, and a smaller share is no sampling noise.
ROUNDING_EPSILONS = 1000
FINEST_NOISE = 1e-3
# In standard deviations of the error.
NOTABLE_BIAS = 0.5
# A tightened check has to catch this many times its new bound.
TIGHT_SIGHT = 3

# A patch to try, and the error that it has to catch where that is not the usual one.
Attempt = tuple[Candidate, float | None]


class Rebounder:
    def __init__(self, surveyor: Surveyor, survey: Survey, seconds: float) -> None:
        assert survey.result
        self.survey = survey
        self.executor = executor = TrialExecutor(
            surveyor.session, seconds, surveyor.first_seed, surveyor.pool.stop
        )
        executor.subject = surveyor.variant(survey)
        executor.trial_seconds = survey.result.trial_seconds / survey.trials
        executor.start_up_seconds = surveyor.session.start_up_seconds
        executor.use_up(surveyor.first_seed + survey.result.seeds_tried)
        self.instruments = Instruments(executor, surveyor.project(survey))
        self.instruments.executed = survey.executed
        count = Count(0, survey.trials)
        evidence = Evidence(count, count, is_pinned=False, unpinned=count if survey.is_pinned else None)
        self.margins = Margins(
            self.instruments, evidence, replace(survey.result, pinned=not survey.is_random)
        )
        self.prover = Prover(self.margins)
        self.original: Texts = {}
        # Why the last candidate fell.
        self.objection = "No way was found to write another bound in the test."

    def widen(self) -> Fix | None:
        predictions = self.survey.predictions
        keys = [key for key, found in predictions.items() if found and found.rate > RISKY_RATE]
        attempts = []
        for fault in self._faults(keys):
            if (cause := _cause(fault)) is None:
                advice = (
                    "The error is neither plain rounding nor centred noise, so it may be by design or a wrong"
                    " constant. Widen the bound only if it is by design."
                )
                return Fix("wider_bound", "check the error's source", advice, None, False)
            fault = replace(fault, cause=cause, measured=[*fault.measured, _at_its_bound(fault.check)])
            if fault.check.form == "one_sided":
                fault = replace(fault, centre=centre_of(fault.measured))
            makers = noise_candidates if fault.is_noise else rounding_candidates
            candidates = makers(self._sources(), fault)
            attempts.append((fault, ((candidate, None) for candidate in candidates)))
        return self._fix(attempts, "wider_bound", "widen the bound")

    def tighten(self, sharing: Mapping[Key, Sequence[Series]]) -> Fix | None:
        def attempts(fault: RoundingFault) -> Iterator[Attempt]:
            key = fault.check.site, fault.check.dtype
            own = self.survey.series[key]
            bounds = tighter_bounds(
                own, [one for one in sharing[key] if one is not own and one.dtype == own.dtype]
            )
            if not bounds and len(sharing[key]) > 1:
                self.objection = "Other parameters of the test need this bound, so give this one its own."
            for tighter in bounds:
                for candidate in tighter_candidates(self._sources(), fault, tighter):
                    advice = f"It then catches a relative error of about {format_number(tighter.detects, 1)}."
                    yield replace(candidate, advice=advice), TIGHT_SIGHT * tighter.detects

        faults = self._faults(self.survey.loose)
        return self._fix([(fault, attempts(fault)) for fault in faults], "tighter_bound", "tighten the bound")

    def _faults(self, keys: Sequence[Key]) -> list[RoundingFault]:
        """Those checks that can be measured again in the time, each with the variables around it."""
        executor, instruments, survey = self.executor, self.instruments, self.survey
        self.series = [survey.series[key] for key in keys[:MOST_CHECKS]]
        ranked = itertools.zip_longest(*(one.closest_seeds for one in self.series))
        closest = list(dict.fromkeys(seed for turn in ranked for seed in turn if seed is not None))
        instruments.failing = closest = closest[: max(len(self.series), executor.fitting(executor.leisure))]
        usual = [seed for seed in executor.seeds(SAMPLE_TRIALS * survey.is_random) if seed not in closest]
        self.margins.sample = instruments.observe(
            [*closest, *usual],
            0.2,
            until=lambda count, seconds: count.trials >= len(closest) + 20 and seconds > executor.leisure,
        )
        self.original = self._sources().texts
        return [fault for one in self.series if (fault := self._fault(one))]

    def _sources(self) -> Sources:
        return self.instruments.sources(*(one.check for one in self.series))

    def _fault(self, series: Series) -> RoundingFault | None:
        test, project = self.survey.test, self.instruments.project
        measured = self.margins.with_seeds(series.check)
        if not measured:
            return None
        seed, check = measured[0]
        # Variables are recorded only where a check fails.
        size = 10 * (
            series.scale * (1 + (series.detects or 0))
            + abs(check.limit or 0)
            + abs(check.actual)
            + check.atol
        )
        sign = -1 if check.form == "one_sided" and not check.upper else 1
        error = {"site": [frame[:2] for frame in check.site], "difference": check.difference}
        plan = [{"inject": {**error, "relative": 0, "absolute": sign * size}, "forgive": "all"}]
        failed = [one for seen in self.instruments.observe([seed], 0.1, plan) for one in seen.culprits]
        scopes = next((one.scopes for one in failed if one.site == check.site), ())
        return RoundingFault(
            Cause.TOLERANCE,
            replace(check, scopes=scopes),
            [one for _, one in measured],
            series.dtype,
            by_dtype=self.margins.by_dtype,
            usual=[one for seed, one in measured if seed not in self.instruments.failing],
            has_siblings=test.endswith("]"),
            case_id=test.rpartition("::")[2],
            line_length=None if project.is_installed else workdir.line_length(project.root),
        )

    def _fix(
        self, attempts: Sequence[tuple[RoundingFault, Iterable[Attempt]]], kind: str, title: str
    ) -> Fix | None:
        """None where the time ran out first."""
        merger, parts = Merger(self.original), []
        for fault, own in attempts:
            tries = (self._try(fault, *attempt) for attempt in itertools.islice(own, CANDIDATES))
            if (part := next(filter(None, tries), None)) and merger.add(part[0].texts):
                parts.append(part)
        if not parts:
            hint = Fix(kind, title, f"There is no patch. {self.objection}", None, False)
            return hint if attempts and self.executor.left else None
        (first, sensitivity, _), texts = parts[0], merger.texts
        proof, _ = self.prover.prove(self.original, texts, sensitivity, ())
        proof = replace(proof, predicted=combined(part[2] for part in parts))
        advice = [first.advice]
        if len(parts) > 1:
            advice.append(f"The patch covers {len(parts)} checks of the test.")
        if len(parts) < len(self.series):
            advice.append(f"It leaves {len(self.series) - len(parts)} more as they are.")
        advice += [APPLIES_ELSEWHERE] * self.instruments.project.is_installed
        patch = unified_diff(self.original, texts)
        return Fix(first.kind, first.title, " ".join(advice), patch, proof.holds, proof.sentences())

    def _try(
        self, fault: RoundingFault, candidate: Candidate, top: float | None
    ) -> tuple[Candidate, Sensitivity, Prediction] | None:
        texts = candidate.texts
        # A patch outside the working folder would not apply from it.
        if not self.executor.left or any(
            path.startswith("..") or path not in self.original for path in texts
        ):
            return None
        seen = self.instruments.observe(self.instruments.failing[:3], 0.2, texts=texts)
        moved = find_moved(fault.check, self.original, texts, seen)
        self.objection = "Under each bound that still catches a real error, the test would be at risk."
        if moved is None or any(one.failed for one in seen):
            return None
        predicted, is_level = self._predict(moved, texts), candidate.kind == "significance_level"
        if predicted is None or predicted.rate > RISKY_RATE / (1 if is_level else 10):
            return None
        if is_level:
            sensitivity = self.prover.sensitivity_to_skew(fault, moved, texts)
        else:
            sensitivity = self.prover.sensitivity(fault, moved, texts, keeps_bound=False, top=top)
        self.objection = "Each bound that could be written would miss a real error."
        return (candidate, sensitivity, predicted) if sensitivity.sees else None

    def _predict(self, check: Check, texts: Texts) -> Prediction | None:
        if not self.survey.varies:
            return Prediction(0.0, 0.0, 0.0)
        series = (series_under(self.instruments, texts) or {}).get((check.site, check.dtype))
        return series.predict() if series else None


def _cause(fault: RoundingFault) -> Cause | None:
    """Without a failure to experiment on, the error's size and its sign have to tell."""
    spread = spread_of(fault.measured)
    assert spread
    size = spread.usual_error / (spread.scale or 1)
    if fault.check.form == "one_sided" or fault.check.api == "between":
        return Cause.SAMPLING if size >= FINEST_NOISE else Cause.TOLERANCE
    if size <= min(ROUNDING_EPSILONS * EPSILON[fault.dtype], 0.02):
        return Cause.TOLERANCE
    least = max(NOTABLE_BIAS, 4.5 / len(fault.measured) ** 0.5)
    is_biased = any(abs(one.mean) > least * one.deviation for one in spread.residuals)
    return Cause.SAMPLING if size >= FINEST_NOISE and not is_biased else None


def _at_its_bound(check: Check) -> Check:
    """The failure that is predicted. A patch is sized and proven on it, as on one that was seen."""
    if check.form == "one_sided":
        return replace(check, value=check.limit, actual=check.limit or 0.0)
    error, size = check.error / (check.margin or 1.0), abs(check.desired) or math.inf
    return replace(
        check,
        margin=1.0,
        largest_error=max(check.largest_error, error),
        rtol_needed=max(check.rtol_needed, (HEADROOM * error - check.atol) / size),
        atol_needed=max(check.atol_needed, HEADROOM * error - check.rtol * abs(check.desired)),
    )
