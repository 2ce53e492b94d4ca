"""The best evidence on one test, whichever pull request it came from."""

import json
from collections.abc import Collection

from sqlite_utils import Database

from bot.common.calendar import WEEK
from bot.findings.finding import Finding
from bot.findings.pull import finding_from
from bot.store import jobs, runs, sightings

# How far back to look for a failure that was rerun.
RECENT_COMMITS = 5


def best_finding(
    db: Database, repository_id: int, test: str, since: float = 0, set_aside: Collection[tuple[str, int]] = ()
) -> Finding | None:
    """The best evidence on the test's newest fault, leaving aside those that are one change's own doing.

    Where that is all that has happened to it `since` a time, one of those is the answer. A real bug in the
    default branch's code outranks whatever follows it within a week. `set_aside` holds the tests and pull
    requests that are known to be breakages, however many of them there are.
    """
    breaking = [pull for name, pull in set_aside if name == test]
    places = dict.fromkeys([*_commits_with_evidence(db, repository_id, test, breaking), None])
    candidates = filter(
        None, (sightings.last_failure(db, repository_id, test, at, breaking) for at in places)
    )
    findings = [
        finding_from(db, run, [sighting], jobs.of_test_at(db, repository_id, test, run.pull, run.sha))
        for sighting in sorted(candidates, key=lambda one: (one.seen_at, one.id), reverse=True)
        if (run := runs.get(db, repository_id, sighting.run_id))
    ]
    # A push or a merge often cuts short the reruns on a pull request that is already known to be to blame.
    blamed = {(one.run.pull, one.diagnosis.signature) for one in findings if one.blames_change}
    findings = [one for one in findings if one.base or (one.run.pull, one.diagnosis.signature) not in blamed]
    recent = [one for one in findings if one.run.finished_at > since]
    if recent and all(one.blames_change for one in recent):
        return recent[0]
    findings = [one for one in findings if not one.blames_change]
    for one in findings:
        lately = one.run.finished_at > max(since, findings[0].run.finished_at - WEEK)
        if one.real_bug and lately and (one.run.pull is None or one.clears_change):
            return one
    same_fault = [one for one in findings if one is findings[0] or _speaks_for(one, findings[0])]
    measured = [one for one in same_fault if one.head or one.base]
    # An old flake's cause says nothing of a test that has since come to fail every time.
    if measured and (newest := measured[0].head or measured[0].base) and newest.tally.always:
        return measured[0]
    return min(same_fault, key=lambda one: (not one.investigation, one not in measured), default=None)


def _commits_with_evidence(db: Database, repository_id: int, test: str, breaking: list[int]) -> list[str]:
    """The last few at which the test had jobs, and those at which it last showed a real bug."""
    sql = f"""SELECT sha FROM jobs WHERE repository_id = ? AND test = ? AND {jobs.EXPLAINS}
              AND coalesce(pull, 0) NOT IN (SELECT value FROM json_each(?)) AND {{}}
              GROUP BY sha ORDER BY max(id) DESC LIMIT ?"""
    values = [repository_id, test, json.dumps(breaking), RECENT_COMMITS]
    conditions = ("1", "json_extract(outcome, '$.investigation.cause') = 'bug'")
    return [sha for condition in conditions for (sha,) in db.execute(sql.format(condition), values)]


def _speaks_for(earlier: Finding, newest: Finding) -> bool:
    """The same check, and no error that is too large for what was measured then."""
    if earlier.diagnosis.signature != newest.diagnosis.signature:
        return False
    reruns = (one for one in (earlier.head, earlier.base) if one)
    groups = [group for one in reruns for group in earlier.fault.groups(one.outcome, one.rerun)]
    return not newest.fault.match_sizes(groups).excess
