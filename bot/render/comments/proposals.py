"""The words of `/flaky fix` and `/flaky quarantine`: the reply, the pull request, and whether a fix held."""

from analyzers.investigations import Fix, Investigation
from analyzers.patch_check import MAX_BYTES
from analyzers.quarantine.entries import Entry
from analyzers.quarantine.file import PATH
from analyzers.rates import format_percent
from analyzers.reruns import replay_command
from bot.findings.command import Background
from bot.findings.finding import Finding
from bot.render.comments.markdown import (
    Markdown,
    block,
    bold,
    code,
    join,
    prose,
    reference,
    render,
    render_to_fit,
)
from bot.store.jobs import StoredJob
from bot.store.runners import Runner
from bot.views.change import headline
from bot.views.command import what_it_shows
from bot.views.evidence import say_fix, stale_code_warning
from bot.views.fix_text import fix_text
from bot.views.jobs import progress, state_of, waiting_for, why_no_result
from bot.views.names import short_names
from bot.views.rates import rate_sentences
from gpu_runner.protocol import Outcome

MOVED_ON = prose("It is not on the default branch, and this pull request has moved on: repeat the command.")
NEEDS_PERMISSION = (
    "Opening one takes the optional permission `contents: write`. To grant it, set Contents"
    " to Read and write under Permissions & events in the App's settings, and accept it where installed."
)


def render_proposal_reply(asked: list[StoredJob], runners: list[Runner]) -> Markdown:
    jobs = [job for job in asked if job.answer != ""]
    names = short_names([job.work.case for job in jobs])
    answers = [
        join([Markdown(f"{code(name)}:"), Markdown(job.answer) if job.answer else _so_far(job)])
        for job, name in zip(jobs, names, strict=True)
    ]
    state = "running" if any(job.answer is None for job in jobs) else state_of(jobs)
    notes = filter(None, dict.fromkeys(waiting_for(job, runners) for job in jobs))
    title = f"{jobs[0].purpose}: {state}"
    return render_to_fit("answers.md", len(answers), title=title, answers=answers, notes=list(notes))


def _so_far(job: StoredJob) -> str:
    place = "the default branch" if job.side == "base" else "this pull request"
    return f"on {place}, {progress(job)}…" if job.unfinished else "investigated; the pull request is next…"


def opened(number: int, rest: str) -> Markdown:
    return join(["Opened", reference(number), rest])


def opened_quarantine(number: int, entries: list[Entry]) -> Markdown:
    caveats = dict.fromkeys(entry.caveat for entry in entries)
    return join([opened(number, f"to quarantine it until {entries[0].expires}."), *caveats])


def already_open(number: int) -> Markdown:
    return join([reference(number), "is already open for it."])


def declined(number: int) -> Markdown:
    return join([reference(number), "was closed unmerged. Reopen it, or delete its branch to get a new one."])


def no_branch_name(branch: str) -> Markdown:
    return prose(f"Nothing was opened: delete the old branches that start with `{branch}`.")


def refused_by_github(status: int, message: str) -> Markdown:
    said = join(
        [f"GitHub refused the branch or the pull request ({status}):", Markdown(f"{code(message, 300)}.")]
    )
    return join([said, status in (403, 404) and NEEDS_PERMISSION])


def would_hide(finding: Finding) -> Markdown:
    if finding.blames_change:
        return prose(f"Nothing was opened. The test {headline(finding)} Look for the cause there.")
    return prose(f"Nothing was opened. It showed a real bug at `{finding.run.sha[:7]}`: fix the code.")


def ran_other_code(outcome: Outcome, place: str) -> Markdown:
    return join(
        [f"Nothing was opened, since the job did not run the code of {place}.", stale_code_warning(outcome)]
    )


def no_patch(fix: Fix) -> str:
    return f"There is no proven patch. {say_fix(fix)}"


def not_opened(place: str, reason: str, found: Investigation) -> Markdown:
    return join(
        [f"Nothing was opened, after an investigation on {place}.", reason, found.explanation, found.advice]
    )


def with_change(reason: Markdown, patch: str | None) -> Markdown:
    if patch is None:
        return reason
    lead = join([reason, "Here is the proven patch, for `git apply` at the repository's root."])
    return join([lead, block(patch, "diff", 2 * MAX_BYTES)], "\n\n")


def for_compiled_test(patch: str, directory: str) -> Markdown:
    folder = "the repository's root" if directory == "." else code(directory)
    reason = "No pull request was opened, since the service checks and commits patches to Python tests only."
    lead = join(
        [reason, "Here is the proven patch. Read it, then run `git apply` in", Markdown(f"{folder}.")]
    )
    return join([lead, block(patch, "diff", 2 * MAX_BYTES)], "\n\n")


def with_entries(reason: Markdown, entries: str | None) -> Markdown:
    if entries is None:
        return reason
    return join([join([reason, f"Here is what to add to `{PATH}`."]), block(entries, "toml")], "\n\n")


def for_new_test(fix: Fix, patch: str | None) -> Markdown:
    """`patch` is given where it could not be a suggestion."""
    lead = f"It is not on the default branch, so its fix ({fix.title}) belongs in this pull request."
    return with_change(prose(lead), patch) if patch else prose(f"{lead} It is offered as a suggestion.")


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
    outcome, name = job.so_far, code(job.work.case.name)
    lead = join([bold("numflake"), code(job.sha[:7]), "after the merge"], " · ")
    if (rerun := outcome.counted) is None or outcome.ran_other_code:
        reason = stale_code_warning(outcome) or why_no_result(outcome)
        return join(
            [lead, join([name, "could not be rerun, so it is not known whether the fix held.", reason])],
            "\n\n",
        )
    verdict = bold("The fix did not hold.") if rerun.failures or known.relapse else ""
    shows, why, _ = what_it_shows(outcome, rerun, known)
    result = join([verdict, name, f"{shows}.", rate_sentences(rerun), why])
    replay = rerun.failing_seeds and block(replay_command(rerun, rerun.failing_seeds[0]), "sh")
    return join([lead, result, replay], "\n\n")
