"""GoogleTest's output, in full or with `--gtest_brief`."""

import re
from collections import deque

from analyzers.failures.raised import OUTPUT_HEADING
from analyzers.reports.cases import Outcome
from analyzers.reports.logs.runs import PASSED, SKIPPED, LoggedCase, LoggedRun, cut_off

# A test's own output may leave the line unfinished before one of these.
_MARK = re.compile(r"\[ +(RUN|OK|FAILED|SKIPPED) +\] ([\w/]+)\.([\w/]+)(?=$|[ ,])")
_BEGINS = re.compile(r"\[={10}\] Running \d+ tests? from")
_ENDS = re.compile(r"\[={10}\] (\d{1,9}) tests? from \d+ test \w+ ran\.(?: \((\d{1,12}) ms)?")
_LIST_ENDS = re.compile(r" *\d+ FAILED (?:TESTS?|TEST SUITES?)$")
_SUITE_FAILED = re.compile(r"\[  FAILED  \] ([\w/]+): SetUpTestSuite or TearDownTestSuite")
_CHECK = re.compile(r"(?:\S.{0,400}(?::\d{1,9}|\(\d{1,9}\))|unknown file): (?:Failure$|error: )")
_DEATH = re.compile(
    r"(?i)segmentation fault|segfault|core dumped|\baborted\b|terminate called|bus error|illegal instruction"
    r"|\bSIG(?:SEGV|ABRT|BUS|FPE|ILL)\b|Sanitizer:|assertion .{1,400} failed|check failed|cuda error"
)
# Of one test's output: the first checks that failed, and its last words.
_KEPT_LINES = 400
# After a crash the log goes on with other things.
_LINES_OF_A_DEATH = 3


class GoogleTestReader:
    is_quoting = False

    def __init__(self) -> None:
        self.runs: list[LoggedRun] = []
        self._cases: list[LoggedCase] = []
        self._running: tuple[str, str] | None = None
        self._begun = False
        # The closing list repeats the tests that failed.
        self._in_closing_list = False
        self._output: deque[str] = deque(maxlen=_KEPT_LINES)
        self._checks: list[list[str]] = []
        self._check_lines = 0
        # Checks that failed in a suite's own set-up, which only the closing list names.
        self._between_tests: deque[str] = deque(maxlen=_KEPT_LINES)

    def read(self, line: str) -> None:
        if "] " in line and "[" in line and self._read_mark(line):
            return
        if self._in_closing_list and _LIST_ENDS.match(line):
            self._in_closing_list = False
        elif (": Failure" in line or ": error: " in line) and _CHECK.match(line) and self._has_room:
            self._checks.append([line])
            self._check_lines += 1
            self._in_closing_list = False
        elif self._checks and self._has_room:
            self._checks[-1].append(line)
            self._check_lines += 1
        else:
            self._output.append(line)

    def end(self) -> None:
        # Python's absltest prints the same marks, but not the first line and not the checks.
        if not (
            self._begun
            or any(case.outcome.failures for case in self._cases)
            or (self._running and self._checks)
        ):
            self._reset()
            return
        if self._running and (last_words := self._last_words()):
            self._cases.append(LoggedCase(*self._running, Outcome(failures=last_words)))
        running = ".".join(self._running) if self._running else None
        self.runs.append(LoggedRun("GoogleTest", self._cases, gap=cut_off("GoogleTest", running)))
        self._reset()

    @property
    def _has_room(self) -> bool:
        return self._check_lines < _KEPT_LINES

    def _read_mark(self, line: str) -> bool:
        if mark := _MARK.search(line):
            if mark.start():
                self.read(line[: mark.start()])
            self._note(mark[1], (mark[2], mark[3]))
        elif _BEGINS.search(line):
            self.end()
            self._begun, self._in_closing_list = True, False
            self._between_tests.clear()
        elif ended := _ENDS.search(line):
            seconds = int(ended[2] or 0) / 1000
            self.runs.append(LoggedRun("GoogleTest", self._cases, tests=int(ended[1]), seconds=seconds))
            self._reset()
            self._in_closing_list = True
        elif self.runs and (suite := _SUITE_FAILED.search(line)):
            text = self._between_tests.popleft() if self._between_tests else "SetUpTestSuite failed"
            outcome = Outcome(failures=(text,), before_any_test=True)
            self.runs[-1].cases.append(LoggedCase(suite[1], "SetUpTestSuite", outcome))
        else:
            return False
        return True

    def _note(self, mark: str, test: tuple[str, str]) -> None:
        if mark == "RUN":
            if self._running and self._begun:
                self.end()
            self._between_tests += ["\n".join(check) for check in self._checks[:1]]
            self._in_closing_list = False
        elif mark == "FAILED" and (self._checks or (self._begun and not self._in_closing_list)):
            self._cases.append(LoggedCase(*test, Outcome(failures=self._failures())))
        elif mark != "FAILED" and not self._in_closing_list:
            self._cases.append(LoggedCase(*test, SKIPPED if mark == "SKIPPED" else PASSED))
        self._running = test if mark == "RUN" else None
        self._forget_output()

    def _failures(self) -> tuple[str, ...]:
        output = "\n".join(self._output).strip()
        if not self._checks:
            return (f"Failed\n{OUTPUT_HEADING}\n{output}",)
        # Without a mark for its start, what came before may be anyone's.
        printed = f"\n{OUTPUT_HEADING}\n{output}" if output and self._running else ""
        return tuple("\n".join(check).rstrip() + printed for check in self._checks)

    def _last_words(self) -> tuple[str, ...]:
        """A test that was only running when the job was stopped has not failed."""
        if self._checks:
            return self._failures()
        lines = list(self._output)
        first = next((index for index, line in enumerate(lines) if _DEATH.search(line)), None)
        if first is None:
            return ()
        # An uncaught exception's message follows the line that says so.
        said = "\n".join(lines[first : first + _LINES_OF_A_DEATH])
        return (f"{said}\n{OUTPUT_HEADING}\n" + "\n".join(lines[:first]),)

    def _forget_output(self) -> None:
        self._output.clear()
        self._checks, self._check_lines = [], 0

    def _reset(self) -> None:
        self._cases, self._running, self._begun = [], None, False
        self._forget_output()
