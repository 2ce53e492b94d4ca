"""GitHub's routes for a repository, its pull requests, issues and checks."""

import base64
import re
import subprocess

from flask import Blueprint, abort, g, request

from tests.standin.repository import ids
from tests.standin.server import REPOSITORY, open_repository, paged, refuse, require_token, without

BOT = {"login": "numflake[bot]", "type": "Bot"}
MAX_BODY = 65_536
MAX_CHECK_BYTES = 65_535

across = Blueprint("across", __name__)
repo = Blueprint("repo", __name__, url_prefix=REPOSITORY)
repo.before_request(open_repository)


def _text():
    return request.json["body"] if len(request.json["body"]) <= MAX_BODY else abort(422)


@across.get("/installation/repositories")
def reachable():
    return paged([one.json for one in require_token()], "repositories")


@across.get("/search/issues")
def search_issues():
    query = re.fullmatch(r'repo:(\S+) is:issue is:open "([\w ]*)"', request.args["q"]) or abort(422)
    found = next((one for one in require_token() if one.full_name == query[1]), None) or abort(422)
    issues = found.issues.values()
    words = {one["number"]: " ".join(re.findall(r"\w+", f"{one['title']} {one['body']}")) for one in issues}
    return paged(
        [one for one in issues if one["state"] == "open" and query[2] in words[one["number"]]], "items"
    )


def git_or_404(*arguments):
    try:
        return g.repo.git(*arguments)
    except subprocess.CalledProcessError:
        abort(404)


@repo.get("")
def repository():
    return g.repo.json


@repo.get("/contents/<path:path>")
def contents(path):
    blob = git_or_404("rev-parse", "--verify", f"{request.args.get('ref', 'main')}:{path}")
    content = g.repo.git_bytes("cat-file", "blob", blob)
    return {
        "type": "file",
        "encoding": "base64",
        "size": len(content),
        "content": base64.b64encode(content).decode(),
    }


@repo.get("/git/commits/<sha>")
def commit(sha):
    return {
        "sha": sha,
        "tree": {"sha": git_or_404("rev-parse", "--verify", f"{sha}^{{tree}}")},
        "parents": [{"sha": parent} for parent in git_or_404("log", "-1", "--format=%P", sha).split()],
    }


@repo.get("/compare/<path:span>")
def compare(span):
    base, head = span.split("...")
    return {"merge_base_commit": {"sha": git_or_404("merge-base", base, head)}}


@repo.get("/collaborators/<login>/permission")
def permission(login):
    return {"permission": g.repo.permissions.get(login) or abort(404)}


@repo.get("/pulls")
def pulls():
    return paged([one.json for one in reversed(g.repo.pulls.values()) if one.label == request.args["head"]])


@repo.post("/pulls")
def open_pull():
    asked = request.json
    taken = any(one.branch == asked["head"] and one.state == "open" for one in g.repo.pulls.values())
    if taken or asked["base"] != "main" or asked["head"] not in g.repo.branches:
        abort(422)
    return g.repo.open_pull_from(asked["head"], asked["title"], _text(), BOT).json, 201


@repo.get("/pulls/<int:number>")
def pull(number):
    return (g.repo.pulls.get(number) or abort(404)).json


def _changed_files(number):
    found = g.repo.pulls[number]
    span = f"{found.base}...{found.head}"
    diffs = {
        name: git_or_404("diff", span, "--", name)
        for name in git_or_404("diff", "--name-only", span).splitlines()
    }
    return {name: diff[diff.find("@@") :] for name, diff in diffs.items()}


@repo.get("/pulls/<int:number>/files")
def pull_files(number):
    return paged([{"filename": name, "patch": patch} for name, patch in _changed_files(number).items()])


@repo.route("/pulls/<int:number>/comments", methods=["GET", "POST"])
def review_comments(number):
    if request.method == "GET":
        return paged(g.repo.review_comments)
    hunks = re.findall(
        r"^@@ \S+ \+(\d+),(\d+)", _changed_files(number).get(request.json["path"], ""), re.MULTILINE
    )
    if not any(int(start) <= request.json["line"] < int(start) + int(length) for start, length in hunks):
        abort(422)
    g.repo.review_comments.append(request.json | {"id": next(ids), "user": BOT})
    return g.repo.review_comments[-1], 201


def _require_issues():
    if not g.repo.has_issues:
        refuse(410, "Issues has been disabled in this repository.")


@repo.route("/issues", methods=["GET", "POST"])
def issues():
    if request.method == "POST":
        _require_issues()
        return g.repo.open_issue(request.json["title"], _text(), BOT), 201
    # Every pull request is an issue too.
    listed = [
        *(g.repo.issues.values() if g.repo.has_issues else ()),
        *(one.issue for one in g.repo.pulls.values()),
    ]
    listed.sort(key=lambda one: -one["number"])
    return paged([one for one in listed if one["state"] == request.args["state"]])


@repo.patch("/issues/<int:number>")
def edit_issue(number):
    _require_issues()
    (g.repo.issues.get(number) or abort(410)).update(request.json)
    return g.repo.issues[number]


@repo.route("/issues/<int:number>/comments", methods=["GET", "POST"])
def comments(number):
    if request.method == "POST":
        return without(g.repo.add_comment(number, _text(), BOT), "issue"), 201
    return paged([without(one, "issue") for one in g.repo.comments.values() if one["issue"] == number])


@repo.patch("/issues/comments/<int:comment>")
def edit_comment(comment):
    found = g.repo.comments.get(comment) or abort(404)
    if found["user"] != BOT:
        abort(403)
    found["body"] = _text()
    return without(found, "issue")


@repo.post("/issues/comments/<int:comment>/reactions")
def react(comment):
    g.repo.reactions.append((comment, request.json["content"]))
    return {"id": next(ids), "content": request.json["content"]}, 201


@repo.post("/check-runs")
@repo.patch("/check-runs/<int:check>")
def save_check(check=None):
    check = check or next(ids)
    earlier = g.repo.checks.get(check, {"id": check, "annotations": []})
    output = request.json["output"]
    added = output.get("annotations", [])
    texts = [output["summary"], *(one["message"] for one in added)]
    if len(added) > 50 or any(len(text.encode()) > MAX_CHECK_BYTES for text in texts):
        abort(422)
    g.repo.checks[check] = earlier | request.json | {"annotations": earlier["annotations"] + added}
    return _check_json(g.repo.checks[check]), 201 if request.method == "POST" else 200


def _check_json(check):
    return without(check, "annotations") | {"output": without(check["output"], "annotations")}


@repo.get("/commits/<sha>/check-runs")
def checks(sha):
    listed = [_check_json(one) for one in reversed(g.repo.checks.values()) if one["head_sha"] == sha]
    return paged(listed if request.args.get("filter") == "all" else listed[:1], "check_runs")


@repo.get("/check-runs/<int:check>/annotations")
def annotations(check):
    """A job is a check run of the same id."""
    return paged([{"annotation_level": "failure", "message": one} for one in g.repo.notes.get(check, ())])
