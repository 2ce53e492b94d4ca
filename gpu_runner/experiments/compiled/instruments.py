"""Observes a command's trials: through a probed build where there is one, and else by what failures print."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from analyzers.causes.evidence import Command, Evidence
from analyzers.causes.observations import Check, Frame, Observation, Site
from analyzers.failures.model import Diagnosis, Kind
from analyzers.fixes.compiled.comparisons import Comparison, comparisons_in
from analyzers.fixes.compiled.sides import Sides
from analyzers.fixes.compiled.syntax import Source, body_around, holds
from analyzers.fixes.languages import language_of
from analyzers.fixes.patches import Texts
from analyzers.investigations import Count
from analyzers.reruns import RerunResult
from gpu_runner.experiments.compiled import readings
from gpu_runner.experiments.compiled.printed import printed_check, thrown_in, with_likely_bounds
from gpu_runner.experiments.compiled.probing import perturbing, recording
from gpu_runner.experiments.compiled.readings import Array, Probed
from gpu_runner.experiments.compiled.scratch_build import ScratchBuild, is_vendored
from gpu_runner.experiments.instruments import Instruments, Variant
from gpu_runner.trials import records
from gpu_runner.trials.subject import Subject
from gpu_runner.trials.trial import Trial

NO_BUILD = "no command was given that builds it"
_MOST_BYTES = 512 << 20
_FATAL = (Kind.CRASH, Kind.TIMEOUT)
# The probe's own verdict may differ from the framework's by a rounding of the bound.
_AT_THE_BOUND = 0.99
_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)[">]', re.MULTILINE)
_MOST_HEADERS = 100
# A file, and a comparison's position among those in it. Neither a patch nor an experiment changes that.
Place = tuple[str, int]


class CommandInstruments(Instruments):
    def __init__(self, scratch: ScratchBuild, evidence: Evidence, studied: RerunResult) -> None:
        super().__init__(scratch.executor, scratch.project, scratch.build)
        self.scratch = scratch
        self.studied = studied
        self.reach = evidence.command = Command(
            obstacle=None if scratch.build else scratch.obstacle or NO_BUILD
        )
        self.evidence = evidence
        # In the order of their numbers in the probe's records.
        self.probed: dict[Place, Probed] = {}
        self._parsed: dict[tuple[str, str], tuple[Source, list[Comparison]]] = {}
        self._failing = {*studied.failing_seeds, *(seed for group in studied.groups for seed in group.seeds)}
        self._has_recorded = False
        self._calibrated: set[Place] = set()
        self._probes_headers = True

    @property
    def in_place(self) -> Subject:
        return self.scratch.subject

    @property
    def may_fuse(self) -> bool:
        """The JVM never fuses a multiply and an add, so its tests need native code to have FMA."""
        is_jvm = self.probed and all(language_of(path) != "cpp" for path, _ in self.probed)
        return self.evidence.on_gpu or bool(self.build and (not is_jvm or self.scratch.has_compiled))

    def parse(self, path: str, texts: Texts | None = None) -> tuple[Source, list[Comparison]] | None:
        text = (texts or {}).get(path) or self.project.read([path]).get(path)
        if text is not None and (path, text) not in self._parsed:
            source = Source(path, text)
            self._parsed[path, text] = source, comparisons_in(source)
        return None if text is None else self._parsed[path, text]

    def place_of(self, check: Check) -> Place | None:
        return next((place for place, one in self.probed.items() if one.site == check.site), None)

    def sides_at(self, place: Place, texts: Texts | None = None) -> Sides | None:
        """None where these texts have lost a comparison, or gained one."""
        before, after = self.parse(place[0]), self.parse(place[0], texts)
        if not (before and after and len(before[1]) == len(after[1])):
            return None
        return Sides(after[0], after[1][place[1]])

    def discover(self, seeds: Sequence[int]) -> None:
        for group in self.studied.groups:
            self._probe_too(group.diagnosis)
        if self.reach.obstacle:
            return
        if not self.probed:
            self.reach.obstacle = "the failure names no check in the project's sources that numflake can read"
        elif not self._build({}, False):
            self.reach.obstacle = f"with a probe in the test, {self.scratch.obstacle}"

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
        variants = [plan[min(index, len(plan) - 1)] if plan else {} for index in range(len(seeds))]
        if mode == "checks" and not texts:
            return self._as_written(seeds, share, until)
        subject = None if self.reach.obstacle else self._build(texts or {}, mode == "float64")
        if subject is None:
            return []
        # A process takes one perturbation, so the seeds that share one run together.
        batches: dict[str, list[int]] = {}
        for position, variant in enumerate(variants):
            batches.setdefault(json.dumps(_variables(variant)), []).append(position)
        seen = []
        for key, positions in batches.items():
            if (variables := json.loads(key)) is None:
                seen += [Observation(seeds[position], False, position=position) for position in positions]
                continue
            altered = replace(subject, env={**subject.env, **variables})
            trials = self._run(altered, [seeds[position] for position in positions], share, until)
            for position, (trial, table) in zip(positions, trials, strict=False):
                one = self._observation(trial, table, position, variants[position].get("focus"))
                seen.append(replace(one, altered=one.draws if variables else 1))
        return seen

    def _as_written(
        self, seeds: Sequence[int], share: float, until: Callable[[Count, float], bool] | None
    ) -> list[Observation]:
        subject = None if self.reach.obstacle else self._build({}, False)
        if subject is None:
            self.reach.obstacle = self.reach.obstacle or f"with a probe in the test, {self.scratch.obstacle}"
            # Passes print nothing.
            tried = self.executor.seeds(self.studied.seeds_tried)
            failing = [seed for seed in dict.fromkeys(seeds) if seed in self._failing or seed not in tried]
            trials = self._run(self.executor.subject, failing, share, None)
            return with_likely_bounds([self._observation(*pair, position=-1) for pair in trials])
        trials = self._run(subject, seeds, share, until)
        known = len(self.probed)
        for diagnosis in filter(None, (trial.diagnosis for trial, _ in trials)):
            self._probe_too(diagnosis)
        self._has_recorded |= any(len(table) for _, table in trials)
        if not self._has_recorded and any(trial.outcome == "passed" for trial, _ in trials):
            self.reach.obstacle = "the probe recorded nothing, as when the command runs another build"
        elif len(self.probed) == known:
            self._calibrate([table for _, table in trials])
            seen = (self._observation(*pair, position) for position, pair in enumerate(trials))
            kept = [one for one, pair in zip(seen, trials, strict=True) if pair[0].outcome != "skipped"]
            return with_likely_bounds(list(map(self._as_it_failed, kept)))
        return self._as_written(seeds, share, until)

    def _run(
        self,
        subject: Subject,
        seeds: Sequence[int],
        share: float,
        until: Callable[[Count, float], bool] | None,
    ) -> list[tuple[Trial, Array]]:
        trials, held = list[tuple[Trial, Array]](), 0

        def note(trial: Trial) -> None:
            nonlocal held
            trials.append((replace(trial, probes={}), readings.table_of(trial.probes[records.PROBE])))
            held += trials[-1][1].nbytes

        def is_enough(count: Count, seconds: float) -> bool:
            return held > _MOST_BYTES or bool(until and until(count, seconds))

        self.executor.probe(records.PROBE, {}, seeds, share, subject=subject, on_trial=note, until=is_enough)
        return trials

    def _build(self, texts: Texts, is_widened: bool) -> Subject | None:
        edits = dict(texts)
        for path in {path for path, _ in self.probed}:
            own = {
                number: self.sides_at(place, texts)
                for number, place in enumerate(self.probed)
                if place[0] == path
            }
            found = {number: sides for number, sides in own.items() if sides}
            if len(found) < len(own):
                return None
            source = next(iter(found.values())).source
            edits[path] = recording(source, {n: sides.comparison for n, sides in found.items()}, is_widened)
        headers = self._drawing_headers(texts, is_widened) if self._probes_headers else {}
        subject = self.scratch.built_with({**edits, **headers})
        if subject is None and headers and not texts:
            # The probe does not fit every header, such as one that C includes too.
            self._probes_headers = False
            return self.scratch.built_with(edits)
        return subject

    def _drawing_headers(self, texts: Texts, is_widened: bool) -> Texts:
        """Fixtures and helpers that the checks' files include often draw the inputs."""
        edits = {}
        for path in self._included_by(sorted({path for path, _ in self.probed})):
            text = texts.get(path) or self.project.read([path]).get(path, "")
            if "_distribution" in text and (new := perturbing(Source(path, text), is_widened)):
                edits[path] = new
        return edits

    def _included_by(self, paths: Sequence[str]) -> list[str]:
        """The project's own headers, the nearest first."""
        found = list(paths)
        for path in found:
            for name in _INCLUDE.findall(self.project.read([path]).get(path, "")):
                header = self.scratch.find(name)
                if header and header not in found and not is_vendored(header) and len(found) < _MOST_HEADERS:
                    found.append(header)
        return found[len(paths) :]

    def _named_by(self, diagnosis: Diagnosis) -> tuple[str | None, list[int]]:
        """The file that a failure names, and the comparisons on its line."""
        facts = diagnosis.facts
        path = self.scratch.find(facts.file) if facts.file else None
        parsed = self.parse(path) if path and not thrown_in(diagnosis) else None
        return path, [
            index for index, one in enumerate(parsed[1] if parsed else ()) if facts.line in one.lines
        ]

    def _probe_too(self, diagnosis: Diagnosis) -> None:
        """The check that failed, and the other checks of floats in its function."""
        path, failed = self._named_by(diagnosis)
        parsed = path and self.parse(path)
        if not (path and parsed and failed):
            return
        source, comparisons = parsed
        body = body_around(comparisons[failed[0]].node)
        for index, one in enumerate(comparisons):
            if index in failed or (holds(body, one.node) and not one.is_general):
                reference = Sides(source, one).reference if one.second else None
                site = (Frame(path, one.lines[0], f"check {index}"),)
                self.probed.setdefault(
                    (path, index), Probed(site, one, 1 if reference is None else reference)
                )

    def _calibrate(self, tables: Sequence[Array]) -> None:
        for number, (place, probed) in enumerate(self.probed.items()):
            if place not in self._calibrated and tables:
                self._calibrated.add(place)
                self.probed[place] = readings.calibrated(
                    probed, [readings.rows_of(one, number) for one in tables]
                )

    def _observation(
        self, trial: Trial, table: Array, position: int, focus: Mapping[str, object] | None = None
    ) -> Observation:
        checks, followed, diagnosis = list[Check](), None, trial.diagnosis
        for number, probed in enumerate(self.probed.values()):
            rows = readings.rows_of(table, number)
            checks += readings.checks_in(rows, probed)
            if focus and focus["site"] == probed.site and isinstance(at := focus["occurrence"], int):
                followed = readings.check_at(rows, at, probed)
        seen = Observation(
            trial.seed,
            bool(diagnosis) or any(check.failed for check in checks),
            position=position,
            checks=tuple(checks),
            followed=followed,
            draws=readings.draws_in(table),
        )
        return self._with_failure(seen, diagnosis) if diagnosis else seen

    def _with_failure(self, seen: Observation, diagnosis: Diagnosis) -> Observation:
        (path, named), facts = self._named_by(diagnosis), diagnosis.facts
        line = (path or facts.file, facts.line) if facts.file and facts.line else None
        seen = replace(seen, kind=diagnosis.kind, error=diagnosis.error)
        raised = thrown_in(diagnosis) or diagnosis.kind.value * (diagnosis.kind in _FATAL)
        if raised or not (line and line[0]):
            return replace(seen, raised=raised, raised_at=((line[0], line[1]),) if line and line[0] else ())
        site: Site = (Frame(line[0], line[1], "printed"),)
        source, comparisons = (path and self.parse(path)) or (None, [])
        check = printed_check(diagnosis, site, source, comparisons[named[0]] if len(named) == 1 else None)
        return replace(seen, checks=(*seen.checks, check))

    def _as_it_failed(self, seen: Observation) -> Observation:
        """A failure that the probe hides, or cannot read, must not go unjudged."""
        replay = self.evidence.replay
        is_certain = seen.seed in self._failing and replay and replay.failures == replay.trials
        if seen.failed or not is_certain:
            return seen
        closest = max(seen.checks, key=lambda check: check.margin or 0.0, default=None)
        if closest and (closest.margin or 0.0) > _AT_THE_BOUND:
            checks = (replace(check, failed=check is closest) for check in seen.checks)
            return replace(seen, failed=True, checks=tuple(checks))
        groups = [group for group in self.studied.groups if seen.seed in group.seeds] or self.studied.groups
        return self._with_failure(replace(seen, failed=True), groups[0].diagnosis)


def _variables(variant: Variant) -> dict[str, str] | None:
    """None for a change that no probe can make."""
    if variant.get("kind") == "perturb":
        return {"NUMFLAKE_PERTURB": repr(variant["amount"]), "NUMFLAKE_SALT": str(variant["salt"])}
    return None if variant.get("kind") == "perturb_arguments" else {}
