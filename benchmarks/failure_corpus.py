"""The labelled failure texts in `failures/`, and the rules that none of them needs."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from analyzers.failures import comparisons, cuda, facts, runners, sizes, wordings
from analyzers.failures.diagnose import diagnose

FOLDER = Path(__file__).parent / "failures"


@dataclass(frozen=True)
class Labelled:
    # "ran" or "written", and the file's name.
    origin: str
    source: str
    name: str
    kind: str
    text: str


def corpus() -> list[Labelled]:
    return [
        Labelled(path.parent.name, path.stem, name, kind, text)
        for origin in ("ran", "written")
        for path in sorted((FOLDER / origin).glob("*.toml"))
        for kind, texts in tomllib.loads(path.read_text(encoding="utf-8")).items()
        for name, text in (texts.items() if origin == "ran" else ((one[:60], one) for one in texts))
    ]


def rule_tables() -> Iterator[list]:
    """Every list of phrases or patterns in which a new wording is a new row."""
    worded = [value for module in (wordings, cuda) for value in vars(module).values()]
    worded += [*wordings.SIGNALS.values(), *(fault.wording for fault in cuda.FAULTS + cuda.UNKNOWN_FAULTS)]
    for wording in dict.fromkeys(one for one in worded if isinstance(one, wordings.Wording)):
        yield from (wording.phrases, wording.patterns)
    for module in (comparisons, facts, runners, sizes):
        yield from (value for value in vars(module).values() if isinstance(value, list))


def unneeded_rules(texts: list[str]) -> list[str]:
    """Those whose removal changes no text's diagnosis."""
    diagnoses = {text: diagnose(text) for text in texts}
    forms = {text: f"{text}\n{text.lower()}\n{re.sub('[ _]', '', text.lower())}" for text in texts}
    unneeded = []
    for table in rule_tables():
        for index, rule in enumerate(list(table)):
            del table[index]
            try:
                if all(diagnose(text) == diagnoses[text] for text in _likely_first(rule, forms)):
                    unneeded.append(rule if isinstance(rule, str) else _pattern(rule).pattern)
            finally:
                table.insert(index, rule)
    return unneeded


def _pattern(rule: tuple | re.Pattern) -> re.Pattern:
    return re.compile(rule[-1]) if isinstance(rule, tuple) else rule


def _likely_first(rule: str | tuple | re.Pattern, forms: dict[str, str]) -> Iterator[str]:
    """The short texts that seem to match, then all of them."""
    search = (lambda form: rule in form) if isinstance(rule, str) else _pattern(rule).search
    by_length = sorted(forms, key=len)
    yield from (text for text in by_length if search(forms[text]))
    yield from by_length
