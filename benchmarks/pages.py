"""How long each page takes with a million stored results, beside the weekly issue from the same store.

python -m benchmarks.pages
"""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from flask.testing import FlaskClient

from benchmarks.service import fill
from bot.common.settings import load_settings
from bot.findings.weekly.summary import summarise
from bot.render.comments.weekly import render_weekly
from bot.store import database
from bot.store.retention import RESULTS_DAYS
from bot.views.links import links_to
from bot.web.app import create_app
from tests.standin import GitHub

# Never connected to: the test client calls the application itself.
ADDRESS = "http://localhost"


def cpu_time(work: Callable[[], object]) -> str:
    times = []
    for _ in range(4):
        began = time.process_time()
        work()
        times.append(1000 * (time.process_time() - began))
    return f"{times[0]:5.0f} ms at first, then {min(times[1:]):4.0f} ms"


def fetch(client: FlaskClient, address: str) -> None:
    assert client.get(address).status_code == 200


def main() -> None:
    with tempfile.TemporaryDirectory() as name, GitHub(Path(name, "github")) as github:
        settings = load_settings(github.settings(Path(name, "data")) | {"NUMFLAKE_PUBLIC_URL": ADDRESS})
        db = database.prepare(settings.data_dir)
        # Only to fill it sooner: the pages have their own connection.
        db.execute("PRAGMA cache_size = -1000000")
        repository = fill(db, RESULTS_DAYS)
        db = database.connect(settings.data_dir)
        client, links = create_app(settings).test_client(), links_to(settings, repository)
        assert links is not None
        print(f"CPU time with {db['sightings'].count:,} results of one repository over {RESULTS_DAYS} days")
        weekly = cpu_time(lambda: render_weekly(summarise(db, repository, time.time()), None))
        print(f"  {'the weekly issue':<20}{weekly}")
        pages = {"repository": links.repository(), "test": links.test("tests.test_ops::test_7")}
        for page, address in (pages | {"jobs": links.jobs()}).items():
            print(f"  {f'the {page} page':<20}{cpu_time(partial(fetch, client, address))}")


if __name__ == "__main__":
    main()
