"""One finding in words: its row in the table, and its evidence."""

from dataclasses import replace

from analyzers.environments import Onset, differences
from analyzers.failures.hints import hint_for
from analyzers.failures.labels import format_number
from analyzers.investigations import Cause
from analyzers.quarantine.sizes import MEASURES
from analyzers.reruns import RerunResult
from analyzers.words import plural
from bot.comments.evidence import (
    Evidence,
    failure_in_words,
    failures_by_signature,
    fix_in_words,
    rate_in_words,
    rates_in_words,
    stale_code_warning,
)
from bot.comments.markdown import Markdown, block, bold, code, join, reference
from bot.findings.finding import Finding, Measured, Verdict
from bot.store.proposals import Proposal

COLUMNS = ("Test", "Your change?", "Failure", "Fails (95% interval)", "Cause", "Fix")
SHOWN_PULLS = 5
SHOWN_SOURCES = 4
SHOWN_VERSIONS = 6
YOUR_CHANGE = {
    Verdict.BROKEN: bold("yes: broken by it"),
    Verdict.WORSE: bold("yes: made worse"),
    Verdict.NEW: bold("new test"),
    Verdict.FLAKY_BEFORE: "no: flaky before",
    Verdict.FAILED_BEFORE: "no: failed before",
    Verdict.TOO_RARE: "too rare to tell",
    Verdict.NOT_REPRODUCED: "unknown",
    Verdict.NOT_COMPARED: "unknown",
    Verdict.PENDING: "…",
    Verdict.NOT_RERUN: "unknown",
}
WHY_NOT_RERUN = {
    "checkout": "the checkout failed",
    "setup": "set-up failed",
    "build": "the build failed",
    "no_such_test": "test not found",
    "needs_gpu": "needs a GPU",
    "device": "the GPU is faulty",
    "runner": "the runner failed",
}


def table_row(finding: Finding, name: str) -> list[object]:
    failure = failure_in_words(finding.diagnosis, finding.failure.echoes)
    return [code(name), _your_change(finding), failure, rate(finding), cause(finding), fix(finding)]


def _your_change(finding: Finding) -> str:
    if not finding.head and finding.clears_change:
        # The fork's own code has not run, so it may still have made things worse.
        before = "flaky" if finding.verdict is Verdict.FLAKY_BEFORE else "failing"
        return f"already {before} on the base"
    return YOUR_CHANGE[finding.verdict]


def rate(finding: Finding) -> str:
    measured = finding.head or finding.base
    if measured is None or finding.verdict is Verdict.NOT_RERUN:
        problem = finding.problem("head")
        if finding.waiting():
            return "…"
        return f"not rerun: {WHY_NOT_RERUN[problem.problem]}" if problem and problem.problem else "not rerun"
    words = rate_in_words(measured.rerun, measured.tally)
    found = finding.investigation
    if found and measured.rerun.drawn_once and not found.rerun.drawn_once:
        # The investigation drew the shared data anew for each trial, as CI does.
        words = rates_in_words(found.rerun, found.unpinned_rerun, finding.diagnosis)
    elif found and measured.rerun.pinned:
        words = rates_in_words(measured.rerun, found.unpinned_rerun, finding.diagnosis)
    if not measured.ran_the_commit:
        return f"{words}, on other code"
    return words if finding.head else f"{words}, on the base"


def cause_alone(finding: Finding) -> str:
    found = finding.investigation
    if found and found.cause is not Cause.STABLE:
        return bold(found.headline) if found.cause is Cause.BUG else found.headline
    if finding.verdict is Verdict.NOT_REPRODUCED:
        return "not reproduced"
    return "…" if finding.waiting() else "not investigated"


def cause(finding: Finding) -> Markdown:
    pulls = [number for number in finding.elsewhere if number and not finding.excess]
    of_base_alone = finding.head and finding.investigated and finding.investigated[0] == "base"
    return join(
        [
            join([cause_alone(finding), of_base_alone and "(on the base)"]),
            finding.onset and f"since {_new_versions(finding.onset)}",
            finding.passed_on_retry and "passed on a retry",
            pulls and f"seen on {plural(len(pulls), 'other PR')}",
            finding.tracking_issue and join(["tracked in", reference(finding.tracking_issue)]),
        ],
        "; ",
    )


def fix(finding: Finding) -> str:
    if finding.blames_change:
        return "check the change first"
    pull = None if finding.real_bug else fix_pull(finding.fix_pull)
    return join([_fix_alone(finding), pull], "; ") if pull else _fix_alone(finding)


def fix_pull(proposal: Proposal | None) -> Markdown | None:
    if proposal is None:
        return None
    return join(
        ["open in" if proposal.state == "open" else "a fix was merged in", reference(proposal.number)]
    )


def _fix_alone(finding: Finding) -> str:
    found = finding.investigation
    if found and (found.fix or not _hint_applies(finding)):
        return fix_in_words(found)
    hint = hint_for(finding.diagnosis)
    return f"hint: {hint.title}" if hint.kind else hint.title


def _hint_applies(finding: Finding) -> bool:
    """Once an experiment has spoken, a guess from the text must not contradict it."""
    found = finding.investigation
    return not finding.blames_change and (found is None or found.cause is Cause.STABLE)


def evidence(finding: Finding, name: str, page: str | None) -> Evidence:
    measured = finding.head or finding.base
    hint = hint_for(finding.diagnosis)
    paragraphs = [
        join(["CI:", code(finding.diagnosis.error, 300), _where(finding)]),
        _comparison(finding),
        *_caveats(finding),
        finding.onset and _onset(finding.onset),
        _sightings(finding),
        _hint_applies(finding) and join([bold("Hint, from the failure's text alone:"), hint.advice]),
    ]
    return Evidence(
        name=name,
        caption=finding.caption,
        paragraphs=[paragraph for paragraph in paragraphs if paragraph],
        investigation=finding.investigation,
        rerun=_with_own_seeds(finding, measured) if measured else None,
        outcome=measured.outcome if measured else None,
        page=page,
    )


def _with_own_seeds(finding: Finding, measured: Measured) -> RerunResult:
    """So that the replay command shows this fault, and not another in the same test."""
    if not measured.tally.other_failures:
        return measured.rerun
    own = finding.fault.groups(measured.outcome, measured.rerun)
    seeds = sorted(seed for group in own for seed in group.seeds)
    return replace(measured.rerun, failing_seeds=tuple(seeds))


def _where(finding: Finding) -> Markdown:
    more = len(finding.sources) - SHOWN_SOURCES
    sources = join([*map(code, finding.sources[:SHOWN_SOURCES]), more > 0 and f"{more:,} more"], ", ")
    return Markdown(f"in {sources}.")


def _comparison(finding: Finding) -> Markdown:
    sentences: list[object] = []
    if head := finding.head:
        tested = head.outcome.tested_commit or finding.run.sha
        which = "head" if tested == finding.run.sha else "merge commit"
        sentences.append(f"On the {which} `{tested[:7]}`: {rate_in_words(head.rerun, head.tally)}.")
    if base := finding.base:
        seeds = ", with the same seeds" if head and head.rerun.seeds_tried == base.rerun.seeds_tried else ""
        tested = base.outcome.tested_commit or ""
        sentences.append(f"On the base `{tested[:7]}`{seeds}: {rate_in_words(base.rerun, base.tally)}.")
    if finding.verdict is Verdict.NEW:
        sentences.append("The base commit has no such test.")
    if finding.verdict is Verdict.NOT_REPRODUCED:
        sentences.append("That does not make it flaky: CI may have had other inputs, hardware or libraries.")
    if finding.commoner_in_ci:
        sentences.append(
            f"That rate cannot explain a failure in {len(finding.sources):,} of CI's reports: "
            "unless its jobs share a seed, something else is wrong there."
        )
    if excess := finding.excess:
        size, most = (format_number(value, 3) for value in (excess.size, excess.largest_measured))
        sentences.append(
            f"Those failures do not explain CI's: its {MEASURES[excess.measure]} is {size}, "
            f"and theirs is {most} at most."
        )
    if base and not head and not finding.clears_change:
        sentences.append("This pull request's code has not been run, so it may be the cause.")
    if finding.verdict is Verdict.TOO_RARE:
        sentences.append("The difference could be chance: `/flaky rerun 100000` compares more seeds.")
    if finding.blames_change and finding.investigation and finding.investigation.fix:
        sentences.append("The fix below would hide that rise, so make sure first that the change means it.")
    if finding.investigated and finding.investigated[0] == "base":
        sentences.append("The experiments below ran on the base.")
    return join([sentences and bold("Failures."), *sentences])


def _caveats(finding: Finding) -> list[object]:
    caveats: list[object] = []
    sides = [side for side in (finding.head, finding.base) if side]
    caveats += [warning for side in sides if (warning := stale_code_warning(side.outcome))][:1]
    for measured in sides[:1]:
        rerun = measured.rerun
        if measured.tally.other_failures:
            caveats.append(
                join(["On the runner it also fails in other ways. In all:", failures_by_signature(rerun)])
            )
        if not finding.investigation or rerun.unpinned:
            caveats += rerun.warnings[:3]
        names = [device.name for device in measured.outcome.devices]
        if differing := differences(finding.run.properties, measured.outcome.versions, names):
            listed = [
                f"{name} `{ours}` against CI's `{theirs}`"
                for name, theirs, ours in differing[:SHOWN_VERSIONS]
            ]
            caveats.append(f"The runner differs from CI: {'; '.join(listed)}.")
    if not finding.head and (problem := finding.problem("head")):
        caveats += [f"Not rerun. {problem.detail}", problem.log and block(problem.log[-1500:])]
    elif not finding.base and finding.verdict is not Verdict.NEW and (problem := finding.problem("base")):
        caveats += [f"The base was not run. {problem.detail}", problem.log and block(problem.log[-1500:])]
    return caveats


def _sightings(finding: Finding) -> Markdown | None:
    pulls = [reference(number) for number in finding.elsewhere if number]
    more = len(pulls) - SHOWN_PULLS
    places = [
        *pulls[:SHOWN_PULLS],
        more > 0 and f"{more:,} more",
        None in finding.elsewhere and "the default branch",
    ]
    return (
        Markdown(f"The same failure was seen on {join(places, ', ')}.")
        if finding.elsewhere and not finding.excess
        else None
    )


def _new_versions(onset: Onset) -> str:
    (name, (_, new)), *others = onset.changed.items()
    return f"`{name} {new}`" + (f" and {len(others):,} more" if others else "")


def _onset(onset: Onset) -> Markdown:
    changed = [f"`{name}` from `{old}` to `{new}`" for name, (old, new) in onset.changed.items()]
    where, unit = ("CI", "CI runs") if onset.in_ci else ("The runner", "trials")
    before, since = (f"{one.failures:,} of {one.trials:,}" for one in (onset.before, onset.since))
    lead = (
        f"{where} moved {', '.join(changed[:SHOWN_VERSIONS])}. The test failed in {before} {unit} before, "
        f"and in {since} since. That is a lead, not a proof: the code may have changed too."
    )
    return join([bold("Versions."), lead])
