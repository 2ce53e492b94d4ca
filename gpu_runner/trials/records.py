"""The comparisons that a probed build of a command writes, handed out trial by trial.

The probes are in gpu_runner/experiments/compiled/probes/. A record is eight big-endian doubles. The first is
the length of the seed loop's results at the time, which tells the trials of one process apart.
"""

import bisect
import math
import struct
from pathlib import Path

from gpu_runner.trees import read_plain_file

PROBE = "records"
VARIABLE = "NUMFLAKE_RECORDS"
FIELDS = 8
_BYTES = 8 * FIELDS
_READ_BYTES = _BYTES << 12
# A probe writes no more in one trial.
MOST_RECORDS = 1 << 20


class Records:
    def __init__(self, folder: Path) -> None:
        self.path = folder / "records"
        self._offset = 0

    def take(self, before: float = math.inf) -> bytes:
        """Those not yet taken that were written while the results were shorter than this."""
        parts: list[bytes] = []
        while len(parts) * _READ_BYTES < MOST_RECORDS * _BYTES:
            data = read_plain_file(self.path, _READ_BYTES, self._offset) or b""
            parts.append(data[: _BYTES * _count_before(data, before)])
            self._offset += len(parts[-1])
            if len(parts[-1]) < _READ_BYTES:
                break
        return b"".join(parts)


def _count_before(data: bytes, length: float) -> int:
    indices = range(len(data) // _BYTES)
    return bisect.bisect_left(indices, length, key=lambda at: struct.unpack_from(">d", data, at * _BYTES)[0])
