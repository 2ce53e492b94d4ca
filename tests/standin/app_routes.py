"""The App itself: its creation from a manifest, its permissions, its deliveries, installations and tokens."""

import json
import secrets
import time
from urllib.parse import urlencode

from cryptography.hazmat.primitives import serialization
from flask import Blueprint, abort, redirect, request

from tests.standin.repository import stamp
from tests.standin.server import REPOSITORY, find_repository, github, linked, page_size, paged, require_app

app_settings = Blueprint("app_settings", __name__)


def _described():
    state, app = github(), github().registration
    facts = {"id": state.app_id, "slug": "numflake", "html_url": f"{state.url}/apps/numflake"}
    return facts | {"owner": {"login": app.owner}, "permissions": app.permissions, "events": app.events}


@app_settings.post("/settings/apps/new")
@app_settings.post("/organizations/<owner>/settings/apps/new")
def submit_manifest(owner="maintainer"):
    """As if the person pressed "Create GitHub App" at once."""
    manifest = json.loads(request.form["manifest"])
    if not manifest.get("url") or {"installation", "installation_repositories"} & {
        *manifest["default_events"]
    }:
        abort(422)
    code = secrets.token_hex(20)
    github().registration.codes[code] = owner, manifest
    return redirect(f"{manifest['redirect_url']}?{urlencode({'code': code, 'state': request.args['state']})}")


@app_settings.post("/app-manifests/<code>/conversions")
@app_settings.post("/api/v3/app-manifests/<code>/conversions")
def convert(code):
    state, app = github(), github().registration
    app.owner, manifest = app.codes.pop(code, None) or abort(404)
    app.permissions, app.events = manifest["default_permissions"], manifest["default_events"]
    state.webhook_url = manifest["hook_attributes"]["url"]
    pem = state.key.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.TraditionalOpenSSL,
        serialization.NoEncryption(),
    )
    return _described() | {"pem": pem.decode(), "webhook_secret": state.webhook_secret}, 201


@app_settings.get("/app")
def app():
    require_app()
    return _described()


@app_settings.get("/app/hook/config")
def hook():
    require_app()
    usual = {"url": github().webhook_url, "content_type": "json", "insecure_ssl": "0"}
    return usual | github().registration.hook


@app_settings.get("/app/installations")
def installations():
    require_app()
    state, app = github(), github().registration
    listed = [
        {
            "id": one.installation,
            "account": {"login": name.partition("/")[0]},
            "html_url": f"{state.url}/settings/installations/{one.installation}",
            "permissions": app.permissions,
            "suspended_at": None,
        }
        for name, one in state.repositories.items()
        if one.installed
    ]
    return paged([one | app.installation for one in listed])


@app_settings.post("/app/installations/<int:installation>/access_tokens")
def access_token(installation):
    require_app()
    state, asked = github(), request.get_json(silent=True) or {}
    own = {
        one.id for one in state.repositories.values() if one.installed and one.installation == installation
    }
    if not own:
        abort(404)
    held = state.registration.installation.get("permissions", state.registration.permissions)
    wanted = asked.get("permissions") or held
    too_much = any(held.get(name) not in (level, "write") for name, level in wanted.items())
    if too_much or not own.issuperset(asked.get("repository_ids", ())):
        abort(422)
    token = f"ghs_{secrets.token_hex(16)}"
    # A token keeps the permissions that it was made with.
    state.tokens[token], state.grants[token] = {"installation": installation, **asked}, dict(wanted)
    return {"token": token, "expires_at": stamp(time.time() + 3600), "permissions": wanted}, 201


@app_settings.get(f"{REPOSITORY}/installation")
def installation_of():
    require_app()
    found = find_repository()
    return {"id": found.installation} if found.installed else abort(404)


@app_settings.get("/app/hook/deliveries")
def deliveries():
    """Paged by a cursor; a page number is ignored."""
    require_app()
    before = float(request.args.get("cursor", "v1_inf").removeprefix("v1_"))
    older = [record for record, _ in reversed(github().deliveries) if record["id"] < before]
    shown = older[: page_size()]
    return linked(shown, **{"cursor": f"v1_{shown[-1]['id']}"} if len(older) > len(shown) else {})


@app_settings.post("/app/hook/deliveries/<int:delivery>/attempts")
def redeliver(delivery):
    require_app()
    github().deliver(next(event for record, event in github().deliveries if record["id"] == delivery))
    return {}, 202
