"""An investigation in the terminal: its progress, then its answer and evidence."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from analyzers.investigations import Investigation
from bot.render.terminal.answer import show_answer, show_evidence
from bot.render.terminal.console import err, plain
from bot.views.investigation import answer_from_investigation


@contextmanager
def progress(test: str) -> Iterator[Callable[[str], None]]:
    if not sys.stderr.isatty():
        yield lambda stage: err.print(plain(f"{test}: {stage}"), soft_wrap=True)
        return
    with err.status(plain(test)) as status:
        yield lambda stage: status.update(plain(f"{test}: {stage}"))


def show(result: Investigation) -> None:
    answer = answer_from_investigation(result)
    show_answer(answer)
    show_evidence(answer)
