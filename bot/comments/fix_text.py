"""Why a fix is right, for its pull request and for a patch file's commit message."""

import re
from dataclasses import dataclass

from analyzers.auditing import wording
from analyzers.audits import AuditedTest
from analyzers.investigations import Fix, Investigation
from bot.comments.evidence import Evidence, rates_in_words


@dataclass(frozen=True)
class FixText:
    test: str
    fix: Fix
    paragraphs: list[str]
    replay: str | None = None


def title(verb: str, tests: list[str]) -> str:
    return f"{verb} {_short_name(tests[0])}" if len(tests) == 1 else f"{verb} {len(tests)} flaky tests"


def _short_name(test: str) -> str:
    """With nothing that GitHub would act on in a title or a commit: no mention, reference or `[skip ci]`."""
    stem, bracket, parameters = test.partition("[")
    name = stem.rpartition("::")[2] + bracket + parameters
    return re.sub(r"[^\w.,=\[\]-]+", "_", name, flags=re.ASCII)[:80]


def fix_text(found: Investigation) -> FixText | None:
    if (fix := found.fix) is None:
        return None
    paragraphs = [
        f"Before this change, `{found.test}` fails {rates_in_words(found.rerun, found.unpinned_rerun)}.",
        f"Cause: {found.headline}. {found.explanation}",
        f"Fix: {fix.title}. {fix.advice}",
    ]
    return FixText(found.test, fix, paragraphs, Evidence(found.test, "", investigation=found).replay)


def audit_fix_text(one: AuditedTest) -> FixText | None:
    if (fix := one.fix) is None:
        return None
    before = f"Before this change, `{one.test}` is {wording.label(one.status)}. {wording.finding(one)}"
    return FixText(one.test, fix, [before, f"Fix: {fix.title}. {fix.advice}"], one.replay)
