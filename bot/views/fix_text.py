"""Why a fix is right, for its pull request and for a patch file's commit message."""

import re
from dataclasses import dataclass

from analyzers.audits import AuditedTest
from analyzers.investigations import Fix, Investigation
from bot.views import audit as wording
from bot.views.evidence import Evidence
from bot.views.rates import rate_sentences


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
        f"This fixes `{found.test}`. {rate_sentences(found.rerun, found.unpinned_rerun)}",
        found.explanation,
        fix.advice,
    ]
    return FixText(found.test, fix, paragraphs, Evidence(investigation=found).replay)


def audit_fix_text(one: AuditedTest) -> FixText | None:
    if (fix := one.fix) is None:
        return None
    before = f"Before this change, `{one.test}` is {wording.label(one.status)}. {wording.finding(one)}"
    return FixText(one.test, fix, [before, fix.advice], one.replay)
