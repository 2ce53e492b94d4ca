"""A repository's week: its tests by cost, with real bugs and GPU faults kept apart."""

from dataclasses import dataclass

from sqlite_utils import Database

from analyzers.failures.model import Diagnosis
from analyzers.investigations import Cause
from bot.calendar import WEEK
from bot.findings.finding import Finding, Verdict
from bot.findings.latest import best_finding
from bot.findings.quarantined import Quarantined, load_quarantine
from bot.store import sightings, tasks
from bot.store.repositories import Repository
from bot.weekly import costs
from bot.weekly.costs import Cost, GpuFaults

# Only the dearest tests are looked at one by one; the rest are counted.
MAX_TESTS = 60


@dataclass(frozen=True)
class Entry:
    cost: Cost
    runs_week_before: int
    seen_earlier: bool
    # None where it only ever passed on a retry.
    finding: Finding | None

    @property
    def new(self) -> bool:
        return not self.seen_earlier

    @property
    def returned(self) -> bool:
        return self.seen_earlier and not self.runs_week_before

    @property
    def real_bug(self) -> bool:
        found = self.finding and self.finding.investigation
        return bool(found and found.cause in (Cause.BUG, Cause.BROKEN))

    @property
    def caught_a_change(self) -> bool:
        """It failed only on pull requests, because of them: the test did its job."""
        elsewhere_too = self.cost.on_branch or (self.cost.retried and self.cost.pulls > 1)
        if self.finding is None or elsewhere_too:
            return False
        head = self.finding.head
        never_passed = self.finding.verdict is Verdict.NEW and head is not None and head.tally.always
        return self.finding.blames_change or never_passed


@dataclass(frozen=True)
class Summary:
    repository: Repository
    until: float
    ranked: list[Entry]
    bugs: list[Entry]
    caught_changes: list[Entry]
    unlisted: int
    gpu_faults: list[tuple[GpuFaults, Diagnosis | None]]
    # Tests that failed in the week before and not in this one.
    fixed: list[str]
    runs: int
    set_aside: int
    quarantine: list[Quarantined]

    @property
    def quiet(self) -> bool:
        return not (
            self.ranked or self.bugs or self.gpu_faults or any(one.needs_attention for one in self.quarantine)
        )


def summarise(db: Database, repository: Repository, until: float) -> Summary:
    since = until - WEEK
    week = costs.costs(db, repository.id, since, until)
    before = {cost.test: cost.runs for cost in costs.costs(db, repository.id, since - WEEK, since)}
    entries = [
        Entry(
            cost,
            before.get(cost.test, 0),
            costs.seen_before(db, repository.id, cost.test, since),
            best_finding(db, repository.id, cost.test, since),
        )
        for cost in week[:MAX_TESTS]
    ]
    standing = [entry for entry in entries if not entry.caught_a_change]
    failing = {cost.test for cost in week}
    faults = costs.gpu_faults(db, repository.id, since, until)[:MAX_TESTS]
    span = "repository_id = ? AND finished_at > ? AND finished_at <= ?"
    runs = db["runs"].count_where(span, [repository.id, since, until])
    return Summary(
        repository=repository,
        until=until,
        ranked=[entry for entry in standing if not entry.real_bug],
        bugs=[entry for entry in standing if entry.real_bug],
        caught_changes=[entry for entry in entries if entry.caught_a_change],
        unlisted=len(week) - len(entries),
        gpu_faults=[(fault, sightings.diagnosis_of(db, fault.last_sighting)) for fault in faults],
        fixed=[test for test in before if test not in failing] if runs else [],
        runs=runs,
        set_aside=sum(task.repository_id == repository.id for task in tasks.all_set_aside(db)),
        quarantine=load_quarantine(db, repository, until),
    )
