from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from sqlite_utils import Database

    from bot.store.tokens import Scope


@click.group()
def token() -> None:
    """Create, list and revoke the tokens of runners and repositories.

    \b
    Examples:
      numflake token create gpu-1          a runner's, for `numflake runner`
      numflake token create acme/kernels   a repository's, for `numflake upload` and the JSON API
    """


@token.command()
@click.argument("holder", metavar="RUNNER|OWNER/REPO")
def create(holder: str) -> None:
    """Print a new token. It is shown only once, and replaces the holder's last one."""
    from bot.store import tokens

    click.echo(tokens.issue(*_resolve(holder)))


@token.command()
@click.argument("holder", metavar="RUNNER|OWNER/REPO")
def revoke(holder: str) -> None:
    """Make a token stop working. A runner's job goes to another runner."""
    from analyzers.errors import InputError
    from bot.store import leases, runners, tokens

    db, scope, name = _resolve(holder)
    if not tokens.revoke(db, scope, name):
        raise InputError(f"{holder} has no token: `numflake token list` shows who has.")
    if scope == "runner":
        runners.forget(db, name)
        leases.recover(db, name)


@token.command("list")
def list_holders() -> None:
    """Show who holds a token."""
    from bot.common.calendar import date
    from bot.common.settings import data_dir
    from bot.store import database, repositories, tokens

    db = database.prepare(data_dir())
    for issued in tokens.issued(db):
        repository = repositories.by_id(db, int(issued.name)) if issued.scope == "repository" else None
        holder = repository.full_name if repository else issued.name
        click.echo(f"{issued.scope:<10}  {date(issued.created_at)}  {holder}")


def _resolve(holder: str) -> "tuple[Database, Scope, str]":
    import re

    from analyzers.errors import InputError
    from bot.cli.service import open_repository
    from bot.common.settings import data_dir
    from bot.store import database, runners

    if "/" in holder:
        context = open_repository(holder)
        return context.db, "repository", str(context.repository.id)
    if not re.fullmatch(r"[\w.-]{1,64}", holder) or holder == runners.EMBEDDED:
        raise InputError(
            f"{holder!r} cannot name a runner: use letters, digits, dots and dashes, as in gpu-1."
        )
    return database.prepare(data_dir()), "runner", holder
