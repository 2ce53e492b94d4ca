"""What the automatic audit of a pull request has found."""

from dataclasses import replace

from sqlite_utils import Database

from analyzers.audits import Audit
from analyzers.reports.node_ids import report_name
from analyzers.triage import CaseName
from bot.common.repository_settings import RepositorySettings
from bot.store import jobs
from bot.store.jobs import StoredJob
from bot.store.pulls import Pull


def audits_of(db: Database, pull: Pull) -> list[StoredJob]:
    automatic = "repository_id = ? AND pull = ? AND purpose = 'audit' AND command_id IS NULL"
    return jobs.where(db, automatic, pull.repository_id, pull.number)


def standing_audit(db: Database, settings: RepositorySettings, pull: Pull) -> tuple[StoredJob, Audit] | None:
    """The last one that ran, if it found something in a test that is not ignored."""
    for job in reversed(audits_of(db, pull)):
        if job.state == "done" and (audit := job.so_far.audit):
            kept = tuple(one for one in audit.tests if not settings.ignores(_case(one.test)))
            audit = replace(audit, tests=kept)
            return (job, audit) if audit.findings else None
    return None


def _case(node_id: str) -> CaseName:
    classname, _, name = report_name(node_id).partition("::")
    return CaseName(classname, name)
