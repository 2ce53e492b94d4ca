"""The default branch's quarantine, beside what CI has done with it lately."""

import time
from dataclasses import dataclass
from datetime import UTC, date, datetime

from sqlite_utils import Database

from analyzers.changes import SIGNIFICANCE
from analyzers.quarantine.entries import Entry
from analyzers.rates import chance_of_at_least
from bot.store import proposals, runs, sightings
from bot.store.proposals import Proposal
from bot.store.pulls import Pull
from bot.store.repositories import Repository

# Few, so that a rise shows soon after it begins.
RECENT_RUNS = 20
# A run may test it in several matrix jobs, which its report of one failure does not tell.
FAR_MORE = 10
FEWEST_FAILURES = 3


@dataclass(frozen=True)
class Quarantined:
    entry: Entry
    today: date
    # Of the last green runs of the workflows that have excused it.
    excused: int
    runs: int
    # Of all the test's entries together.
    rate: float
    fix: Proposal | None

    @property
    def too_often(self) -> bool:
        chance = min(FAR_MORE * self.rate, (1 + min(self.rate, 1)) / 2)
        if self.excused < FEWEST_FAILURES:
            return False
        return chance_of_at_least(self.excused, self.runs, chance) < SIGNIFICANCE

    @property
    def needs_attention(self) -> bool:
        return self.too_often or self.entry.is_expiring(self.today)


def load_quarantine(
    db: Database, repository: Repository, now: float, test: str | None = None
) -> list[Quarantined]:
    """Of one test or of all. Those that fail too often come first, then the next to expire."""
    today, rates = datetime.fromtimestamp(now, UTC).date(), dict[str, float]()
    entries = [entry for entry in repository.quarantine if test in (None, entry.name)]
    for entry in entries:
        rates[entry.name] = rates.get(entry.name, 0) + entry.rate
    listed = [
        Quarantined(
            entry,
            today,
            *sightings.excused_lately(db, repository.id, entry.name, now, RECENT_RUNS),
            rates[entry.name],
            proposals.standing(db, repository.id, "fix", entry.name),
        )
        for entry in entries
    ]
    return sorted(listed, key=lambda one: (not one.too_often, not one.needs_attention, one.entry.expires))


def alarms_on(db: Database, repository: Repository, pull: Pull) -> list[Quarantined]:
    """The tests that fail far too often, among those that were excused at a pull request's head."""
    if not repository.quarantine:
        return []
    green = [
        run for run in runs.of_pull(db, repository.id, pull.number) if run.passed and run.sha == pull.head_sha
    ]
    excused = {one.test for one in sightings.of_runs(db, green) if one.outcome == "excused"}
    listed = (load_quarantine(db, repository, time.time(), test)[:1] for test in sorted(excused))
    return [one for first in listed for one in first if one.too_often]
