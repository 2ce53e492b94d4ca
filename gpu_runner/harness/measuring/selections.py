"""The scores behind a check of top-k or argmax indices. Where they nearly tie, either index is right."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import Any

from . import arrays, margins
from .bounds import Bound
from .margins import Record


def chosen_scores(actual: Any, desired: Any, candidates: Iterable[tuple[str, Any]]) -> Record | None:
    """Compare the scores that two arrays of indices choose. Candidates are arrays of scores, by name."""
    numpy = sys.modules["numpy"]
    sides = [numpy.asarray(arrays.adapter(side).on_host(side)) for side in (actual, desired)]
    if sides[0].shape != sides[1].shape or any(side.dtype.kind not in "iu" for side in sides):
        return None
    for name, value in candidates:
        is_single = tuple(value.shape[:-1]) == sides[0].shape
        picks = [side[..., None] for side in sides] if is_single else sides
        if tuple(value.shape[:-1]) != picks[0].shape[:-1] or not all(_is_valid(p, value) for p in picks):
            continue
        scores = numpy.asarray(arrays.adapter(value).on_host(value), dtype=float)
        chosen = [numpy.take_along_axis(scores, pick, -1) for pick in picks]
        if best := [one for one in chosen if _is_best(one, scores)]:
            steps = numpy.diff(best[-1])
            # Indices that were sorted by themselves say nothing of the scores' order.
            is_ranked = bool((steps <= 0).all() or (steps >= 0).all())
            left, right = chosen if is_ranked else map(numpy.sort, chosen)
            record = margins.closeness(left, right, Bound(atol=1.0), None)
            about: Record = {"variable": name, "is_single": is_single, "is_ranked": is_ranked}
            about["is_int64"] = all(side.dtype == "int64" for side in sides)
            kind = {"dtype": arrays.precision(value), "library": arrays.library(value)}
            return {**record, **kind, "margin": None, "atol": 0.0, "ulps": None, "selection": about}
    return None


def _is_valid(picks: Any, scores: Any) -> bool:
    """An index that is repeated or out of range is wrong at any tie."""
    ordered = sys.modules["numpy"].sort(picks)
    is_distinct = (ordered[..., 1:] != ordered[..., :-1]).all()
    return bool(is_distinct and 0 <= ordered.min() <= ordered.max() < scores.shape[-1])


def _is_best(chosen: Any, scores: Any) -> bool:
    """The largest scores of each row, or the smallest."""
    numpy, count = sys.modules["numpy"], chosen.shape[-1]
    ranked, own = numpy.sort(scores), numpy.sort(chosen)
    if count == scores.shape[-1]:
        return any((chosen == order).all() for order in (ranked, ranked[..., ::-1]))
    return any((own == end).all() for end in (ranked[..., -count:], ranked[..., :count]))
