"""Libraries that a test imports as it runs would load again in every fork, so the parent loads them."""

from __future__ import annotations

import contextlib
import importlib
import os
import sys
import warnings
from collections.abc import Iterator

from .loaded import file_of, is_installed


class Preloader:
    def __init__(self, scratch: str, test_module: str) -> None:
        self.notes = os.path.join(scratch, "imported")
        # What its own modules do as they load may be what the test checks.
        self.tested_package = test_module.partition(".")[0]

    @contextlib.contextmanager
    def noting(self) -> Iterator[None]:
        """In a fork."""
        before = set(sys.modules)
        yield
        names = [
            name
            for name, module in list(sys.modules.items())
            if name not in before
            and name.partition(".")[0] != self.tested_package
            and is_installed(file_of(module))
        ]
        if names:
            with contextlib.suppress(OSError), open(self.notes, "w", encoding="utf-8") as notes:
                notes.write(" ".join(names))

    def load(self) -> None:
        try:
            with open(self.notes, encoding="utf-8") as notes:
                names = notes.read().split()
            os.remove(self.notes)
        except OSError:
            return
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            for name in names:
                with contextlib.suppress(Exception):
                    importlib.import_module(name)
