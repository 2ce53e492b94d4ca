"""Lays out what `/flaky fix` and `/flaky quarantine` post: the reply, the pull request and the follow-up."""

from analyzers.investigations import Investigation
from analyzers.patch_check import MAX_BYTES
from analyzers.quarantine.entries import Entry
from analyzers.rates import format_percent
from analyzers.reruns import replay_command
from bot.findings.command import Background
from bot.render.comments.markdown import Markdown, block, bold, code, join, prose, render, render_to_fit
from bot.render.comments.pull import watch_jobs
from bot.store.jobs import StoredJob
from bot.store.runners import Runner
from bot.views import proposals
from bot.views.fix_text import fix_text
from bot.views.jobs import state_of, waiting_for
from bot.views.links import Links
from bot.views.names import short_names
from bot.views.text import present


def render_proposal_reply(
    asked: list[StoredJob], runners: list[Runner], links: Links | None, pull: int
) -> Markdown:
    jobs = [job for job in asked if job.answer != ""]
    names = short_names([job.work.case for job in jobs])
    answers = [
        join([Markdown(f"{code(name)}:"), Markdown(job.answer) if job.answer else proposals.so_far(job)])
        for job, name in zip(jobs, names, strict=True)
    ]
    state = "running" if any(job.answer is None for job in jobs) else state_of(jobs)
    watch = links and state == "running" and watch_jobs(links, pull)
    notes = present([*(waiting_for(job, runners) for job in jobs), watch])
    title = f"{jobs[0].purpose}: {state}"
    return render_to_fit("answers.md", len(answers), title=title, answers=answers, notes=notes)


def with_patch(reason: str, patch: str | None, directory: str = ".") -> Markdown:
    if patch is None:
        return prose(reason)
    lead = join([reason, proposals.patch_follows(directory)])
    return join([lead, block(patch, "diff", 2 * MAX_BYTES)], "\n\n")


def with_entries_to_add(reason: Markdown, entries: str | None) -> Markdown:
    if entries is None:
        return reason
    return join([join([reason, proposals.ENTRIES_FOLLOW]), block(entries, "toml")], "\n\n")


def render_fix(
    found: Investigation, branch: str, commit: str, asker: int, lifts_quarantine: bool
) -> Markdown:
    text = fix_text(found)
    return render("fix.md", text=text, branch=branch, sha=commit[:7], asker=asker, lifts=lifts_quarantine)


def render_quarantine(entries: list[Entry], branch: str, commit: str, asker: int) -> Markdown:
    rows = [
        [code(one.test), format_percent(one.rate), one.cause, one.limits_in_words, str(one.expires)]
        for one in entries
    ]
    return render_to_fit(
        "quarantine.md",
        len(rows),
        columns=["Test", "Fails", "Cause", "Excused up to", "Until"],
        rows=rows,
        caveats=[join([Markdown(f"{code(one.test)}:"), one.caveat]) for one in entries if one.caveat],
        branch=branch,
        sha=commit[:7],
        asker=asker,
    )


def render_confirmation(job: StoredJob, known: Background) -> Markdown:
    lead = join([bold("numflake"), code(job.sha[:7]), "after the merge"], " · ")
    rerun = None if job.so_far.ran_other_code else job.so_far.counted
    replay = rerun and rerun.failing_seeds and block(replay_command(rerun, rerun.failing_seeds[0]), "sh")
    return join([lead, join(proposals.after_the_merge(job, known)), replay], "\n\n")
