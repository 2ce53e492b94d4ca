"""The narrow formats that values pass through by design, though the test may never hold them."""

from __future__ import annotations

import re
from types import FrameType
from typing import Any

from . import arrays
from .places import Places

_NAMES = {
    "float16": re.compile(r"(?<!b)(fp|f|float)16|half.precision|_half|half_|mixed.precision", re.IGNORECASE),
    "bfloat16": re.compile(r"bf16|bfloat16|half.precision|mixed.precision", re.IGNORECASE),
}
_FEWEST = 8
_BYTES = ("int8", "uint8", "qint8", "quint8")
# The largest magnitude on each grid of whole numbers. A few more allow for rounding that is clamped later.
_GRIDS = {"int4": range(3, 17), "int8": range(17, 300)}


def quantisation_of(value: Any, operation: str) -> str | None:
    """The float8 format, or the grid of small integers, that an operation's result is in."""
    if not arrays.library(value) or arrays.size(value) < 2:
        return None
    dtype = arrays.precision(value)
    if dtype in arrays.QUANTISED:
        return dtype
    if str(value.dtype).rpartition(".")[2] in _BYTES or (dtype and operation.endswith(("round", "rint"))):
        host = abs(arrays.adapter(value).on_host(value).astype(float))
        return next(
            (name for name, grid in _GRIDS.items() if host.max() in grid and not (host % 1).any()), None
        )
    return None


def fits(value: Any, dtype: str | None) -> bool:
    """Whether a float8 format holds all of these values, which were then cast up only to be compared."""
    if dtype not in arrays.QUANTISED or not arrays.precision(value) or arrays.size(value) < _FEWEST:
        return False
    adapter = arrays.adapter(value)
    return bool((adapter.widen(adapter.cast(value, dtype)) == adapter.widen(value)).all())


def is_announced(dtype: str, frame: FrameType | None, places: Places) -> bool:
    """Whether a cast to half precision is meant: the test uses that dtype, or a name or docstring says so."""
    words = []
    while frame and dtype in _NAMES:
        code, kind = frame.f_code, places.kind(frame.f_code.co_filename)
        if kind in ("test", "code"):
            docstrings = (*code.co_consts[:1], frame.f_globals.get("__doc__"))
            words += [places.label(code.co_filename), code.co_name, *map(str, docstrings)]
        if kind == "test":
            words += [*code.co_names, *(arrays.named_precision(one) or "" for one in frame.f_locals.values())]
        frame = frame.f_back
    return any(map(_NAMES[dtype].search, words)) if words else False
