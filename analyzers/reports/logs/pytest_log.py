"""Finds pytest's sessions in a log, and sorts each one's lines into its parts."""

import re
from dataclasses import dataclass

from analyzers.reports.logs.pytest_session import PytestSession, Section, split_node_id
from analyzers.reports.logs.runs import INTERRUPTED, LoggedRun

_PART = re.compile(r"=+ (\S.*?) =+$")
_TITLE = re.compile(r"([_―]+) ((?!_ ).+?) [_―]+$")
_TOTALS = re.compile(
    r"=* ?((?:\d{1,9} [a-z ]{3,30}, ){0,12}\d{1,9} [a-z ]{3,30}?|no tests ran)"
    r" in (\d{1,9}\.\d{1,6})(?:s| seconds)(?: \([\w :,]{1,30}\))? ?=*$"
)
_SUGARS_END = re.compile(r"Results \([\d.]+s(?: \([\d:]+\))?\):$")
_OUTCOMES = re.compile(r"\b(?:passed|failed|errors?|skipped|deselected|xfailed|xpassed|warnings?|ran)\b")
_STATUS = r"(?P<status>PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS|RERUN|SUBFAIL(?:ED)?)"
_SUBTEST = r"(?:[(\[].*?[)\]](?= \S+\.py::))?"
_SUMMARY = re.compile(rf"{_STATUS}(?: \[[\d.]+s\])?{_SUBTEST} (?P<rest>.*)")
_WORKER = re.compile(rf"\[gw\d+\] (?:\[[ \d%/]+\] )?{_STATUS}(?: \[[\d.]+s\])?{_SUBTEST} (?P<rest>.*)")
_RESULT = re.compile(rf"(?:^| ){_STATUS}(?: \(.*\))?(?: \[[\d.]+s\])?(?: *\[[ \d%/]+\]| +[\d.]+[mu]?s)?$")
_RUNNING = re.compile(r"([^\s:]+\.py::[^\s\[]+(?:\[.*?\](?=[ @]|$))?)")
_LETTERS = re.compile(r"(?:([^\s:]+\.py) )?([.FEsxXR,uy-]*+) *+(\[[ \d%/]+\])?$")
_DEATH = re.compile(r"(?:Fatal Python error|Windows fatal exception): .*|\+{3,} Timeout \+{3,}")
_INTERRUPTED = re.compile(r"!+ (?:KeyboardInterrupt|_pytest.outcomes.Exit).* !+$|INTERNALERROR> ")
_TOLD = {"FAILURES": "failed", "ERRORS": "error", "RERUNS": "rerun"}
_QUOTING = (*_TOLD, "PASSES", "XFAILURES", "XPASSES")
_SUMMARIES = ("short test summary info", "rerun test summary info")
_OTHER_PARTS = re.compile(r"PASSES|XFAILURES|XPASSES|warnings summary.*|slowest.* durations|tests coverage")
_START = "test session starts"
# A title this long leaves room for only one underscore on each side.
_LONG_TITLE = 70
_LINES_OF_A_CRASH = 300


@dataclass
class _Place:
    """The part of the output that is being read; empty while the tests run."""

    part: str = ""
    width: int = 0
    # Where its lines go.
    text: list[str] | None = None
    # A test's captured output may hold anything, even whole sessions, which are only text.
    in_output: bool = False
    quoted_sessions: int = 0


class PytestReader:
    def __init__(self) -> None:
        self.runs: list[LoggedRun] = []
        self._session, self._at = PytestSession(), _Place()

    @property
    def is_quoting(self) -> bool:
        return self._at.part in _QUOTING

    def read(self, line: str) -> None:
        line, at = line.rstrip(), self._at
        if (line.startswith("=") or line.endswith(("s", ")", "):"))) and self._read_heading(line):
            return
        if at.quoted_sessions:
            self._keep(line)
        elif line.startswith(("!", "INTERNALERROR")) and _INTERRUPTED.match(line):
            self._session.gap, at.text = INTERRUPTED, None
        elif at.part in _SUMMARIES:
            self._read_summary(line)
        elif (not at.part or at.part in _TOLD) and line.startswith(("_", "―")) and self._read_title(line):
            return
        elif at.part or not self._read_progress(line):
            self._keep(line)
        else:
            at.text, at.in_output = None, False

    def end(self) -> None:
        if self._session.is_evident:
            self.runs.append(self._session.result())
        self._session, self._at = PytestSession(), _Place()

    def _keep(self, line: str) -> None:
        at = self._at
        if line.startswith("-"):
            at.in_output |= " Captured " in line
            if " generated " in line or " coverage: " in line:
                at.text = None
        if at.text is not None:
            at.text.append(line)

    def _read_heading(self, line: str) -> bool:
        at, session = self._at, self._session
        heading = _PART.match(line)
        if (totals := _TOTALS.match(line)) and _OUTCOMES.search(totals[1]):
            return self._read_totals(totals, is_ruled=bool(heading))
        if not heading:
            return bool(_SUGARS_END.match(line)) and self._end_with({})
        title = heading[1]
        if at.in_output and (title == _START or (title == at.part and not at.quoted_sessions)):
            at.quoted_sessions += 1
        if at.quoted_sessions:
            return False
        if title == _START or (title in _TOLD and at.part in _SUMMARIES):
            self.end()
            session = self._session
            session.has_header = title == _START
        if title in _TOLD or title in _SUMMARIES or len(line) == at.width or _OTHER_PARTS.fullmatch(title):
            self._at = _Place(title, len(line), session.untitled if title == "FAILURES" else None)
            session.has_summary |= title in _SUMMARIES
            return True
        return title == _START

    def _read_totals(self, totals: re.Match[str], *, is_ruled: bool) -> bool:
        at, session = self._at, self._session
        if at.quoted_sessions:
            at.quoted_sessions -= 1
            return False
        # Other tools end with such a line too. Only `-q` leaves out the rule, and it has no header.
        if not is_ruled and (session.has_header or not session.is_evident):
            return False
        counts = {
            word.removesuffix("s"): int(count)
            for count, _, word in (part.partition(" ") for part in totals[1].split(", "))
            if count.isdigit()
        }
        if at.in_output and counts.get("failed", 0) + counts.get("error", 0) < session.failures_so_far:
            return False
        session.seconds = float(totals[2])
        return self._end_with(counts)

    def _end_with(self, totals: dict[str, int]) -> bool:
        self._session.totals = totals if totals or self._session.is_evident else None
        self.end()
        return True

    def _read_title(self, line: str) -> bool:
        """Plugins print a traceback as soon as its test fails, and an excerpt may begin with one."""
        at, title = self._at, _TITLE.match(line)
        if not title or len(line) < (
            at.width - 2 if at.in_output else 0 if len(title[1]) > 1 else _LONG_TITLE
        ):
            return False
        outcome = _TOLD.get(at.part) or ("error" if title[2].startswith("ERROR ") else "failed")
        section = Section(outcome, title[2], is_certain=bool(at.part))
        self._session.sections.append(section)
        at.text, at.in_output = section.lines, False
        return True

    def _read_summary(self, line: str) -> None:
        if told := _SUMMARY.match(line):
            self._at.text = self._session.summarise(told["status"], told["rest"])
        elif line.startswith(("=", "!")):
            self._at.text = None
        elif self._at.text is not None:
            # On CI, pytest prints each message whole.
            self._at.text.append(line)

    def _read_progress(self, line: str) -> bool:
        """Whether the line tells of a test's start or result."""
        session = self._session
        if session.last_words is not None:
            if len(session.last_words) < _LINES_OF_A_CRASH:
                session.last_words.append(line)
        elif ("atal " in line or "+ Timeout" in line) and (death := _DEATH.search(line)):
            session.last_words, line = [death[0]], line[: death.start()].rstrip()
        if not line:
            return False
        # Some versions of pytest-rerunfailures print their markup.
        line = line.replace("('RERUN', {'yellow': True})", "RERUN")
        if line.startswith("[gw") and (told := _WORKER.match(line)):
            session.note_result(split_node_id(told["rest"])[0], told["status"])
        elif line.startswith(("FAILED ", "ERROR ")) and ".py::" in line and (told := _SUMMARY.match(line)):
            # An excerpt may begin inside the summary.
            session.summarise(told["status"], told["rest"])
        elif ".py::" in line and (running := _RUNNING.match(line)):
            session.running = running[1]
            self._read_result(line[running.end() :])
        elif line[-1] in ".FEsxXR]y" and (dots := _LETTERS.match(line)) and self._are_results(dots):
            session.note_letters(dots[1], dots[2], is_last=dots[3] == "[100%]")
        else:
            return self._read_result(line) or ("% █" in line and self._at.text is not None)
        return True

    def _are_results(self, dots: re.Match[str]) -> bool:
        """A line of dots with no percentage may be anyone's, and an E alone is part of a traceback."""
        return bool(dots[3] or (self._session.has_header and (dots[1] or self._at.text is None)))

    def _read_result(self, text: str) -> bool:
        """With `-s` or live logs, a test's own output comes between its name and its result."""
        if not (self._session.running and (result := _RESULT.search(text))):
            return False
        self._session.note_result(self._session.running, result["status"])
        return True
