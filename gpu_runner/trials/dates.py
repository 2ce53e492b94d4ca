"""Shows whether a pinned seed follows the date, by running one trial on another day."""

import time
from collections.abc import Callable

PROBE = "clock"
# It changes the year, the month, the day of the month and the day of the week.
ANOTHER_DAY = 400 * 24 * 3600
ANOTHER_MINUTE = 61


def follows_date(pins: frozenset[str], pins_after: Callable[[int], frozenset[str] | None]) -> bool:
    """`pins_after(seconds)` gives a trial's pins with the clock set forward, or None if it could not run."""
    later = pins_after(ANOTHER_DAY)
    if not later or pins <= later:
        return False
    # A seed from the time of day or the process's id changes too, but it does so within the day.
    towards_noon = ANOTHER_MINUTE if time.localtime().tm_hour < 12 else -ANOTHER_MINUTE
    return not (pins - later).isdisjoint(pins_after(towards_noon) or ())
