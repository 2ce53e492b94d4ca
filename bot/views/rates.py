"""How often a test fails: as a sentence, and as a table's cell."""

from dataclasses import replace

from analyzers.changes import Tally, has_interval, tally
from analyzers.failures.model import Diagnosis
from analyzers.rates import format_interval, format_percent, format_rate
from analyzers.reruns import RerunResult
from analyzers.words import plural
from bot.views.text import sentences

# Fewer failures say too little to be turned into "1 in 45".
FEWEST_FOR_A_RATE = 3


def what_it_did(rerun: RerunResult, counted: Tally, *, with_interval: bool = False) -> str:
    """Follows "it", as in "failed 100 of 10,000 runs (about 1 in 100)"."""
    failures, trials = counted.failures, counted.trials
    if _is_one_sample(rerun, counted):
        return f"{'fails every time' if failures else 'passes'} on {_the_one_sample(rerun)}"
    if failures:
        share = "all" if counted.always and trials > 1 else f"{failures:,} of"
        words = f"failed {share} {plural(trials, 'trial')}"
    elif counted.other_failures:
        words = f"never failed in this way in {plural(trials, 'trial')}"
    else:
        words = f"did not fail in {plural(trials, 'trial')}"
    if not has_interval(counted, rerun):
        return words
    if with_interval:
        return f"{words} (95% interval: {format_interval(failures, trials)})"
    if FEWEST_FOR_A_RATE <= failures < trials:
        return f"{words} (about {format_percent(counted.rate) if counted.rate > 0.2 else _one_in(counted)})"
    return words


def caveats(rerun: RerunResult, counted: Tally) -> str:
    """What keeps a count from being CI's own rate."""
    return sentences(
        counted.other_failures and f"It failed in other ways in {plural(counted.other_failures, 'trial')}.",
        rerun.unpinned and "Those trials varied a seed that CI keeps fixed.",
        rerun.drawn_once
        and "Those trials shared data that CI draws anew each time, so CI's rate may differ.",
        rerun.carried_over
        and counted.failures
        and "Those trials shared a process and disturbed each other, so CI's rate may differ.",
    )


def with_pin_lifted(unpinned: RerunResult | None, fault: Diagnosis | None) -> str:
    return f"On other seeds, it {what_it_did(unpinned, tally(unpinned, fault))}." if unpinned else ""


def rate_sentences(
    written: RerunResult, unpinned: RerunResult | None = None, fault: Diagnosis | None = None
) -> str:
    """The test as written, then with its pin lifted. Given a fault, only its failures count."""
    counted = tally(written, fault)
    return sentences(
        f"{subject(written)} {what_it_did(written, counted)}.",
        caveats(written, counted),
        with_pin_lifted(unpinned, fault),
    )


def brief_rate(rerun: RerunResult, counted: Tally | None = None) -> str:
    """Of all its failures, or of those `counted` for one fault."""
    counted = counted or tally(rerun, None)
    words = f"{counted.failures:,} of {counted.trials:,}"
    if has_interval(counted, rerun):
        words = format_rate(counted.failures, counted.trials)
        words += ", on one draw of its shared data" * rerun.drawn_once
    elif _is_one_sample(rerun, counted):
        words = f"{'all' if counted.failures else 'none'} on {_the_one_sample(rerun)}"
    elif not counted.masked:
        words += " that shared a process"
    others = f"; {counted.other_failures:,} more fail in other ways" if counted.other_failures else ""
    return f"{words}{' on other seeds' * rerun.unpinned}{others}"


def brief_rates(written: RerunResult, unpinned: RerunResult | None, fault: Diagnosis | None = None) -> str:
    reruns = [written, replace(unpinned, unpinned=True)] if unpinned else [written]
    return "; ".join(brief_rate(one, tally(one, fault)) for one in reruns)


def _one_in(counted: Tally) -> str:
    return f"1 in {float(f'{1 / counted.rate:.2g}'):,.0f}"


def subject(rerun: RerunResult) -> str:
    """A clean rerun says nothing of the test among the others."""
    return "It" if rerun.failures or rerun.pinned else "Run alone, it"


def _is_one_sample(rerun: RerunResult, counted: Tally) -> bool:
    return rerun.pinned and counted.failures in (0, counted.trials) and not counted.masked


def _the_one_sample(rerun: RerunResult) -> str:
    if rerun.seeded_by_date:
        return "today's seed"
    return "one draw of its data" if rerun.drawn_once else "its pinned seed"
