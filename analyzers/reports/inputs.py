"""One file, folder or archive: finds the reports in it, and notes each that cannot be read."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import IO

from analyzers.reports import archives, stream
from analyzers.reports.archives import Member
from analyzers.reports.cascades import mark_broken_environment
from analyzers.reports.cases import tidy
from analyzers.reports.decoding import HEAD_BYTES, decode_head, utf8_chunks
from analyzers.reports.limits import (
    MAX_FILE_BYTES,
    MAX_MEMBERS,
    MAX_ZIP_DEPTH,
    Budget,
    OverBudget,
    Unreadable,
    too_large,
    too_many_members,
)
from analyzers.reports.logs.read import read_log
from analyzers.reports.tally import Tally
from analyzers.triage import Triage

STANDARD_INPUT = "-"

_REPORT_SUFFIXES = (".xml", ".xml.gz", ".zip")
_ALSO_REPORTS = (".junit", ".xunit")
# Read only where there is no report: beside one, these are mostly its duplicate, or a build.
_TAR_SUFFIXES = (".tar", ".tar.gz", ".tgz")
_LOG_SUFFIXES = (".log", ".txt", ".out", ".log.gz", ".txt.gz")
# GitHub's zip of a run's logs has each job's whole log, and its steps again in a folder.
_WHOLE_JOB = re.compile(r"\d{1,4}_([^/]+)\.txt")
_COMMIT_FILE = re.compile(r"(?i)(?:(?:github|git|merge|commit)[_-]?)*(?:sha|commit|hash|revision)(?:\.txt)?")
_COMMIT = re.compile(r"(?:\w{1,20} ?[=:] ?)?([0-9a-fA-F]{40}|[0-9a-fA-F]{64})")
_XML = re.compile(r"<[?!]|<[\w:.-]{1,100}(?:[\s/>]|$)")
_ROOT = re.compile(r"<(?![?!])([\w:.-]{1,100})[\s/>]")
_SUITE = re.compile(r"<(?:\w{1,40}:)?testsuite")
_SKIPPED_FOLDERS = ("node_modules", "site-packages", "__pycache__", "__MACOSX", ".git", ".tox", ".venv")


@dataclass(frozen=True)
class _Place:
    source: str
    # Files that the user did not name may be pages or coverage data, and are passed over.
    named: bool = False
    depth: int = 0
    gunzipped: bool = False

    @property
    def must_be_read(self) -> bool:
        return self.named or self.source.lower().endswith(_REPORT_SUFFIXES + _TAR_SUFFIXES)


class Input:
    def __init__(self, name: str, budget: Budget, *, logs: bool = False, fragments: bool = True) -> None:
        """`fragments` keeps the failures in a report that is cut off or damaged."""
        self.name, self.budget = name, budget
        self.reports: list[Triage] = []
        self.problems: list[str] = []
        self.commit: str | None = None
        self.repeats_another = False
        self._reads_logs, self._keeps_fragments = logs, fragments
        self._has_members = self._second_look = False

    @property
    def is_empty(self) -> bool:
        return not (self.reports or self.problems or self.commit or self.repeats_another)

    @property
    def needed_second_look(self) -> bool:
        """Whether it had no report, so that its tars and logs were opened."""
        return self._second_look

    def read_file(self, file: IO[bytes]) -> None:
        """From a file that can seek."""
        member = Member(self.name, file.seek(0, os.SEEK_END), lambda: nullcontext(file))
        self._look(lambda: self._read(_Place(self.name, named=True), member))

    def read_path(self, seen: set[str]) -> None:
        if os.path.isdir(self.name) and self.name != STANDARD_INPUT:
            self._look(partial(self._read_folder, seen))
        elif self._is_new(self.name, seen):
            self._read_named_path()

    def _is_new(self, path: str, seen: set[str]) -> bool:
        if (real := os.path.realpath(path)) in seen:
            self.repeats_another |= not self._second_look
            return False
        seen.add(real)
        return True

    def _read_named_path(self) -> None:
        path = self.name
        if path == STANDARD_INPUT:
            self.name = "Standard input"
        try:
            with nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else open(path, "rb") as file:
                if path != STANDARD_INPUT and file.seekable():
                    self.read_file(file)
                    return
                with archives.spool() as copy:
                    archives.copy(file, copy)
                    self.read_file(copy)
        except (Unreadable, OSError) as error:
            self._note(self.name, _reason(error))

    def _read_folder(self, seen: set[str]) -> None:
        self._has_members = True
        for path in _files_under(self.name, self._may_matter):
            if self._is_new(path, seen):
                self._read(_Place(path), Member(path, os.path.getsize(path), partial(_open_binary, path)))

    def _look(self, read: Callable[[], None]) -> None:
        try:
            read()
            if self._has_members and not (self.reports or self.repeats_another):
                self._second_look = True
                read()
        except OverBudget as error:
            # Some passes and no failure, with the rest unread, would look like a green run.
            if not (self._keeps_fragments and any(one.failed or one.failures for one in self.reports)):
                self.reports = []
            self.problems.insert(0, f"{tidy(self.name)} {error}")

    def _note(self, source: str, problem: str) -> None:
        if (sentence := f"{tidy(source)} {problem}") not in self.problems[-100:]:
            self.problems.append(sentence)

    def _may_matter(self, name: str) -> bool:
        if self._second_look:
            return name.lower().endswith(_TAR_SUFFIXES + (_LOG_SUFFIXES if self._reads_logs else ()))
        return name.lower().endswith(_REPORT_SUFFIXES + _ALSO_REPORTS) or bool(_COMMIT_FILE.fullmatch(name))

    def _read(self, place: _Place, member: Member) -> None:
        try:
            with member.open() as file:
                file.seek(0)
                head = file.read(HEAD_BYTES if place.must_be_read or self._second_look else 2048)
                if head.startswith(archives.GZIP_MAGIC) and not place.gunzipped:
                    if place.must_be_read or self._second_look:
                        self._read_gzipped(place, file)
                elif place.must_be_read and archives.is_archive(head):
                    self._read_archive(place, head, file)
                elif self._may_be_log(place, head):
                    self._read_log(place, file, member.size)
                elif self._is_report(place, decode_head(head)):
                    self._spend_size(place, member.size)
                    place = replace(place, named=True)
                    self._read_report(place, head, file, member.size)
        except OverBudget:
            raise
        except (Unreadable, OSError) as error:
            if place.must_be_read:
                self._note(place.source, _reason(error))

    def _read_gzipped(self, place: _Place, file: IO[bytes]) -> None:
        with archives.spool() as plain:
            if not archives.gunzip(file, plain, self.budget):
                self._note(place.source, "is a damaged or cut-off gzip file; download or upload it again.")
            member = Member(place.source, plain.tell(), lambda: nullcontext(plain))
            self._read(replace(place, gunzipped=True), member)

    def _read_archive(self, place: _Place, head: bytes, file: IO[bytes]) -> None:
        if place.depth >= MAX_ZIP_DEPTH:
            raise Unreadable(f"is a zip nested over the limit of {MAX_ZIP_DEPTH} deep; unpack it first.")
        self._has_members = True
        with archives.spool() as copy:
            if place.depth and not place.gunzipped:
                # Seeking in a compressed member inflates it again from the start.
                file.seek(0)
                self.budget.unpack(archives.copy(file, copy))
                file = copy
            for member in self._worth_opening(place, archives.members(head, file, self.budget)):
                self._read(_Place(f"{place.source}/{member.name}", depth=place.depth + 1), member)

    def _worth_opening(self, archive: _Place, members: Iterator[Member]) -> Iterator[Member]:
        # A tar inside the input is first opened on the second look.
        is_new = not archive.named and archive.source.lower().endswith(_TAR_SUFFIXES)
        jobs: set[str] = set()
        for member in members:
            if not self._second_look:
                if not member.name.lower().endswith(_TAR_SUFFIXES):
                    yield member
            elif (is_new or self._may_matter(member.name)) and member.name.rpartition("/")[0] not in jobs:
                if whole := _WHOLE_JOB.fullmatch(member.name):
                    jobs.add(whole[1])
                yield member

    def _may_be_log(self, place: _Place, head: bytes) -> bool:
        if not self._reads_logs or _is_commit_file(place.source):
            return False
        if not (place.named or (self._second_look and place.source.lower().endswith(_LOG_SUFFIXES))):
            return False
        text = decode_head(head).lstrip()
        return bool(text) and not _XML.match(text)

    def _read_log(self, place: _Place, file: IO[bytes], size: int) -> None:
        if found := read_log(tidy(place.source), file, size, self.budget):
            self.reports.append(found)
            self.problems += found.unreadable
        elif place.named:
            raise Unreadable(
                "is neither XML nor a zip, nor a log with a run of pytest, unittest or GoogleTest in it; save"
                " their whole output, or make a JUnit report with `pytest --junitxml=FILE`."
            )

    def _is_report(self, place: _Place, head: str) -> bool:
        text = head.strip()
        if _is_commit_file(place.source) and (commit := _COMMIT.fullmatch(text)):
            self.commit = self.commit or commit[1].lower()
            return False
        if not place.must_be_read:
            return text.startswith("<") and bool(_SUITE.search(text)) and "<html" not in text.lower()
        if not text and len(head) < HEAD_BYTES // 4:
            raise Unreadable("is empty; check that the tests ran and finished writing it.")
        if text and not text.startswith("<"):
            raise Unreadable("is neither XML nor a zip; make a JUnit report with `pytest --junitxml=FILE`.")
        root = _ROOT.search(text)
        return place.named or not root or root[1].startswith("testsuite") or bool(_SUITE.search(text))

    def _spend_size(self, place: _Place, size: int) -> None:
        """A folder's files were never packed, and a gzipped one was counted as it was unpacked."""
        if (place.depth or place.named) and not place.gunzipped and size <= MAX_FILE_BYTES:
            self.budget.unpack(size)

    def _read_report(self, place: _Place, head: bytes, file: IO[bytes], size: int) -> None:
        if size > MAX_FILE_BYTES:
            raise too_large()
        stream.refuse_if_dense(head, file, size, self.budget)
        tally = Tally(tidy(place.source), self.budget)
        try:
            stream.parse(utf8_chunks(head, file), tally, self.budget)
        except Unreadable:
            # The failures before the damage are true. Passes alone would look like a green run.
            if self._keeps_fragments and (tally.failed or tally.failures):
                found = mark_broken_environment(tally.result())
                self.reports.append(replace(found, unfinished=(), fragments=1))
            raise
        self.reports.append(mark_broken_environment(tally.result()))


def _is_commit_file(source: str) -> bool:
    return bool(_COMMIT_FILE.fullmatch(re.split(r"[/\\]", source)[-1]))


def _open_binary(path: str) -> IO[bytes]:
    return open(path, "rb")


def files_to_send(folder: str, *, has_reports: bool) -> list[str]:
    """Those that a reader would open: the reports, or failing them the tars and logs."""
    others = () if has_reports else _TAR_SUFFIXES + _LOG_SUFFIXES
    return _files_under(
        folder, lambda name: name.lower().endswith((*_REPORT_SUFFIXES, *_ALSO_REPORTS, *others))
    )


def _files_under(folder: str, wanted: Callable[[str], bool]) -> list[str]:
    found: list[str] = []
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if name not in _SKIPPED_FOLDERS)
        chosen = (name for name in sorted(names) if wanted(name) and not archives.is_metadata(name))
        found += filter(os.path.isfile, (os.path.join(parent, name) for name in chosen))
        if len(found) > MAX_MEMBERS:
            raise too_many_members()
    return found


def _reason(error: Exception) -> str:
    if isinstance(error, FileNotFoundError):
        return "does not exist; name a JUnit file, a log, a folder or a zip."
    if isinstance(error, OSError):
        return f"cannot be read ({error.strerror or 'input error'}); check the file and its permissions."
    return str(error)
