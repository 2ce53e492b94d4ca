"""An audit job on GitHub: the reply to `/flaky audit`, and its part of the automatic comment."""

from analyzers.audits import Audit
from bot.render.comments.audit import render_audit
from bot.render.comments.markdown import Markdown, block, bold, code, join
from bot.render.comments.pull import watch_jobs
from bot.store.jobs import StoredJob
from bot.store.runners import Runner
from bot.views.evidence import stale_code_warning
from bot.views.jobs import say_progress, state_of, waiting_for, why_no_result
from bot.views.links import Links

# Leaves room in the one comment for the findings on a red run.
SHOWN_ROWS = 10


def render_audit_result(job: StoredJob, audit: Audit) -> Markdown:
    warning = stale_code_warning(job.so_far)
    parts = [_heading(job), warning and bold(warning), render_audit(audit, SHOWN_ROWS)]
    return join(parts, "\n\n")


def render_audit_reply(job: StoredJob, runners: list[Runner], links: Links | None) -> Markdown:
    outcome = job.so_far
    if outcome.audit:
        return render_audit_result(job, outcome.audit)
    if job.unfinished:
        status, watch = waiting_for(job, runners) or say_progress(job), links and watch_jobs(links, job.pull)
        return join([_heading(job, "running"), status, watch], "\n\n")
    log = outcome.log and block(outcome.log[-1500:])
    return join([_heading(job, state_of([job])), why_no_result(outcome), log], "\n\n")


def _heading(job: StoredJob, state: str = "") -> Markdown:
    subject = join(["audit of", job.test if job.work.changed_since else code(job.test)])
    return join([bold("numflake"), code(job.sha[:7]), join([subject, state], ": ")], " · ")
