"""Data that another module draws as it loads, and seeds that come from the calendar."""

from dataclasses import replace

import pytest

from gpu_runner.trials.rerun import rerun
from gpu_runner.trials.session import Session
from tests.support.trials import Project, counts

FILES = {
    "samples": "import random\nclass Sample(float): pass\nFREE = Sample(random.random())",
    "derived": "from samples import FREE, Sample\nDOUBLE = 2 * FREE",
    "unrelated": "import sys\nassert not hasattr(sys, 'loaded')\nsys.loaded = True",
    "conftest": """
        import random, threading, pytest, derived, unrelated
        threading.Thread(target=threading.Event().wait, daemon=True).start()
        PINNED = random.Random(0).random()

        @pytest.fixture(scope="session")
        def pinned():
            return PINNED

        @pytest.fixture(params=[random.random()], ids=["only"])
        def row(request):
            return request.param
    """,
}
TEST = """
    from derived import DOUBLE, Sample
    from samples import FREE

    def test_it(pinned, row):
        assert DOUBLE == 2 * FREE and isinstance(FREE, Sample)
        see(FREE, pinned, row)
"""


def test_unpin_reaches_what_a_conftest_and_a_library_draw_at_import(tmp_path):
    project = Project(tmp_path, TEST, **FILES)
    with Session(project.subject("test_it[only]")) as session:

        def run(seeds, unpin):
            project.log.write_text("")
            result = rerun(replace(session.subject, unpin=unpin), seeds, session=session)
            assert counts(result) == (len(seeds), 0, 0) and result.has_pins != unpin
            return project.seen

        as_written, varied = run([0, 1], False), run(range(6), True)
        assert [len(set(column)) for column in zip(*varied)] == [6, 6, 6]  # noqa: B905
        assert run([4], True) == [varied[4]]
        assert run([0, 1], False) == as_written == [as_written[0]] * 2


def test_a_module_that_cannot_load_twice_keeps_its_data_and_says_so(tmp_path):
    source = "import lib\nOWN = random.random()\ndef test_it():\n    see(lib.X, OWN)"
    project = Project(tmp_path, source, lib=f"import random\nX = random.random()\n{FILES['unrelated']}")
    result = project.rerun(5, unpin=True)
    assert [len(set(column)) for column in zip(*project.seen)] == [1, 5]  # noqa: B905
    assert counts(result) == (5, 0, 0) and "--unpin cannot reach it" in result.warnings[0]


@pytest.mark.parametrize(
    ("at_import", "in_test", "by_date"),
    [
        ("0", "zlib.crc32(datetime.now(timezone.utc).strftime('%F').encode())", True),
        ("int(time.time() // 86400)", "SEED", True),
        ("int(time.time())", "SEED", False),
        ("int(date.today().year > 0) + 20240131", "SEED", False),
    ],
)
def test_a_seed_is_said_to_change_daily_only_if_it_follows_the_date(tmp_path, at_import, in_test, by_date):
    source = f"""
        import time, zlib
        from datetime import date, datetime, timezone
        SEED = {at_import}

        def test_it():
            random.Random({in_test}).random()
    """
    result = Project(tmp_path, source).rerun(3)
    assert (result.seeded_by_date, result.has_pins) == (by_date, True)
    assert ("changes daily" in result.warnings[0], "is pinned" in result.warnings[0]) == (
        by_date,
        not by_date,
    )


def test_a_conftest_whose_data_the_test_does_not_use_loads_once(tmp_path):
    conftest = (
        "import os, random\nTABLE = [random.random()]\nos.environ['LOADS'] = os.getenv('LOADS', '') + 'x'"
    )
    source = "OWN = random.random()\ndef test_it():\n    see(os.environ['LOADS'], OWN > 1)"
    project = Project(tmp_path, source, conftest=conftest)
    assert project.rerun(2, unpin=True).warnings == () and project.seen == [["x", False]] * 2
