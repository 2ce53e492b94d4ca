"""The two files through which a command takes many seeds in one process.

Tested code writes the results, so no link is followed and nothing but the next seed's verdict is believed.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from gpu_runner.trees import read_plain_file

SEEDS_VARIABLE, RESULTS_VARIABLE = "NUMFLAKE_SEEDS", "NUMFLAKE_RESULTS"
_VERDICT = re.compile(rb"^(passed|failed|skipped) (\d{1,10})\r?\n", re.MULTILINE)
_READ_BYTES = 1 << 20


class OutOfStep(Exception):
    """Its message ends a sentence that starts with "The command's seed loop"."""


@dataclass(frozen=True)
class Result:
    outcome: Literal["passed", "failed", "skipped"]
    # What was written since the verdict before.
    text: str
    # The file's length once this verdict was in it.
    end: int


class SeedLoop:
    def __init__(self, folder: Path, seeds: Sequence[int]) -> None:
        self._seeds = seeds
        self._path = folder / "results"
        self._offset = 0
        self.reported = 0
        (folder / "seeds").write_text("".join(f"{seed}\n" for seed in seeds))
        self.variables = {SEEDS_VARIABLE: str(folder / "seeds"), RESULTS_VARIABLE: str(self._path)}

    def results(self) -> Iterator[Result]:
        """Those that are new."""
        while data := read_plain_file(self._path, _READ_BYTES, self._offset):
            start, offset = 0, self._offset
            for line in _VERDICT.finditer(data):
                due = self._seeds[self.reported] if self.reported < len(self._seeds) else None
                if int(line[2]) != due:
                    wanted = "no more were" if due is None else f"seed {due} was"
                    raise OutOfStep(f"reported seed {int(line[2])} where {wanted} due")
                text, start = data[start : line.start()].decode(errors="replace"), line.end()
                self._offset, self.reported = offset + start, self.reported + 1
                yield Result(_OUTCOMES[line[1]], text, self._offset)
            if not start and len(data) == _READ_BYTES:
                raise OutOfStep(f"wrote over {_READ_BYTES >> 20} MB for one seed")
            if len(data) < _READ_BYTES:
                return


_OUTCOMES: dict[bytes, Literal["passed", "failed", "skipped"]] = {
    b"passed": "passed",
    b"failed": "failed",
    b"skipped": "skipped",
}
