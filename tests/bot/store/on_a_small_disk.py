"""Fills the disk under a running service, frees it, and prints what was answered. Its argument is a tmpfs."""

import json
import sys
from contextlib import suppress
from pathlib import Path

import requests

from bot.store import gauges, tasks
from tests.standin import GitHub
from tests.support.reports import red
from tests.support.service import SteppedBot

disk = Path(sys.argv[1])
with GitHub(disk.parent / "github") as github, SteppedBot(github, disk) as bot:
    pr = github.create_repository().open_pull()
    gauges.put(bot.db, gauges.WORKER_SEEN_AT, 2**40)
    seen = {"before": requests.get(f"{bot.url}/healthz").status_code}
    with suppress(OSError), (disk / "filler").open("wb", buffering=0) as filler:
        while True:
            filler.write(bytes(4096))
    full = requests.get(f"{bot.url}/healthz")
    seen |= {"full": full.status_code, "said": full.json()["status"], "webhook": github.deliver(red(pr))}
    (disk / "filler").unlink()
    tasks.request(bot.db, tasks.Duty.FETCH_MISSED, tasks.SERVICE, "later")
    bot.work()
    print(
        json.dumps(seen | {"after": requests.get(f"{bot.url}/healthz").status_code, "comment": pr.findings})
    )
