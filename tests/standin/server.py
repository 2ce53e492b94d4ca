"""What GitHub does around every route: credentials, permissions, redirects, limits and paging."""

import re
from urllib.parse import urlencode

import jwt
from flask import Flask, abort, current_app, g, jsonify, request
from werkzeug.exceptions import HTTPException

from tests.standin import openapi

REPOSITORY = "/repos/<owner>/<name>"
# The App permission that each family of routes takes. The first that matches holds.
PERMISSIONS = {
    r"/check-runs|/commits/[^/]+/check-runs": "checks",
    r"/actions/": "actions",
    r"/contents/|/git/|/compare/": "contents",
    # The bot comments only on pull requests.
    r"/pulls|/issues/\d+/comments|/issues/comments/\d+$": "pull_requests",
    r"/issues": "issues",
    r"$|/collaborators/": "metadata",
}


def github():
    return current_app.extensions["github"]


def api_routes(state, *blueprints):
    application = Flask(__name__, static_folder=None)
    application.extensions["github"] = state
    for blueprint in blueprints:
        application.register_blueprint(blueprint)
    application.register_error_handler(HTTPException, lambda error: (jsonify(message=error.name), error.code))
    application.url_value_preprocessor(_take_name)
    application.before_request(_before)
    application.after_request(_after)

    routed = application.wsgi_app

    def by_id_too(environ, start_response):
        """GitHub's redirects and page links name a repository by its id."""
        for one in list(state.repositories.values()):
            path = re.sub(rf"^/repositories/{one.id}(?=/|$)", f"/repos/{one.full_name}", environ["PATH_INFO"])
            environ["PATH_INFO"] = path
        return routed(environ, start_response)

    application.wsgi_app = by_id_too
    return application


def refuse(status, message, headers=None):
    abort(current_app.make_response((jsonify(message=message), status, headers or {})))


def _take_name(_, values):
    if values and "name" in values:
        g.full_name = f"{values.pop('owner')}/{values.pop('name')}"


def _before():
    line = f"{request.method} {request.path}"
    github().requests.append(line)
    github().hold(line)
    g.fault = github().fault_for(line)
    return "" if g.fault and not g.fault.saved else None


def _after(response):
    openapi.check_exchange(current_app, request, None if g.fault else response)
    response.headers.setdefault("X-RateLimit-Limit", 5000)
    response.headers.setdefault("X-RateLimit-Remaining", 4000)
    if not g.fault:
        return response
    if g.fault.action:
        g.fault.action()
    message = g.fault.message or ("API rate limit exceeded" if g.fault.headers else "Trouble")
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


def require_token():
    """The repositories that the request's token reaches."""
    token = github().tokens.get(_credential()) or abort(401)
    if refusal := github().limits.refusal(token["installation"], request.method, request.endpoint):
        refuse(403, *refusal)
    return [
        one
        for one in github().repositories.values()
        if one.installed and one.installation == token["installation"]
        if one.id in token.get("repository_ids", [one.id])
    ]


def _inner_path():
    return request.path.removeprefix(f"/repos/{g.full_name}")


def find_repository():
    """A former name redirects, until another repository takes it."""
    if found := github().repositories.get(g.full_name):
        return found
    moved = github().former_names.get(g.full_name) or abort(404)
    query = f"?{request.query_string.decode()}" * bool(request.query_string)
    location = f"{github().url}/repositories/{moved.id}{_inner_path()}{query}"
    return refuse(301 if request.method == "GET" else 307, "Moved Permanently", {"Location": location})


def open_repository():
    g.repo = find_repository()
    if g.repo not in require_token():
        abort(404)
    needed = next(name for path, name in PERMISSIONS.items() if re.match(path, _inner_path()))
    levels = ("read", "write") if request.method == "GET" else ("write",)
    if github().grants[_credential()].get(needed) not in levels:
        refuse(403, "Resource not accessible by integration")


def page_size():
    return min(int(request.args.get("per_page", 30)), github().page_size)


def linked(body, **next_page):
    response = jsonify(body)
    if next_page:
        path = f"/repositories/{g.repo.id}{_inner_path()}" if "repo" in g else request.path
        query = urlencode({**request.args, **next_page})
        response.headers["Link"] = f'<{github().url}{path}?{query}>; rel="next"'
    return response


def paged(items, key=None):
    size, page = page_size(), int(request.args.get("page", 1))
    shown = items[(page - 1) * size : page * size]
    more = {"page": page + 1} if page * size < len(items) else {}
    return linked({"total_count": len(items), key: shown} if key else shown, **more)


def without(item, *own):
    """Less the fields that only the stand-in keeps."""
    return {key: value for key, value in item.items() if key not in own}
