"""The test page, or an audit, as one file, which needs no service and no network."""

from collections.abc import Sequence

from sqlite_utils import Database

from analyzers.auditing import wording
from analyzers.audits import FINDINGS, Audit
from analyzers.investigations import Investigation
from bot.pages.dossier import load_dossier, of_investigation
from bot.pages.rendering import render
from bot.store.repositories import Repository


def investigations_page(investigations: Sequence[Investigation]) -> str:
    dossiers = [of_investigation(found) for found in investigations]
    return render("tests.html", dossiers=dossiers, repository=None, links=None)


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
        repository=None,
        links=None,
    )


def stored_page(db: Database, repository: Repository, *tests: str) -> str:
    """`tests` are full names, as in a JUnit report."""
    dossiers = [load_dossier(db, repository.id, test) for test in tests]
    return render("tests.html", dossiers=dossiers, repository=repository, links=None)
