"""Sizes a new bound from the tail of the measured errors."""

import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from analyzers.causes.formats import Dtype
from analyzers.causes.observations import Check
from analyzers.failures.error_size import EPSILON
from analyzers.fixes.proof import must_catch
from analyzers.tails import FEWEST_MARGINS, Tail

# A bound is this many times the largest error seen. The probe's `rtol_needed` and `atol_needed` include it.
HEADROOM = 2.5
MOST_HEADROOM = 7
NOISE_HEADROOM = 1.6
# Within those limits, it is sized to fail this rarely.
AIMED_RATE = 1e-9
# A bound has to stay under this part of the error that the proof injects.
_SEES = 0.92
_UNSEEN_NEAR_ZERO = 4
# A bound past both chases nearly singular inputs, and leaves a test that checks next to nothing.
_WIDEST = 0.01
_MOST_EPSILONS = 1000


@dataclass(frozen=True)
class NewBound:
    """One way to widen a check. A term that is None stays as the test has it."""

    rtol: float | None = None
    atol: float | None = None
    # How many times larger all of the old bound must be.
    factor: float | None = None
    # A term in proportion to the largest expected value.
    of_largest: float | None = None
    # The largest absolute bound that the proof would accept, and whether this one is likely to pass it.
    ceiling: float = math.inf
    sees: bool = True


def largest_relative_error(checks: Sequence[Check]) -> float:
    return max(_relative_errors(checks))


def headroom(errors: Sequence[float], least: float = HEADROOM, largest: float = 0.0) -> float:
    """How many times the largest error known a bound has to be, to be passed only at the aimed rate."""
    if len(errors) < FEWEST_MARGINS or not max(errors):
        return least
    tail = Tail(errors, capped=0)
    needed = tail.reach(AIMED_RATE, MOST_HEADROOM**2) * tail.largest / max(largest, tail.largest)
    return min(max(least, needed), MOST_HEADROOM)


def outgrows_any_bound(checks: Sequence[Check]) -> bool:
    """As with nearly singular inputs, the largest error grows about as fast as the number of seeds."""
    return _tail_power(_relative_errors(checks)) > 0.8


def _tail_power(errors: Iterable[float]) -> float:
    """Hill's estimate: the largest error grows as this power of the number of seeds."""
    ordered = sorted((error for error in errors if error > 0), reverse=True)
    count = min(max(10, len(ordered) // 20), len(ordered) // 3)
    return statistics.fmean(math.log(one / ordered[count]) for one in ordered[:count]) if count >= 5 else 0


def size_bounds(
    checks: Sequence[Check], dtype: Dtype, is_noise: bool = False, usual: Sequence[Check] = ()
) -> list[NewBound]:
    """The bounds worth trying, the one that loses least first. `usual` are from seeds that nobody chose."""
    old, typical = checks[0], statistics.median(check.scale for check in checks)
    errors, margins = _relative_errors(checks), [check.margin or 0.0 for check in checks]
    largest, unit = max(errors), typical or 1.0
    least = NOISE_HEADROOM if is_noise else HEADROOM
    usual = usual or checks
    by_error = headroom(_relative_errors(usual), least, largest)
    by_margin = headroom([check.margin or 0.0 for check in usual], least, max(1.0, *margins))
    ceiling = _SEES * must_catch(checks, is_noise, dtype=dtype)[0] * unit
    widest = math.inf if is_noise or not typical else max(_WIDEST, _MOST_EPSILONS * EPSILON[dtype]) * unit

    def sized(needed: float, wanted: float, room: float) -> float:
        """As much of the wanted headroom as leaves the check its sight, and never under the least."""
        return round_up(max(needed * least, min(needed * wanted, room / 1.25)), 1.1 if is_noise else 1.25)

    bounds = []

    def offer(added: float, kept: float, **terms: float) -> None:
        if 0 < added <= widest:
            bounds.append(NewBound(**terms, ceiling=ceiling, sees=added + kept <= ceiling))

    rtol, atol = (max(getattr(c, name) for c in checks) / HEADROOM for name in ("rtol_needed", "atol_needed"))
    if typical:
        rtol = max(
            sized(rtol, by_margin, min(ceiling - old.atol, widest) / unit),
            0 if is_noise else 2 * EPSILON[old.dtype or dtype],
        )
        offer(rtol * unit, old.atol, rtol=rtol)
    if old.rtol and not is_noise:
        # Few elements were seen near zero, and the next one may err as much as those further from it.
        atol = max(atol, min(_UNSEEN_NEAR_ZERO * atol, largest * unit))
    atol = sized(atol, by_error, min(ceiling - old.rtol * typical, widest))
    offer(atol, old.rtol * typical, atol=atol)
    if typical:
        each = sized(largest, by_error, min(ceiling / 2, widest) / unit)
        both = {"rtol": max(each, old.rtol), "atol": max(round_up(each * unit), old.atol)}
        offer(each * unit, both["atol"] + (both["rtol"] - each) * unit, **both)
    if max(margins) > 0:
        allowed = old.atol + old.rtol * typical or statistics.median(
            check.largest_error / check.margin for check in checks if check.margin
        )
        factor = sized(max(1.0, *margins), by_margin, min(ceiling, widest) / (allowed or math.inf))
        offer(allowed * factor or widest, 0, factor=factor)
    if typical and max(check.scale for check in checks) > 4 * typical:
        share = sized(largest, by_error, min(ceiling / unit - old.rtol, widest / unit))
        offer(share * unit, old.rtol * unit, of_largest=share)
    return sorted(bounds, key=lambda bound: not bound.sees)


def round_up(value: float, waste: float = 1.25) -> float:
    """To one digit where that adds little, else to two."""
    if not 1e-300 < value < 1e300:
        return max(0.0, min(value, 1e300))
    unit = 10.0 ** math.floor(math.log10(value))
    if math.ceil(value / unit - 1e-6) * unit > waste * value:
        unit /= 10
    return float(f"{math.ceil(value / unit - 1e-6) * unit:.2g}")


def _relative_errors(checks: Sequence[Check]) -> list[float]:
    """Against the data's scale, or its usual scale where a trial's values all happen to be small."""
    typical = statistics.median(check.scale for check in checks)
    # A one-sided check has no true value, so its distance from the limit stands in.
    return [
        (check.error if check.form == "one_sided" else check.largest_error)
        / (max(check.scale, typical) or 1.0)
        for check in checks
    ]
