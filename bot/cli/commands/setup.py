import os
import sys

import click

READ_ONLY = """\
This App will not be able to write to your code. For `/flaky fix` and `/flaky quarantine` to open pull
requests, start again with --pull-requests, or grant `contents: write` later.
"""
HERE = """\
Open this address in a browser on this machine, and create the App:

  {local}
"""
ELSEWHERE = """\
To use a browser on another machine, copy all of this into its address bar:

{portable}

GitHub then sends that browser to a page on 127.0.0.1, which will not load.
Paste that page's address here, and press Enter.
"""
DONE = """\
Created App {app.id}. Its key and secret are in {folder}, for this user alone.

Next:
  1. Install it on your repositories: {app.install_url}
  2. Start `numflake serve` behind {url}
  3. Run `numflake init` in each repository, and `numflake doctor` here."""


@click.command()
@click.option("--url", metavar="URL", help="Where GitHub will reach the service.  [required]")
@click.option("--org", metavar="LOGIN", help="The organisation that owns the repositories.  [default: you]")
@click.option("--github-url", metavar="URL", help="A GitHub Enterprise Server.  [default: github.com]")
@click.option("--name", help="The App's name, which signs its comments.")
@click.option("--actions-runner", is_flag=True, help="Ask for actions: write, to run jobs through Actions.")
@click.option("--pull-requests", is_flag=True, help="Ask for contents: write, so /flaky fix can open them.")
@click.option("--no-browser", is_flag=True, help="Only print the address to open.")
@click.option("--replace", is_flag=True, help="Create an App though one is saved. The old key is kept.")
def setup(
    url: str | None,
    org: str | None,
    github_url: str | None,
    name: str | None,
    actions_runner: bool,
    pull_requests: bool,
    no_browser: bool,
    replace: bool,
) -> None:
    """Create the GitHub App, and save its key and secret.

    \b
    Example:
      numflake setup --url https://numflake.example.org --org acme
    """
    from analyzers.errors import InputError
    from bot.admin.setup.credentials import check_room
    from bot.admin.setup.flow import ManifestFlow
    from bot.admin.setup.manifest import plan_app
    from bot.common.settings import SETTINGS_FILE, data_dir, read_saved

    folder = data_dir()
    known = read_saved(folder / SETTINGS_FILE) | {key: value for key, value in os.environ.items() if value}
    if not (url := url or known.get("NUMFLAKE_PUBLIC_URL")):
        raise InputError("Give the https:// address at which GitHub will reach the service, with --url.")
    plan = plan_app(
        url, github_url or known.get("NUMFLAKE_GITHUB_URL"), org, name, actions_runner, pull_requests
    )
    check_room(folder, replace)
    with ManifestFlow(plan, folder) as flow:
        if not pull_requests:
            click.echo(READ_ONLY)
        click.echo(HERE.format(local=flow.local_address))
        click.echo(ELSEWHERE.format(portable=flow.portable_address))
        if not no_browser and _has_screen():
            click.launch(flow.local_address)
        app = flow.wait(lambda refusal: click.echo(refusal, err=True))
    click.echo(DONE.format(app=app, folder=folder, url=plan.public_url))


def _has_screen() -> bool:
    """Without one, a text browser would take over the terminal."""
    desktop = sys.platform == "darwin" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    return bool(desktop) and sys.stdout.isatty() and "SSH_CONNECTION" not in os.environ
