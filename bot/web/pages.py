"""The pages. A private repository's open only with the key from one of its links."""

from typing import NoReturn

from flask import Blueprint, abort, redirect, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from bot.render.pages.details import load_details
from bot.render.pages.rendering import render
from bot.store import repositories
from bot.store.repositories import Repository
from bot.views.links import Links, opens, short_form
from bot.web.service import service
from bot.web.viewing import (
    asked_activity,
    asked_pull,
    asked_tests,
    overview_of,
    protect,
    visible_repository,
)

routes = Blueprint("pages", __name__)
routes.after_request(protect)

WAY_IN = "Links to a private one expire: its latest comment or weekly issue has a fresh one."


@routes.get("/")
def index() -> str:
    public = [Links(".", one.full_name) for one in repositories.installed(service().db) if not one.private]
    return render("index.html", public=public)


@routes.get("/repos/<owner>/<name>")
@routes.get("/repos/<owner>/<name>/")
def repository_page(owner: str, name: str) -> str:
    repository, links = _opened(owner, name)
    overview = overview_of(repository)
    return render("repository.html", repository=repository, links=links, overview=overview)


@routes.get("/repos/<owner>/<name>/test")
@routes.get("/repos/<owner>/<name>/test/")
def details_page(owner: str, name: str) -> ResponseReturnValue:
    repository, links = _opened(owner, name)
    names, commit = asked_tests(repository)
    if len(names) > 1:
        return render("choices.html", repository=repository, links=links, names=names, commit=commit)
    if request.args["name"] not in (names[0], short_form(names[0])):
        return redirect(links.test(names[0], commit))
    details = load_details(service().db, repository, names[0], commit)
    return render("tests.html", repository=repository, links=links, tests=[details])


@routes.get("/repos/<owner>/<name>/jobs")
@routes.get("/repos/<owner>/<name>/jobs/")
def jobs_page(owner: str, name: str) -> str:
    repository, links = _opened(owner, name)
    work = asked_activity(repository)
    return render("jobs.html", repository=repository, links=links, work=work, pull=asked_pull())


@routes.get("/repos/", defaults={"_": ""})
@routes.get("/repos/<path:_>")
def no_such_page(_: str) -> NoReturn:
    abort(404, "There is no such page. A repository's pages start at `/repos/OWNER/REPO`.")


@routes.errorhandler(HTTPException)
def refuse(error: HTTPException) -> tuple[str, int]:
    return render("refusal.html", error=error), error.code or 500


def _opened(owner: str, name: str) -> tuple[Repository, Links]:
    key = request.args.get("key", "")
    repository = visible_repository(owner, name, lambda one: opens(service().settings, one, key), WAY_IN)
    # Relative, to work under any prefix of a proxy's. The key is passed on: a fresh one would never expire.
    root = "/".join([".."] * (request.path.count("/") - 1))
    return repository, Links(root, repository.full_name, key if repository.private else None)
