"""A quarantined test in words, for the comment, the weekly issue and the pages."""

from dataclasses import replace

from analyzers.quarantine.gate import rule_on
from analyzers.rates import format_percent
from analyzers.triage import Failure
from bot.findings.quarantined import Quarantined
from bot.views.text import Linked, Urgent, code, present, sentences

COLUMNS = ("Test", "Cause", "Expires", "Excused lately", "Fix")


def cells(one: Quarantined) -> list[str]:
    """All but the test's name."""
    lately = f"{one.excused:,} of {one.runs:,} green CI runs" if one.runs else "never"
    fix = one.fix and Linked(f"{'open' if one.fix.state == 'open' else 'merged'} in #{one.fix.number}")
    return [
        one.entry.cause,
        _expiry(one),
        Urgent(f"{lately}, {_too_often(one)}") if one.too_often else lately,
        fix or "",
    ]


def _too_often(one: Quarantined) -> str:
    return f"far more often than its entry's {format_percent(one.rate)}, so it may have a new fault"


def _expiry(one: Quarantined) -> str:
    entry = one.entry
    if not entry.is_live(one.today):
        return f"expired on {entry.expires}"
    return Urgent(f"soon, on {entry.expires}") if entry.is_expiring(one.today) else str(entry.expires)


def status(one: Quarantined) -> str:
    entry, name = one.entry, code(one.entry.test)
    if not entry.is_live(one.today):
        return f"{name} was quarantined until {entry.expires}, and is no longer excused."
    words = f"{name} is quarantined until {entry.expires}{', which is soon' * entry.is_expiring(one.today)}."
    if not one.too_often:
        return words
    return Urgent(
        f"{words} It failed in {one.excused:,} of the last {one.runs:,} green CI runs, {_too_often(one)}."
    )


def limits(one: Quarantined) -> str:
    return f"Its entry allows: {one.entry.limits_in_words}."


def notes(quarantine: list[Quarantined], failures: list[Failure], most: int) -> list[str]:
    """On the tests that failed here, then on others that need attention."""
    failed = {failure.case.full for failure in failures}
    relevant = [one for one in quarantine if one.entry.name in failed]
    relevant += [one for one in quarantine if one.entry.name not in failed and one.needs_attention]
    by_test = {one.entry.name: one for one in reversed(relevant)}

    def note(one: Quarantined) -> str:
        objections = present(_not_excused(one, quarantine, failure) for failure in failures)
        return Urgent(sentences(status(one), *objections)) if objections else status(one)

    return [note(one) for one in relevant if by_test[one.entry.name] is one][:most]


def _not_excused(one: Quarantined, quarantine: list[Quarantined], failure: Failure) -> str | None:
    if failure.case.full != one.entry.name or not one.entry.is_live(one.today):
        return None
    # The service has no source by which to follow a check that moved, so it goes by the statement alone.
    entries = [
        replace(each.entry, signature=failure.diagnosis.signature)
        if each.entry.lineage and failure.diagnosis.lineage
        else each.entry
        for each in quarantine
        if each.entry.name == one.entry.name
    ]
    objection = rule_on(failure, entries, one.today, lambda _: None).objection
    return objection and f"Its entry does not excuse this failure. {objection}"
