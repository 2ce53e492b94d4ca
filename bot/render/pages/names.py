"""One page for each test, whether its name came from a report, a link or a person's command."""

import json
import re

from sqlite_utils import Database

from analyzers.reports.node_ids import is_named, report_name
from bot.store import jobs
from bot.store.jobs import StoredJob
from bot.views.links import WHOLE_NAME, short_form

# Enough to reach a test's last investigation past the reruns that followed it.
JOBS_READ = 30
# One look-up for each distinct name, however many rows it has.
_NAMES = """WITH RECURSIVE names(test) AS (
                SELECT min(test) FROM {table} WHERE repository_id = ?1
                UNION ALL
                SELECT (SELECT min(test) FROM {table} WHERE repository_id = ?1 AND test > names.test)
                FROM names WHERE test IS NOT NULL
            ) SELECT test FROM names WHERE test LIKE '%' || ?2 || '%'"""
_TYPED = "json_extract(work, '$.case.classname') = ''"
_OF_A_TEST = "repository_id = ? AND task != 'audit'"


def tests_named(db: Database, repository_id: int, asked: str) -> list[str]:
    """The stored tests that an address can mean. Several where a short name fits more than one."""
    asked = _in_full(db, repository_id, asked)
    if db.execute(
        "SELECT 1 FROM sightings WHERE repository_id = ? AND test = ?", [repository_id, asked]
    ).fetchone():
        return [asked]
    own = jobs.newest(db, JOBS_READ, f"{_OF_A_TEST} AND test = ?", repository_id, asked)
    if any(job.work.case.classname for job in own):
        return [asked]
    in_ci = _names_like(db, "sightings", repository_id, asked)
    if ran := next(filter(None, map(_what_ran, own)), None):
        return [_as_ci_has_it(ran, in_ci)]
    typed = (_what_ran(job) for job in _typed_jobs(db, repository_id, asked))
    known = {*in_ci, *(_as_ci_has_it(name, in_ci) for name in typed if name)}
    fitting = [asked] if asked in known else sorted(name for name in known if is_named(name, asked))
    return [asked] if own and len(fitting) != 1 else fitting


def jobs_of(db: Database, repository_id: int, test: str, commit: str | None = None) -> list[StoredJob]:
    """Its newest jobs, with those that a command started under a shorter name."""
    condition = f"{_OF_A_TEST} AND test = ? AND sha = coalesce(?, sha)"
    found = {job.id: job for job in jobs.newest(db, JOBS_READ, condition, repository_id, test, commit)}
    for job in _typed_jobs(db, repository_id, test):
        ran = _what_ran(job)
        if commit in (None, job.sha) and (_is_same(ran, test) if ran else is_named(test, job.test)):
            found[job.id] = job
    return sorted(found.values(), key=lambda job: -job.id)


def name_of(job: StoredJob) -> str:
    return _what_ran(job) or job.test


def _what_ran(job: StoredJob) -> str | None:
    """The test that the runner took a typed name for, as a report would call it."""
    rerun = job.so_far.counted
    return (
        report_name(rerun.test) if rerun and not job.work.case.classname and ".py::" in rerun.test else None
    )


def _is_same(one: str, other: str) -> bool:
    """A report names a test from pytest's root folder, and a runner from the folder that it ran in."""
    return f".{one}".endswith(f".{other}") or f".{other}".endswith(f".{one}")


def _as_ci_has_it(name: str, in_ci: list[str]) -> str:
    same = [one for one in in_ci if _is_same(one, name)]
    return same[0] if len(same) == 1 else name


def _typed_jobs(db: Database, repository_id: int, name: str) -> list[StoredJob]:
    alike = [one for one in _names_like(db, "jobs", repository_id, name) if _stem(one) == _stem(name)]
    condition = f"{_OF_A_TEST} AND test IN (SELECT value FROM json_each(?)) AND {_TYPED}"
    return jobs.newest(db, JOBS_READ, condition, repository_id, json.dumps(alike))


def _names_like(db: Database, table: str, repository_id: int, name: str) -> list[str]:
    return [test for (test,) in db.execute(_NAMES.format(table=table), [repository_id, _stem(name)])]


def _stem(name: str) -> str:
    """What every spelling of a test's name holds."""
    return re.split(r"::|[./]", name.partition("[")[0])[-1].lower().removeprefix("test_")


def _in_full(db: Database, repository_id: int, linked: str) -> str:
    """A link holds only the start of a long name, and its digest."""
    start = linked[:WHOLE_NAME]
    for table in ("jobs", "sightings") if len(linked) > WHOLE_NAME else ():
        sql = f"SELECT DISTINCT test FROM {table} WHERE repository_id = ? AND test BETWEEN ? AND ?"
        for (name,) in db.execute(sql, [repository_id, start, f"{start}\U0010ffff"]).fetchall():
            if linked == short_form(name):
                return str(name)
    return linked
