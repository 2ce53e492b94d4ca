"""One fault in one test at one commit, with all the evidence on it."""

from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from analyzers import changes
from analyzers.agreement import also_fails
from analyzers.changes import Change, Tally
from analyzers.environments import Onset
from analyzers.failures.model import Diagnosis
from analyzers.investigations import Cause, Investigation
from analyzers.reruns import RELIES_ON_ITS_DATA, FailureGroup, RerunResult
from analyzers.same_size import Excess, SizeMatch, of_same_check
from analyzers.triage import Failure
from bot.findings.fault import Fault
from bot.store.jobs import Side, StoredJob
from bot.store.proposals import Proposal
from bot.store.runs import Run
from gpu_runner.protocol import Outcome

# Reports are not kept for the jobs that passed, so CI's own rate is judged as if it had this many.
MANY_JOBS = 50


class Attribution(Enum):
    """The answer to "is it my change?", in the order that an author should hear it."""

    BROKEN = auto()
    WORSE = auto()
    NEW = auto()
    TOO_RARE = auto()
    NOT_REPRODUCED = auto()
    NOT_COMPARED = auto()
    PENDING = auto()
    NOT_RERUN = auto()
    FAILED_BEFORE = auto()
    FLAKY_BEFORE = auto()


ATTRIBUTIONS = {
    Change.BROKEN: Attribution.BROKEN,
    Change.WORSE: Attribution.WORSE,
    Change.FAILED_BEFORE: Attribution.FAILED_BEFORE,
    Change.TOO_RARE: Attribution.TOO_RARE,
    Change.NOT_REPRODUCED: Attribution.NOT_REPRODUCED,
    Change.UNUSABLE: Attribution.NOT_COMPARED,
}


@dataclass(frozen=True)
class Measured:
    """A rerun in which trials ran, and where it came from."""

    outcome: Outcome
    rerun: RerunResult
    tally: Tally

    @property
    def ran_the_commit(self) -> bool:
        return not self.outcome.ran_other_code

    @property
    def may_need_its_data(self) -> bool:
        """It nearly always fails on inputs that CI never gives it, which says nothing of CI's own."""
        return self.rerun.unpinned and self.tally.rate >= RELIES_ON_ITS_DATA


@dataclass(frozen=True)
class Finding:
    failure: Failure
    fault: Fault
    # The report files that hold it: one for each matrix job.
    sources: tuple[str, ...]
    jobs: tuple[StoredJob, ...]
    # Other pull requests with the same fault; None stands for the default branch.
    elsewhere: tuple[int | None, ...]
    tracking_issue: int | None
    # The bot's pull request with the test's fix, open or merged.
    fix_pull: Proposal | None = None
    passed_on_retry: bool = False
    onset: Onset | None = None

    @property
    def diagnosis(self) -> Diagnosis:
        return self.failure.diagnosis

    @property
    def run(self) -> Run:
        return self.fault.run

    @property
    def directory(self) -> str:
        """The project's folder in the repository, where its jobs ran."""
        return self.jobs[-1].work.recipe.directory if self.jobs else "."

    @cached_property
    def head(self) -> Measured | None:
        return _longest([Measured(*ran, self.fault.tally(*ran)) for ran in _reruns(self.outcomes("head"))])

    @cached_property
    def base(self) -> Measured | None:
        # A fork's first base is the branch's tip, which its head may lag behind: only the last base counts.
        asked = [job for job in self.jobs if job.side == "base" and job.task == "rerun"]
        commit = asked[-1].work.source.commit if asked else None
        finished = (job for job in self.jobs if job.side == "base" and not job.unfinished)
        reruns = _reruns([job.so_far for job in finished if job.work.source.commit == commit])
        return _longest([Measured(*ran, changes.tally_of(ran[1], self._on_base(*ran))) for ran in reruns])

    def _on_base(self, outcome: Outcome, rerun: RerunResult) -> list[FailureGroup]:
        if (head := self.head) is None:
            # Nothing shows what the change did to the check, so only the very same one counts.
            alike = self.fault.groups(outcome, rerun)
            return of_same_check(alike, self.diagnosis)
        # The change may have reworded the check, so on the base the head's other faults tell it apart.
        others = changes.groups_unlike(head.rerun, self.diagnosis)
        others += self.fault.other_checks(head.outcome, head.rerun)
        return changes.groups_like(rerun, self.diagnosis, others)

    @cached_property
    def size_on_base(self) -> SizeMatch:
        base = self.base
        return self.fault.match_sizes(self._on_base(base.outcome, base.rerun) if base else [])

    @cached_property
    def excess(self) -> Excess | None:
        """How CI's error exceeds those on the base, or else those on the runner at all."""
        if self.base and self.base.tally.failures:
            return self.size_on_base.excess
        head = self.head
        return self.fault.match_sizes(self.fault.groups(head.outcome, head.rerun)).excess if head else None

    @property
    def base_accounts_for_it(self) -> bool:
        """That the base fails the same check is not enough: the change may have made the error far larger."""
        size = self.size_on_base
        if size.comparable or size.excess:
            return size.same
        # With no size to go by, it takes the change's own rate, or a base that cannot get any worse.
        return bool(self.head or (self.base and self.base.tally.always))

    def outcomes(self, side: Side) -> list[Outcome]:
        return [job.outcome for job in self.jobs if job.side == side and job.outcome and not job.unfinished]

    def problem(self, side: Side) -> Outcome | None:
        return next((outcome for outcome in reversed(self.outcomes(side)) if outcome.problem), None)

    def waiting(self, task: str | None = None) -> bool:
        return any(job.unfinished and task in (None, job.task) for job in self.jobs)

    @cached_property
    def _conclusions(self) -> list[tuple[Side, Outcome, Investigation]]:
        """The investigations that saw this check fail: the head's, then the base's, each newest first."""
        sides: tuple[Side, ...] = ("head", "base")
        return [
            (side, outcome, found)
            for side in sides
            for outcome in reversed(self.outcomes(side))
            if (found := outcome.conclusion) and self.fault.is_subject_of(outcome)
        ]

    @cached_property
    def investigated(self) -> tuple[Side, Investigation] | None:
        """The newest investigation of this fault, unless an older one caught a bug that it missed."""
        own = [
            (side, narrowed)
            for side, outcome, found in self._conclusions
            if (narrowed := self.fault.narrowed(outcome, found)).cause is Cause.BUG
            or self._explains(side, outcome, found)
        ]
        return min(own, key=lambda one: (one[0] != "head", one[1].cause is not Cause.BUG), default=None)

    def _explains(self, side: Side, outcome: Outcome, found: Investigation) -> bool:
        """A cause and a patch are for errors of the size that the runner saw at that commit."""
        if side == "base" and not self.base_accounts_for_it:
            return False
        return not self.fault.match_sizes(self.fault.groups_studied(outcome, found)).excess

    @property
    def investigation(self) -> Investigation | None:
        return self.investigated[1] if self.investigated else None

    @cached_property
    def attribution(self) -> Attribution:
        attribution = self._compared()
        if attribution is Attribution.FAILED_BEFORE and not self.base_accounts_for_it:
            return Attribution.NOT_COMPARED if self.head else self._without_the_head()
        doubts = (self.commoner_in_ci, self.bug_may_be_new, self.untried_dependencies)
        if attribution is Attribution.FAILED_BEFORE and any(doubts):
            return Attribution.NOT_COMPARED
        # Failing now and then on the base is not yet "flaky": a rare bug does that too.
        if attribution is Attribution.FAILED_BEFORE and self.investigation and self.investigation.flaky:
            return Attribution.FLAKY_BEFORE
        found_otherwise = self.investigation and self.investigation.cause not in (
            Cause.STABLE,
            Cause.INCONCLUSIVE,
        )
        return (
            Attribution.NOT_COMPARED
            if attribution is Attribution.NOT_REPRODUCED and found_otherwise
            else attribution
        )

    @cached_property
    def commoner_in_ci(self) -> bool:
        """It failed in more matrix jobs than the rate on the runner can account for."""
        measured = self.head or self.base
        # The first failure is why we look, and a second may be the same report uploaded twice.
        further = len(self.sources) - 1
        if further < 2 or not (measured and measured.tally.failures) or measured.rerun.unpinned:
            return False
        in_ci = Tally(further, max(further, MANY_JOBS))
        return changes.compare(in_ci, measured.tally).is_rise

    @cached_property
    def bug_may_be_new(self) -> bool:
        """An old flake accounts for the base's failures, and would hide a new, rare bug."""
        head, base = self.head, self.base
        # One rerun stands for both only where the change edits nothing that the test reads.
        if not (head and base) or (base.outcome.reused_from and head.rerun == base.rerun):
            return False
        return any(
            fault.cause is Cause.BUG and not also_fails(fault.seeds, base.rerun)
            for side, _, found in self._conclusions
            if side == "head" and any(one.cause is not Cause.BUG for one in found.faults)
            for fault in found.faults
        )

    @property
    def untried_dependencies(self) -> bool:
        """The change edits a dependency file, yet both sides ran with the same libraries."""
        head, base = (side and side.outcome.uninstalled for side in (self.head, self.base))
        return None not in (head, base) and head != base

    def _compared(self) -> Attribution:
        head, base = self.head, self.base
        if any(not side.ran_the_commit for side in (head, base) if side) or (base and base.may_need_its_data):
            return Attribution.NOT_COMPARED
        if head and base:
            return ATTRIBUTIONS[changes.compare(head.tally, base.tally)]
        # Only once the head has run: a test that the runner cannot find at all is not new.
        if head and (problem := self.problem("base")) and problem.problem == "no_such_test":
            return Attribution.NEW
        if base and base.tally.failures:
            return Attribution.FAILED_BEFORE
        if head and not head.tally.failures:
            return Attribution.NOT_REPRODUCED
        if self.waiting("rerun"):
            return Attribution.PENDING
        return Attribution.NOT_COMPARED if head or base else Attribution.NOT_RERUN

    def _without_the_head(self) -> Attribution:
        running = any(job.unfinished and job.side == "head" for job in self.jobs)
        return Attribution.PENDING if running else Attribution.NOT_RERUN

    @property
    def caught_a_change(self) -> bool:
        """The test did its job: the change broke it, or brought it in a state in which it never passes."""
        never_passed = (
            self.attribution is Attribution.NEW and self.head is not None and self.head.tally.always
        )
        return self.blames_change or never_passed

    @property
    def blames_change(self) -> bool:
        return self.attribution in (Attribution.BROKEN, Attribution.WORSE)

    @property
    def clears_change(self) -> bool:
        return self.attribution in (Attribution.FLAKY_BEFORE, Attribution.FAILED_BEFORE)

    @cached_property
    def bug(self) -> Investigation | None:
        """An investigation that found a real bug in this test, at this check or beside it."""
        side = self.investigated and self.investigated[0]
        bugs = (
            found for on, _, found in self._conclusions if found.cause is Cause.BUG and side in (None, on)
        )
        return next(bugs, None)

    @property
    def real_bug(self) -> bool:
        return self.bug is not None

    @property
    def rank(self) -> tuple[bool, int]:
        """What the author broke comes first, then real bugs, then the rest."""
        return not (self.blames_change or self.real_bug), list(Attribution).index(self.attribution)


def _reruns(outcomes: list[Outcome]) -> list[tuple[Outcome, RerunResult]]:
    return [(outcome, rerun) for outcome in outcomes if (rerun := outcome.counted)]


def _longest(measured: list[Measured]) -> Measured | None:
    return max(measured, key=lambda one: (one.ran_the_commit, one.rerun.trials), default=None)
