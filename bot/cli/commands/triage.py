import click


@click.command()
@click.argument("reports", metavar="REPORT...", nargs=-1, required=True, type=click.Path(readable=False))
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object instead of the table.")
@click.option("--markdown", is_flag=True, help="Print the bot's comment, as for a job summary.")
def triage(reports: tuple[str, ...], as_json: bool, markdown: bool) -> None:
    """Name each failure in JUnit reports or a log, and say what to do next.

    REPORT is a JUnit XML file, a saved log of pytest, unittest or GoogleTest, a folder or a zip. Any of them
    may be gzipped, and - reads standard input. Nothing is run.

    \b
    Examples:
      pytest --junitxml=junit.xml
      numflake triage junit.xml
      gh run view --log-failed 123456 | numflake triage -
    """
    import json

    from analyzers.reports.read import triage_paths
    from bot.render.terminal.triage import as_document, show_triage, warn_of_unreadable

    if as_json and markdown:
        raise click.UsageError("Give either --json or --markdown.")
    result = triage_paths(reports)
    warn_of_unreadable(result)
    if as_json:
        click.echo(json.dumps(as_document(result), indent=2, allow_nan=False))
    elif markdown:
        from bot.render.comments.local import render_local

        # As bytes, so that it is UTF-8 whatever the locale.
        click.echo(f"{render_local(result)}\n".encode())
    else:
        show_triage(result)
    if 0 < result.reports == result.fragments:
        raise SystemExit(2)
