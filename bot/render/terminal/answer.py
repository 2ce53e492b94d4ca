"""Lays out an answer in the terminal, and then its evidence."""

from analyzers.investigations import Histogram
from bot.render.terminal.console import out, plain
from bot.views.answer import Answer
from bot.views.evidence import patch_heading, proof_heading
from bot.views.standing import Standing
from bot.views.text import Urgent

WIDEST = 110
BAR_WIDTH = 30
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_STYLES = {Standing.BUG: "bold red", Standing.ALWAYS_FAILS: "bold red", Standing.NOT_REPRODUCED: "bold green"}


def show_answer(answer: Answer) -> None:
    # Never wrapped, so that the test's name can be copied.
    out.print(plain(answer.opening, _STYLES.get(answer.standing, "bold yellow")), soft_wrap=True)
    if answer.context:
        say(answer.context)
    for paragraph in filter(None, (answer.cause, *answer.notes)):
        say(f"\n{paragraph}", "bold" if isinstance(paragraph, Urgent) else "")
    if answer.action:
        say(f"\nWhat to do: {answer.action}")
    if answer.command:
        _show_command(answer.command)


def show_evidence(answer: Answer) -> None:
    evidence = answer.evidence
    if (fix := evidence.fix) and fix.patch:
        say(f"\n{patch_heading(fix)}", "bold")
        show_patch(fix.patch)
    if fix and fix.proof:
        say(f"\n{proof_heading(fix)}", "bold")
        for sentence in fix.proof:
            say(sentence, indent=2)
    if not evidence.reruns:
        return
    say("\nEvidence", "bold")
    for paragraph in filter(None, (*evidence.paragraphs, *evidence.experiments, evidence.seeds)):
        say(paragraph, indent=2)
    if answer.further_replay:
        say("This command replays a failure:", indent=2)
        _show_command(answer.further_replay)
    for histogram in evidence.histograms:
        _show_histogram(histogram)


def say(text: str, style: str = "", indent: int = 0) -> None:
    for line in plain(text, style).wrap(out, min(out.width, WIDEST) - indent):
        line.rstrip()
        out.print(plain(" " * indent) + line, soft_wrap=True)


def show_patch(patch: str) -> None:
    for line in patch.removesuffix("\n").split("\n"):
        out.print(plain(line, _DIFF_STYLES.get(line[:1], "")), soft_wrap=True)


def _show_command(command: str) -> None:
    out.print(plain(f"    {command}"), soft_wrap=True)


def _show_histogram(histogram: Histogram) -> None:
    say(f"\n{histogram.title}", "bold")
    width, most = max(map(len, histogram.labels)), max(*histogram.counts, 1)
    for index, (label, count) in enumerate(zip(histogram.labels, histogram.counts, strict=True)):
        if index == histogram.first_failing_bin:
            say(f"  {'bound':>{width}} {'┄' * BAR_WIDTH}", "dim")
        fails = histogram.first_failing_bin is not None and index >= histogram.first_failing_bin
        bar = "█" * round(BAR_WIDTH * count / most) or "▏" * bool(count)
        say(f"  {label:>{width}} {bar} {count:,}", "red" if fails and count else "")
