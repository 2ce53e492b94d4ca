"""The `numflake` command line. Each module in `commands` is one subcommand."""

import importlib
import pkgutil
from typing import Any

import click

from analyzers.errors import InputError
from bot.cli import commands


class BadInput(click.ClickException):
    exit_code = 2


class LazyCommands(click.Group):
    """Imports only the subcommand that runs, so that `triage` never pays for Flask or scipy."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = getattr(importlib.import_module(f"{commands.__name__}.{cmd_name}"), cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise BadInput(str(error)) from error
        except Exception as error:
            # Only the service's commands may import sqlite3, which some Pythons are built without.
            if hasattr(error, "sqlite_errorcode"):
                from bot.store.faults import advice_on

                if advice := advice_on(error):
                    raise BadInput(advice) from error
            raise


@click.group(cls=LazyCommands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="numflake", prog_name="numflake")
def main() -> None:
    """Name a numeric test's failure, measure its rate, find its cause and test the fix.

    \b
    Example:
      numflake triage junit.xml
    """
