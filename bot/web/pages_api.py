"""The pages' data as JSON. A private repository's needs its token."""

from flask import Blueprint, abort, request

from bot.render.pages.api import activity_json, details_json, overview_json
from bot.render.pages.details import load_details
from bot.store import tokens
from bot.store.repositories import Repository
from bot.views.documents import Json
from bot.web.service import service
from bot.web.viewing import asked_activity, asked_tests, overview_of, protect, visible_repository

routes = Blueprint("pages_api", __name__, url_prefix="/api/v1/repos/<owner>/<name>")
routes.after_request(protect)

WAY_IN = "For a private one, send `Authorization: Bearer TOKEN` with its token from `numflake token create`."


@routes.get("", strict_slashes=False)
def repository(owner: str, name: str) -> Json:
    return overview_json(overview_of(_opened(owner, name)))


@routes.get("/test", strict_slashes=False)
def details(owner: str, name: str) -> Json:
    opened = _opened(owner, name)
    names, commit = asked_tests(opened)
    if len(names) > 1:
        abort(404, f"That name fits {len(names):,} tests. Give a whole one, such as `{names[0]}`.")
    return details_json(load_details(service().db, opened, names[0], commit))


@routes.get("/jobs", strict_slashes=False)
def jobs(owner: str, name: str) -> Json:
    return activity_json(asked_activity(_opened(owner, name)))


def _opened(owner: str, name: str) -> Repository:
    token = request.authorization.token if request.authorization else None
    holder = token and tokens.holder(service().db, "repository", token)
    return visible_repository(owner, name, lambda one: holder == str(one.id), WAY_IN)
