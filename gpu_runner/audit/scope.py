"""From what a person names, or a branch changes, to pytest's arguments and the tests that they hold."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from analyzers.auditing.edited import Edits, holds_tests
from gpu_runner.experiments.scratch import read_sources
from gpu_runner.trials.locate import pytest_targets
from gpu_runner.trials.subject import Subject


class Scope:
    def __init__(
        self, subject: Subject, names: Sequence[str], changed: Mapping[str, str] | None, root: Path
    ) -> None:
        """`changed` maps a file's path to its text before the change."""
        self.targets = [target for name in names for target in pytest_targets(subject, name)]
        self._edits: dict[str, Edits] | None = None
        if changed is not None:
            texts = read_sources(root, subject.cwd, changed)
            self._edits = {
                path: Edits(changed[path], text)
                for path, text in texts.items()
                if path in changed and holds_tests(path, text)
            }
            # pytest would take a leading dash for an option.
            self.targets = self.targets or [f"./{path}" for path in sorted(self._edits)]

    @property
    def is_empty(self) -> bool:
        return self._edits == {}

    def holds(self, test: str) -> bool:
        if self._edits is None:
            return True
        edits = self._edits.get(test.partition("::")[0])
        return edits is not None and edits.cover(test)
