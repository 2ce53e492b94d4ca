"""A few figures of each input, in which failing trials may differ from passing ones."""

from __future__ import annotations

import sys
from typing import Any

from . import arrays

_LARGEST_MATRIX = 200
_MOST_ELEMENTS = 200_000


def traits_of(value: Any) -> dict[str, float]:
    if isinstance(value, bool) or not arrays.is_number(value) or arrays.is_complex(value):
        return {}
    if arrays.size(value) == 1:
        return {"value": float(arrays.adapter(value).plain(value).item() if arrays.library(value) else value)}
    numpy = sys.modules.get("numpy")
    if numpy is None or not 0 < arrays.size(value) <= _MOST_ELEMENTS:
        return {}
    data = numpy.asarray(arrays.adapter(value).on_host(value), dtype=float)
    if not numpy.isfinite(data).all():
        return {}
    distinct, magnitudes = len(numpy.unique(data)), abs(data)
    traits = {"size": data.size, "largest": magnitudes.max(), "spread": data.std()}
    if not arrays.precision(value):
        return {name: float(figure) for name, figure in {**traits, "distinct": distinct}.items()}
    traits.update(smallest=magnitudes.min(), ties=data.size - distinct, mean=data.mean())
    if data.ndim >= 2 and 1 < min(data.shape[-2:]) <= max(data.shape[-2:]) <= _LARGEST_MATRIX:
        traits["condition"] = min(numpy.linalg.cond(data).max(), 1e300)
    return {name: float(figure) for name, figure in traits.items()}
