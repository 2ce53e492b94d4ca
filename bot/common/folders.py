"""Finding the repository that a command runs in."""

from pathlib import Path


def repository_root(folder: Path) -> Path:
    places = (folder, *folder.parents)
    return next((one for one in places if (one / ".git").exists() or (one / ".github").is_dir()), folder)
