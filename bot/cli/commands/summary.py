import time

import click


@click.command()
@click.argument("repository", metavar="OWNER/REPO")
@click.option("--post", is_flag=True, help="Post it, or edit this week's issue if there is one.")
def summary(repository: str, post: bool) -> None:
    """Print the weekly issue for the seven days up to now.

    \b
    Example:
      numflake summary acme/kernels --post
    """
    from analyzers.errors import InputError
    from bot.cli.service import github_errors_as_input, open_repository
    from bot.findings.weekly.summary import summarise
    from bot.render.comments.weekly import render_weekly
    from bot.worker.duties.weekly import publish_summary

    context = open_repository(repository)
    week = summarise(context.db, context.repository, time.time())
    if week.quiet:
        click.echo(f"A quiet week: no flaky test, real bug or GPU fault in {context.repository.full_name}.")
        return
    click.echo(render_weekly(week, context.links))
    if post:
        with github_errors_as_input():
            context.refresh_repository_settings()
            if context.repository.settings.watch_only:
                raise InputError(
                    "This repository is watch-only: take `watch_only` out of its settings to post."
                )
            click.echo(f"Posted as issue #{publish_summary(context, week)}.", err=True)
