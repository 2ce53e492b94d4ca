"""A log's bytes as plain lines, without the colours and margins that CI systems add."""

import io
import re
from collections.abc import Iterator
from typing import IO

from analyzers.failures.text import MAX_LINE, MAX_TEXT, clean, clip

# What is left of a longer line is dropped.
_LONGEST_READ = 16 * MAX_LINE
_FEWEST_DOUBLE_SPACED = 6
_STAMP = r"\ufeff?\d{4}-\d\d-\d\dT[\d:.]{8,20}Z"
# Those that `clean` does not know: `gh run view --log`, GitLab, Buildkite, and a new part of an Actions log.
_STAMPS = re.compile(
    rf"\n(?:[^\t\n]{{1,300}}\t[^\t\n]{{1,300}}\t)?{_STAMP}(?: [\da-f]{{2}}[OE][ +]| |(?=\n))"
    r"|\x1b_bk;t=\d{1,20}\x07"
)
# `ctest -V`, `docker build` and Compose mark each line with its program, and interleave them.
_CHANNEL = re.compile(
    r"(\d{1,5}):(?: |$)|(#\d{1,4}) \d{1,6}\.\d{1,3}(?: |$)|([\w.-]{1,60}[-_]\d{1,3}) {1,40}\|(?: |$)"
)


def plain_lines(file: IO[bytes], encoding: str) -> Iterator[tuple[str, str]]:
    """Each with the program that printed it, which is empty in most logs."""
    for block in _blocks(file, encoding):
        # `clean` trims the ends of a text, and a blank line here is part of a traceback.
        for line in _single_spaced(clean(_STAMPS.sub(_line_end, f".\n{block}.")).split("\n")[1:-1]):
            if marked := _CHANNEL.match(line):
                yield marked[marked.lastindex or 0], line[marked.end() :]
            else:
                yield "", line


def _single_spaced(lines: list[str]) -> list[str]:
    """Text that is copied from a CI system's page often has a blank line after every line."""
    first = next((index for index, line in enumerate(lines) if line), 0)
    is_double = len(lines) > _FEWEST_DOUBLE_SPACED and not any(lines[first + 1 :: 2])
    return lines[first::2] if is_double else lines


def _line_end(stamp: re.Match[str]) -> str:
    return "\n" if stamp[0][0] == "\n" else ""


def _blocks(file: IO[bytes], encoding: str) -> Iterator[str]:
    """Whole lines, few enough for `clean` to keep them all."""
    text = io.TextIOWrapper(file, encoding, errors="replace")
    block: list[str] = []
    size = 0
    try:
        while line := text.readline(_LONGEST_READ):
            while not line.endswith("\n") and (rest := text.readline(_LONGEST_READ)):
                line = line[:MAX_LINE] + rest[-MAX_LINE:]
            block.append(clip(line.rstrip().lstrip("\ufeff").replace("\xa0", " "), MAX_LINE, " … ") + "\n")
            size += len(block[-1])
            if size > MAX_TEXT - 2 * MAX_LINE:
                yield "".join(block)
                block, size = [], 0
        yield "".join(block)
    finally:
        # The file is the caller's to close.
        text.detach()
