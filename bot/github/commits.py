"""Reading files and making commits through GitHub's Git database routes. Nothing is checked out or run."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import quote

from github import UnknownObjectException
from github.Repository import Repository as RepositoryApi

from bot.github import rest

PLAIN, EXECUTABLE = "100644", "100755"
MAX_FILE_BYTES = 4 << 20


@dataclass(frozen=True)
class File:
    mode: str = PLAIN
    content: bytes = b""


class NotPlain(Exception):
    """A link, a folder or a submodule stands at the path or on the way to it, or the file is too large."""


def branch_tip(api: RepositoryApi, branch: str) -> str | None:
    try:
        return str(rest.call(api, "GET", f"/git/ref/heads/{quote(branch)}")["object"]["sha"])
    except UnknownObjectException:
        return None


def tree_of(api: RepositoryApi, commit: str) -> str:
    return str(rest.call(api, "GET", f"/git/commits/{commit}")["tree"]["sha"])


def read_file(api: RepositoryApi, tree: str, path: str) -> File | None:
    """None where it is missing. By its trees, since the contents route follows links and gives no mode."""
    entry = {"sha": tree, "type": "tree"}
    for name in path.split("/"):
        if entry["type"] != "tree":
            raise NotPlain
        listed = rest.call(api, "GET", f"/git/trees/{entry['sha']}")["tree"]
        if not (entry := next((one for one in listed if one["path"] == name), {})):
            return None
    if entry["mode"] not in (PLAIN, EXECUTABLE) or int(entry.get("size", 0)) > MAX_FILE_BYTES:
        raise NotPlain
    return File(
        entry["mode"], base64.b64decode(rest.call(api, "GET", f"/git/blobs/{entry['sha']}")["content"])
    )


def write_tree(api: RepositoryApi, base_tree: str, files: Mapping[str, File]) -> str:
    entries = []
    for path, file in files.items():
        blob = {"content": base64.b64encode(file.content).decode(), "encoding": "base64"}
        sha = rest.call(api, "POST", "/git/blobs", blob)["sha"]
        entries.append({"path": path, "mode": file.mode, "type": "blob", "sha": sha})
    return str(rest.call(api, "POST", "/git/trees", {"base_tree": base_tree, "tree": entries})["sha"])


def create_branch(api: RepositoryApi, branch: str, parent: str, tree: str, message: str) -> None:
    """GitHub refuses this for a branch that exists, so it never moves one."""
    commit = rest.call(api, "POST", "/git/commits", {"message": message, "tree": tree, "parents": [parent]})
    rest.call(api, "POST", "/git/refs", {"ref": f"refs/heads/{branch}", "sha": commit["sha"]})
