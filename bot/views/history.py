"""An answer in the light of what happened elsewhere: an investigation on the default branch, a merged fix."""

from dataclasses import replace

from bot.findings.fixed import MergedFix
from bot.views.answer import Answer, Brief
from bot.views.evidence import Evidence
from bot.views.standing import Standing
from bot.views.text import Linked, commit, present

RUN_IT = "Comment `/flaky investigate` and the test's name on a pull request to look for a cause."


def no_answer(test: str) -> Answer:
    brief = Brief("", "not investigated", "not rerun", "investigate it")
    return Answer(
        test, Standing.NOT_INVESTIGATED, "has not been rerun.", "", "", "", RUN_IT, brief, Evidence()
    )


def from_the_branch(answer: Answer) -> Answer:
    return replace(
        answer, change="This result is from the default branch, so no open pull request is the cause."
    )


def explained_on_branch(answer: Answer, theirs: Answer, sha: str, *, keep_rate: bool) -> Answer:
    """A CI failure, with the cause that a job found on the default branch."""
    note = f"The cause and the experiments are from the default branch, at {commit(sha)}."
    rate = answer.brief.rate if keep_rate else f"{theirs.brief.rate}, on the default branch"
    return replace(
        theirs,
        test=answer.test,
        headline=f"{theirs.headline.removesuffix('.')} on the default branch.",
        change=answer.change,
        rate=answer.rate if keep_rate else theirs.rate,
        notes=present([note, *theirs.notes, *answer.notes]),
        brief=replace(theirs.brief, change=answer.brief.change, rate=rate),
        evidence=replace(
            theirs.evidence, paragraphs=(answer.evidence.paragraphs[0], *theirs.evidence.paragraphs)
        ),
        caused_by_change=answer.caused_by_change,
    )


def after_fix(answer: Answer, fix: MergedFix, *, fixed: bool) -> Answer:
    """For a flake from before its fix was merged."""
    relapsed = fix.state == "failed_again"
    if fixed:
        headline, action = "was flaky, and is fixed.", "Update any branch that lacks the fix."
    elif relapsed:
        headline, action = "is flaky, and its fix did not hold.", RUN_IT
    else:
        headline, action = "was flaky, and a fix has been merged.", "Watch whether it fails again."
    merged = Linked(f"{'investigate again, as the fix' if relapsed else 'nothing, as a fix'} in #{fix.pull}")
    return replace(
        answer,
        headline=headline,
        change="The figures here are from before the fix.",
        action=action,
        command=None,
        notes=(),
        brief=replace(
            answer.brief, action=Linked(f"{merged} {'did not hold' if relapsed else 'was merged'}")
        ),
    )
