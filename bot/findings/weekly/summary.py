"""A repository's week: its tests by cost, with real bugs and GPU faults kept apart."""

from dataclasses import dataclass

from sqlite_utils import Database

from analyzers.failures.model import Diagnosis
from analyzers.investigations import Cause
from bot.common.calendar import WEEK
from bot.findings.breakages import broken_by_pulls
from bot.findings.finding import Finding
from bot.findings.latest import best_finding
from bot.findings.quarantined import Quarantined, load_quarantine
from bot.findings.weekly import costs
from bot.findings.weekly.costs import Cost, GpuFaults
from bot.store import sightings, tasks
from bot.store.repositories import Repository

# Only the dearest tests are looked at one by one; the rest are counted. A real bug is never left out.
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
        found = self.finding and (self.finding.bug or self.finding.investigation)
        return bool(found and found.cause in (Cause.BUG, Cause.BROKEN))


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
    broken = broken_by_pulls(db, repository.id, since - WEEK)
    week = costs.costs(db, repository.id, since, until, broken)
    before = {cost.test: cost.runs for cost in costs.costs(db, repository.id, since - WEEK, since, broken)}

    def entry(cost: Cost, finding: Finding | None) -> Entry:
        seen_earlier = costs.seen_before(db, repository.id, cost.test, since)
        return Entry(cost, before.get(cost.test, 0), seen_earlier, finding)

    suspected = costs.tests_with_bugs(db, repository.id)
    entries = [
        entry(cost, best_finding(db, repository.id, cost.test, since, set_aside=broken))
        for rank, cost in enumerate(week)
        if rank < MAX_TESTS or cost.test in suspected
    ]
    bugs = [one for one in entries if one.real_bug]
    ranked = [one for one in entries[:MAX_TESTS] if not one.real_bug]
    failing = {cost.test for cost in week}
    breakages = costs.costs_of_breakages(db, repository.id, since, until, broken)
    only_broken = [cost for cost in breakages if cost.test not in failing]
    caught = [
        entry(cost, best_finding(db, repository.id, cost.test, since)) for cost in only_broken[:MAX_TESTS]
    ]
    failing |= {cost.test for cost in breakages}
    faults = costs.gpu_faults(db, repository.id, since, until)[:MAX_TESTS]
    span = "repository_id = ? AND finished_at > ? AND finished_at <= ?"
    runs = db["runs"].count_where(span, [repository.id, since, until])
    return Summary(
        repository=repository,
        until=until,
        ranked=ranked,
        bugs=bugs,
        caught_changes=caught,
        unlisted=len(failing) - len(ranked) - len(bugs) - len(caught),
        gpu_faults=[(fault, sightings.diagnosis_of(db, fault.last_sighting)) for fault in faults],
        fixed=[test for test in before if test not in failing] if runs else [],
        runs=runs,
        set_aside=sum(task.repository_id == repository.id for task in tasks.all_set_aside(db)),
        quarantine=load_quarantine(db, repository, until),
    )
