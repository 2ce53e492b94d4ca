"""Every test holds the stand-in to GitHub's description. These show that the check bites, and apply it to
the models that read GitHub's JSON."""

from contextlib import suppress

import pytest
import requests
from pydantic import BaseModel, TypeAdapter, ValidationError

from bot.github import payloads
from bot.github.app import App
from tests.standin import openapi
from tests.standin.repository import Repository

pytestmark = pytest.mark.skipif(
    not openapi.DESCRIPTION.exists(),
    reason="needs the npm package @octokit/openapi, which `make test` fetches where there is npm",
)

CHECK = {"name": "x", "head_sha": "0" * 40, "output": {"title": "x", "summary": "x"}}


def mismatch():
    found, openapi.mismatches[:] = "\n".join(openapi.mismatches), []
    return found


@pytest.mark.parametrize(
    ("verb", "path", "body", "says"),
    [
        ("GET", "/comments/1/edit", None, "no such route"),
        ("GET", "/issues?state=open&status=open", None, "no such parameter: status"),
        ("GET", "/issues?state=opened", None, "'opened' is not one of"),
        ("POST", "/check-runs", CHECK | {"colour": "red"}, "request $: Additional properties"),
        ("POST", "/check-runs", CHECK | {"output": {"summary": "x"}}, "'title' is a required property"),
        ("POST", "/check-runs", CHECK | {"output": {"title": "x", "summary": "x" * 65_536}}, "summary"),
    ],
)
def test_a_wrong_request_is_caught(bot, repo, verb, path, body, says):
    api = App(bot.settings).repository(repo.installation, repo.full_name)
    api.requester.requestJson(verb, f"{api.url}{path}", input=body)

    assert says in mismatch()


@pytest.mark.parametrize("wrong", [{"secret": True}, {"private": "yes"}, {"full_name": None}])
def test_a_wrong_reply_or_event_is_caught(bot, repo, monkeypatch, wrong):
    monkeypatch.setattr(Repository, "json", repo.json | wrong)
    api = App(bot.settings).repository(repo.installation, repo.full_name)
    api.requester.requestJson("GET", api.url)
    assert f"GET {api.url}: reply" in mismatch()

    repo.event("repository", "edited")
    assert next(iter(wrong)) in mismatch()


def test_a_token_narrowed_to_reading_code_can_do_nothing_else(bot, github, repo):
    token = App(bot.settings).git_token(repo.installation, repo.id)
    statuses = [
        requests.get(f"{github.url}/repos/acme/kernels{path}", headers={"Authorization": f"token {token}"})
        for path in ("/git/ref/heads/main", "/issues?state=open")
    ]
    assert [one.status_code for one in statuses] == [200, 403]


def inner_models(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [model for one in getattr(annotation, "__args__", ()) for model in inner_models(one)]


def takes_null(field):
    with suppress(ValidationError):
        TypeAdapter(field.rebuild_annotation()).validate_python(None)
        return True
    return False


def demands(model, schema, path=""):
    """What the model asks for that GitHub does not promise."""
    schema = openapi.merged(schema.get("items", schema))
    for name, field in model.model_fields.items():
        if (described := schema.get("properties", {}).get(name)) is None:
            yield from [f"{path}{name} does not exist"] * field.is_required()
            continue
        described = openapi.merged(described)
        if field.is_required() and name not in schema.get("required", ()):
            yield f"{path}{name} may be missing"
        if described.get("nullable") and not takes_null(field):
            yield f"{path}{name} may be null"
        for inner in inner_models(field.annotation):
            yield from demands(inner, described, f"{path}{name}.")


@pytest.mark.parametrize(
    ("model", "source"),
    [
        (payloads.RunEvent, "workflow-run-completed"),
        (payloads.CommentEvent, "issue-comment-created"),
        (payloads.PullEvent, "pull-request-synchronize"),
        (payloads.PullEvent, "pull-request-closed"),
        (payloads.RepositoryEvent, "repository-transferred"),
        (payloads.InstallationEvent, "installation-deleted"),
        (payloads.InstallationEvent, "installation-repositories-removed"),
        (payloads.RepositoryPayload, ""),
        (payloads.PullPayload, "/pulls"),
        (payloads.PullPayload, "/pulls/{}"),
        (payloads.Issue, "/issues"),
        (payloads.WorkflowRun, "/actions/runs/{}"),
        (payloads.WorkflowRun, "/actions/workflows/{}/runs"),
        (payloads.Artifact, "/actions/runs/{}/artifacts"),
    ],
)
def test_no_model_asks_for_more_than_github_promises(github, model, source):
    described = openapi.description(github.application)
    if not (schema := described.events.get(source)):
        schema = openapi.body(described.operations["GET", f"/repos/{{}}/{{}}{source}"]["responses"]["200"])
    if "total_count" in (fields := schema.get("properties", {})):
        [schema] = [one for one in fields.values() if "items" in one]

    # Only an event that is not sent to an App has no installation.
    assert set(demands(model, schema)) <= {"installation may be missing"}
