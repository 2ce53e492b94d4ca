import sys

import click

from bot.cli.options import python_option


@click.command()
@click.option(
    "--bind", default="127.0.0.1:8000", show_default=True, metavar="HOST:PORT", help="Where to listen."
)
@click.option(
    "--runner",
    type=click.Choice(["embedded", "none"]),
    default="embedded",
    show_default=True,
    help="Whether to rerun tests on this machine too.",
)
@click.option(
    "--no-sandbox", is_flag=True, help="Let the embedded runner run tested code as this user, unconfined."
)
@python_option
def serve(bind: str, runner: str, no_sandbox: bool, python: str | None) -> None:
    """Run the bot: the web server, the worker and an embedded runner.

    \b
    Example:
      numflake serve --bind 0.0.0.0:8000 --python /opt/project/bin/python
    """
    from bot.admin import serving
    from bot.common.logs import log_as_json
    from bot.common.settings import load_settings
    from gpu_runner.trials.interpreter import find_python

    settings = load_settings()
    options = None
    if runner == "embedded":
        options = [
            *(["--python", find_python(python)] if python else []),
            *(["--no-sandbox"] if no_sandbox else []),
        ]
    log_as_json(settings.webhook_secret)
    sys.exit(0 if serving.serve(settings, bind, options) else 1)
