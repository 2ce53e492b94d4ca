"""The one reply to a slash command: its progress, then its result."""

from analyzers.changes import explains
from analyzers.investigations import Cause
from analyzers.rates import trials_to_show_fix
from analyzers.reruns import RerunResult
from analyzers.words import duration, plural
from bot.comments.evidence import (
    Evidence,
    failures_by_signature,
    fix_in_words,
    rate_in_words,
    rates_in_words,
    render_evidence,
    stale_code_warning,
)
from bot.comments.markdown import Markdown, block, bold, code, join, render, render_to_fit
from bot.comments.names import short_names
from bot.findings.command import Background
from bot.findings.waiting import progress, waiting_for
from bot.pages.links import Links
from bot.slash import Command
from bot.store.jobs import StoredJob
from bot.store.runners import Runner
from gpu_runner.protocol import Outcome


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
    named = list(zip(judged, short_names([job.work.case for job in jobs]), strict=True))
    task = jobs[0].task
    what = f"rerun of {plural(jobs[0].work.trials, 'trial')}" if task == "rerun" else "investigation"
    evidence = [
        _evidence(job, name, links.test(job.test, job.sha) if links else None) for (job, _), name in named
    ]
    blamed = [
        join([code(name), f"is {known.finding.verdict.value}: check the change before the test."])
        for (_, known), name in named
        if known.finding and known.finding.blames_change
    ]
    missed_bugs = [
        join([code(name), "showed a real bug in another investigation of this commit, and that stands."])
        for (job, known), name in named
        if known.finding and known.finding.real_bug
        if (found := job.so_far.investigation) and found.cause is not Cause.BUG
    ]
    return render_to_fit(
        "reply.md",
        len(jobs),
        sha=jobs[0].sha[:7],
        title=f"{what}: {state_of(jobs)}",
        columns=["Test", "Fails (95% interval)", *(["Result"] if task == "rerun" else ["Cause", "Fix"])],
        rows=[[code(name), *_cells(job, known)] for (job, known), name in named],
        evidence=[render_evidence(one) for one in evidence if one],
        notes=[
            *blamed,
            *missed_bugs,
            *filter(None, dict.fromkeys(waiting_for(job, runners) for job in jobs)),
        ],
    )


def state_of(jobs: list[StoredJob]) -> str:
    if any(job.unfinished for job in jobs):
        return "running"
    return "cancelled" if any(job.state == "cancelled" for job in jobs) else "done"


def _cells(job: StoredJob, known: Background) -> list[str]:
    outcome = job.so_far
    blank = [] if job.task == "rerun" else [""]
    if job.unfinished:
        return ["…", progress(job), *blank]
    if found := outcome.investigation:
        rate = rates_in_words(found.rerun, found.unpinned_rerun)
        if outcome.ran_other_code:
            return [f"{rate}, on other code", "unknown", "see below"]
        cause = found.headline
        another = known.finding and not known.finding.fault.is_subject_of(outcome)
        if another or (known.fault and not explains(found, known.fault)):
            cause += " (not the failure that CI saw)"
        return [rate, cause, fix_in_words(found)]
    if rerun := outcome.counted:
        return [rate_in_words(rerun), _result(job, outcome, rerun, known)]
    return ["no result", why_no_result(outcome), *blank]


def why_no_result(outcome: Outcome) -> str:
    if outcome.detail:
        return outcome.detail
    if outcome.rerun and (reason := outcome.rerun.error or outcome.rerun.skip_reason):
        return f"No trial ran: {reason}"
    return "It was stopped before it had a result."


def _result(job: StoredJob, outcome: Outcome, rerun: RerunResult, known: Background) -> str:
    if outcome.ran_other_code:
        return "It did not run this commit's code: see below."
    stopped = "Cancelled" if job.state == "cancelled" else "Stopped"
    short = rerun.seeds_tried < job.work.trials
    length = f"{stopped} after {rerun.seeds_tried:,} trials." if short else f"Took {duration(rerun.seconds)}."
    return f"{meaning(outcome, rerun, known)} {length}"


def meaning(outcome: Outcome, rerun: RerunResult, known: Background) -> str:
    now, before = known.tally(outcome, rerun), known.earlier
    if rerun.pinned:
        return "Every trial saw the same inputs; `/flaky investigate` tries others."
    if rerun.failures and not now.failures:
        return "It fails, but not in the way that it did in CI."
    others = f", with {now.other_failures:,} of these failing in other ways" if now.other_failures else ""
    if before is None:
        if known.fault is None:
            return "It fails." if now.failures else "No failure."
        return f"Reproduced{others}." if now.failures else "Not reproduced, which does not show a fix."
    commit = f"`{known.earlier_commit[:7]}`"
    if before.rerun.pinned:
        result = f"Still fails{others}" if now.failures else "No failure"
        return f"{result}. On {commit} its seed was pinned, so no rate compares."
    was = f"On {commit} it failed {rate_in_words(before.rerun, before.tally)}."
    if now.failures:
        return f"Still fails{others}. {was}"
    if known.has_failed_here:
        return f"No failure in these trials, but it has failed on this commit, so it is not fixed. {was}"
    if known.relapse:
        again = f"it failed again in CI on `{known.relapse.sha[:7]}`"
        return f"No failure in these trials, but {again}, so it is not fixed. {was}"
    if {device.name for device in before.outcome.devices} != {device.name for device in outcome.devices}:
        return f"No failure, but on other hardware, which does not show a fix. {was}"
    if rerun.trials < (needed := trials_to_show_fix(before.tally.failures, before.tally.trials)):
        return f"Too few trials to show a fix: that takes {needed:,} clean ones. {was}"
    return f"Fixed: this many clean trials are enough to show it. {was}"


def _evidence(job: StoredJob, name: str, page: str | None) -> Evidence | None:
    outcome = job.outcome
    if job.unfinished or outcome is None or not (outcome.rerun or outcome.investigation or outcome.log):
        return None
    tested, rerun = outcome.tested_commit, outcome.rerun
    paragraphs = [
        tested and f"Ran the {'head' if tested == job.sha else 'merge commit'} `{tested[:7]}`.",
        stale_code_warning(outcome),
        outcome.detail,
        outcome.log and block(outcome.log[-1500:]),
        rerun and failures_by_signature(rerun),
        *(rerun.warnings[:3] if rerun else ()),
    ]
    return Evidence(
        name, "evidence", [one for one in paragraphs if one], outcome.conclusion, rerun, outcome, page
    )
