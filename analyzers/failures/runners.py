"""Cuts the first failure out of a test runner's log, by the heading that the runner gives it."""

import re
import textwrap
from dataclasses import dataclass

from analyzers.failures.frames import Frame

_FILE = r"(?P<file>(?:[A-Za-z]:)?[^\s:'(]{1,400}):(?P<line>\d{1,9})"
# Go heads a test's log lines as it does its errors, so its next heading ends nothing.
_GO = re.compile(rf"\s{{1,20}}(?=\S{{1,200}}_test\.go:){_FILE}:(?: |$)")
# Each comes with a word that its line holds, since most lines are no heading.
_HEADINGS = [
    ("_test.go:", _GO),
    # Rust before 1.73 puts the message first.
    ("panicked at", re.compile(rf".{{0,400}}? panicked at (?:{_FILE}:\d{{1,9}}:|')")),
    ("Test", re.compile(rf".{{0,400}}?(?:Test Failed|Error During Test) at {_FILE}")),
    (".R:", re.compile(rf"\W{{0,8}}(?:\d{{1,4}}\. )?(?:Failure|Error) \('?{_FILE}.*")),
    ("[ERR_ASSERTION]", re.compile(r"(?=AssertionError \[)")),
    (") ", re.compile(r"\d{1,4}\) [^\s(]{1,400}\([\w.$]{1,400}\)$")),
    ("=> ", re.compile(r" {1,20}=> (?=(?:\w{1,80}\.){1,12}[A-Z])")),
]
_ENDS = re.compile(
    r"\s{0,20}(?:(?i:stack ?(?:back)?trace|backtrace|failures):$|note: run with|--- FAIL|FAIL(?:URES!!!|\s|$)"
    r"|Test run finished|\[ FAIL|Test Summary|Test: +\t)"
)
# testify sets its message in a table. Julia quotes the check that an error interrupted.
_TRIMMINGS = re.compile(
    r"(?m)^\s{0,20}Error Trace:.*\n(?:\s{1,40}\S{1,400}\.go:\d+\n)*|^ *\t(?:Error:|Messages:)? *\t"
    r"|\A\s*(?:Test threw exception\n *Expression: .*|Got exception outside of a @test)"
)


@dataclass(frozen=True)
class Headed:
    lines: list[str]
    # The place that the heading names.
    frame: Frame | None


def first_headed(lines: list[str]) -> Headed | None:
    """For Go, Rust, Julia, R's testthat, Node, and the console runners of JUnit 4 and 5."""
    for start, line in enumerate(lines):
        for word, pattern in _HEADINGS:
            if word in line and (heading := pattern.match(line)):
                block = [line[heading.end() :]]
                for later in lines[start + 1 :]:
                    if _ENDS.match(later) or (pattern is not _GO and word in later and pattern.match(later)):
                        break
                    block.append(later)
                text = textwrap.dedent(_TRIMMINGS.sub("", "\n".join(block)))
                return Headed(text.split("\n"), _place(heading))
    return None


def _place(heading: re.Match[str]) -> Frame | None:
    file = heading.groupdict().get("file")
    return Frame(file.replace("\\", "/"), int(heading["line"])) if file else None
