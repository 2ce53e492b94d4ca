"""Joins the parts of one pytest session: a title names no file, and the summary has no traceback."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import chain

from analyzers.failures.frames import read_frames
from analyzers.failures.raised import OUTPUT_HEADING
from analyzers.reports.cases import Key, Outcome, without_group
from analyzers.reports.logs.runs import PASSED, SKIPPED, LoggedCase, LoggedRun, cut_off

_AFTER_PATH = re.compile(r"([^\s\[]+(?:\[.*?\])?)(?:@\S+)?(?: - (.*)| *)$")
_PHASE = re.compile(r"ERROR at (?:setup|teardown|call) of |\[doctest\] ")
_NAME_IN_TITLE = re.compile(r"[^\s\[]+(?:\[.*?\](?= [\[(]|@|$))?")
_COLLECTING = "ERROR collecting "
_WORKER_CRASH = re.compile(r"[Ww]orker '?gw\d+'? crashed while running ['\"](.+)['\"]")
_CAPTURED = re.compile(r"\n-{3,} Captured \w+(?: \w+)? -{3,}(?=\n|$)")
_WORKER_LINE = re.compile(r"\A\s*\[gw\d+\] \w+ -- Python .*\n?")
_ONE_LINE = re.compile(r"\S.{0,400}?\.py:\d{1,9}: ")
_TEST_FRAME = re.compile(r' +File "([^"]+)", line \d+,? in (test\w*)')
_OUTSIDE = re.compile(r"/|\w:|\.\.")
_BAD = ("FAILED", "ERROR", "SUBFAIL", "SUBFAILED")
_NO_FAULT = ("PASSED", "XPASS")


@dataclass(slots=True)
class Section:
    """A traceback, under its title."""

    outcome: str
    title: str
    # False outside pytest's own lists of failures, since other tools underline their titles alike.
    is_certain: bool = True
    lines: list[str] = field(default_factory=list)

    @property
    def is_traceback(self) -> bool:
        return self.is_certain or any(line.startswith(("E  ", "Traceback (most")) for line in self.lines)


@dataclass
class PytestSession:
    has_header: bool = False
    has_summary: bool = False
    sections: list[Section] = field(default_factory=list)
    # What `--tb=line` prints in place of sections.
    untitled: list[str] = field(default_factory=list)
    totals: dict[str, int] | None = None
    seconds: float = 0.0
    gap: str | None = None
    running: str | None = None
    # What Python printed as it crashed, or as pytest-timeout ended it.
    last_words: list[str] | None = None
    # By node id, in the order of `-v`.
    _results: dict[str, str] = field(default_factory=dict)
    _reruns: Counter[str] = field(default_factory=Counter)
    _summary: list[tuple[str, str, list[str]]] = field(default_factory=list)
    _letters: Counter[str] = field(default_factory=Counter)
    _file: str | None = None
    _files_with_failures: set[str] = field(default_factory=set)
    _reached_the_end: bool = False

    @property
    def is_evident(self) -> bool:
        told = (
            self._summary or self._results or self._letters or any(one.is_traceback for one in self.sections)
        )
        return bool(self.has_header or told or self.totals is not None)

    @property
    def failures_so_far(self) -> int:
        return max(
            self._letters["F"] + self._letters["E"], sum(one.outcome != "rerun" for one in self.sections)
        )

    def note_result(self, node_id: str, status: str) -> None:
        if status == "RERUN":
            self._reruns[node_id] += 1
        elif self._results.get(node_id) not in _BAD:
            self._results[node_id] = status
        self.running = None

    def note_letters(self, file: str | None, letters: str, *, is_last: bool) -> None:
        self._file = file or self._file
        self._letters.update(letters)
        self._reached_the_end |= is_last
        if self._file and ("F" in letters or "E" in letters):
            self._files_with_failures.add(self._file)

    def summarise(self, status: str, rest: str) -> list[str] | None:
        """Gives the lines of its message, for any more that follow."""
        if status not in (*_BAD, "RERUN", *_NO_FAULT):
            return None
        node_id, message = split_node_id(rest)
        self._summary.append((status, node_id, [message]))
        return self._summary[-1][2]

    def result(self) -> LoggedRun:
        # `-qq` prints no totals.
        is_whole = self.totals is not None or (
            self._reached_the_end and self.has_summary and not self.has_header
        )
        failures = self._failures()
        if not is_whole and (crash := self._crash()):
            failures.setdefault(crash[0], []).append(crash[1])
        attempts = self._failed_attempts(failures.keys(), is_whole)
        passed = (node_id for status, node_id, _ in self._summary if status in _NO_FAULT)
        cases = []
        for node_id in dict.fromkeys([*self._results, *failures, *attempts, *passed]):
            if node_id in failures:
                outcome = Outcome(failures=tuple(failures[node_id]), before_any_test=_is_module(node_id))
            elif self._results.get(node_id) in ("SKIPPED", "XFAIL"):
                outcome = SKIPPED
            else:
                outcome = Outcome(failed_attempts=attempts[node_id]) if node_id in attempts else PASSED
            cases.append(LoggedCase(*_report_name(node_id), outcome))
        gap = self.gap or (None if is_whole else cut_off("pytest", self.running or self._file_being_run))
        if not gap and (bare := sum(map(_is_cut_short, failures.values()))):
            gap = f"has no traceback for {bare:,} of its failures; run pytest without `--tb=no`."
        return LoggedRun("pytest", cases, *self._counts(failures), self.seconds, gap)

    @property
    def _file_being_run(self) -> str | None:
        return None if self._reached_the_end or self.sections else self._file

    def _counts(self, failures: dict[str, list[str]]) -> tuple[int, int, int]:
        if self.totals is None:
            passed, failed, skipped = (sum(self._letters[one] for one in kind) for kind in (".X", "FE", "sx"))
        else:
            kinds = (("passed", "xpassed"), ("failed", "error"), ("skipped", "xfailed"))
            passed, failed, skipped = (sum(self.totals.get(one, 0) for one in kind) for kind in kinds)
        # pytest counts each subtest and each phase that fails.
        told = max(sum(map(len, failures.values())), sum(status in _BAD for status, _, _ in self._summary))
        failed = len(failures) + max(0, failed - told)
        return passed + failed + skipped, failed, skipped

    def _failures(self) -> dict[str, list[str]]:
        """Each failed test's texts. Errors in fixtures come last, as they may only follow from a failure."""
        summarised = [one for one in self._summary if one[0] in _BAD]
        failed = [node_id for status, node_id, _ in summarised if status != "ERROR"]
        errors = [node_id for status, node_id, _ in summarised if status == "ERROR"]
        in_order = [node_id for node_id, status in self._results.items() if status in _BAD]
        texts = self._sections_of("failed", failed or in_order)
        if not texts and len(brief := _one_line_tracebacks(self.untitled)) == len(failed):
            texts = list(zip(failed, brief, strict=True))
        found: dict[str, list[str]] = {}
        for node_id, text in (*texts, *self._sections_of("error", errors or in_order)):
            found.setdefault(node_id, []).append(text)
        for _, node_id, lines in summarised:
            found.setdefault(node_id, [_message(lines)])
        return found | {node_id: [""] for node_id in in_order if node_id not in found}

    def _sections_of(self, outcome: str, node_ids: list[str]) -> list[tuple[str, str]]:
        """Two files may have a test of one name. Sections and the summary are in the same order."""
        by_title: dict[str, deque[str]] = defaultdict(deque)
        for node_id in node_ids:
            by_title[_title_of(node_id)].append(node_id)
        found = []
        for section in (one for one in self.sections if one.outcome == outcome and one.is_traceback):
            text, title = _traceback(section.lines), _PHASE.sub("", section.title, count=1)
            name = without_group(named[0] if (named := _NAME_IN_TITLE.match(title)) else title)
            if title.startswith(_COLLECTING):
                node_id = title.removeprefix(_COLLECTING)
            elif crash := _WORKER_CRASH.search(text):
                node_id = split_node_id(crash[1])[0]
            elif waiting := by_title[name]:
                node_id = waiting.popleft() if len(waiting) > 1 else waiting[0]
            elif text:
                node_id = self._guess_node_id(name, section.lines)
            else:
                continue
            found.append((node_id, text))
        return found

    def _guess_node_id(self, title: str, lines: list[str]) -> str:
        """With no summary. An inherited test's traceback begins in another file than its own."""
        stem, bracket, parameters = title.partition("[")
        name = stem.replace(".", "::") + bracket + parameters
        frames = read_frames(lines)
        files = [frame.file for frame in frames if frame.in_test_file and frame.file_name != "conftest.py"]
        known = self._files_with_failures
        ends = (file.split("/", depth)[-1] for file in files for depth in range(min(file.count("/"), 20) + 1))
        relative = (file for file in files[:1] if not _OUTSIDE.match(file))
        only = known if len(known) == 1 else ()
        file = next(chain(only, filter(known.__contains__, ends), relative), "")
        return f"{file}::{name}"

    def _failed_attempts(self, failed: Collection[str], is_whole: bool) -> dict[str, tuple[str, ...]]:
        """Of the tests that are known to have passed in the end."""
        counts = self._reruns | Counter(node_id for status, node_id, _ in self._summary if status == "RERUN")
        texts = dict(
            reversed(self._sections_of("rerun", list(dict.fromkeys([*counts, *failed, *self._results]))))
        )
        return {
            node_id: (texts.get(node_id, ""),) * max(1, counts[node_id])
            for node_id in (*counts, *texts)
            if node_id not in failed
            if is_whole or self._results.get(node_id) == "PASSED"
        }

    def _crash(self) -> tuple[str, str] | None:
        if not self.last_words:
            return None
        text = "\n".join(self.last_words)
        text = f"Failed: Timeout\n{OUTPUT_HEADING}\n{text}" if text.startswith("+") else text
        if self.running:
            return self.running, text
        frame = next(filter(None, map(_TEST_FRAME.match, self.last_words)), None)
        return (f"::{frame[2]}", text) if frame else None


def split_node_id(text: str) -> tuple[str, str]:
    """From the message after it. A parameter may hold the dash that parts them."""
    path, colons, rest = text.partition("::")
    if colons and " - " not in path and (found := _AFTER_PATH.match(rest)):
        return f"{path}::{without_group(found[1])}", found[2] or ""
    node_id, _, message = text.partition(" - ")
    return node_id.strip(), message


def _is_module(node_id: str) -> bool:
    return "::" not in node_id


def _title_of(node_id: str) -> str:
    stem, bracket, parameters = node_id.partition("::")[2].partition("[")
    return stem.replace("::", ".") + bracket + parameters


def _report_name(node_id: str) -> Key:
    """As pytest's JUnit report has it. With no file, the end of a node id is all that is known."""
    if node_id.startswith("::"):
        return "", node_id[2:]
    stem, bracket, parameters = node_id.partition("[")
    path, *names = stem.split("::")
    names.insert(0, re.sub(r"[/\\]", ".", path.removesuffix(".py")).lstrip("."))
    return ".".join(names[:-1]), names[-1] + bracket + parameters


def _traceback(lines: list[str]) -> str:
    text = _WORKER_LINE.sub("", "\n".join(lines), count=1)
    return _CAPTURED.sub(f"\n{OUTPUT_HEADING}", f"\n{text}", count=1).strip("\n").rstrip()


def _message(lines: list[str]) -> str:
    """pytest cuts it to the terminal's width, and half a number would be a wrong one."""
    text = "\n".join(lines).strip()
    return re.sub(r"[-+\d.e]*\.\.\.$", "…", text) if text.endswith("...") and "\n" not in text else text


def _is_cut_short(texts: list[str]) -> bool:
    return all(not text or (text.endswith("…") and "\n" not in text) for text in texts)


def _one_line_tracebacks(lines: list[str]) -> list[str]:
    """Each is "file:line: message". Since pytest 8 the whole message comes first, marked with E."""
    is_marked = any(line.startswith("E  ") for line in lines)
    texts: list[list[str]] = []
    has_place = True
    for line in lines:
        is_place = bool(_ONE_LINE.match(line))
        if (has_place and line.startswith("E  ")) if is_marked else is_place:
            texts.append([])
            has_place = False
        if texts and not (is_marked and (has_place or is_place)):
            texts[-1].append(_ONE_LINE.sub("", line, count=1) if is_place else line)
        has_place |= is_place
    return [_traceback(text) for text in texts]
