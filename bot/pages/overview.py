"""A repository's last seven days as the weekly issue counts them, with each test's daily trend."""

import threading
import time
from dataclasses import dataclass

from sqlite_utils import Database

from bot.comments.weekly import trend
from bot.pages.details import cells
from bot.pages.record import Day, days_of
from bot.pages.standing import Standing, standing_of
from bot.store.jobs import UNFINISHED
from bot.store.repositories import Repository
from bot.weekly.summary import Entry, Summary, summarise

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

    @property
    def standing(self) -> Standing:
        finding = self.entry.finding
        return standing_of(finding, finding.investigation if finding else None)

    @property
    def trend(self) -> str:
        return trend(self.entry)

    @property
    def words(self) -> tuple[str, str, str]:
        """Its rate, its cause less what the standing says already, and its fix."""
        if not (finding := self.entry.finding):
            return "not rerun", "", ""
        rate, _, fix = cells(finding)
        found = finding.investigation
        explained = self.standing is not Standing.NOT_REPRODUCED
        return rate, found.headline.removeprefix("real bug: ") if found and explained else "", fix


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

    def lines(entries: list[Entry]) -> list[Line]:
        return [
            Line(entry, days_of(db, repository.id, entry.cost.test, TREND_DAYS, now)) for entry in entries
        ]

    return Overview(summary, lines(summary.ranked), lines(summary.bugs), lines(summary.caught_changes))
