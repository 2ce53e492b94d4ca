"""Who may see a repository. To anyone else, a private one looks like one that does not exist."""

import re
from collections.abc import Callable

from flask import Response, abort, current_app, request

from bot.render.pages.activity import Activity, load_activity
from bot.render.pages.names import tests_named
from bot.render.pages.overview import Overview, Overviews
from bot.render.pages.rendering import content_security_policy
from bot.store import repositories
from bot.store.repositories import Repository
from bot.web.service import service

COMMIT = re.compile(r"[0-9a-f]{40}([0-9a-f]{24})?")
ID = re.compile(r"[0-9]{1,18}")


def visible_repository(
    owner: str, name: str, admits: Callable[[Repository], bool], way_in: str
) -> Repository:
    repository = repositories.by_name(service().db, f"{owner}/{name}")
    # Once the App is removed, nothing would tell us that the repository has been made private.
    if not (repository and repository.installed and (not repository.private or admits(repository))):
        abort(404, f"There is no such repository here, or it is private. {way_in}")
    return repository


def overview_of(repository: Repository) -> Overview:
    overviews: Overviews = current_app.extensions["overviews"]
    return overviews.of(service().db, repository)


def asked_tests(repository: Repository) -> tuple[list[str], str | None]:
    """The tests that the address can mean, of which there is at least one, and its commit."""
    commit = request.args.get("commit") or None
    if not (name := request.args.get("name")):
        abort(400, "Name the test, as in `?name=tests.test_ops::test_sum`.")
    if commit and not COMMIT.fullmatch(commit):
        abort(400, "Give `commit` as a whole hash in lower case, or leave it out.")
    if not (tests := tests_named(service().db, repository.id, name)):
        abort(
            404, "Nothing is stored on this test: it has not failed lately, or its report names it otherwise."
        )
    return tests, commit


def asked_pull() -> int | None:
    if (pull := request.args.get("pull")) and not ID.fullmatch(pull):
        abort(400, "Give `pull` as a pull request's number, or leave it out.")
    return int(pull) if pull else None


def asked_activity(repository: Repository) -> Activity:
    watched = [int(one) for one in ID.findall(request.args.get("watch", ""))]
    return load_activity(service().db, repository.id, asked_pull(), watched)


def protect(response: Response) -> Response:
    """An address can hold a key, so it must reach no other site, cache or search engine."""
    response.headers.update(
        {
            "Content-Security-Policy": f"{content_security_policy()}; frame-ancestors 'none'",
            "Referrer-Policy": "no-referrer",
            "Cache-Control": "private, no-store",
            "X-Content-Type-Options": "nosniff",
            "X-Robots-Tag": "noindex, nofollow",
        }
    )
    return response
