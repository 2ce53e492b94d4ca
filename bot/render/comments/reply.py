"""The one reply to a slash command: its progress, then its result."""

from analyzers.words import plural
from bot.findings.command import Background
from bot.github.slash import Command
from bot.render.comments.answers import render_answers
from bot.render.comments.markdown import Markdown, bold, code, join, render
from bot.render.comments.pull import watch_jobs
from bot.store.jobs import StoredJob
from bot.store.runners import Runner
from bot.views.command import answer_from_job
from bot.views.jobs import state_of, waiting_for
from bot.views.links import Links
from bot.views.names import short_names
from bot.views.text import present


def render_usage(problem: str | None, default_trials: int, max_trials: int) -> Markdown:
    return render(
        "usage.md", problem=problem, default_trials=f"{default_trials:,}", max_trials=f"{max_trials:,}"
    )


def render_answer(sentences: str) -> Markdown:
    return join([bold("numflake"), sentences], " · ")


def read_as(command: Command, sentences: str) -> Markdown:
    """For a command that starts no job. Otherwise the reply's title and rows show what was understood."""
    return join(["Your command was read as", Markdown(f"{code(str(command))}."), sentences])


def render_reply(
    judged: list[tuple[StoredJob, Background]], runners: list[Runner], links: Links | None
) -> Markdown:
    jobs = [job for job, _ in judged]
    names = short_names([job.work.case for job in jobs])
    what = f"rerun of {plural(jobs[0].work.trials, 'trial')}" if jobs[0].task == "rerun" else "investigation"
    state = state_of(jobs)
    watch = links and state == "running" and watch_jobs(links, jobs[0].pull)
    return render_answers(
        "reply.md",
        [answer_from_job(job, known, name) for (job, known), name in zip(judged, names, strict=True)],
        [links.test(job.test, job.sha) if links else None for job in jobs],
        sha=jobs[0].sha[:7],
        title=f"The {what} {'was' if state == 'cancelled' else 'is'} {state}.",
        notes=present([*(waiting_for(job, runners) for job in jobs), watch]),
    )
