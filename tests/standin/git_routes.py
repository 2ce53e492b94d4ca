"""GitHub's Git database routes. Each write takes `contents: write`, and none can move a branch."""

import base64

from flask import Blueprint, abort, g, request

from tests.standin.repository import ids
from tests.standin.routes import git_or_404
from tests.standin.server import REPOSITORY, open_repository

git_database = Blueprint("git_database", __name__, url_prefix=f"{REPOSITORY}/git")
git_database.before_request(open_repository)


@git_database.get("/ref/<path:ref>")
def reference(ref):
    branch = ref.removeprefix("heads/")
    return {"ref": f"refs/heads/{branch}", "object": {"sha": g.repo.branches.get(branch) or abort(404)}}


@git_database.post("/refs")
def create_reference():
    ref, sha = request.json["ref"], request.json["sha"]
    if not ref.startswith("refs/heads/") or ref.removeprefix("refs/heads/") in g.repo.branches:
        abort(422)
    g.repo.git("update-ref", ref, sha)
    return {"ref": ref, "object": {"sha": sha}}, 201


@git_database.get("/trees/<sha>")
def tree(sha):
    entries = []
    for line in filter(None, git_or_404("ls-tree", "-lz", sha).split("\0")):
        facts, _, path = line.partition("\t")
        mode, kind, inner, size = facts.split()
        entries.append({"path": path, "mode": mode, "type": kind, "sha": inner})
        entries[-1] |= {"size": int(size)} if kind == "blob" else {}
    return {"sha": sha, "tree": entries, "truncated": False}


@git_database.post("/trees")
def create_tree():
    index = {"GIT_INDEX_FILE": str(g.repo.path / ".git" / f"index-{next(ids)}")}
    listed = "".join(f"{one['mode']} {one['sha']}\t{one['path']}\n" for one in request.json["tree"])
    g.repo.git("read-tree", request.json["base_tree"], **index)
    g.repo.git("update-index", "--index-info", stdin=listed.encode(), **index)
    return tree(g.repo.git("write-tree", **index)), 201


@git_database.get("/blobs/<sha>")
def blob(sha):
    content = g.repo.git_bytes("cat-file", "blob", sha)
    # GitHub breaks its base64 into lines.
    return {
        "sha": sha,
        "size": len(content),
        "encoding": "base64",
        "content": base64.encodebytes(content).decode(),
    }


@git_database.post("/blobs")
def create_blob():
    text = request.json["content"]
    content = base64.b64decode(text) if request.json.get("encoding") == "base64" else text.encode()
    return {"sha": g.repo.git("hash-object", "-w", "--stdin", stdin=content)}, 201


@git_database.post("/commits")
def create_commit():
    asked = request.json
    parents = [word for parent in asked["parents"] for word in ("-p", parent)]
    return {"sha": g.repo.git("commit-tree", asked["tree"], *parents, "-m", asked["message"])}, 201
