"""What one machine's reports and investigations say, as for a job summary. No base commit was run."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from analyzers.changes import explains
from analyzers.investigations import Cause, Investigation
from analyzers.relevance import is_numeric
from analyzers.triage import CaseName, Failure, Triage
from analyzers.words import plural
from bot.findings.variety import varied_first
from bot.views.answer import Answer
from bot.views.counts import BROKEN_ENVIRONMENT, KNOCKED_ON, NOT_NUMERIC, NOT_READ, RETRIED, count_failures
from bot.views.failure import answer_from_text, in_ci, next_command
from bot.views.investigation import NO_BASE, answer_from_investigation
from bot.views.names import short_names
from bot.views.rates import brief_rates, rate_sentences
from bot.views.standing import Standing
from bot.views.text import naming, present, sentences

MAX_ANSWERS = 30
SHOWN_NOTES = 8
# The summary's groups, in the order that an author should hear them.
REAL, FLAKY, UNCLEAR, NOT_REPRODUCED, NOT_RERUN = GROUPS = (
    "{} not flaky",
    "{} flaky",
    "{} not shown to be flaky",
    "did not fail again",
    "{} not rerun",
)

# An investigation, and the report's name for its test where it came from one.
Investigated = tuple[CaseName | None, Investigation]


@dataclass(frozen=True)
class LocalView:
    summary: str
    answers: list[Answer]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class _Fault:
    case: CaseName
    # None for a test that was named, or that passed on a retry.
    failure: Failure | None
    ran: Investigation | None

    @property
    def was_rerun(self) -> bool:
        return bool(self.ran and self.ran.rerun.trials)

    @property
    def found(self) -> Investigation | None:
        if self.ran and self.failure and not explains(self.ran, self.failure.diagnosis):
            return None
        return self.ran if self.was_rerun else None

    @property
    def group(self) -> str:
        if not self.was_rerun:
            return NOT_RERUN
        if self.found is None or self.found.cause is Cause.STABLE:
            return NOT_REPRODUCED
        if self.found.cause in (Cause.BUG, Cause.BROKEN):
            return REAL
        return FLAKY if self.found.flaky else UNCLEAR


def view_of_reports(
    triage: Triage | None, investigated: Sequence[Investigated] = (), warnings: Sequence[str] = ()
) -> LocalView:
    faults = sorted(_faults(triage, investigated), key=lambda one: GROUPS.index(one.group))
    varied = varied_first(faults, lambda one: (one.case.full, one.failure and one.failure.diagnosis.kind))
    shown = sorted(varied, key=lambda one: not one.ran)[:MAX_ANSWERS] if len(faults) > MAX_ANSWERS else faults
    listed = {one.case.full for one in faults}
    others = _unlisted(triage.first_failures if triage else (), listed)
    echoes = _unlisted(triage.failures if triage else (), listed | set(others))
    notes = [
        triage and triage.broken_environment and BROKEN_ENVIRONMENT,
        len(faults) > len(shown) and f"This leaves out {plural(len(faults) - len(shown), 'more failure')}.",
        naming("These failures are not numeric, so read them in CI's log:", others),
        triage and naming(RETRIED, [one.case.full for one in triage.retried]),
        *present([*(triage.unreadable if triage else ()), *warnings])[:SHOWN_NOTES],
    ]
    names = short_names([one.case for one in shown])
    return LocalView(
        _summary(triage, faults, {KNOCKED_ON: len(echoes), NOT_NUMERIC: len(others)}),
        [_answer(one, name, triage) for one, name in zip(shown, names, strict=True)],
        present(notes),
    )


def _faults(triage: Triage | None, investigated: Sequence[Investigated]) -> list[_Fault]:
    by_case = {case.full: found for case, found in investigated if case}
    faults: dict[tuple[str, str], _Fault] = {}
    for failure in triage.first_failures if triage else ():
        test = failure.case.full
        if is_numeric(failure.diagnosis) or test in by_case:
            faults.setdefault(
                (test, failure.diagnosis.signature), _Fault(failure.case, failure, by_case.get(test))
            )
    failed = {test for test, _ in faults}
    return [
        *faults.values(),
        *(
            _Fault(case or CaseName("", found.test), None, found)
            for case, found in investigated
            if case is None or case.full not in failed
        ),
    ]


def _unlisted(failures: Sequence[Failure], listed: set[str]) -> list[str]:
    return list(dict.fromkeys(one.case.full for one in failures if one.case.full not in listed))


def _summary(triage: Triage | None, faults: list[_Fault], rest: dict[str, int]) -> str:
    counted = [one for one in faults if one.failure or triage is None]
    # A test with two faults counts under the one that is least explained.
    groups = {one.case.full: one.group for one in sorted(counted, key=lambda one: one.group != FLAKY)}
    counts = Counter(groups.values())
    if triage and not any(one.ran for one in faults):
        parts = {"failed in a numeric way": counts.total()}
    else:
        parts = {group: counts[group] for group in GROUPS}
    parts |= rest | {NOT_READ: triage.unlisted if triage else 0}
    if any(parts.values()):
        return count_failures(parts, "failed" if triage else "ran")
    if triage and triage.unreadable:
        return f"No failure is among the {plural(triage.tests, 'test')} that could be read."
    return f"No test failed, of {triage.tests if triage else 0:,}."


def _answer(fault: _Fault, name: str, triage: Triage | None) -> Answer:
    failure, ran = fault.failure, fault.ran
    if failure is None:
        assert ran
        return answer_from_investigation(ran, name)
    if fault.found and fault.group != NOT_REPRODUCED:
        answer = answer_from_investigation(fault.found, name, failure.diagnosis)
        paragraphs = (in_ci(failure, [failure.source]), *answer.evidence.paragraphs)
        return replace(answer, evidence=replace(answer.evidence, paragraphs=paragraphs))
    if ran is None:
        return answer_from_text(failure, name, next_command(failure, triage) if triage else None)
    answer = answer_from_text(failure, name)
    if not fault.was_rerun:
        return replace(answer, rate=f"It could not be rerun. {ran.explanation}")
    return replace(
        answer,
        standing=Standing.NOT_REPRODUCED,
        headline="did not fail in the same way when it was rerun.",
        change=NO_BASE,
        rate=sentences(
            rate_sentences(ran.rerun, ran.unpinned_rerun, failure.diagnosis),
            "That does not make it flaky, since it may have failed with other inputs or state.",
        ),
        brief=replace(answer.brief, rate=brief_rates(ran.rerun, ran.unpinned_rerun, failure.diagnosis)),
        evidence=replace(answer.evidence, investigation=fault.found),
    )
