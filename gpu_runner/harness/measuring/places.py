"""Whose code a file holds: the test's, the project's, another package's or an array library's."""

from __future__ import annotations

import os
import re
import sys
from types import FrameType

from . import arrays

_TEST_FILE = re.compile(r"(^|[/_])(conftest|tests?|testing|test_?utils?)([/_]|\.py$)")
_INSTALLED = re.compile(r".*-packages/")
_HARNESS = os.path.dirname(os.path.dirname(__file__)) + os.sep
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
_RUNNERS = ("_pytest", "pytest", "pluggy", "hypothesis", "_hypothesis", "triton/")

Line = tuple[str, int]


class Places:
    def __init__(self, root: str, base: str) -> None:
        """`root` holds the project. The host knows its files by their paths from `base`."""
        self.root = os.path.realpath(root).rstrip(os.sep) + os.sep
        self.base = os.path.realpath(base)
        self.test_file = ""
        # A doctest's examples, by the file names that they are compiled under.
        self.examples: dict[str, Line] = {}
        self._kinds: dict[str, str] = {}
        self._names: dict[str, str] = {}

    def kind(self, file: str) -> str:
        """`test`, `code`, `library` for an array library's, or `runner` for pytest, Triton and such."""
        if file not in self._kinds:
            self._kinds[file] = self._classify(file)
        return self._kinds[file]

    def name(self, file: str) -> str:
        """The host's name for a file of the project; empty for any other."""
        if file in self.examples:
            return self.examples[file][0]
        if file not in self._names:
            real = os.path.realpath(file)
            is_inside = real.startswith(self.root) and "-packages" not in real[len(self.root) :]
            is_own = file == self.test_file or (is_inside and self.kind(file) in ("test", "code"))
            self._names[file] = os.path.relpath(real, self.base) if is_own else ""
        return self._names[file]

    def label(self, file: str) -> str:
        """A short name for any file."""
        return self.name(file) or _INSTALLED.sub("", file)

    def caller(self) -> FrameType | None:
        """The nearest frame of the test or of the code under test."""
        frame: FrameType | None = sys._getframe(1)
        while frame and self.kind(frame.f_code.co_filename) not in ("test", "code"):
            frame = frame.f_back
        return frame

    def line(self, frame: FrameType) -> Line:
        file = frame.f_code.co_filename
        return self.examples.get(file) or (self.label(file), frame.f_lineno)

    def _classify(self, file: str) -> str:
        if file == self.test_file or file in self.examples:
            return "test"
        real, installed = os.path.realpath(file), _INSTALLED.match(file)
        if not file.endswith(".py") or file.startswith(_HARNESS):
            return "runner"
        if not installed:
            if file.startswith(_STANDARD_LIBRARY):
                return "runner"
            path = real[len(self.root) :] if real.startswith(self.root) else os.path.basename(real)
            return "test" if _TEST_FILE.search(path) else "code"
        path = file[installed.end() :]
        if path.startswith(_RUNNERS):
            return "runner"
        if any(path.partition("/")[0] in adapter.packages for adapter in arrays.ADAPTERS.values()):
            return "library"
        return "test" if _TEST_FILE.search(path) else "code"
