"""What holds for a whole test, whichever of its results is shown."""

from dataclasses import dataclass

from analyzers.words import plural
from bot.findings.fixed import MergedFix
from bot.store.jobs import StoredJob
from bot.views.jobs import brief_result
from bot.views.text import Linked, commit, present

MORE_FAULTS = "This test has failed in more than one way."


@dataclass(frozen=True)
class FixNotice:
    headline: Linked
    details: tuple[str, ...]
    # The commit of the later failure that the details mention.
    failed_at: str | None = None


def of_merged_fix(fix: MergedFix) -> FixNotice:
    name, rerun = f"The fix in #{fix.pull}", fix.confirming.so_far.counted
    if fix.state == "failed_again":
        headline = Linked(f"{name} did not hold.")
        if fix.relapse is None:
            return FixNotice(headline, (f"After the merge it {brief_result(fix.confirming)}.",))
        again = f"The test failed again on the default branch at {commit(fix.relapse.sha)}."
        return FixNotice(headline, (again,), fix.relapse.sha)
    headline, shown = Linked(f"{name} was merged."), "No rerun has shown yet that it holds."
    if fix.state == "held" and rerun:
        headline = Linked(f"{name} was merged, and held.")
        shown = f"The test passed {plural(rerun.trials, 'trial')} on the default branch."
    since = fix.failed_since if fix.failed_since and fix.failed_since.pull else None
    later = since and Linked(f"The test has failed since on #{since.pull}, which may lack the fix.")
    return FixNotice(headline, present([shown, later]), since.sha if since else None)


def of_job(job: StoredJob) -> str:
    return f"A job for this test is {job.state}, and this page updates by itself."
