"""The output of unittest, and of the runners built on it: absltest, nose, Django and xmlrunner."""

import re
from collections import defaultdict

from analyzers.failures.raised import OUTPUT_HEADING
from analyzers.reports.cases import Key, Outcome
from analyzers.reports.logs.runs import PASSED, SKIPPED, LoggedCase, LoggedRun, cut_off

_TEST = r"(?P<name>\S+)(?: \((?P<where>[\w.<>-]+)(?:\)|\())?"
_HEADING = re.compile(rf"(?:FAIL|ERROR|UNEXPECTED SUCCESS)(?: \[[\d.]+s\])?: {_TEST}")
_STARTED = re.compile(r"(?P<name>test\w*) \((?P<where>[\w.]+)\)(?= \.\.\. |$)")
_RESULT = re.compile(
    r"(?:^|\.\.\. )(ok|FAIL|ERROR|skip(?:ped)?|expected failure|unexpected success)(?: ['\"(].*)?$"
)
_RAN = re.compile(r"Ran (\d{1,9}) tests? in ([\d]{1,9}\.\d{1,9})s$")
_VERDICT = re.compile(r"(?:OK|FAILED|NO TESTS RAN)(?: \((.*)\))?$")
_COUNT = re.compile(r"(?:^|, )(failures|errors|skipped|SKIP|expected failures)=(\d{1,9})")
_BUFFERED = re.compile(r"\n\nStd(?:out|err):\n")
# A docstring's first line may stand between a heading and its rule.
_LINES_TO_RULE = 3


class UnittestReader:
    def __init__(self) -> None:
        self.runs: list[LoggedRun] = []
        self._reset()

    def _reset(self) -> None:
        self._texts: dict[Key, list[list[str]]] = defaultdict(list)
        self._results: dict[Key, str] = {}
        self._text: list[str] | None = None
        self._heading: Key | None = None
        self._running: Key | None = None
        self._ran: re.Match[str] | None = None
        self._after_rule = ""
        self._lines_to_rule = 0

    @property
    def is_quoting(self) -> bool:
        return self._text is not None

    def read(self, line: str) -> None:
        line = line.rstrip()
        after_rule, self._after_rule = self._after_rule, line[:1] if _is_rule(line) else ""
        if self._ran and line:
            self._finish(line)
        elif (
            line.startswith(("FAIL", "ERROR", "UNEXPECTED"))
            and (after_rule == "=" or self._text is None)
            and (heading := _HEADING.match(line))
            and (heading["where"] or after_rule == "=" or ".test" in heading["name"])
        ):
            self._text, self._heading, self._lines_to_rule = None, _key(heading), _LINES_TO_RULE
        elif line.startswith("Ran ") and (self._text is None or after_rule) and (ran := _RAN.match(line)):
            self._text, self._ran = None, ran
        elif self._heading:
            self._await_rule(self._heading)
        elif self._text is not None:
            self._text.append(line)
        elif self._running or line.startswith("test"):
            self._read_progress(line)

    def end(self) -> None:
        if self._ran:
            self._finish("")
        elif self._texts or self._results:
            running = "::".join(self._running) if self._running else None
            self.runs.append(LoggedRun("unittest", self._cases(), gap=cut_off("unittest", running)))
        self._reset()

    def _await_rule(self, heading: Key) -> None:
        self._lines_to_rule -= 1
        if self._after_rule == "-":
            self._text = []
            self._texts[heading].append(self._text)
        if self._after_rule == "-" or not self._lines_to_rule:
            self._heading = None

    def _read_progress(self, line: str) -> None:
        """Of `-v`. A test's own output may come between its name and its result."""
        if started := _STARTED.match(line):
            self._running = _key(started)
        if self._running and (result := _RESULT.search(line)):
            self._results[self._running] = result[1]
            self._running = None

    def _finish(self, line: str) -> None:
        assert self._ran
        verdict = _VERDICT.match(line)
        counts = {name: int(count) for name, count in _COUNT.findall(verdict[1] or "")} if verdict else {}
        cases = self._cases()
        # It counts each subtest that fails.
        unnamed = counts.get("failures", 0) + counts.get("errors", 0) - sum(map(len, self._texts.values()))
        failed = len(self._texts) + max(0, unnamed)
        skipped = sum(counts.get(name, 0) for name in ("skipped", "SKIP", "expected failures"))
        self.runs.append(
            LoggedRun("unittest", cases, int(self._ran[1]), failed, skipped, float(self._ran[2]))
        )
        self._reset()

    def _cases(self) -> list[LoggedCase]:
        cases = []
        for key in dict.fromkeys([*self._results, *self._texts]):
            result = self._results.get(key, "FAIL")
            if key in self._texts or result in ("FAIL", "ERROR", "unexpected success"):
                outcome = Outcome(failures=tuple(map(_failure_text, self._texts.get(key, [[]]))))
            else:
                outcome = PASSED if result == "ok" else SKIPPED
            cases.append(LoggedCase(*key, outcome))
        return cases


def _is_rule(line: str) -> bool:
    return len(line) >= 40 and line[0] in "=-" and not line.strip(line[0])


def _key(test: re.Match[str]) -> Key:
    name, where = test["name"], test["where"]
    if where:
        # Since Python 3.11 the brackets repeat the test's name.
        return where.removesuffix(f".{name}"), name
    module, _, function = name.partition("(")[0].rpartition(".")
    return module, function


def _failure_text(lines: list[str]) -> str:
    text = "\n".join(lines).rstrip()
    if _is_rule(text.rpartition("\n")[2]):
        text = text.rpartition("\n")[0]
    return _BUFFERED.sub(f"\n{OUTPUT_HEADING}\n", text, count=1).rstrip()
