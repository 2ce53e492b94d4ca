"""An audit as Markdown, for a job summary or as a part of the bot's comment."""

from analyzers.audits import Audit
from bot.render.comments.markdown import Markdown, bold, code, join, render_to_fit
from bot.views import audit as wording
from bot.views.evidence import say_fix

MAX_ROWS = 30
SHOWN_NOTES = 8


def render_audit(audit: Audit, most_rows: int = MAX_ROWS) -> Markdown:
    findings = audit.findings
    shown = findings[:most_rows]
    causes = [join([code(_short(one.test)), f"({wording.share_of_red(one)})"]) for one in audit.main_causes]
    # Parameters of one test may share a patch.
    detailed = {
        one.fix.patch or one.test if one.fix else one.test: one
        for one in reversed(shown)
        if one.fix or one.replay
    }
    return render_to_fit(
        "audit.md",
        most_rows,
        headline=wording.headline(audit),
        cost=audit.tests and wording.cost(audit),
        causes=join(causes, ", ") if len(causes) > 1 else "",
        columns=["Test", "Status", "Finding", "What to do"],
        rows=[
            [
                code(_short(one.test)),
                bold(wording.label(one.status)),
                wording.finding(one),
                wording.fix_in_words(one),
            ]
            for one in shown
        ],
        unlisted=len(findings) - len(shown),
        notes=wording.notes(audit)[:SHOWN_NOTES],
        detailed=[(_short(one.test), one) for one in shown if one in detailed.values()],
        say_fix=say_fix,
        caveat=wording.CAVEAT,
    )


def _short(test: str) -> str:
    place, separator, name = test.partition("::")
    return place.rpartition("/")[2] + separator + name
