import sys

import click


@click.command(short_help="Pass CI only if the quarantine excuses every failure.")
@click.argument("reports", metavar="REPORT...", nargs=-1, required=True, type=click.Path(readable=False))
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def gate(reports: tuple[str, ...], as_json: bool) -> None:
    """Exit with 0 only if the quarantine excuses every failure in JUnit reports.

    A failure is excused where .github/numflake-quarantine.toml has a live entry for its test and check, and
    its error is within the entry's sizes. The exit status is 1 for any other failure, and 2 for a missing,
    empty or cut-off report or a mistake in the file. It needs no token or network, and runs no test.

    \b
    Example:
      pytest --junitxml=junit.xml --maxfail=0 || { [ $? -eq 1 ] && numflake gate junit.xml; }
    """
    import json

    from analyzers.errors import InputError
    from analyzers.failures.text import MAX_TEXT
    from analyzers.quarantine.gate import rule_on_all, why_incomplete
    from analyzers.reports.read import triage_paths
    from bot.cli.checkout import Checkout
    from bot.common.calendar import today
    from bot.render.terminal import quarantine as terminal

    checkout = Checkout.here()
    entries = checkout.entries()
    triage = triage_paths(reports, excerpt=MAX_TEXT)
    if doubt := why_incomplete(triage):
        raise InputError(f"Nothing is excused. {doubt}")
    rulings = rule_on_all(triage, entries, today(), checkout.read_source)
    passed = not triage.unlisted and all(ruling.excused for ruling in rulings)
    if as_json:
        click.echo(json.dumps(terminal.gate_as_json(rulings, passed), indent=2))
    else:
        terminal.show_gate(triage, rulings, entries, today())
    sys.exit(0 if passed else 1)
