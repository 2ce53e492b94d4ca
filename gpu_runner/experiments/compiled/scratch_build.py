"""One scratch copy of the project, which is edited and built again for each experiment."""

import re
import stat
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from analyzers.fixes.languages import language_of
from analyzers.fixes.patches import Texts
from gpu_runner.experiments.executor import TrialExecutor
from gpu_runner.experiments.ignored import Ignored
from gpu_runner.experiments.project import Project
from gpu_runner.experiments.rebuilding import has_compiled, rebuild, run_build
from gpu_runner.experiments.scratch import Scratch, inside, scratch_copy
from gpu_runner.trials.subject import Subject

MOST_FILES = 20_000
_VENDORED = re.compile(
    r"(?i)(?:^|/)(?:third_?party|3rd_?party|vendor|extern(?:al)?|_?deps|g(?:oogle)?(?:test|mock)|catch2?"
    r"|doctest|boost|eigen)(?:/|\.h)"
)


def is_vendored(path: str) -> bool:
    """Other people's code, which no experiment edits."""
    return bool(_VENDORED.search(path))


class ScratchBuild:
    def __init__(
        self, executor: TrialExecutor, subject: Subject, project: Project, build: str | None, stack: ExitStack
    ) -> None:
        """`subject` is the test in the working tree. The copy lasts as long as `stack`."""
        self.executor = executor
        self.subject = subject
        self.project = project
        self.build = build
        self._stack = stack
        self._copy: tuple[Scratch, Subject] | None = None
        self._edits: Texts | None = None
        # Why the latest build failed, as a clause.
        self.obstacle: str | None = None

    @cached_property
    def paths(self) -> list[str]:
        """The sources in C++, Java and Scala that git does not ignore."""
        root, found = self.project.root.resolve(), list[str]()
        pending = [(root, Ignored.at(root))]
        while pending and len(found) < MOST_FILES:
            folder, ignored = pending.pop()
            for path in _entries(folder):
                is_folder = stat.S_ISDIR(path.lstat().st_mode)
                if path.name.startswith(".") or ignored.covers(path, is_folder):
                    continue
                if is_folder and not (path / "pyvenv.cfg").exists():
                    pending.append((path, ignored.within(path)))
                elif language_of(path.name):
                    found.append(self.project.path_of(str(path)))
        return sorted(found)

    def find(self, file: str) -> str | None:
        """From a name in a failure, which is as the compiler saw it, or for the JVM has no folder at all."""
        parts = file.replace("\\", "/").split("/")

        def rank(path: str) -> tuple[int, int, bool]:
            own = path.split("/")
            shared = sum(own[-count:] == parts[-count:] for count in range(1, len(own) + 1))
            # A JVM test's package names its folders.
            in_package = len(set(own[:-1]) & set(re.split(r"\W", self.subject.test)))
            return shared, in_package, not path.startswith("..")

        ranked = sorted((rank(path), path) for path in self.paths if path.rpartition("/")[2] == parts[-1])
        is_clear = ranked and not (len(ranked) > 1 and ranked[-1][0] == ranked[-2][0])
        return ranked[-1][1] if is_clear else None

    @property
    def has_compiled(self) -> bool:
        return self._copy is not None and has_compiled(self._copy[0])

    def built_with(self, edits: Texts) -> Subject | None:
        """The test with these files changed and no others. It lasts until the next call."""
        assert self.build
        if self._copy is None:
            copy = self._stack.enter_context(scratch_copy(self.subject, self.project.root, {}, True))
            self._copy = copy, rebuild(self.executor, copy, "", None)[0]
        copy, subject = self._copy
        if edits != self._edits:
            earlier, self._edits = self._edits or {}, dict(edits)
            texts = {**self.project.read(earlier), **edits}
            changed = {path: text for path, text in texts.items() if text != earlier.get(path)}
            if all(_write(copy, path, text) for path, text in changed.items()):
                self.obstacle = run_build(self.executor, subject, copy, self.build)
            else:
                self.obstacle = "the test's source could not be changed in a copy"
        return None if self.obstacle else subject


def _entries(folder: Path) -> list[Path]:
    try:
        return list(folder.iterdir())
    except OSError:
        return []


def _write(copy: Scratch, path: str, text: str) -> bool:
    """A build may have put a link in the file's place, or in its folder's."""
    target = copy.subject.cwd / path
    folder = inside(copy.root, target.parent)
    if folder is None:
        return False
    try:
        (folder / target.name).unlink(missing_ok=True)
        with open(folder / target.name, "xb") as file:
            file.write(text.encode())
    except OSError:
        return False
    return True
