"""Pins that may have been computed from the clock. Only a run on another day can show that they were."""

from __future__ import annotations

import functools
import re
import tokenize
from types import FrameType

from ..loaded import file_of, project_modules

_READS_CLOCK = re.compile(r"\b(?:today|now|utcnow|gmtime|localtime|strftime|time|time_ns)\(")


def is_literal(given: object, frame: FrameType | None) -> bool:
    """Whether one of the running functions spells the seed out."""
    while frame and not str(frame.f_globals.get("__name__")).startswith(("_pytest.", "importlib.")):
        if any(type(given) is type(constant) and given == constant for constant in frame.f_code.co_consts):
            return True
        frame = frame.f_back
    return False


@functools.cache
def project_reads_clock(test_file: str) -> bool:
    for file in (test_file, *map(file_of, project_modules())):
        try:
            with tokenize.open(file) as source:
                if _READS_CLOCK.search(source.read()):
                    return True
        except (OSError, SyntaxError, ValueError):
            continue
    return False
