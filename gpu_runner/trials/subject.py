"""What to run, and how its processes start."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

DEFAULT_TIMEOUT = 300.0
# The most that numpy takes for its global generator.
MAX_SEED = 2**32 - 1


@dataclass(frozen=True)
class Launch:
    """A tested process that is about to start."""

    argv: tuple[str, ...]
    cwd: Path
    # Only what the engine and the subject add. The launcher chooses the rest.
    env: Mapping[str, str]
    # Folders that the process needs at these same paths: the harness, and a scratch folder.
    readable: tuple[Path, ...] = ()
    writable: tuple[Path, ...] = ()


class Launcher(Protocol):
    def prepare(self, launch: Launch) -> tuple[list[str], dict[str, str]]:
        """The command line to execute, and its whole environment.

        The engine starts it in `launch.cwd` as the leader of a new process group, and ends it by killing
        that group. Results come back through inherited file descriptors, which a wrapper must keep open.
        """


@dataclass(frozen=True)
class DirectLauncher:
    """No sandbox: the process gets this one's environment."""

    def prepare(self, launch: Launch) -> tuple[list[str], dict[str, str]]:
        return list(launch.argv), {**os.environ, **launch.env}


@dataclass(frozen=True)
class Subject:
    """One test and all that decides its verdict, the seed aside. Vary it with `dataclasses.replace`."""

    # A pytest node id from `cwd`; with `command`, whatever fills in `{test}`.
    test: str
    cwd: Path
    python: str = sys.executable
    pytest_args: tuple[str, ...] = ()
    # Run once a trial in place of pytest.
    command: str | None = None
    # Variables that hold the trial's seed, and a `module:function` that is called with it.
    seed_env: tuple[str, ...] = ()
    seed_hook: str | None = None
    unpin: bool = False
    # Seconds for one trial.
    timeout: float = DEFAULT_TIMEOUT
    env: Mapping[str, str] = field(default_factory=dict)
    launcher: Launcher = DirectLauncher()
    # A file's absolute path, to the text that Python loads in its place.
    overlay: Mapping[str, str] = field(default_factory=dict)
    # Give each trial a process in which no other has run.
    isolate: bool = False
