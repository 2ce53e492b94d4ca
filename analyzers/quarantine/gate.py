"""Whether the quarantine excuses a run's failures. Wherever there is doubt, it does not."""

import ast
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date

from analyzers.failures.frames import Frame, own_frames
from analyzers.failures.labels import describe, format_number, kind_label
from analyzers.failures.raised import OUTPUT_HEADING, find_raised
from analyzers.failures.text import NON_FINITE
from analyzers.quarantine.entries import Entry
from analyzers.quarantine.sizes import MEASURES, sizes_of
from analyzers.rates import chance_of_at_least, format_percent
from analyzers.triage import Failure, Triage

# A file's text, by its path in a traceback.
ReadSource = Callable[[str], str | None]

# Failures of one entry in this many reports are more than its rate explains, if luck is this unlikely.
_FEWEST_REPEATS = 3
_UNLIKELY = 1e-3
# An exception group, pytest-check or pytest-assume. Only one of their errors is diagnosed.
_SEVERAL = re.compile(r"Exception Group Traceback|Failed Checks: (?!1\b)\d|\b(?!1 )\d+ Failed Assumptions")
_WHILE_HANDLING = re.compile(r"\n.{0,9}During handling of the above exception.*")
_NOT_A_NUMBER = re.compile(rf"(?<![\w.]){NON_FINITE}\b")


@dataclass(frozen=True)
class Ruling:
    failure: Failure
    # The entry that came nearest; None where the test has none.
    entry: Entry | None
    # Why it is not excused; None where it is.
    objection: str | None

    @property
    def excused(self) -> bool:
        return self.objection is None


def why_incomplete(triage: Triage) -> str | None:
    """Why there may be a failure that the reports do not hold. The gate then rules on nothing."""
    doubts = (
        *(
            f"{source} is a log, which cannot show that it holds every failure; give the gate a JUnit"
            " report, as from `pytest --junitxml=FILE`."
            for source in triage.logs
        ),
        *triage.gaps,
        *triage.doubtful,
    )
    return next(iter(doubts), None)


def rule_on_all(triage: Triage, entries: Sequence[Entry], today: date, read: ReadSource) -> list[Ruling]:
    by_test: dict[str, list[Entry]] = {}
    for entry in entries:
        by_test.setdefault(entry.name, []).append(entry)
    rulings = [rule_on(one, by_test.get(one.case.full, ()), today, read) for one in triage.failures]
    repeats = Counter(id(one.entry) for one in rulings if one.excused)
    return [_unless_too_often(one, repeats[id(one.entry)], triage.reports) for one in rulings]


def rule_on(failure: Failure, its_entries: Sequence[Entry], today: date, read: ReadSource) -> Ruling:
    if not (its_entries and failure.rerunnable):
        return Ruling(failure, None, "It is not quarantined.")
    seen = failure.diagnosis
    # A score's kind depends on how far it misses its limit, but its signature does not.
    alike = [entry for entry in its_entries if entry.kind is seen.kind or entry.signature == seen.signature]
    if not alike:
        known = kind_label(its_entries[0].kind)
        objection = f"It is another kind of failure: {describe(failure.diagnosis)}; its entry is for {known}."
        return Ruling(failure, its_entries[0], objection)
    doubts = [_another_check(failure, entry, read) for entry in alike]
    same = [entry for entry, doubt in zip(alike, doubts, strict=True) if doubt is None]
    if not same:
        return Ruling(failure, alike[0], doubts[0])
    rulings = (Ruling(failure, entry, _objection(failure, entry, today)) for entry in same)
    return min(rulings, key=lambda ruling: not ruling.excused)


def _another_check(failure: Failure, entry: Entry, read: ReadSource) -> str | None:
    """An edit above a check moves it, and can put another check on its old line."""
    diagnosis = failure.diagnosis
    same_line = diagnosis.signature == entry.signature
    same_words = diagnosis.lineage == entry.lineage if diagnosis.lineage and entry.lineage else same_line
    if not same_words:
        return "It is another check or error than the quarantined one, or that check has been edited."
    frames = own_frames(list(find_raised(failure.text).frames))
    if same_line or (frames and all(_is_alone(frame, read) for frame in frames)):
        return None
    return (
        "It reads like the quarantined check but is on another line, and the source here does not show that"
        " it is the only such check. If it has only moved, quarantine the test again."
    )


def _is_alone(frame: Frame, read: ReadSource) -> bool:
    """Whether the frame's statement stands just once in its function."""
    source = read(frame.file) or ""
    try:
        functions = [
            node
            for node in ast.walk(ast.parse(source))
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
            and node.lineno <= frame.line <= (node.end_lineno or 0)
        ]
    except (SyntaxError, ValueError, RecursionError):
        return False
    lines = source.split("\n")[functions[0].lineno - 1 : functions[0].end_lineno] if functions else []
    code = "".join("".join(line.partition(" # ")[0].split()) for line in lines)
    return code.count("".join(frame.statement.split())) == 1


def _objection(failure: Failure, entry: Entry, today: date) -> str | None:
    if not entry.is_live(today):
        return f"Its entry expired on {entry.expires}: fix the test, or quarantine it again."
    if failure.further_failures or has_several_errors(failure.text):
        return "It has several failures at once, and an entry excuses only one."
    sizes = sizes_of(failure.diagnosis, failure.text)
    for name, limit in entry.largest.items():
        if name in sizes and sizes[name] > limit:
            size, most = (format_number(value, 3) for value in (sizes[name], limit))
            return f"It is larger than the flake: its {MEASURES[name]} is {size}, and the most is {most}."
    if unstated := [name for name in entry.largest if name not in sizes]:
        return f"Its text has no finite {MEASURES[unstated[0]]}, which its entry limits."
    if not entry.largest and _NOT_A_NUMBER.search(find_raised(failure.text).message):
        return "Its text shows a NaN or an infinity."
    return None


def has_several_errors(text: str) -> bool:
    """A check that fails while another's failure is handled is one error: a helper rewords it."""
    traceback = text.partition(OUTPUT_HEADING)[0]
    handled = _WHILE_HANDLING.split(traceback)[:-1]
    return bool(_SEVERAL.search(traceback)) or not all(find_raised(one).is_assertion for one in handled)


def _unless_too_often(ruling: Ruling, failures: int, reports: int) -> Ruling:
    """A regression that is no larger than the flake still fails every job of a matrix."""
    if not (ruling.excused and ruling.entry) or failures < _FEWEST_REPEATS:
        return ruling
    # The first failure is why we look, so only the others count.
    rate = ruling.entry.rate
    if chance_of_at_least(failures - 1, max(reports, failures) - 1, rate) >= _UNLIKELY:
        return ruling
    objection = f"It failed {failures:,} times here, which a rate of {format_percent(rate)} does not explain."
    return replace(ruling, objection=objection)
