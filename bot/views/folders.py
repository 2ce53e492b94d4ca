"""The folder from which a patch's paths and a command's test start, in words."""

from pathlib import PurePosixPath

from bot.views.text import code

LONGEST_PATH = 400


def in_repository(directory: str) -> str:
    folder = PurePosixPath(directory)
    name = code(str(folder), LONGEST_PATH) if folder.parts else "top"
    return f"the repository's {name} folder"
