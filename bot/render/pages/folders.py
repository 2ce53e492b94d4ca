"""The folder in which to run a saved page's commands, in words."""

from pathlib import Path

from bot.common.folders import repository_root
from bot.views.folders import LONGEST_PATH, in_repository
from bot.views.text import code


def on_this_machine(folder: Path) -> str:
    """From the repository's root where there is one, since a saved page is passed on to others."""
    root = repository_root(folder)
    if root == folder and not (root / ".git").exists():
        return f"the folder {code(str(folder), LONGEST_PATH)}"
    return in_repository(folder.relative_to(root).as_posix())
