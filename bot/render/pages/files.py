"""The test page, or an audit, as one file, which needs no service and no network."""

from collections.abc import Sequence
from pathlib import Path

from sqlite_utils import Database

from analyzers.audits import FINDINGS, Audit
from analyzers.investigations import Investigation
from bot.render.pages.details import Details, load_details
from bot.render.pages.folders import on_this_machine
from bot.render.pages.rendering import render
from bot.render.pages.results import of_investigation
from bot.store.repositories import Repository
from bot.views import audit as wording
from bot.views.standing import BY_CAUSE


def investigations_page(investigations: Sequence[Investigation]) -> str:
    folder = on_this_machine(Path.cwd())
    bugs_first = sorted(investigations, key=lambda found: found.cause not in BY_CAUSE)
    tests = [Details(found.test, [of_investigation(found, folder)]) for found in bugs_first]
    return render("tests.html", tests=tests, repository=None, links=None)


def audit_page(audit: Audit) -> str:
    findings = audit.findings
    others = [one for one in audit.tests if one.status not in FINDINGS]
    others.sort(key=lambda one: -(one.checks[0].used or 0) if one.checks else 1)
    return render(
        "audit.html",
        audit=audit,
        findings=findings,
        others=others,
        wording=wording,
        folder=on_this_machine(Path.cwd()),
        repository=None,
        links=None,
    )


def stored_page(db: Database, repository: Repository, *tests: str) -> str:
    """`tests` are full names, as in a JUnit report."""
    loaded = [load_details(db, repository, test) for test in tests]
    return render("tests.html", tests=loaded, repository=repository, links=None)
