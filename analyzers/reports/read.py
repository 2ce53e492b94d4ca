"""Reads every report in the given files, folders and zips. One broken file never hides the others."""

import io
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import partial
from typing import IO

from analyzers.errors import InputError
from analyzers.reports import archives
from analyzers.reports.cascades import mark_broken_environment
from analyzers.reports.cases import tidy
from analyzers.reports.decoding import HEAD_BYTES, decode_head, too_large
from analyzers.reports.limits import (
    MAX_EXCERPT,
    MAX_FILE_BYTES,
    MAX_MEMBERS,
    MAX_ZIP_DEPTH,
    Budget,
    OverBudget,
    Unreadable,
)
from analyzers.reports.report import read_report
from analyzers.reports.stream import refuse_if_dense
from analyzers.triage import Triage

_Opener = Callable[[], AbstractContextManager[IO[bytes]]]

_COMMIT_FILE = re.compile(r"(?i)(?:(?:github|git|merge|commit)[_-]?)*(?:sha|commit|hash|revision)(?:\.txt)?")
_COMMIT = re.compile(r"(?:\w{1,20} ?[=:] ?)?([0-9a-fA-F]{40}|[0-9a-fA-F]{64})")
_ROOT = re.compile(r"<(?![?!])([\w:.-]{1,100})[\s/>]")
_SUITE = re.compile(r"<(?:\w{1,40}:)?testsuite")
_SKIPPED_FOLDERS = ("node_modules", "site-packages", "__pycache__", "__MACOSX", ".git", ".tox", ".venv")


def triage_paths(paths: Iterable[str | os.PathLike[str]], excerpt: int = MAX_EXCERPT) -> Triage:
    """Each path is a JUnit file, a folder or a zip. Raises InputError when nothing is readable."""
    seen: set[str] = set()
    inputs = [_Input(os.fspath(path), excerpt) for path in paths]
    for given in inputs:
        given.read_path(seen)
    return _outcome(inputs)


def triage_blobs(blobs: Iterable[tuple[str, bytes]]) -> Triage:
    """Each blob is a name, and XML or a zip. Raises InputError when nothing is readable."""
    inputs = []
    for name, data in blobs:
        inputs.append(_Input(name))
        inputs[-1].read_blob(data)
    return _outcome(inputs)


def _outcome(inputs: list["_Input"]) -> Triage:
    problems = tuple(problem for given in inputs for problem in given.problems)
    # Each input is judged first, since one job's machine may be broken while the others are well.
    jobs = [mark_broken_environment(Triage.combined(given.reports)) for given in inputs if given.reports]
    if not jobs:
        first = problems[0] if problems else _no_report(inputs[0].name if inputs else "The input")
        more = f" (and {len(problems) - 1:,} more could not be read)." if len(problems) > 1 else "."
        raise InputError(first.removesuffix(".") + more)
    triage = mark_broken_environment(Triage.combined(jobs)) if len(jobs) > 1 else jobs[0]
    commit = next((given.commit for given in inputs if given.commit), None)
    stated = {"GITHUB_SHA": commit} if commit else {}
    return replace(triage, unreadable=problems, properties=stated | triage.properties)


class _Input:
    """One thing that the user named, and all that is inside it."""

    def __init__(self, name: str, excerpt: int = MAX_EXCERPT) -> None:
        self.name = name
        self.budget = Budget(excerpt=excerpt)
        self.reports: list[Triage] = []
        self.problems: list[str] = []
        self.commit: str | None = None
        self.repeats_another = False

    def read_blob(self, data: bytes) -> None:
        with self._as_a_whole():
            self._read(self.name, partial(io.BytesIO, data), len(data), named=True)

    def read_path(self, seen: set[str]) -> None:
        is_folder = os.path.isdir(self.name)
        with self._as_a_whole():
            for path in _files_under(self.name) if is_folder else [self.name]:
                if (real := os.path.realpath(path)) in seen:
                    self.repeats_another = True
                    continue
                seen.add(real)
                size = os.path.getsize(path) if os.path.isfile(path) else 0
                self._read(path, partial(_open_binary, path), size, named=not is_folder)

    @contextmanager
    def _as_a_whole(self) -> Iterator[None]:
        try:
            yield
        except OverBudget as error:
            self.reports, self.problems = [], [f"{tidy(self.name)} {error}"]
        if not (self.reports or self.problems or self.commit or self.repeats_another):
            self.problems.append(_no_report(self.name))

    def _read(self, source: str, open_: _Opener, size: int, *, named: bool = False, depth: int = 0) -> None:
        """Files that the user did not name may be logs, pages or coverage data, and are passed over."""
        expected = named or archives.is_named_report(source)
        try:
            with open_() as file:
                head = file.read(HEAD_BYTES if expected else 2048)
                if expected and head.startswith(archives.ZIP_MAGIC):
                    self._read_zip(source, head, file, size, depth)
                elif self._is_report(source, decode_head(head), named):
                    if size > MAX_FILE_BYTES:
                        raise too_large()
                    if depth and not expected:
                        archives.spend_unzipped(self.budget, size)
                    expected = True
                    refuse_if_dense(head, file, size, self.budget)
                    self.reports.append(
                        mark_broken_environment(read_report(tidy(source), head, file, self.budget))
                    )
        except OverBudget:
            raise
        except (Unreadable, OSError) as error:
            if expected:
                self.problems.append(f"{tidy(source)} {_reason(error)}")

    def _is_report(self, source: str, head: str, named: bool) -> bool:
        text = head.strip()
        if _COMMIT_FILE.fullmatch(re.split(r"[/\\]", source)[-1]) and (commit := _COMMIT.fullmatch(text)):
            self.commit = self.commit or commit[1].lower()
            return False
        if not (named or archives.is_named_report(source)):
            return text.startswith("<") and bool(_SUITE.search(text)) and "<html" not in text.lower()
        if not text and len(head) < HEAD_BYTES // 4:
            raise Unreadable("is empty; check that the tests ran and finished writing it.")
        if text and not text.startswith("<"):
            raise Unreadable("is neither XML nor a zip; make a JUnit report with `pytest --junitxml=FILE`.")
        root = _ROOT.search(text)
        return named or not root or root[1].startswith("testsuite") or bool(_SUITE.search(text))

    def _read_zip(self, source: str, head: bytes, file: IO[bytes], size: int, depth: int) -> None:
        if depth >= MAX_ZIP_DEPTH:
            raise Unreadable(f"is a zip nested over the limit of {MAX_ZIP_DEPTH} deep; unpack it first.")
        if depth or not file.seekable():
            # Seeking in a compressed member inflates it again from the start.
            file = _in_memory(head, file, size)
        with archives.open_archive(file, self.budget) as archive:
            for member in archives.members(archive):
                open_member = partial(archives.open_member, archive, member)
                self._read(f"{source}/{member.filename}", open_member, member.file_size, depth=depth + 1)


def _open_binary(path: str) -> IO[bytes]:
    return open(path, "rb")


def _in_memory(head: bytes, rest: IO[bytes], size: int) -> IO[bytes]:
    copy = io.BytesIO()
    chunk = head
    while chunk:
        copy.write(chunk)
        if max(size, copy.tell()) > MAX_FILE_BYTES:
            raise too_large()
        chunk = rest.read(HEAD_BYTES)
    return copy


def _files_under(folder: str) -> list[str]:
    found: list[str] = []
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if name not in _SKIPPED_FOLDERS)
        paths = (os.path.join(parent, name) for name in sorted(names) if _may_matter(name))
        found += filter(os.path.isfile, paths)
        if len(found) > MAX_MEMBERS:
            raise archives.too_many_members()
    return found


def _may_matter(name: str) -> bool:
    is_report = archives.is_named_report(name) or name.endswith((".junit", ".xunit"))
    return (is_report or bool(_COMMIT_FILE.fullmatch(name))) and not archives.is_metadata(name)


def _no_report(name: str) -> str:
    return f"{tidy(name)} holds no JUnit report; make one with `pytest --junitxml=FILE`."


def _reason(error: Exception) -> str:
    if isinstance(error, FileNotFoundError):
        return "does not exist; name a JUnit file, a folder or a zip."
    if isinstance(error, OSError):
        return f"cannot be read ({error.strerror or 'input error'}); check the file and its permissions."
    return str(error)
