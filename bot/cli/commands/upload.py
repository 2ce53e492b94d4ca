import os
from pathlib import Path

import click


@click.command()
@click.argument("reports", metavar="REPORT...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--url", envvar="NUMFLAKE_URL", show_envvar=True, help="The service's address.")
@click.option("--commit", help="The commit that was tested, in full.")
@click.option("--pull", type=click.IntRange(min=1), help="The pull request's number.")
@click.option("--branch", help="The branch, where there is no pull request number.")
@click.option("--job", help="A name for this CI job that stays the same from run to run.")
def upload(reports: tuple[Path, ...], url: str | None, **stated: str | int | None) -> None:
    """Send reports from Jenkins, CircleCI or another CI system to the bot.

    REPORT is as in `numflake triage`, so a saved log will do, and - reads standard input.
    The repository's token goes in NUMFLAKE_TOKEN. What the options leave out is read from the CI system's
    own variables. Send passing runs too: they fold the comment.

    \b
    Example:
      numflake upload build/test-results --url https://numflake.example.org
    """
    from bot.cli.ci_variables import describe_job, pushed_commit
    from bot.cli.uploading import merge_parents, send_reports

    fields = describe_job(os.environ) | {name: str(value) for name, value in stated.items() if value}
    if "commit" in fields:
        fields["commit"] = pushed_commit(fields["commit"])
        if parents := merge_parents(fields["commit"]):
            fields["parents"] = parents
    click.echo(send_reports(reports, url, os.environ.get("NUMFLAKE_TOKEN", "").strip(), fields))
