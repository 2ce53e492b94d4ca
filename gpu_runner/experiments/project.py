"""Where the tested code's files are. A test inside an installed package has that package for its project."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from analyzers.fixes.patches import Texts
from gpu_runner.experiments.scratch import inside, is_installed, read_sources
from gpu_runner.trials.subject import DirectLauncher, Subject


@dataclass(frozen=True)
class Project:
    root: Path
    # Paths in evidence and in patches start from here.
    base: Path
    is_installed: bool = False

    def read(self, paths: Iterable[str]) -> dict[str, str]:
        return read_sources(self.root, self.base, sorted(paths))

    def path_of(self, file: str) -> str:
        return os.path.relpath(file, self.base.resolve())

    def overlay(self, texts: Texts) -> dict[str, str]:
        return {str(self.base.resolve() / path): text for path, text in texts.items()}


def project_of(subject: Subject, root: Path, origins: Mapping[str, str]) -> Project:
    package = Path(origins.get(subject.test.partition("::")[0].partition(".")[0], ""))
    # In a sandbox the path would be the tested code's word, and the host must not follow it.
    is_local = isinstance(subject.launcher, DirectLauncher) and "--pyargs" in subject.pytest_args
    if is_local and package.name == "__init__.py" and (is_installed(package) or not inside(root, package)):
        return Project(package.parent, package.parents[1], is_installed=True)
    return Project(root, subject.cwd)
