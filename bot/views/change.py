"""Whether a pull request is the cause of a finding, and the comparison that says so."""

from analyzers.failures.labels import format_number
from analyzers.quarantine.sizes import MEASURES
from analyzers.relevance import is_gpu_fault
from bot.findings.finding import Attribution, Finding
from bot.views.investigation import state
from bot.views.text import Urgent, sentences

ON_THE_BRANCH = "This failure is on the default branch, so no open pull request is the cause."
LOOK_HERE = "Look for the cause in this pull request, and do not loosen the test."
LOOK_HERE_BRIEFLY = "look for the cause in the pull request"
_BRIEFLY = {
    Attribution.BROKEN: Urgent("yes, it broke the test"),
    Attribution.WORSE: Urgent("yes, it makes the test fail more often"),
    Attribution.NEW: Urgent("it adds this test"),
    Attribution.FLAKY_BEFORE: "no, the test was already flaky",
    Attribution.FAILED_BEFORE: "no, the test already failed",
    Attribution.TOO_RARE: "the failure is too rare to tell",
    Attribution.PENDING: "not known yet",
}
WHY_NOT_RUN = {
    "checkout": "the checkout failed",
    "setup": "the set-up failed",
    "build": "the build failed",
    "no_such_test": "the test was not found",
    "needs_gpu": "it needs a GPU",
    "device": "the GPU is faulty",
    "runner": "the runner failed",
}


def headline(finding: Finding) -> str:
    """Follows the test's name."""
    verdict, found = finding.attribution, finding.investigation
    does = "failed with a GPU fault" if is_gpu_fault(finding.diagnosis.kind) else "failed"
    if found and found.rerun.trials and (found.flaky or verdict is not Attribution.NOT_REPRODUCED):
        does = does if state(found).startswith("did not") else state(found)
    if finding.run.pull is None:
        return f"{does} on the default branch."
    if finding.clears_change:
        if finding.head:
            if "because" in does:
                return f"{does}, but this pull request is not the cause."
            return f"{does}, {'and' if does == 'is flaky' else 'but'} not because of this pull request."
        return f"{does}, and fails in the same way without this pull request."
    bug = ", and it shows a real bug" * finding.real_bug
    return {
        Attribution.BROKEN: f"is broken by this pull request{bug}.",
        Attribution.WORSE: f"fails more often because of this pull request{bug}.",
        Attribution.NEW: f"is new in this pull request, and {does}.",
        Attribution.PENDING: f"{does}, and it is not known yet whether this pull request is the cause.",
    }.get(verdict, f"{does}, and this pull request may be the cause.")


def caused_by_change(finding: Finding) -> bool | None:
    if finding.blames_change or finding.attribution is Attribution.NEW:
        return True
    return False if finding.clears_change else None


def brief_change(finding: Finding) -> str:
    if finding.clears_change and not finding.head:
        return "the base fails in the same way"
    return _BRIEFLY.get(finding.attribution, "not known")


def reason(finding: Finding) -> str:
    """Why the question is still open. Where it is settled, the two rates are the reason."""
    head, base, verdict = finding.head, finding.base, finding.attribution
    if finding.run.pull is None:
        return sentences(ON_THE_BRANCH, _too_large(finding), not head and _not_run(finding))
    if finding.blames_change or verdict is Attribution.NEW or (head and finding.clears_change):
        return ""
    if any(not side.ran_the_commit for side in (head, base) if side):
        return "The reruns did not load this commit's code, so they cannot tell."
    if not head:
        no_size = (
            base and base.tally.failures and not (finding.size_on_base.comparable or finding.clears_change)
        )
        return sentences(
            _not_run(finding),
            _too_large(finding),
            no_size and "The failure's text gives no size, so it cannot be matched with those on the base.",
            _too_common(finding),
        )
    if verdict is Attribution.NOT_REPRODUCED:
        return (
            "The reruns did not show CI's failure. That does not make it flaky, since CI may have had other"
            " inputs, hardware or libraries."
        )
    if verdict is Attribution.TOO_RARE:
        return "The failures are too few to tell a real difference from chance."
    if finding.bug_may_be_new:
        return "The base is flaky too, but its reruns did not show this bug."
    if finding.untried_dependencies and base and base.tally.failures:
        return (
            "The base fails too, but this pull request edits a dependency file, and the runner installs"
            " nothing. To compare the two sets of libraries, give `setup` in `.github/numflake.toml`."
        )
    return _too_large(finding) or _too_common(finding) or _no_comparison(finding)


def _not_run(finding: Finding) -> str:
    if (problem := finding.problem("head")) and problem.problem:
        return f"It could not be rerun, because {WHY_NOT_RUN[problem.problem]}."
    if any(job.unfinished and job.side == "head" for job in finding.jobs):
        return "It is waiting to be rerun."
    return (
        "It has not been rerun." if finding.run.pull is None else "This pull request's code has not been run."
    )


def _too_large(finding: Finding) -> str:
    if (excess := finding.excess) is None:
        return ""
    size, most = (format_number(value, 3) for value in (excess.size, excess.largest_measured))
    where = "on the base" if finding.base and finding.base.tally.failures else "in the reruns"
    return (
        f"CI's failure is far larger than those {where}: its {MEASURES[excess.measure]} is {size}, and"
        f" theirs is {most} at most."
    )


def _too_common(finding: Finding) -> str:
    if not finding.commoner_in_ci:
        return ""
    return (
        f"The measured rate cannot explain a failure in {len(finding.sources):,} of CI's reports. Unless"
        " those jobs share a seed, something else is wrong there."
    )


def _no_comparison(finding: Finding) -> str:
    head, base = finding.head, finding.base
    if base is None:
        if head and not head.tally.failures:
            return "The first rerun did not show CI's failure, so the test was not compared with the base."
        if (problem := finding.problem("base")) and problem.problem and not finding.waiting("rerun"):
            return f"The base could not be run, because {WHY_NOT_RUN[problem.problem]}."
        return (
            "The base is being rerun for comparison." if finding.waiting("rerun") else "The base was not run."
        )
    if base.may_need_its_data:
        return "The test nearly always fails on any seed but CI's, so the reruns cannot tell."
    if base.tally.masked or (head and head.tally.masked):
        return "Most trials on one side failed in another way, so the two cannot be compared."
    return "The reruns did not show CI's failure, so there is nothing to compare."
