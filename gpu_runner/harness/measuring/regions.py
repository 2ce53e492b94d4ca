"""Where in an array the error sits. Rounding is spread all over it; a wrong mask or tile is in a block."""

from __future__ import annotations

from typing import Any

from . import arrays

_SHORTEST_AXIS = 4
# The errors inside a region are at least this many times those outside.
_LEAST_CONTRAST, _MOST_CONTRAST = 4, 1e9


def region_of(errors: Any, shape: tuple[int, ...], noise: float) -> dict[str, Any] | None:
    """The slice of one axis that stands out most. Errors under `noise` count as equal."""
    host = arrays.adapter(errors).on_host(errors).reshape(shape).clip(min=noise)
    found = []
    for axis, length in enumerate(shape):
        if length < _SHORTEST_AXIS:
            continue
        profile = host.swapaxes(0, axis).reshape(length, -1).max(1)
        ranked = profile[(-profile).argsort()][: length // 2 + 1]
        steps = ranked[:-1] / (ranked[1:] + ranked[0] / _MOST_CONTRAST)
        [inside] = (profile >= ranked[steps.argmax()]).nonzero()
        first, last = int(inside[0]), int(inside[-1])
        if steps.max() >= _LEAST_CONTRAST and 2 * (last - first + 1) <= length:
            contrast = float(steps.max())
            found.append({"shape": shape, "axis": axis, "first": first, "last": last, "contrast": contrast})
    return max(found, key=_rank, default=None)


def _rank(region: dict[str, Any]) -> tuple[int, bool, float]:
    """Of those that stand out alike, an edge says most, since it is the same on every input."""
    length = region["shape"][region["axis"]]
    is_edge = region["first"] == 0 or region["last"] == length - 1
    return (region["contrast"] >= 100), is_edge, length / (region["last"] - region["first"] + 1)
