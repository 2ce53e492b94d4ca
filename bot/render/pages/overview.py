"""A repository's last seven days as the weekly issue counts them, with each test's daily trend."""

import threading
import time
from dataclasses import dataclass

from sqlite_utils import Database

from bot.common.calendar import DAY
from bot.findings.breakages import broken_by_pulls
from bot.findings.fixed import MergedFix, merged_fix
from bot.findings.weekly.summary import Entry, Summary, summarise
from bot.render.pages.choosing import choose_results, with_other_faults
from bot.render.pages.names import jobs_of
from bot.render.pages.record import Day, days_of
from bot.render.pages.results import Result
from bot.store.jobs import UNFINISHED
from bot.store.repositories import Repository
from bot.views.standing import Standing
from bot.views.weekly import trend

TREND_DAYS = 28
# With nothing new stored, only the start of the seven days moves.
KEPT_SECONDS = 60
# A new run, a new job, a finished job and a new pull request each change one of these.
STORED_SO_FAR = f"""SELECT (SELECT max(id) FROM runs), (SELECT max(id) FROM jobs),
                           (SELECT count(*) FROM jobs WHERE {UNFINISHED}), (SELECT count(*) FROM proposals)"""


@dataclass(frozen=True)
class Line:
    entry: Entry
    days: list[Day]
    # The one that leads the test's own page.
    result: Result
    fix: MergedFix | None

    @property
    def trend(self) -> str:
        return trend(self.entry)

    @property
    def cause(self) -> str:
        """Less what the standing says already."""
        found = self.result.evidence.investigation
        explained = self.result.standing is not Standing.NOT_REPRODUCED
        return found.headline.removeprefix("real bug: ") if found and explained else ""


@dataclass(frozen=True)
class Overview:
    summary: Summary
    ranked: list[Line]
    bugs: list[Line]
    caught_changes: list[Line]


class Overviews:
    """Counts a week once for all its readers, so that a much-read page cannot starve the webhook."""

    def __init__(self) -> None:
        self._counting = threading.Lock()
        self._kept: dict[int, tuple[object, Overview]] = {}

    def of(self, db: Database, repository: Repository) -> Overview:
        with self._counting:
            now = time.time()
            state = (repository, db.execute(STORED_SO_FAR).fetchone(), now // KEPT_SECONDS)
            if repository.id not in self._kept or self._kept[repository.id][0] != state:
                self._kept[repository.id] = state, _count(db, repository, now)
            return self._kept[repository.id][1]


def _count(db: Database, repository: Repository, now: float) -> Overview:
    summary = summarise(db, repository, now)

    def line(entry: Entry, leaving_out: list[int]) -> Line:
        test = entry.cost.test
        findings = with_other_faults(db, entry.finding) if entry.finding else []
        fix = merged_fix(db, repository.id, test)
        [result, *_] = choose_results(test, findings, jobs_of(db, repository.id, test), fix, None)
        return Line(entry, days_of(db, repository.id, test, TREND_DAYS, now, leaving_out), result, fix)

    def without_breakages(entries: list[Entry]) -> list[Line]:
        return [line(one, [pull for test, pull in broken if test == one.cost.test]) for one in entries]

    broken = broken_by_pulls(db, repository.id, now - TREND_DAYS * DAY)
    caught = [line(entry, []) for entry in summary.caught_changes]
    return Overview(summary, without_breakages(summary.ranked), without_breakages(summary.bugs), caught)
