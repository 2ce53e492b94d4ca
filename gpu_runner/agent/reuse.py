"""Results that this runner has measured lately, and when another commit may use one.

When one flake hits many pull requests, most of them cannot affect it. A commit takes a rerun as it is where
it differs in no file that the build or the test read. Otherwise it is run, and takes only the investigation,
if the same seeds fail by the same errors.
"""

import re
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath

from pydantic import BaseModel, TypeAdapter, ValidationError

from analyzers.agreement import fails_alike, trials_to_compare
from analyzers.investigations import Investigation
from analyzers.reruns import RerunResult
from analyzers.same_size import SizeMatch, match_sizes, of_same_check
from gpu_runner.protocol import Device, Outcome, Work
from gpu_runner.workspace.cache import cache_key
from gpu_runner.workspace.prepare import Preparation

# What a test reads outside its checkout, such as a mounted dataset, may change unseen.
FRESH_SECONDS = 24 * 3600
KEPT_RECORDS = 8


class KeptResult(BaseModel):
    commit: str
    measured_at: float
    # None where that could not be watched.
    files_read: frozenset[str] | None
    # What was asked for, which the budget may have cut short.
    trials: int
    budget_seconds: float | None
    outcome: Outcome
    investigated: Outcome | None = None

    @property
    def proved_more_than_it_ran(self) -> bool:
        """No trial got past the failing check, so only the patch's proof ran the rest of the test."""
        found = self.investigated and self.investigated.investigation
        return bool(found and found.fix and found.fix.patch) and _rerun_of(self.outcome).rate == 1


_RECORDS = TypeAdapter(list[KeptResult])


class EarlierResults:
    """Of one test, under one recipe, environment and set of GPUs. A job with no `seen` uses none."""

    def __init__(self, work: Work, preparation: Preparation, devices: tuple[Device, ...]) -> None:
        self._work, self._preparation = work, preparation
        hardware = [(device.name, device.versions) for device in devices]
        setting = [work.recipe.model_dump(), preparation.environment_key(), hardware]
        self._key = cache_key("results", work.case.full, work.first_seed, setting)
        self._records = self._load() if work.seen and work.source.trusted else []

    def answer(self) -> Outcome | None:
        """The job's whole outcome, where nothing needs to run."""
        for record in self._of_the_same_code():
            found = self._rerun_in(record) if self._work.task == "rerun" else self._investigation_in(record)
            if found:
                self._save(record)
                origin = found.reused_from or found.tested_commit
                commit = self._preparation.commit
                return found.model_copy(
                    update={"tested_commit": commit, "reused_from": None if origin == commit else origin}
                )
        return None

    @property
    def first_trials(self) -> int:
        """A rerun may stop after so many, if it then `agrees`. Only for a fault of a known cause and size."""
        known = next(self._explained(), None)
        if self._work.may_stop_early and known and self._match(known.outcome).same:
            return min(self._work.trials, trials_to_compare(_rerun_of(known.outcome)))
        return self._work.trials

    def agrees(self, rerun: RerunResult) -> bool:
        return self._alike(rerun) is not None

    def keep(self, outcome: Outcome) -> None:
        """For a job that ran here from start to end."""
        rerun = outcome.counted
        if not (self._work.seen and rerun) or outcome.problem or outcome.ran_other_code:
            return
        if rerun.error or rerun.seeded_by_date:
            return
        if self._work.task == "investigate":
            for record in self._of_the_same_code():
                self._keep_investigation(record, outcome)
            return
        self._save(
            KeptResult(
                commit=self._preparation.commit,
                measured_at=time.time(),
                files_read=self._preparation.files_read(),
                trials=rerun.requested,
                budget_seconds=self._work.budget_seconds,
                outcome=outcome,
                investigated=self._inherited(rerun),
            )
        )

    def _keep_investigation(self, record: KeptResult, outcome: Outcome) -> None:
        record = record.model_copy(update={"investigated": outcome})
        if record.proved_more_than_it_ran:
            ours, theirs = self._preparation.files_read(), record.files_read
            read = None if ours is None or theirs is None else ours | theirs
            record = record.model_copy(update={"commit": self._preparation.commit, "files_read": read})
        self._save(record)

    def _of_the_same_code(self) -> list[KeptResult]:
        """The longest rerun first."""
        same = (one for one in self._records if not self._preparation.may_differ(one.commit, one.files_read))
        return sorted(same, key=lambda one: -_rerun_of(one.outcome).seeds_tried)

    def _rerun_in(self, record: KeptResult) -> Outcome | None:
        trials, budget = self.first_trials, self._work.budget_seconds
        as_long = record.budget_seconds is None or (budget is not None and record.budget_seconds >= budget)
        enough = _rerun_of(record.outcome).seeds_tried >= trials or (record.trials >= trials and as_long)
        return record.outcome if enough else None

    def _investigation_in(self, record: KeptResult) -> Outcome | None:
        found = record.investigated
        if not (found and found.investigation and self._saw_this_fault(record.outcome)):
            return None
        if self._names_a_changed_file(found):
            return None
        # That seed was another CI run's.
        experiments = tuple(one for one in found.investigation.experiments if one.name != "ci_seed")
        return found.model_copy(
            update={"investigation": replace(found.investigation, experiments=experiments)}
        )

    def _explained(self) -> Iterator[KeptResult]:
        """The records of a fault like this one that were investigated at their own commit."""
        own = (one for one in self._records if one.investigated and not one.investigated.reused_from)
        return (one for one in own if self._saw_this_fault(one.outcome) and not one.proved_more_than_it_ran)

    def _alike(self, rerun: RerunResult) -> KeptResult | None:
        return next((one for one in self._explained() if fails_alike(rerun, _rerun_of(one.outcome))), None)

    def _inherited(self, rerun: RerunResult) -> Outcome | None:
        known = self._alike(rerun)
        if not (known and known.investigated):
            return None
        self._save(known)
        return known.investigated.model_copy(update={"reused_from": known.investigated.tested_commit})

    def _saw_this_fault(self, outcome: Outcome) -> bool:
        """A rerun that never met CI's failure, or only far smaller ones, says nothing of its cause."""
        seen = self._work.seen
        met = seen is not None and bool(of_same_check(_rerun_of(outcome).groups, seen.diagnosis))
        return met and self._match(outcome).excess is None

    def _match(self, outcome: Outcome) -> SizeMatch:
        seen = self._work.seen
        assert seen
        return match_sizes([seen.sizes], of_same_check(_rerun_of(outcome).groups, seen.diagnosis))

    def _names_a_changed_file(self, outcome: Outcome) -> bool:
        """Then its patch might not apply, or its line numbers be wrong."""
        assert outcome.investigation and outcome.tested_commit
        changed = self._preparation.changed_since(outcome.tested_commit)
        words = _words_of(outcome.investigation)
        names = (re.escape(PurePosixPath(path).name) for path in changed or ())
        return changed is None or any(re.search(rf"(?<!\w){name}(?!\w)", words) for name in names)

    def _load(self) -> list[KeptResult]:
        try:
            records = _RECORDS.validate_json(self._preparation.cache.read(self._key) or "[]")
        except ValidationError:
            # Another version of numflake wrote them.
            return []
        return [one for one in records if time.time() - one.measured_at < FRESH_SECONDS]

    def _save(self, record: KeptResult) -> None:
        """The most recently used comes first."""
        others = [one for one in self._records if one.measured_at != record.measured_at]
        self._records = [record, *others][:KEPT_RECORDS]
        self._preparation.cache.write(self._key, _RECORDS.dump_json(self._records))


def _rerun_of(outcome: Outcome) -> RerunResult:
    assert outcome.rerun
    return outcome.rerun


def _words_of(found: Investigation) -> str:
    told = (found.test, found.explanation, found.advice, found.experiments, found.fix, found.faults)
    return repr(told).replace("\\n", " ")
