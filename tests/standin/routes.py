"""GitHub's REST routes, with its authentication, paging and refusals."""

import base64
import re
import subprocess
import time
import uuid
from urllib.parse import urlencode

import jwt
from flask import Blueprint, Flask, abort, current_app, g, jsonify, redirect, request
from werkzeug.exceptions import HTTPException

from tests.standin.repository import ids, stamp

BOT = {"login": "numflake[bot]", "type": "Bot"}
MAX_BODY = 65_536

app = Blueprint("app", __name__)
repo = Blueprint("repo", __name__, url_prefix="/repos/<owner>/<name>")


def github():
    return current_app.extensions["github"]


def api_routes(state, *more):
    application = Flask(__name__)
    application.extensions["github"] = state
    for blueprint in (app, repo, *more):
        application.register_blueprint(blueprint)
    application.register_error_handler(HTTPException, lambda error: (jsonify(message=error.name), error.code))
    application.before_request(_fail_before)
    application.after_request(_fail_after)
    return application


def _fail_before():
    line = f"{request.method} {request.path}"
    github().requests.append(line)
    github().hold(line)
    g.fault = github().fault_for(line)
    return "" if g.fault and not g.fault.saved else None


def _fail_after(response):
    response.headers.update({"X-RateLimit-Limit": 5000, "X-RateLimit-Remaining": 4000})
    if not g.fault:
        return response
    if g.fault.action:
        g.fault.action()
    message = "API rate limit exceeded" if g.fault.headers else "Trouble"
    return current_app.make_response((jsonify(message=message), g.fault.status, g.fault.headers))


def _credential():
    return request.headers.get("Authorization", "").partition(" ")[2]


def require_app():
    try:
        claims = jwt.decode(_credential(), github().key.public_key(), ["RS256"])
    except jwt.InvalidTokenError:
        abort(401)
    if str(claims["iss"]) != str(github().app_id):
        abort(401)


def _require_installation(full_name):
    grant = github().tokens.get(_credential()) or abort(401)
    found = github().repositories.get(full_name)
    if not (found and found.installed and found.installation == grant["installation"]):
        abort(404)
    return found


def require_write(permission):
    if github().grants[_credential()].get(permission) != "write":
        abort(403)


def paged(items, key=None):
    size, page = (
        min(int(request.args.get("per_page", 30)), github().page_size),
        int(request.args.get("page", 1)),
    )
    shown = items[(page - 1) * size : page * size]
    response = jsonify({"total_count": len(items), key: shown} if key else shown)
    if page * size < len(items):
        response.headers["Link"] = (
            f'<{request.base_url}?{urlencode({**request.args, "page": page + 1})}>; rel="next"'
        )
    return response


def _text():
    return request.json["body"] if len(request.json["body"]) <= MAX_BODY else abort(422)


@app.post("/app/installations/<int:installation>/access_tokens")
def access_token(installation):
    require_app()
    if not any(one.installed and one.installation == installation for one in github().repositories.values()):
        abort(404)
    token = f"ghs_{uuid.uuid4().hex}"
    github().tokens[token] = {"installation": installation, **(request.get_json(silent=True) or {})}
    # A token keeps the permissions that it was made with.
    github().grants[token] = dict(
        github().tokens[token].get("permissions") or github().registration.permissions
    )
    return {"token": token, "expires_at": stamp(time.time() + 3600)}, 201


@app.get("/repos/<owner>/<name>/installation")
def installation_of(owner, name):
    require_app()
    found = github().repositories.get(f"{owner}/{name}")
    return {"id": found.installation} if found and found.installed else abort(404)


@app.get("/app/hook/deliveries")
def deliveries():
    require_app()
    return paged([record for record, _ in reversed(github().deliveries)])


@app.post("/app/hook/deliveries/<int:delivery>/attempts")
def redeliver(delivery):
    require_app()
    github().deliver(next(event for record, event in github().deliveries if record["id"] == delivery))
    return {}, 202


@app.get("/search/issues")
def search_issues():
    query = re.fullmatch(r'repo:(\S+) is:issue is:open "([\w ]*)"', request.args["q"]) or abort(422)
    issues = _require_installation(query[1]).issues.values()
    words = {one["number"]: " ".join(re.findall(r"\w+", f"{one['title']} {one['body']}")) for one in issues}
    return paged(
        [one for one in issues if one["state"] == "open" and query[2] in words[one["number"]]], "items"
    )


@repo.url_value_preprocessor
def take_name(_, values):
    g.full_name = f"{values.pop('owner')}/{values.pop('name')}"


@repo.before_request
def open_repository():
    g.repo = _require_installation(g.full_name)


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


@repo.get("/compare/<base>...<head>")
def compare(base, head):
    return {"merge_base_commit": {"sha": git_or_404("merge-base", base, head)}}


@repo.get("/collaborators/<login>/permission")
def permission(login):
    return {"permission": g.repo.permissions.get(login) or abort(404)}


@repo.get("/pulls")
def pulls():
    return paged([one.json for one in reversed(g.repo.pulls.values()) if one.label == request.args["head"]])


@repo.post("/pulls")
def open_pull():
    require_write("pull_requests")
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


@repo.route("/issues", methods=["GET", "POST"])
def issues():
    if request.method == "POST":
        return g.repo.open_issue(request.json["title"], _text(), BOT), 201
    return paged([one for one in reversed(g.repo.issues.values()) if one["state"] == request.args["state"]])


@repo.patch("/issues/<int:number>")
def edit_issue(number):
    (g.repo.issues.get(number) or abort(410)).update(request.json)
    return g.repo.issues[number]


@repo.route("/issues/<int:number>/comments", methods=["GET", "POST"])
def comments(number):
    if request.method == "POST":
        return g.repo.add_comment(number, _text(), BOT), 201
    return paged([one for one in g.repo.comments.values() if one["issue"] == number])


@repo.patch("/issues/comments/<int:comment>")
def edit_comment(comment):
    found = g.repo.comments.get(comment) or abort(404)
    if found["user"] != BOT:
        abort(403)
    found["body"] = _text()
    return found


@repo.post("/issues/comments/<int:comment>/reactions")
def react(comment):
    g.repo.reactions.append((comment, request.json["content"]))
    return {"id": next(ids), "content": request.json["content"]}, 201


@repo.post("/check-runs")
@repo.patch("/check-runs/<int:check>")
def save_check(check=None):
    check = check or next(ids)
    earlier = g.repo.checks.get(check, {"id": check, "annotations": []})
    added = request.json["output"]["annotations"]
    if len(added) > 50:
        abort(422)
    g.repo.checks[check] = earlier | request.json | {"annotations": earlier["annotations"] + added}
    return g.repo.checks[check]


@repo.get("/commits/<sha>/check-runs")
def checks(sha):
    return paged([one for one in g.repo.checks.values() if one["head_sha"] == sha], "check_runs")


@repo.get("/actions/runs/<int:run>/artifacts")
def artifacts(run):
    listed = [one for one in g.repo.artifacts.values() if one["run"] == run]
    return paged(
        [{key: value for key, value in one.items() if key != "content"} for one in listed], "artifacts"
    )


@repo.get("/actions/artifacts/<int:artifact>/zip")
def download(artifact):
    if (g.repo.artifacts.get(artifact) or abort(404))["expired"]:
        abort(410)
    return redirect(f"{github().storage_url}/storage/{g.full_name}/artifacts/{artifact}?sig=signed")


@repo.get("/actions/runs/<int:run>/attempts/<int:attempt>/jobs")
def jobs(run, attempt):
    return paged(g.repo.jobs.get((run, attempt)) or abort(404), "jobs")


@repo.get("/actions/runs/<int:run>")
def workflow_run(run):
    return g.repo.runs.get(run) or abort(404)


@repo.get("/actions/jobs/<int:job>/logs")
def job_log(job):
    if job not in g.repo.logs:
        abort(404)
    return redirect(f"{github().storage_url}/storage/{g.full_name}/logs/{job}?sig=signed")


@repo.get("/check-runs/<int:check>/annotations")
def annotations(check):
    """A job is a check run of the same id."""
    return paged([{"annotation_level": "failure", "message": one} for one in g.repo.notes.get(check, ())])


@repo.post("/actions/workflows/<workflow>/dispatches")
def dispatch(workflow):
    git_or_404("rev-parse", "--verify", f"{request.json['ref']}:.github/workflows/{workflow}")
    inputs = request.json["inputs"]
    run = {"id": next(ids), "event": "workflow_dispatch", "display_title": f"numflake job {inputs['job_id']}"}
    g.repo.dispatches.append(run | {"head_sha": g.repo.main, "inputs": inputs})
    return "", 204


@repo.get("/actions/workflows/<workflow>/runs")
def dispatched_runs(workflow):
    return paged(g.repo.dispatches, "workflow_runs")


@repo.post("/actions/runs/<int:run>/cancel")
def cancel(run):
    next(one for one in g.repo.dispatches if one["id"] == run)["conclusion"] = "cancelled"
    return {}, 202
