from pathlib import Path

import click


@click.command()
@click.argument("path", metavar="FILE|FOLDER")
@click.option("--restore", is_flag=True, help="Put FILE in the database's place. Stop the service first.")
def backup(path: str, restore: bool) -> None:
    """Copy the database, even while the service runs, or restore a copy.

    The copy holds neither the App's key nor its secret. In a FOLDER, it is named for the time.

    \b
    Examples:
      numflake backup /var/backups/numflake
      numflake backup --restore /var/backups/numflake/numflake-20270104T030000Z.db
    """
    from analyzers.errors import InputError
    from bot.common.settings import data_dir
    from bot.store import backups

    if restore:
        _restore(data_dir(), Path(path))
    elif path.endswith("/") and not Path(path).is_dir():
        raise InputError(f"There is no folder {path}: make it first.")
    else:
        click.echo(backups.back_up(data_dir(), Path(path)))


def _restore(folder: Path, file: Path) -> None:
    from analyzers.errors import InputError
    from bot.admin.serving import only_service
    from bot.store import backups
    from bot.store.ownership import refuse_root_in

    refuse_root_in(folder)
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with only_service(folder):
            kept = backups.restore(folder, file)
    except OSError as error:
        raise InputError(
            f"Cannot write in {folder} ({error.strerror}): run this as the service's user."
        ) from error
    click.echo(f"Restored {file} into {folder}." + (f" The replaced database is in {kept}." if kept else ""))
