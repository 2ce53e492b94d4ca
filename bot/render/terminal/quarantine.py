"""`numflake quarantine` and `numflake gate`, in the terminal and as JSON."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from analyzers.failures.labels import describe
from analyzers.investigations import Investigation
from analyzers.quarantine.entries import Entry, Measurement
from analyzers.quarantine.file import PATH
from analyzers.quarantine.gate import Ruling
from analyzers.rates import format_percent, format_rate
from analyzers.triage import Triage
from analyzers.words import plural
from bot.render.terminal.console import out, plain

MAX_ROWS = 50
MAY_HAVE_STOPPED = (
    "It is the last test in its report. If pytest ran with -x or --maxfail, the tests after it never ran:"
    " add --maxfail=0."
)


def _say(text: str, style: str = "") -> None:
    out.print(plain(text, style), soft_wrap=True)


def show_added(found: Investigation, measured: Sequence[Measurement], entries: Sequence[Entry]) -> None:
    _say(f"Quarantined until {entries[0].expires}: {found.test}", "bold green")
    for one, entry in zip(measured, entries, strict=True):
        _say(f"  It fails {format_rate(one.count.failures, one.count.trials)}. Cause: {entry.cause}.")
        if entry.largest:
            _say(f"  Excused, from {plural(one.sized, 'failure')}, up to: {entry.limits_in_words}.")
        if entry.caveat:
            _say(f"  {entry.caveat}", "yellow")
    if found.fix and found.fix.proven:
        _say(f"  A fix is proven too ({found.fix.title}): `numflake investigate --apply` writes it.")
    _say(f"  Commit {PATH}, and run `numflake gate` in CI; `numflake init` prints the line.")


def show_refused(found: Investigation, reason: str) -> None:
    _say(f"Not quarantined: {found.test}", "bold red")
    _say(f"  {reason}")
    _say(f"  {found.explanation}")


def show_removed(name: str) -> None:
    _say(f"Removed from {PATH}: {name}")


def gate_as_json(rulings: Sequence[Ruling], passed: bool) -> dict[str, Any]:
    failures = [
        {
            "test": one.failure.case.full,
            "excused": one.excused,
            "reason": one.objection,
            "size_compared": bool(one.entry and one.entry.largest),
            "source": one.failure.source,
        }
        for one in rulings
    ]
    return {"passed": passed, "failures": failures}


def show_gate(triage: Triage, rulings: Sequence[Ruling], entries: Sequence[Entry], today: date) -> None:
    red = sum(not one.excused for one in rulings) + triage.unlisted
    if red:
        _say(
            f"CI stays red: {red:,} of {plural(len(rulings) + triage.unlisted, 'failure')} not excused.",
            "bold",
        )
    elif rulings:
        _say(
            f"CI may pass: {plural(len(rulings), 'failure')} in {plural(triage.tests, 'test')}, all excused."
        )
    else:
        _say(f"CI may pass: no failure in {plural(triage.tests, 'test')}.")
    for ruling in sorted(rulings, key=lambda one: (one.excused, one.entry is None))[:MAX_ROWS]:
        _show_ruling(ruling, triage)
    if (more := len(rulings) + triage.unlisted - MAX_ROWS) > 0:
        _say(f"\nNot listed: {plural(more, 'more failure')}.")
    if expiring := [entry for entry in entries if entry.is_expiring(today)]:
        _say("")
        for entry in expiring[:MAX_ROWS]:
            _say(f"The entry for {entry.test} expires on {entry.expires}.", "yellow")


def _show_ruling(ruling: Ruling, triage: Triage) -> None:
    failure, entry = ruling.failure, ruling.entry
    where = f" in {failure.source}" * (triage.reports > 1)
    title = f"{failure.case.full}{where} ({describe(failure.diagnosis)})"
    if not (ruling.excused and entry):
        _say(f"\nNot excused: {title}", "red")
        _say(f"  {ruling.objection}")
        return
    _say(f"\nExcused: {title}", "green")
    _say(f"  A known flake ({entry.cause}) that fails {format_percent(entry.rate)}, until {entry.expires}.")
    if entry.caveat:
        _say(f"  {entry.caveat}", "yellow")
    if failure.source in triage.ended_on_failure and failure is _last_of(triage, failure.source):
        _say(f"  {MAY_HAVE_STOPPED}", "yellow")


def _last_of(triage: Triage, source: str) -> object:
    return next(one for one in reversed(triage.failures) if one.source == source)
