"""An investigation in the terminal (the cause, the diff, the proof, then the evidence), and as JSON."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

from analyzers.investigations import Cause, Count, Experiment, Fix, Histogram, Investigation
from analyzers.rates import format_rate
from analyzers.reruns import replay_command
from bot.terminal import rerun
from bot.terminal.console import err, out, plain

WIDEST = 110
BAR_WIDTH = 30
SEEDS_SHOWN = 5
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_CAUSE_STYLES = {Cause.BUG: "bold red", Cause.BROKEN: "bold red", Cause.STABLE: "bold green"}


@contextmanager
def progress(test: str) -> Iterator[Callable[[str], None]]:
    if not sys.stderr.isatty():
        yield lambda stage: err.print(plain(f"{test}: {stage}"), soft_wrap=True)
        return
    with err.status(plain(test)) as status:
        yield lambda stage: status.update(plain(f"{test}: {stage}"))


def as_json(result: Investigation) -> dict[str, Any]:
    unpinned = result.unpinned_rerun
    return asdict(result) | {
        "rerun": rerun.as_json(result.rerun),
        "unpinned_rerun": unpinned and rerun.as_json(unpinned),
    }


def show(result: Investigation) -> None:
    out.print(plain(result.test, "bold"), soft_wrap=True)
    say(
        f"Cause: {result.cause} ({result.headline.removeprefix('real bug: ')})",
        _CAUSE_STYLES.get(result.cause, "bold yellow"),
    )
    say(result.explanation)
    if not result.rerun.trials:
        return
    _show_rates(result)
    for fault in result.faults[1:]:
        where = f" at {fault.check}" * bool(fault.check)
        say(f"\nAlso{where}: {fault.cause} ({fault.headline.removeprefix('real bug: ')})", "bold")
        say(f"It fails so in {_count(fault.count)} trials. {fault.explanation}")
    if result.fix:
        _show_fix(result.fix)
    if result.experiments:
        say("\nEvidence", "bold")
    for experiment in result.experiments:
        _show_experiment(experiment)
    # An exact check has no margins, and with FMA the size in ULP is the point.
    ulps = result.ulps if result.margins is None or result.cause in (Cause.FMA, Cause.TOLERANCE) else None
    for histogram in filter(None, (result.margins, ulps)):
        _show_histogram(histogram)


def say(text: str, style: str = "", indent: int = 0) -> None:
    for line in plain(text, style).wrap(out, min(out.width, WIDEST) - indent):
        line.rstrip()
        out.print(plain(" " * indent) + line, soft_wrap=True)


def _show_rates(result: Investigation) -> None:
    written, unpinned = result.rerun, result.unpinned_rerun
    line = f"Fails {format_rate(written.failures, written.trials)}"
    if written.seeded_by_date:
        line = f"{'Fails' if written.failures else 'Passes'} on today's seed"
    elif written.unpinned:
        line = f"With its seed varied, fails {format_rate(written.failures, written.trials)}"
    elif written.pinned and written.failures in (0, written.trials):
        line = f"{'Fails' if written.failures else 'Passes'} on its pinned inputs"
    if unpinned:
        line += f"; with the pin lifted, fails {format_rate(unpinned.failures, unpinned.trials)}"
    say(f"\n{line}.")
    failing = unpinned if unpinned and unpinned.failures and result.cause is not Cause.STABLE else written
    if failing.failing_seeds:
        more = ", …" * (failing.failures > SEEDS_SHOWN)
        say(f"Failing seeds: {', '.join(map(str, failing.failing_seeds[:SEEDS_SHOWN]))}{more}")
        out.print(plain(f"Replay: {replay_command(failing, failing.failing_seeds[0])}"), soft_wrap=True)


def _show_fix(fix: Fix) -> None:
    say(f"\nFix: {fix.title}, proven" if fix.proven else f"\nHint, not proven: {fix.title}", "bold")
    say(fix.advice)
    if fix.patch:
        say("")
        show_patch(fix.patch)
    if fix.proof:
        say("\nProof" if fix.proven else "\nTried so far", "bold")
    for sentence in fix.proof:
        say(sentence, indent=2)


def show_patch(patch: str) -> None:
    for line in patch.removesuffix("\n").split("\n"):
        out.print(plain(line, _DIFF_STYLES.get(line[:1], "")), soft_wrap=True)


def _show_experiment(experiment: Experiment) -> None:
    counts = ""
    if experiment.before and experiment.after:
        counts = f": failures {_count(experiment.before)} → {_count(experiment.after)}"
    say(f"{experiment.changed[:1].upper()}{experiment.changed[1:]}{counts}. {experiment.finding}", indent=2)


def _count(count: Count) -> str:
    return f"{count.failures:,}/{count.trials:,}"


def _show_histogram(histogram: Histogram) -> None:
    say(f"\n{histogram.title}", "bold")
    width, most = max(map(len, histogram.labels)), max(*histogram.counts, 1)
    for index, (label, count) in enumerate(zip(histogram.labels, histogram.counts, strict=True)):
        if index == histogram.first_failing_bin:
            say(f"  {'bound':>{width}} {'┄' * BAR_WIDTH}", "dim")
        fails = histogram.first_failing_bin is not None and index >= histogram.first_failing_bin
        bar = "█" * round(BAR_WIDTH * count / most) or "▏" * bool(count)
        say(f"  {label:>{width}} {bar} {count:,}", "red" if fails and count else "")
