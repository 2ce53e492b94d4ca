"""Why a fix is right, for its pull request and for a patch file's commit message."""

import re
from dataclasses import dataclass

from analyzers.investigations import Fix, Investigation
from bot.comments.evidence import Evidence, rates_in_words


@dataclass(frozen=True)
class FixText:
    test: str
    fix: Fix
    paragraphs: list[str]
    replay: str | None = None


def short_name(test: str) -> str:
    """With nothing that GitHub would act on in a title or a commit: no mention, reference or `[skip ci]`."""
    stem, bracket, parameters = test.partition("[")
    name = stem.rpartition("::")[2] + bracket + parameters
    return re.sub(r"[^\w.,=\[\]-]+", "_", name, flags=re.ASCII)[:80]


def fix_text(found: Investigation, fix: Fix) -> FixText:
    paragraphs = [
        f"Before this change, `{found.test}` fails {rates_in_words(found.rerun, found.unpinned_rerun)}.",
        f"Cause: {found.headline}. {found.explanation}",
        f"Fix: {fix.title}. {fix.advice}",
    ]
    return FixText(found.test, fix, paragraphs, Evidence(found.test, "", investigation=found).replay)
