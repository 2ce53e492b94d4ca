"""Why a test could not be run at all."""

from analyzers.errors import InputError


class NoSuchTest(InputError):
    """Collection worked, and nothing in it has that name."""


class AmbiguousTest(NoSuchTest):
    """The name fits several tests."""


class CannotCollect(InputError):
    """The interpreter, pytest, a conftest or the test's module failed before any trial."""

    def __init__(self, message: str, log: str = "") -> None:
        super().__init__(message)
        # The end of what the process printed. It comes from tested code.
        self.log = log


class SkippedModule(CannotCollect):
    """The module skips itself as it loads."""


def not_found(test: str) -> NoSuchTest:
    return NoSuchTest(f"pytest finds no test {test}; `pytest --collect-only -q` lists the node ids.")
