"""The folder in which to run a page's commands, in words."""

from pathlib import Path, PurePosixPath

from bot.comments.markdown import Markdown, code, join
from bot.quarantine.checkout import repository_root

LONGEST_PATH = 400


def in_repository(directory: str) -> Markdown:
    folder = PurePosixPath(directory)
    name = code(str(folder), LONGEST_PATH) if folder.parts else "top"
    return join(["the repository's", name, "folder"])


def on_this_machine(folder: Path) -> Markdown:
    """From the repository's root where there is one, since a saved page is passed on to others."""
    root = repository_root(folder)
    if root == folder and not (root / ".git").exists():
        return join(["the folder", code(str(folder), LONGEST_PATH)])
    return in_repository(folder.relative_to(root).as_posix())
