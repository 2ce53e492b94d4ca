"""Telling the fault that CI saw from the test's other faults, so that it borrows no rate or cause."""

from dataclasses import dataclass, replace
from functools import partial

from sqlite_utils import Database

from analyzers import changes
from analyzers.failures.model import Diagnosis
from analyzers.investigations import Cause, FaultReport, Investigation
from analyzers.quarantine.sizes import Sizes, sizes_of
from analyzers.reruns import FailureGroup, RerunResult
from analyzers.same_size import SizeMatch, match_sizes
from bot.store import sightings
from bot.store.runs import Run
from bot.store.sightings import Sighting
from gpu_runner.protocol import Outcome


@dataclass(frozen=True)
class Fault:
    diagnosis: Diagnosis
    run: Run
    # Of all that CI saw in this test at this commit, in any matrix job.
    signatures_in_ci: frozenset[str | None]
    # Of its failures at this commit, one for each report that holds it.
    sizes: tuple[Sizes, ...] = ()

    def other_checks(self, outcome: Outcome, rerun: RerunResult) -> list[FailureGroup]:
        """The groups that are known to be another check, and not this one on a line that has moved."""
        ours = self.diagnosis
        lines_agree = self.run.pull is None or outcome.tested_commit == (self.run.merge_sha or "")

        def is_another(theirs: Diagnosis) -> bool:
            if theirs.signature == ours.signature:
                return False
            if theirs.lineage and ours.lineage:
                return theirs.lineage != ours.lineage
            elsewhere = theirs.facts.line and ours.facts.line and theirs.facts.line != ours.facts.line
            same_file = _file_name(theirs) == _file_name(ours)
            return theirs.signature in self.signatures_in_ci or bool(lines_agree and same_file and elsewhere)

        return [group for group in rerun.groups if is_another(group.diagnosis)]

    def groups(self, outcome: Outcome, rerun: RerunResult) -> list[FailureGroup]:
        return changes.groups_like(rerun, self.diagnosis, self.other_checks(outcome, rerun))

    def tally(self, outcome: Outcome, rerun: RerunResult) -> changes.Tally:
        return changes.tally(rerun, self.diagnosis, self.other_checks(outcome, rerun))

    def is_subject_of(self, outcome: Outcome) -> bool:
        """Whether its investigation saw this fault, or no failure at all."""
        found = outcome.investigation
        return found is None or changes.explains(found, self.diagnosis, partial(self.other_checks, outcome))

    def match_sizes(self, groups: list[FailureGroup]) -> SizeMatch:
        return match_sizes(self.sizes, groups)

    def groups_studied(self, outcome: Outcome, found: Investigation) -> list[FailureGroup]:
        reruns = filter(None, (found.rerun, found.unpinned_rerun))
        return [group for rerun in reruns for group in self.groups(outcome, rerun)]

    def narrowed(self, outcome: Outcome, found: Investigation) -> Investigation:
        """An investigation is headed by the test's gravest fault. This one is headed by ours."""
        groups = self.groups_studied(outcome, found)
        seeds = {seed for group in groups for seed in group.seeds}
        own = next((one for one in found.faults if _is_among(one, groups, seeds)), None)
        if own is None or own is found.faults[0]:
            return found
        return replace(
            found,
            cause=own.cause,
            headline=own.headline,
            explanation=own.explanation,
            flaky=own.flaky and found.rerun.rate < 1,
            distances=own.distances,
            advice=own.advice,
            budget_needed=None,
            faults=(own, *(one for one in found.faults if one is not own)),
        )


def _is_among(fault: FaultReport, groups: list[FailureGroup], seeds: set[int]) -> bool:
    """Each keeps only its lowest seeds, so a rare bug at the same line is known by that line."""
    lines = {f":{group.diagnosis.facts.line}" for group in groups}
    same_line = fault.check is None or fault.check.endswith(tuple(lines))
    return bool(seeds.intersection(fault.seeds)) or (fault.cause is Cause.BUG and same_line)


def fault_of(db: Database, run: Run, sighting: Sighting) -> Fault:
    beside = sightings.faults_at(db, run, sighting.test)
    failures = (one.failure for one in sightings.repeats_at(db, run, sighting))
    return Fault(
        sighting.failure.diagnosis,
        run,
        frozenset(one.signature for one in beside),
        tuple(sizes_of(failure.diagnosis, failure.text) for failure in failures),
    )


def _file_name(diagnosis: Diagnosis) -> str:
    return (diagnosis.facts.file or "").replace("\\", "/").rpartition("/")[2]
