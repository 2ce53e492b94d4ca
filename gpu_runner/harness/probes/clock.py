"""Sets the calendar forward, for Python code.

Options: `seconds`.
"""

from __future__ import annotations

import datetime
import time
from typing import Any

from ..seeding.stand_in import stand_in
from . import Probe

BEFORE_IMPORTS = True


def create(options: dict[str, Any]) -> Probe:
    shift: int = options["seconds"]
    real: Any = {name: getattr(time, name) for name in ("time", "time_ns", "gmtime", "localtime", "strftime")}

    def now() -> float:
        return float(real["time"]() + shift)

    vars(time).update(
        time=now,
        time_ns=lambda: real["time_ns"]() + shift * 10**9,
        gmtime=lambda at=None: real["gmtime"](now() if at is None else at),
        localtime=lambda at=None: real["localtime"](now() if at is None else at),
        strftime=lambda form, at=None: real["strftime"](form, at or time.localtime()),
    )
    # These classes read the system's clock directly.
    today = classmethod(lambda cls: cls.fromtimestamp(now()))
    vars(datetime).update(
        date=stand_in(datetime.date, "datetime", today=today),
        datetime=stand_in(
            datetime.datetime,
            "datetime",
            today=today,
            now=classmethod(lambda cls, tz=None: cls.fromtimestamp(now(), tz)),
            utcnow=classmethod(lambda cls: cls.now(datetime.timezone.utc).replace(tzinfo=None)),
        ),
    )
    return Probe()
