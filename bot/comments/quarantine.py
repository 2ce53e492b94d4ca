"""A quarantined test in words, for the comment, the weekly issue and the pages."""

from dataclasses import replace

from analyzers.quarantine.gate import rule_on
from analyzers.rates import format_percent
from analyzers.triage import Failure
from bot.comments.markdown import Markdown, bold, code, join, prose
from bot.comments.rows import fix_pull
from bot.findings.quarantined import Quarantined

COLUMNS = ("Test", "Cause", "Expires", "Excused lately", "Fix")
TOO_OFTEN = "far more often than its entry's {rate}: it may have a new fault"


def cells(one: Quarantined) -> list[str]:
    """All but the test's name."""
    lately = f"{one.excused:,} of {one.runs:,} green runs" if one.runs else "never"
    alarm = one.too_often and bold(TOO_OFTEN.format(rate=format_percent(one.rate)))
    return [one.entry.cause, _expiry(one), join([lately, alarm], ", "), fix_pull(one.fix) or ""]


def _expiry(one: Quarantined) -> str:
    entry = one.entry
    if not entry.is_live(one.today):
        return f"expired on {entry.expires}"
    return bold(f"soon, on {entry.expires}") if entry.is_expiring(one.today) else str(entry.expires)


def status(one: Quarantined) -> Markdown:
    entry, name = one.entry, code(one.entry.test)
    if not entry.is_live(one.today):
        return join([name, f"was quarantined until {entry.expires}, and is no longer excused."])
    soon = ", which is soon" * entry.is_expiring(one.today)
    alarm = f"It failed in {one.excused:,} of the last {one.runs:,} green runs, {TOO_OFTEN}."
    return join(
        [
            name,
            f"is quarantined until {entry.expires}{soon}.",
            one.too_often and bold(alarm.format(rate=format_percent(one.rate))),
        ]
    )


def notes(quarantine: list[Quarantined], failures: list[Failure], most: int) -> list[Markdown]:
    """On the tests that failed here, then on others that need attention."""
    failed = {failure.case.full for failure in failures}
    relevant = [one for one in quarantine if one.entry.name in failed]
    relevant += [one for one in quarantine if one.entry.name not in failed and one.needs_attention]
    by_test = {one.entry.name: one for one in reversed(relevant)}
    return [
        join([status(one), *dict.fromkeys(_not_excused(one, quarantine, failure) for failure in failures)])
        for one in relevant
        if by_test[one.entry.name] is one
    ][:most]


def _not_excused(one: Quarantined, quarantine: list[Quarantined], failure: Failure) -> Markdown | None:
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
    return join([bold("Its entry does not excuse this failure."), prose(objection)]) if objection else None
