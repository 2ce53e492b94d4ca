"""One run of a test program, as its output tells it."""

from dataclasses import dataclass
from typing import Protocol

from analyzers.reports.cases import Outcome

PASSED, SKIPPED = Outcome(), Outcome(skipped=True)
INTERRUPTED = "is from a run that was interrupted; run the tests again."


@dataclass(frozen=True, slots=True)
class LoggedCase:
    # As the runner's JUnit report would name it.
    classname: str
    name: str
    outcome: Outcome = PASSED


@dataclass(frozen=True)
class LoggedRun:
    runner: str
    # In the order in which they ran, where the log shows that. Many logs name no passed test.
    cases: list[LoggedCase]
    # The runner's own totals, as far as it printed them.
    tests: int = 0
    failed: int = 0
    skipped: int = 0
    seconds: float = 0.0
    # The rest of a sentence that starts with the log's name, where the run is not whole.
    gap: str | None = None


class RunReader(Protocol):
    """Is given each line, and collects the runs of one runner."""

    runs: list[LoggedRun]

    @property
    def is_quoting(self) -> bool:
        """Whether it is inside a failure's text, which may hold another runner's output."""

    def read(self, line: str) -> None: ...

    def end(self) -> None:
        """The output is over, whether or not the run is."""


def cut_off(runner: str, running: str | None) -> str:
    during = f", during {running[:200]}" if running else ""
    return f"ends before {runner} finished{during}; check whether the job crashed or ran out of time."
