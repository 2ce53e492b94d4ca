"""What is said of a rerun by itself, and the same as JSON."""

import math
from collections.abc import Callable
from typing import Any

from analyzers.rates import chance_of_red, format_interval, format_percent, trials_to_show_fix
from analyzers.reruns import RerunResult
from analyzers.words import duration

CI_RUNS = 100
_FIND_THE_CAUSE = "`numflake investigate` looks for the cause."


def rerun_json(result: RerunResult) -> dict[str, Any]:
    return {
        "test": result.test,
        "trials": result.trials,
        "failures": result.failures,
        "skipped": result.skipped,
        "rate": result.rate,
        "interval": list(result.interval),
        "failing_seeds": list(result.failing_seeds),
        "warnings": [*stopped_early(result), *result.warnings],
        "seconds": round(result.seconds, 3),
        "partial": result.partial,
        "pinned": result.pinned,
        "seeded_by_date": result.seeded_by_date,
        "retried_by": result.retried_by,
        "isolated": result.isolated,
        "child_failures": result.child_failures,
        "groups": [
            {
                "kind": group.diagnosis.kind,
                "signature": group.diagnosis.signature,
                "error": group.diagnosis.error,
                "count": group.count,
                "seeds": list(group.seeds),
            }
            for group in result.groups
        ],
        "versions": result.versions,
    }


def why_no_trial(result: RerunResult) -> str:
    if result.error or result.skipped:
        return f"No trial ran. {result.error or result.warnings[0]}"
    return "No trial ran: numflake was stopped before the first one ended. Give it more time."


def headline(result: RerunResult) -> str:
    skipped = f", {result.skipped:,} skipped" if result.skipped else ""
    took = f"{skipped}, in {duration(result.seconds)}"
    if result.trials == 0:
        return f"0 trials{took}"
    if result.requested == 1:
        return f"Seed {result.first_seed} {'failed' if result.failures else 'passed'}{took}"
    bounds = format_interval(result.failures, result.trials)
    # Trials that pass state on, or share their inputs, are not independent, so they get no interval.
    if result.carried_over:
        rate = "one after another in the same process"
    elif 0 < result.failures < result.trials:
        rate = f"{format_percent(result.rate)}, 95% interval {bounds}"
    elif result.pinned:
        rate = "all on the same inputs"
    else:
        rate = f"a rate {bounds}, by the 95% interval"
    return f"{result.failures:,} of {result.trials:,} trials failed ({rate}){took}"


def stopped_early(result: RerunResult) -> list[str]:
    if not result.partial:
        return []
    return [
        f"Partial result: stopped after {result.seeds_tried:,} of {result.requested:,} seeds; "
        f"--seed {result.first_seed + result.seeds_tried} goes on from there."
    ]


def meaning(result: RerunResult) -> str:
    """What the rate costs, or what a clean run leaves open."""
    low, high = result.interval
    if result.carried_over or (result.child_failures and not result.failures):
        return ""
    if result.failures == result.seeds_tried and result.pinned:
        return "It failed every time, on these same inputs."
    if result.failures == result.seeds_tried:
        sure = low > 0.5 and not (result.unpinned or result.drawn_once)
        return "It failed every time, so here it looks broken rather than flaky." if sure else ""
    if result.failures:
        clean_trials = trials_to_show_fix(result.failures, result.trials)
        return f"{_cost(result)}\nIt takes {clean_trials:,} clean trials to show a fix. {_FIND_THE_CAUSE}"
    shares_data = result.pinned or result.drawn_once
    inputs = "on these same inputs" if result.pinned else "here, with the test run alone"
    return (
        f"This rules out a rate above {_one_in(high, math.floor)} {inputs}.\n"
        f"It does not rule out a rarer failure, or one that needs {'other inputs, ' * shares_data}"
        "other hardware, other library versions or the tests that run before it."
    )


def _cost(result: RerunResult) -> str:
    # A run in which the test skips is green.
    red = result.failures / result.seeds_tried
    if result.drawn_once:
        return "This rate is for one draw of the shared data. CI draws it anew, so its rate may differ."
    if result.retried_by:
        return (
            f"One attempt fails {format_percent(red)} of the time. CI turns red only if the retries fail too."
        )
    if result.seeded_by_date and result.unpinned:
        return f"The seed changes daily, so this test alone turns CI red on {_one_in(red)} days."
    if result.unpinned:
        return (
            "CI keeps the pinned seed, so this is not its rate. A new test or library version can change the "
            f"random numbers, and the chance that CI then turns red is {format_percent(red)}."
        )
    return (
        f"This test alone turns {_one_in(red)} CI runs red, before any retries. "
        f"The chance of a red one in {CI_RUNS} runs is {_chance(chance_of_red(red, CI_RUNS))}."
    )


def _one_in(rate: float, rounded: Callable[[float], int] = round) -> str:
    if rate <= 0.2:
        return f"1 in {rounded(1 / rate):,}"
    return f"{100 - rounded(100 - 100 * rate)} in 100" if rate < 0.99 else f"{format_percent(rate)} of"


def _chance(share: float) -> str:
    return "more than 99%" if share > 0.99 else format_percent(share)
