"""Telling the fault that CI saw from the test's other faults, so that it borrows no rate or cause."""

from dataclasses import dataclass
from functools import partial

from sqlite_utils import Database

from analyzers import changes
from analyzers.failures.model import Diagnosis
from analyzers.reruns import FailureGroup, RerunResult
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


def fault_of(db: Database, run: Run, sighting: Sighting) -> Fault:
    beside = sightings.faults_at(db, run, sighting.test)
    return Fault(sighting.failure.diagnosis, run, frozenset(one.signature for one in beside))


def _file_name(diagnosis: Diagnosis) -> str:
    return (diagnosis.facts.file or "").replace("\\", "/").rpartition("/")[2]
