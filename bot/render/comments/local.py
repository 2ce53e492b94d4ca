"""The comment for a job summary, from one machine's reports and investigations."""

import os
import re
from collections.abc import Sequence

from analyzers.triage import Triage
from bot.render.comments.answers import render_answers
from bot.render.comments.markdown import Markdown
from bot.views.local import Investigated, view_of_reports


def render_local(
    triage: Triage | None, investigated: Sequence[Investigated] = (), warnings: Sequence[str] = ()
) -> Markdown:
    view = view_of_reports(triage, investigated, warnings)
    return render_answers(
        "local.md", view.answers, sha=_commit(triage), summary=view.summary, notes=view.notes
    )


def _commit(triage: Triage | None) -> str | None:
    sha = (triage.properties.get("GITHUB_SHA") if triage else None) or os.environ.get("GITHUB_SHA", "")
    return sha[:7] if re.fullmatch(r"[0-9a-f]{40,64}", sha) else None
