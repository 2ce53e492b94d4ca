"""What goes to a node and what comes back, both as validated JSON."""

from pathlib import Path

from pydantic import Field

from analyzers.reruns import RerunResult
from gpu_runner.protocol import Message
from gpu_runner.sandbox.launcher import Isolation


class SentSubject(Message):
    """A Subject, less its launcher, with paths as the sender has them."""

    test: str
    cwd: Path
    python: str
    pytest_args: tuple[str, ...]
    command: str | None
    seed_env: tuple[str, ...]
    seed_hook: str | None
    unpin: bool
    timeout: float
    env: dict[str, str]


class Sandbox(Message):
    """How a runner would start the job's processes. It names variables, and the node supplies the values."""

    isolation: Isolation
    # The runner's --python, which a job's environment is layered over.
    python: Path


class Order(Message):
    test: SentSubject
    # The folder that the bundle holds.
    root: Path
    # None for a person's own code, which runs as it would in their terminal.
    sandbox: Sandbox | None
    jobs: int
    first_seed: int = 0
    count: int = 0
    # By the wall clock, since a task may wait in Ray's queue for any length of time.
    deadline: float | None = None
    # Replay the first seed's CUDA fault too.
    replay: bool = False


class Answer(Message):
    result: RerunResult | None = None
    # Until the first verdict: imports and wider fixtures, which every range pays for again.
    start_up_seconds: float = 0.0
    # Why this node cannot take part, as the end of a sentence that begins with its name.
    unfit: str | None = Field(default=None, max_length=2000)
    # Why the test could not be run, which is no fault of the node's.
    error: str | None = None
