"""A rerun's result in the terminal."""

from analyzers.reruns import FailureGroup, RerunResult, replay_command
from bot.views.rerun import headline, meaning, stopped_early

GROUPS_SHOWN = 5
SEEDS_SHOWN = 5


def show(result: RerunResult, is_first: bool = True) -> None:
    _say("\n" * (not is_first) + result.test, "bold")
    _say(headline(result), "bold red" if result.failures else "bold green" if result.trials else "bold")
    if not result.trials:
        return
    if result.skipped:
        _say(f"The first skip: {result.skip_reason}")
    for warning in (*stopped_early(result), *result.warnings):
        _say(f"Warning: {warning}", "yellow")
    if result.groups:
        _say("")
        for group in result.groups[:GROUPS_SHOWN]:
            _show_group(group)
        if others := result.failures - sum(group.count for group in result.groups[:GROUPS_SHOWN]):
            _say(f"{others:,} × other failures")
    if result.trials == 1:
        for group in result.groups:
            _say(f"\n{group.text}")
        return
    if words := meaning(result):
        _say(f"\n{words}")
    if result.failing_seeds:
        _say(f"\nReplay one, with its traceback:\n  {replay_command(result, result.failing_seeds[0])}")


def _say(text: str, style: str = "") -> None:
    from bot.render.terminal.console import out, plain

    # Unwrapped, so that a command or a path can be copied whole.
    out.print(plain(text, style), soft_wrap=True)


def _show_group(group: FailureGroup) -> None:
    from analyzers.failures.labels import describe

    facts = group.diagnosis.facts
    place = f" at {facts.file}:{facts.line}" if facts.file and facts.line else ""
    _say(f"{group.count:,} × {describe(group.diagnosis)}{place}  [{group.diagnosis.signature}]", "bold")
    _say(f"    {group.diagnosis.error}")
    more = ", …" if group.count > SEEDS_SHOWN else ""
    _say(f"    seed{'s' * (group.count > 1)} {', '.join(map(str, group.seeds[:SEEDS_SHOWN]))}{more}", "dim")
