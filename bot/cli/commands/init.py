from pathlib import Path

import click


@click.command()
@click.argument("folder", default=".", type=click.Path(exists=True, file_okay=False, path_type=Path))
def init(folder: Path) -> None:
    """Print the lines that a repository's CI needs to hand its reports to the bot, and for the quarantine.

    FOLDER is in the repository, and is the current one by default. No file is changed.

    \b
    Example:
      numflake init
    """
    from bot.admin.setup.advice import advise
    from bot.common.folders import repository_root
    from bot.render.terminal.console import plain

    root = repository_root(folder.resolve())
    click.echo(plain("\n\n".join(advise(root))).plain)
