"""Days and weeks, in UTC."""

from datetime import UTC, datetime, timedelta
from datetime import date as Date
from typing import Literal, get_args

Day = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday", "never"]
DAYS: tuple[str, ...] = get_args(Day)
DAY = 24 * 3600
WEEK = 7 * DAY


def last_due(day: str, now: float) -> float | None:
    """The start of the latest such day; None where the summary is switched off."""
    if day == "never":
        return None
    today = datetime.fromtimestamp(now, UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    return (today - timedelta(days=(today.weekday() - DAYS.index(day)) % 7)).timestamp()


def week_name(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).strftime("%G-W%V")


def date(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%d")


def today() -> Date:
    return datetime.now(UTC).date()
