"""Reads a doctest's checks: the numbers that an example prints, or the comparison that prints True."""

from __future__ import annotations

import ast
import contextlib
import re
import sys
from typing import Any

from . import bounds
from .patching import Patches
from .recorder import Recorder
from .rewriting import rewrite

_NUMBER = re.compile(r"(?<![\w.])-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
_TRUE = re.compile(r"(np\.|tensor\(|Array\()?True\b")
_PRINTED = bounds.Api(bounds.exact, predicate="doctest")


def watch_doctest(item: Any, recorder: Recorder, patches: Patches) -> None:
    test, checker, places = item.dtest, item.runner._checker, recorder.places
    check_output, lines = checker.check_output, {}
    for number, example in enumerate(test.examples):
        lines[id(example)] = places.label(str(item.path)), (test.lineno or 0) + example.lineno + 1
        places.examples[f"<doctest {test.name}[{number}]>"] = lines[id(example)]
        if _TRUE.match(example.want):
            with contextlib.suppress(SyntaxError):
                patches.set(example, "source", _rewritten(example.source, lines[id(example)][0]))

    def watched(want: str, got: str, flags: int) -> Any:
        line = lines.get(id(sys._getframe(1).f_locals.get("example")))
        numbers = tuple([_number(text) for text in _NUMBER.findall(side)] for side in (got, want))
        if not (line and numbers[1]):
            return check_output(want, got, flags)
        site = ((*line, item.name),)
        return recorder.call(
            "doctest", _PRINTED, lambda *_: check_output(want, got, flags), numbers, {}, site
        )

    patches.set(checker, "check_output", watched)


def _rewritten(expression: str, file: str) -> str:
    """As it would be in an `assert`."""
    function: Any = ast.parse(f"def test():\n assert (\n{expression})").body[0]
    [check] = function.body
    rewrite(function, file, "test", "checks")
    return ast.unparse(ast.fix_missing_locations(check.test)) + "\n"


def _number(text: str) -> float:
    return int(text) if text.lstrip("-").isdigit() else float(text)
