"""Picks the error that was raised out of the source, warnings and logs around it."""

import re
import textwrap
from dataclasses import dataclass, replace

from analyzers.failures.frames import Frame, failing_statement, read_frames
from analyzers.failures.runners import first_headed
from analyzers.failures.text import clean, clip

MAX_MESSAGE = 6_000
# A reader appends a case's captured output under this line, as pytest does.
OUTPUT_HEADING = "---------- Captured output ----------"

_CAPTURED = re.compile(r"\n-{3,80} (?:>> begin captured|Captured )")
_CHAINED = re.compile(
    r"\n(?:E {1,8})?(?:(The above exception was the direct cause)|During handling of the above exception).*"
)
_GROUP_MARGIN = re.compile(r"(?m)^ {2,12}(?:\| ?|\+ (?=Exception Group)|\+-.*)")
# An XML formatter may indent pytest's text, and squeeze the spaces after its E and > marks.
_REFORMATTED = re.compile(r"\n {0,40}E {1,20}(?:assert |[\w.]{0,80}(?:Error|Exception|Failed)\b)")
_LOOSE_MARK = re.compile(r"(?m)^ {0,40}([E>]) |^ {1,40}(?=\S{1,400}\.py:\d)")
_TYPED = re.compile(
    r"((?:[\w$<>]{1,80}\.){0,12}"
    r"(?:[\w$]{0,80}(?:Error|Exception|Warning|Failure|Exit|Interrupt|Timeout|Expired)\w{0,30}|Failed))"
    r"(?::[ \t]*|$)",
    re.MULTILINE,
)
_ANY_TYPE = re.compile(r"((?:[\w<>]{1,80}\.){0,12}_?[A-Z]\w{1,80})(?::[ \t]*|$)", re.MULTILINE)
# Lines of a log that name tests, warn, or list frames: none of them is the error.
_NOISE = re.compile(
    r"\s{0,20}(?:\[ {0,8}(?:RUN|OK|FAILED|PASSED|SKIPPED|DISABLED|-{5,12}|={5,12}) {0,8}\]"
    r"|at [\w.$/<>@-]{1,400} ?\(|[\w.$/<>]{1,400}\(\w{1,200}\.java:\d"
    r"|\S{0,400}:\d{1,9}: \w{0,60}Warning: |warnings\.warn"
    r"|\[?(?:WARN(?:ING)?|[Ww]arning|INFO|DEBUG)\b|[WI]\d{4} "
    r"|- [^\n]{1,400} \*\*\* FAILED \*\*\*|(?:FAIL|ERROR)(?: \[[\d.]{1,12}s\])?: [\w.]{1,200} \([\w.]+\)$"
    r"|\d{4}-\d\d-\d\d [\d:.,]{8,20}:? (?:[WI] |\[?(?:WARN|INFO|DEBUG))"
    r"|[^\n]{0,200}(?:: |\.\.\. ?)(?:ok|OK|[Pp]assed|PASS(?:ED)?)\s*$"
    r"|[^\n]{0,200}(?<!not )(?<!Not )within tolerance$|Running main\(\)|Note: Google Test"
    r"|[^\n]{0,600} <<< (?:FAILURE|ERROR)!)"
)
_CHECK_START = re.compile(
    r'(?:[^\s"][^"]{0,400}?(?::\d{1,9}|\(\d{1,9}\))|unknown file): '
    r"(?:Failure$|FAILED:|(?:fatal )?error[: ]|(?:FATAL )?ERROR: )"
)
# MSVC and Boost put the place on the message's own line.
_PLACE = re.compile(r'\A(?:[^\s"][^"\n]{0,400}?(?::\d{1,9}|\(\d{1,9}\))|unknown file): (?:fatal )?error:? ')
# pytest's short summary puts the test's name before its error.
_SUMMARY = re.compile(
    r"\A(?:FAILED|ERROR) (?:\[[\d.]{1,12}s\] )?\S{1,400}\.py(?:::[\w:]{1,400}(?:\[.{0,600}?\])?)?\s{1,4}- "
)
# Catch2 and TensorFlow head every message with these.
_HEADING = re.compile(r"\A(?:FAILED:\n|\{\{function_node \S{1,400}\}\})")
_COMPLAINT = re.compile(r"(?i)fail|error|exception|assert|fatal|mismatch|abort|fault\b(?<!default)|terminate")
_DOCTEST_RESULT = ("Expected", "Differences (")
_CHECK_END = ("[  FAILED  ]", "[ RUN ", "=====", "-----")
_TRAILERS = re.compile(
    r"\n\s{0,8}(?:Stack trace(?: returned \d+ entries)?:|Exception raised from |Extension modules:"
    r"|Falsifying example|Failing test case|To execute this test, run)"
)


@dataclass(frozen=True)
class Raised:
    # The exception's class without its module; empty where the text names none.
    type: str
    message: str
    statement: str = ""
    frames: tuple[Frame, ...] = ()
    # What the test printed or logged.
    output: str = ""
    # What a framework appends to the message: a native stack, or how to replay the test.
    trailer: str = ""
    # What a log holds above Python's traceback.
    preface: str = ""
    # The error that this one wraps (`raise ... from`).
    cause: "Raised | None" = None

    @property
    def text(self) -> str:
        return f"{self.type}: {self.message}" if self.type and self.message else self.type or self.message

    @property
    def headline(self) -> str:
        return self.message.partition("\n")[0].strip()

    @property
    def is_assertion(self) -> bool:
        return (
            self.type
            in ("", "Failed", "Failure", "TestFailedException", "ComparisonFailure", "DocTestFailure")
            or "Assert" in self.type
            or "Expectation" in self.type
        )


def find_raised(text: str) -> Raised:
    text = "\n" + clean(text)
    captured = _CAPTURED.search(text)
    body, output = (text[: captured.start()], text[captured.start() :]) if captured else (text, "")
    if "Exception Group Traceback" in body:
        body = _GROUP_MARGIN.sub("", body)
    # Splitting yields a section, then the link that follows it (None unless it is a direct cause), and so on.
    pieces = _CHAINED.split(body)[-7:] if "above exception" in body else [body]
    raised = _read_section(pieces[0])
    for direct, section in zip(pieces[1::2], pieces[2::2], strict=True):
        raised = replace(_read_section(section), cause=raised if direct else None)
    if (start := body.find("Traceback (most recent call last):")) > 1:
        raised = replace(raised, preface=body[:start])
    return replace(raised, output=output.strip("\n").partition("\n")[2]) if output else raised


def find_logged(output: str) -> Raised:
    """The error in a program's output. Plain logs are read from their first complaint, or their end."""
    raised = find_raised(output)
    if not (raised.type or raised.frames):
        complaint = _COMPLAINT.search(raised.message)
        start = raised.message.rfind("\n", 0, complaint.start() if complaint else None) + 1
        raised = replace(raised, message=raised.message[start:].strip())
    return replace(raised, output=output)


def _read_section(section: str) -> Raised:
    if "\nE  " not in section and _REFORMATTED.search(section):
        section = _LOOSE_MARK.sub(lambda mark: mark[1].ljust(4) if mark[1] else "", section)
    lines = section.strip("\n").split("\n")
    place = None
    if any(_is_marked(line) for line in lines):
        error, around = _pytest_error(lines)
        type_, message = _split_type(error, _ANY_TYPE)
    elif lines[-1].endswith(": DocTestFailure") and (found := _doctest_error(lines)):
        type_, (message, around) = "DocTestFailure", found
    elif found := _python_error(lines):
        error, around = found
        type_, message = _split_type(error, _ANY_TYPE)
    else:
        around = _first_check(lines)
        if around is lines and (headed := first_headed(lines)):
            around, place = headed.lines, headed.frame
        type_, message = _split_type(_SUMMARY.sub("", _logged_error(around)), _TYPED)
        message = message if type_ else _PLACE.sub("", message)
    frames = [place] if place else read_frames(around)
    trailer = ""
    if match := _TRAILERS.search(message):
        message, trailer = message[: match.start()], message[match.start() :]
    message = _HEADING.sub("", message).strip()
    statement = failing_statement(around, frames)
    return Raised(type_, clip(message, MAX_MESSAGE), statement, tuple(frames), trailer=trailer)


def _is_marked(line: str) -> bool:
    return line.startswith("E  ")


def _pytest_error(lines: list[str]) -> tuple[str, list[str]]:
    """The last run of lines that pytest marked with E, and the other lines."""
    end = max(index for index, line in enumerate(lines) if _is_marked(line)) + 1
    start = end - 1
    while start and (_is_marked(lines[start - 1]) or lines[start - 1].rstrip() == "E"):
        start -= 1
    # Under `--tb=line` and `--tb=no` the error is the whole text, and only its first line has the mark.
    if end == 1:
        while end < len(lines) and not lines[end][:4].strip() and not _is_location(lines[end].strip()):
            end += 1
    error = textwrap.dedent("\n".join([line[1:] for line in lines[start:end]]))
    return error, lines[:start] + lines[end:]


def _python_error(lines: list[str]) -> tuple[str, list[str]] | None:
    """The message under the last of Python's own tracebacks, and that traceback."""
    starts = [
        index for index, line in enumerate(lines) if line.endswith("Traceback (most recent call last):")
    ]
    tracebacks = [
        _without_margin(lines[start + 1 :], lines[start].rpartition("Traceback")[0]) for start in starts[-4:]
    ]
    # A clipped log may have lost the heading.
    if not starts and lines[0].startswith('  File "'):
        tracebacks = [lines]
    for rest in reversed(tracebacks):
        end = next((index for index, line in enumerate(rest) if line[:1].strip()), None)
        if end is not None and (_ANY_TYPE.match(rest[end]) or rest[end].startswith("assert ")):
            return "\n".join(line for line in rest[end:] if not _NOISE.match(line)), rest[:end]
    return None


def _doctest_error(lines: list[str]) -> tuple[str, list[str]] | None:
    """What an example should have printed and what it did, without the docstring above them."""
    start = next((index for index, line in enumerate(lines) if line.startswith(_DOCTEST_RESULT)), None)
    return None if start is None else ("\n".join(lines[start:-1]), lines[-1:])


def _without_margin(lines: list[str], margin: str) -> list[str]:
    """Drop an indent or a log's prefix. Its digits, as in a time, may change from line to line."""
    if not margin:
        return lines
    pattern = re.compile(re.sub(r"\d", r"\\d", re.escape(margin[:200])))
    return [line[match.end() :] if (match := pattern.match(line)) else line for line in lines]


def _first_check(lines: list[str]) -> list[str]:
    """In the log of a C++ test program, the first check that failed; otherwise every line."""
    starts = [index for index, line in enumerate(lines) if ": " in line and _CHECK_START.match(line)]
    if not starts:
        return lines
    block = lines[starts[0] : starts[1] if len(starts) > 1 else None]
    return block[: next((index for index, line in enumerate(block) if line.startswith(_CHECK_END)), None)]


def _logged_error(lines: list[str]) -> str:
    kept = []
    after_warning = False
    for line in lines:
        # Python prints the source line under a warning.
        if not (_NOISE.match(line) or (after_warning and line.startswith("  ")) or _is_location(line)):
            kept.append(line)
        after_warning = "Warning: " in line and not _TYPED.match(line)
    return "\n".join(kept)


def _is_location(line: str) -> bool:
    if line.startswith("unknown file") and len(line) < 24:
        return True
    return line.count(" ") < 6 and bool(read_frames([line])) and " error" not in line and " (" not in line


def _split_type(error: str, pattern: re.Pattern[str]) -> tuple[str, str]:
    error = error.strip()
    if error.startswith("assert "):
        return "AssertionError", error
    if match := pattern.match(error):
        return match[1].rpartition(".")[2], error[match.end() :].strip()
    return "", error
