"""Failure rates: their exact interval, what they cost, and how to write them."""

import math

# Each side's share of the 5% that a two-sided 95% interval leaves out.
TAIL = 0.025
# A clean run shows a fix once it is this many of the old mean gaps between failures long.
GAPS_TO_SHOW_FIX = 10
# One failure says little of the old gap, so the clean run must also be this unlikely by luck.
LUCKY_FIX = 0.05
# No prediction is worth stating beyond this.
RAREST = 1e-9


def interval(failures: int, trials: int) -> tuple[float, float]:
    """The exact (Clopper-Pearson) two-sided 95% interval. With no trial, it is all of 0 to 1."""
    if trials == 0:
        return 0.0, 1.0
    # The two ends have closed forms, which spares most runs the import of scipy.
    if failures == 0:
        return 0.0, -math.expm1(math.log(TAIL) / trials)
    if failures == trials:
        return TAIL ** (1 / trials), 1.0
    from scipy.special import betaincinv

    passes = trials - failures
    return float(betaincinv(failures, passes + 1, TAIL)), float(betaincinv(failures + 1, passes, 1 - TAIL))


def chance_of_at_least(count: int, trials: int, rate: float) -> float:
    """The one-sided binomial test's p-value."""
    from scipy.special import bdtrc

    return float(bdtrc(count - 1, trials, min(rate, 1.0))) if count > 0 else 1.0


def chance_of_red(rate: float, runs: int) -> float:
    """The chance that at least one of `runs` independent runs fails."""
    return 1 - (1 - rate) ** runs


def trials_to_show_fix(failures: int, trials: int) -> int:
    """How long a clean run must be to show that a test which failed this often no longer does."""
    past_luck = trials * (LUCKY_FIX ** (-1 / failures) - 1)
    return math.ceil(max(GAPS_TO_SHOW_FIX * trials / failures, past_luck))


def format_percent(share: float) -> str:
    """Two significant digits, and more where those would round a share up to 100%."""
    return f"{100 * share:.{_decimals(share)}f}%"


def format_rate(failures: int, trials: int) -> str:
    """As in "1,873 of 100,000 (1.8–2.0%)" and "0 of 1,000 (under 0.4%)"."""
    if trials == 0:
        return "no trials"
    return f"{failures:,} of {trials:,} ({format_interval(failures, trials)})"


def format_interval(failures: int, trials: int) -> str:
    """A one-sided bound is rounded outward, so that "under" and "over" stay true."""
    low, high = interval(failures, trials)
    if failures == 0:
        decimals = max(0, _decimals(high) - (high < 0.01))
        return f"under {math.ceil(high * 10 ** (decimals + 2)) / 10**decimals:.{decimals}f}%"
    if failures == trials:
        decimals = _decimals(low)
        return f"over {math.floor(low * 10 ** (decimals + 2)) / 10**decimals:.{decimals}f}%"
    ends = [f"{100 * end:.{_decimals(end)}f}" for end in (low, high)]
    decimals = _decimals(low)
    while ends[0] == ends[1]:
        decimals += 1
        ends = [f"{100 * end:.{decimals}f}" for end in (low, high)]
    return f"{ends[0]}–{ends[1]}%"


def one_in(rate: float) -> str:
    """For a rate that is known only roughly, as in "1 in 30,000" and "1 in 2 million"."""
    runs = float(f"{1 / max(rate, RAREST):.{1 if rate > 0.01 else 0}e}")
    for unit, name in ((1e9, "billion"), (1e6, "million")):
        if runs >= unit:
            return f"1 in {'a' if runs == unit else f'{runs / unit:g}'} {name}"
    return f"1 in {runs:,g}"


def how_often(rate: float) -> str:
    return f"less often than {one_in(RAREST)}" if rate < RAREST else f"about {one_in(rate)}"


def _decimals(share: float) -> int:
    if not 0 < share < 1:
        return 0
    if share > 0.99:
        return -math.floor(math.log10(100 * (1 - share)))
    return max(0, 1 - math.floor(math.log10(100 * share)))
