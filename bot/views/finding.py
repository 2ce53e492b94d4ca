"""The answer on a fault that CI saw, from all that has been run on it."""

from analyzers.explanations.words import INVESTIGATE_IN_CI
from analyzers.fixes.patches import is_for_compiled_code
from analyzers.investigations import Cause, Investigation
from analyzers.words import plural
from bot.findings.finding import Attribution, Finding, Measured
from bot.store.proposals import Proposal
from bot.views import change, failure, investigation, rates
from bot.views.answer import Answer, Brief
from bot.views.comparison import evidence_on
from bot.views.evidence import Evidence, stale_code_warning
from bot.views.folders import in_repository
from bot.views.standing import standing_of
from bot.views.text import Linked, Urgent, listed, present, sentences

SHOWN_PULLS = 5


def answer_from_finding(finding: Finding, name: str | None = None, *, several: bool = False) -> Answer:
    """`several` where the test's other faults are shown beside this one."""
    line = finding.diagnosis.facts.line
    found, evidence = _conclusion(finding), evidence_on(finding)
    action, command = _action(finding, found, evidence)
    return Answer(
        test=name or finding.failure.case.full,
        standing=standing_of(finding, finding.investigation),
        headline=change.headline(finding),
        change=change.reason(finding),
        rate=_rate(finding),
        cause=_cause(finding, found),
        action=action,
        brief=Brief(
            change.brief_change(finding),
            _brief_cause(finding, found),
            _brief_rate(finding),
            _brief_action(finding, found),
        ),
        evidence=evidence,
        command=command,
        notes=present([*(investigation.other_faults(found) if found else ()), *_known_elsewhere(finding)]),
        caused_by_change=change.caused_by_change(finding),
        where=f"at line {line}" if several and line else "",
    )


def _conclusion(finding: Finding) -> Investigation | None:
    """An investigation that saw no failure leaves only CI's text to go by."""
    found = finding.investigation
    return found if found and found.cause is not Cause.STABLE else None


def _rate(finding: Finding) -> str:
    head, base, found = finding.head, finding.base, finding.investigation
    if (first := head or base) is None:
        return ""

    def did(lead: str, side: Measured | None) -> str:
        return f"{lead} {rates.what_it_did(side.rerun, side.tally)}." if side else ""

    if found and first.rerun.drawn_once and not found.rerun.drawn_once:
        # The investigation drew the shared data anew for each trial, as CI does.
        return rates.rate_sentences(found.rerun, found.unpinned_rerun, finding.diagnosis)
    if head and base:
        counts = f"{did('With this pull request, it', head)} {did('Without it, it', base)}"
        if did("It", head) == did("It", base):
            counts = did("Both with and without this pull request, it", head)
    else:
        counts = did(rates.subject(first.rerun) if head else "On the base, it", first)
    return sentences(
        counts,
        rates.caveats(first.rerun, first.tally),
        found and first.rerun.pinned and rates.with_pin_lifted(found.unpinned_rerun, finding.diagnosis),
    )


def _brief_rate(finding: Finding) -> str:
    measured, found = finding.head or finding.base, finding.investigation
    if measured is None or finding.attribution is Attribution.NOT_RERUN:
        if finding.waiting("rerun"):
            return "being rerun"
        problem = finding.problem("head")
        return "not rerun" + (
            f", as {change.WHY_NOT_RUN[problem.problem]}" if problem and problem.problem else ""
        )
    words = rates.brief_rate(measured.rerun, measured.tally)
    if found and measured.rerun.drawn_once and not found.rerun.drawn_once:
        words = rates.brief_rates(found.rerun, found.unpinned_rerun, finding.diagnosis)
    elif found and measured.rerun.pinned:
        words = rates.brief_rates(measured.rerun, found.unpinned_rerun, finding.diagnosis)
    if not measured.ran_the_commit:
        return f"{words}, on other code"
    return words if finding.head else f"{words}, on the base"


def _brief_cause(finding: Finding, found: Investigation | None) -> str:
    cause = investigation.brief_cause(found) if found else failure.brief_failure(finding.failure)
    beside = finding.real_bug and not (found and found.cause is Cause.BUG)
    return Urgent(f"{cause}; the test also has a real bug") if beside else cause


def _cause(finding: Finding, found: Investigation | None) -> str:
    if found is None:
        running = finding.waiting("investigate") and "The cause is being investigated."
        return sentences(failure.what_failed(finding.failure), running)
    on_base = finding.investigated and finding.investigated[0] == "base"
    return sentences(found.explanation, on_base and "The experiments ran on the base.")


def _action(finding: Finding, found: Investigation | None, evidence: Evidence) -> tuple[str, str | None]:
    if finding.blames_change:
        lead, command = investigation.show_a_failure(evidence)
        words = sentences(
            change.LOOK_HERE,
            found and not found.flaky and not found.budget_needed and found.advice,
            found
            and found.fix
            and "The fix below would hide the rise, so use it only if the rise is intended.",
            lead,
        )
        return words, command
    first = _first_step(finding)
    if found is None:
        elsewhere = finding.investigation and not finding.waiting() and INVESTIGATE_IN_CI
        return sentences(first, elsewhere, failure.guess(finding.diagnosis)), None
    apply = how_to_apply(found, finding.directory, on_request=finding.clears_change)
    step, command = investigation.next_step(found, evidence, "" if finding.fix_pull else apply)
    return sentences(first, step), command


def how_to_apply(found: Investigation, directory: str, *, on_request: bool = True) -> str:
    """The bot opens pull requests on request, and for Python tests only."""
    by_hand = f"`git apply` in {in_repository(directory)}."
    if not on_request or (found.fix and is_for_compiled_code(found.fix.patch or "")):
        return f"Apply it with {by_hand}"
    return f"Comment `/flaky fix` to get it as a pull request, or use {by_hand}"


def _first_step(finding: Finding) -> str | None:
    """For the pull request's author, before anything that the test itself needs."""
    measured, verdict = finding.head or finding.base, finding.attribution
    if finding.run.pull is None:
        return None
    if stale := next(
        filter(None, (stale_code_warning(one.outcome) for one in (finding.head, finding.base) if one)), None
    ):
        return stale
    if verdict is Attribution.FLAKY_BEFORE and not finding.real_bug:
        return "Rerun CI to get this pull request through. The test still needs a lasting fix."
    if finding.clears_change:
        passes = measured and not measured.tally.always
        retry = ", and CI may pass on another try" if passes else ""
        return f"This pull request need not fix it{retry}. The rest is for whoever fixes it."
    if verdict is Attribution.PENDING:
        return "Wait for the reruns."
    if verdict is Attribution.TOO_RARE:
        return "Comment `/flaky rerun 100000` to compare more trials."
    if not finding.head and not finding.problem("head"):
        return "A maintainer can comment `/flaky rerun` to run this pull request's code."
    if verdict is Attribution.NOT_COMPARED and _conclusion(finding) and not finding.waiting():
        return "Before you merge, check whether this pull request touches the test or the code that it runs."
    return None


def _brief_action(finding: Finding, found: Investigation | None) -> str:
    if finding.blames_change:
        return change.LOOK_HERE_BRIEFLY
    proposal = None if finding.real_bug else finding.fix_pull
    if proposal and proposal.state == "open":
        return Linked(f"merge the fix that is open in #{proposal.number}")
    return investigation.brief_action(found) if found else failure.brief_guess(finding.diagnosis)


def fix_pull(proposal: Proposal | None) -> Linked | None:
    if proposal is None:
        return None
    return Linked(f"A fix {'is open' if proposal.state == 'open' else 'was merged'} in #{proposal.number}.")


def _known_elsewhere(finding: Finding) -> list[object]:
    places = [f"#{number}" for number in finding.elsewhere if number]
    places = ["the default branch"] * (None in finding.elsewhere) + places
    found, proposal = (
        finding.investigation,
        None if finding.real_bug or finding.blames_change else finding.fix_pull,
    )
    unmentioned = finding.bug and not (found and (found.faults or found.cause is Cause.BUG))
    return [
        unmentioned and Urgent("Another investigation of this commit found a real bug in this test."),
        finding.passed_on_retry and "It passed on a retry of the same commit.",
        # The same check failing by far less elsewhere would only be a false comfort.
        places
        and not finding.excess
        and Linked(f"The same check has failed on {listed(places, SHOWN_PULLS)}."),
        finding.tracking_issue and Linked(f"It is tracked in #{finding.tracking_issue}."),
        finding.onset and _since(finding),
        fix_pull(proposal),
        proposal
        and proposal.state == "merged"
        and "Either this commit lacks that fix, or the fix did not hold.",
    ]


def _since(finding: Finding) -> str:
    assert finding.onset
    (name, (_, new)), *others = finding.onset.changed.items()
    more = f" and {plural(len(others), 'other upgrade')}" if others else ""
    return f"The failures began with `{name} {new}`{more}."
