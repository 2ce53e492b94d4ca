"""From a probe's records to checks. Tested code wrote them, so any bytes may come."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import numpy.typing as npt

from analyzers.causes.formats import Dtype
from analyzers.causes.observations import Check, Site
from analyzers.failures.error_size import EPSILON
from analyzers.fixes.bounds import HEADROOM
from analyzers.fixes.compiled.comparisons import Comparison
from gpu_runner.trials.records import FIELDS, MOST_RECORDS

Array = npt.NDArray[np.float64]

_SITE, _FIRST, _SECOND, _BOUND, _FRACTION, _TYPES, _DRAWS = range(1, FIELDS)
_WHOLE, _FLOAT, _DOUBLE, _OTHER = range(4)
_HUGE = 1e150
_RESIDUALS = 24
_GOOGLETEST_ULPS = 4
# Catch2's default, in epsilons: of float for Approx, and of the value's type for WithinRel.
_CATCH2_EPSILONS = 100


@dataclass(frozen=True)
class Probed:
    """A comparison that the probe records."""

    site: Site
    comparison: Comparison
    # Which of its values is taken for the reference.
    reference: int
    # The code's result is a float, which the test keeps in a double.
    is_narrow: bool = False
    # Where the bound is a formula: the part of the expected value that it always allows.
    share: float = 0.0


def table_of(data: bytes) -> Array:
    """Empty for a trial with more comparisons than a probe writes."""
    table = np.frombuffer(data, ">f8").reshape(-1, FIELDS).astype(np.float64)
    return table if len(table) < MOST_RECORDS else table[:0]


def draws_in(table: Array) -> int:
    return int(np.clip(np.nan_to_num(table[:, _DRAWS]), 0, 1e12).sum())


def rows_of(table: Array, number: int) -> Array:
    return table.compress(table[:, _SITE] == number, axis=0)


@np.errstate(all="ignore")
def calibrated(probed: Probed, sample: Sequence[Array]) -> Probed:
    """With what only many trials show."""
    rows = np.concatenate(sample)
    bounds, shares = rows[:, _BOUND], rows[:, _BOUND] / np.abs(rows[:, _FIRST + probed.reference])
    shares = shares[np.isfinite(shares) & (shares > 0)]
    varies = len(shares) > 1 and np.ptp(bounds) > 0 and probed.comparison.rule in ("absolute", "range")
    return replace(
        probed,
        is_narrow=is_a_float(rows[:, _SECOND - probed.reference]),
        share=float(shares.min()) if varies else 0.0,
    )


@np.errstate(all="ignore")
def is_a_float(values: Sequence[float] | Array) -> bool:
    """Every value fits a float, and some need most of its digits."""
    wide = np.asarray(values)
    return bool((wide.astype(np.float32) == wide).all() and (np.frexp(wide)[0] * 2**16 % 1 != 0).any())


def checks_in(rows: Array, probed: Probed) -> Iterator[Check]:
    """One for each pair of types, since a helper may serve several."""
    for types in np.unique(rows[:, _TYPES]):
        if types in range(16) and _OTHER not in divmod(int(types), 4):
            yield _check(rows, rows[:, _TYPES] == types, probed)


def check_at(rows: Array, occurrence: int, probed: Probed) -> Check | None:
    return next(checks_in(rows[occurrence : occurrence + 1], probed), None)


@np.errstate(all="ignore")
def _check(all_rows: Array, chosen: npt.NDArray[np.bool_], probed: Probed) -> Check:
    rows, comparison = all_rows[chosen], probed.comparison
    kinds = divmod(int(rows[0, _TYPES]), 4)
    dtype: Dtype = "float32" if _FLOAT in kinds or probed.is_narrow else "float64"
    actual, desired = rows[:, _SECOND - probed.reference], rows[:, _FIRST + probed.reference]
    finite = np.isfinite(actual) & np.isfinite(desired)
    # A NaN is equal to itself for JUnit alone.
    agree = (actual == desired) | (np.isnan(actual) & np.isnan(desired) & comparison.api.endswith("Equals"))
    errors = np.minimum(np.where(finite, np.abs(actual - desired), 0), _HUGE)
    allowed, atol, rtol = _allowed(rows, comparison, dtype)
    if probed.share:
        rtol, atol = rtol + probed.share, np.nan_to_num(atol - probed.share * np.abs(desired)).clip(0)
    failed = np.where(finite, _fails(rows, errors, allowed, comparison, kinds), ~agree)
    margins = np.minimum(np.where(errors > 0, errors / allowed, 0), _HUGE)
    worst = int(
        np.argmax(~finite & failed) if (~finite & failed).any() else np.lexsort((errors, margins, failed))[-1]
    )
    place = {"api": comparison.api, "site": probed.site, "failed": bool(failed.any())}
    where = {"occurrence": int(np.flatnonzero(chosen)[worst]), "size": len(rows)}
    if not finite[worst] and failed[worst]:
        return Check(**place, **where, form="non_finite", dtype=dtype)  # type: ignore[arg-type]
    actual, desired = (np.clip(np.where(finite, side, 0), -_HUGE, _HUGE) for side in (actual, desired))
    values = {"actual": float(actual[worst]), "desired": float(desired[worst])}
    if not comparison.is_signed and (actual.min() < 0 or not 0 < allowed.max() < 1 or kinds[0] == _WHOLE):
        # It is a limit on some other quantity than an error.
        return Check(**place, **where, form="opaque")  # type: ignore[arg-type]
    if kinds == (_WHOLE, _WHOLE):
        return Check(**place, **where, **values, form="integers")  # type: ignore[arg-type]
    sizes, residuals = np.abs(desired), actual - desired
    beyond_atol = HEADROOM * errors > atol
    return Check(
        comparison.api,
        probed.site,
        bool(failed.any()),
        "close",
        occurrence=where["occurrence"],
        size=len(rows),
        actual=values["actual"],
        desired=values["desired"],
        margin=float(margins[worst]) if allowed[worst] > 0 else None,
        ulps=float(np.fmin(errors[worst] / _spacing(sizes, dtype)[worst], _HUGE))
        if comparison.second
        else None,
        dtype=dtype,
        largest_error=float(errors.max()),
        scale=float(sizes.max()),
        rms_error=float(np.sqrt(np.mean(errors**2))),
        rms_scale=float(np.sqrt(np.mean(sizes**2))),
        rtol=float(rtol[worst]),
        atol=float(atol[worst]),
        rtol_needed=float(min(HEADROOM * np.where(beyond_atol, errors / sizes, 0).max(), _HUGE)),
        atol_needed=float(HEADROOM * np.where(HEADROOM * errors > rtol * sizes, errors, 0).max()),
        residuals=tuple(residuals[:_RESIDUALS].tolist()),
        slope=float(np.nan_to_num(residuals @ desired / (desired @ desired), posinf=0, neginf=0)),
        signed=comparison.is_signed,
    )


def _allowed(rows: Array, comparison: Comparison, dtype: Dtype) -> tuple[Array, Array, Array]:
    """For each element: the largest error that passes, and the bound's absolute and relative terms."""
    first, second = np.abs(rows[:, _FIRST]), np.abs(rows[:, _SECOND])
    rule, atol = comparison.rule, np.clip(np.nan_to_num(rows[:, _BOUND]), 0, _HUGE)
    default = {
        "approx": _CATCH2_EPSILONS * EPSILON["float32"],
        "of_larger": _CATCH2_EPSILONS * EPSILON[dtype],
        "ulps": _GOOGLETEST_ULPS,
    }.get(rule, 0.0)
    fraction = np.clip(np.nan_to_num(rows[:, _FRACTION], nan=default), 0, _HUGE)
    fraction /= 100 if rule == "percent" else 1
    if rule == "ulps":
        # The check's own type counts, whatever it is given.
        own: Dtype = "float32" if "float" in comparison.api.lower() else dtype
        return (
            np.nan_to_num(fraction * _spacing(np.minimum(first, second), own)),
            atol,
            fraction * EPSILON[own],
        )
    size = {"approx": second, "of_larger": np.maximum(first, second)}.get(rule, np.minimum(first, second))
    return np.maximum(atol, np.nan_to_num(fraction * size)), atol, fraction


def _fails(
    rows: Array, errors: Array, allowed: Array, comparison: Comparison, kinds: tuple[int, int]
) -> npt.NDArray[np.bool_]:
    first, second = rows[:, _FIRST], rows[:, _SECOND]
    if comparison.rule == "range" and kinds[1] == _FLOAT:
        return (first < (second - allowed).astype(np.float32)) | (
            first > (second + allowed).astype(np.float32)
        )
    if not comparison.is_signed:
        errors, allowed = first, rows[:, _BOUND]
    return errors >= allowed if comparison.is_strict else errors > allowed


def _spacing(values: Array, dtype: Dtype) -> Array:
    return np.asarray(np.spacing(values.astype(dtype)), np.float64)
