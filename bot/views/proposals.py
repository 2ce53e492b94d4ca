"""What `/flaky fix` and `/flaky quarantine` answer, and whether a merged fix held."""

from analyzers.investigations import Fix, Investigation
from analyzers.quarantine.entries import Entry
from analyzers.quarantine.file import PATH
from bot.findings.command import Background
from bot.findings.finding import Finding
from bot.store.jobs import StoredJob
from bot.views.change import headline
from bot.views.command import what_it_shows
from bot.views.evidence import say_fix, stale_code_warning
from bot.views.folders import in_repository
from bot.views.jobs import say_progress, why_no_result
from bot.views.rates import rate_sentences
from bot.views.text import Linked, Urgent, code, commit, present
from gpu_runner.protocol import Outcome

# The parts of one paragraph. They stay apart so that only our own may be `Linked` or `Urgent`.
Paragraph = tuple[str, ...]

MOVED_ON = "It is not on the default branch, and this pull request has a newer commit. Repeat the command."
CANCELLED = "It was cancelled, and nothing was opened."
NO_PATCH_FOUND = "No patch was found."
PYTHON_ONLY = "No pull request was opened, since the service checks and commits patches to Python tests only."
ENTRIES_FOLLOW = f"Here is what to add to `{PATH}`."
_NEEDS_PERMISSION = (
    "Opening one takes the optional permission `contents: write`. To grant it, set Contents"
    " to Read and write under Permissions & events in the App's settings, and accept it where installed."
)


def so_far(job: StoredJob) -> str:
    if not job.unfinished:
        return "It has been investigated, and the pull request is next."
    place = "the default branch" if job.side == "base" else "this pull request"
    return f"It has to be investigated on {place} first. {say_progress(job)}"


def opened_fix(number: int, fix: Fix) -> Paragraph:
    return Linked(f"Opened #{number}"), f"with a proven fix ({fix.title})."


def opened_quarantine(number: int, entries: list[Entry]) -> Paragraph:
    opened = Linked(f"Opened #{number} to quarantine it until {entries[0].expires}.")
    return present([opened, *(entry.caveat for entry in entries)])


def already_open(number: int) -> Linked:
    return Linked(f"#{number} is already open for it.")


def declined(number: int) -> Linked:
    return Linked(f"#{number} was closed unmerged. Reopen it, or delete its branch to get a new one.")


def no_branch_name(branch: str) -> str:
    return f"Nothing was opened: delete the old branches that start with `{branch}`."


def refused_by_github(status: int, message: str) -> Paragraph:
    said = f"GitHub refused the branch or the pull request ({status}): {code(message, 300)}."
    return present([said, status in (403, 404) and _NEEDS_PERMISSION])


def would_hide(finding: Finding) -> str:
    if finding.blames_change:
        return f"Nothing was opened. The test {headline(finding)} Look for the cause there."
    return f"Nothing was opened. It showed a real bug at {commit(finding.run.sha)}: fix the code."


def too_new_to_quarantine(place: str) -> str:
    return f"It is not on {place}. A new test should be fixed before it merges: try `/flaky fix`."


def not_investigated(outcome: Outcome, place: str) -> str:
    return f"It could not be investigated on {place}. {why_no_result(outcome)}"


def ran_other_code(outcome: Outcome, place: str) -> Paragraph:
    lead = f"Nothing was opened, since the job did not run the code of {place}."
    return present([lead, stale_code_warning(outcome)])


def no_patch(fix: Fix) -> str:
    return f"There is no proven patch. {say_fix(fix)}"


def not_opened(place: str, reason: str, found: Investigation) -> Paragraph:
    lead = f"Nothing was opened, after an investigation on {place}."
    return present([lead, reason, found.explanation, found.advice])


def patch_follows(directory: str = ".") -> str:
    return f"Here is the proven patch. Read it, then run `git apply` in {in_repository(directory)}."


def for_new_test(fix: Fix, *, suggested: bool) -> str:
    lead = f"It is not on the default branch, so its fix ({fix.title}) belongs in this pull request."
    return lead + " It is offered as a suggestion." * suggested


def after_the_merge(job: StoredJob, known: Background) -> Paragraph:
    outcome, name = job.so_far, code(job.work.case.name)
    if (rerun := outcome.counted) is None or outcome.ran_other_code:
        reason = stale_code_warning(outcome) or why_no_result(outcome)
        return f"{name} could not be rerun, so it is not known whether the fix held.", reason
    shows, why, _ = what_it_shows(outcome, rerun, known)
    failed = (rerun.failures or known.relapse) and Urgent("The fix did not hold.")
    return present([failed, f"{name} {shows}.", rate_sentences(rerun), why])
