"""Single numbers that the worker leaves for itself and for the web process."""

from sqlite_utils import Database

from bot.store.database import upsert

WORKER_SEEN_AT = "worker_seen_at"
DELIVERIES_CHECKED_AT = "deliveries_checked_at"
RATE_REMAINING = "rate_remaining:"
RATE_LIMITED_UNTIL = "rate_limited_until:"

# Longer than any one task should take, a large download included.
WORKER_STUCK_SECONDS = 300


def put(db: Database, name: str, value: float) -> None:
    upsert(db, "gauges", {"name": name, "value": value})


def read(db: Database, name: str) -> float:
    row = db.execute("SELECT value FROM gauges WHERE name = ?", [name]).fetchone()
    return float(row[0]) if row else 0.0


def by_installation(db: Database, prefix: str) -> dict[str, float]:
    rows = db.execute("SELECT name, value FROM gauges WHERE name GLOB ?", [f"{prefix}*"])
    return {name.removeprefix(prefix): value for name, value in rows}
