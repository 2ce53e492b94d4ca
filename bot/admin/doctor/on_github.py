"""Checks of the App as GitHub has it: permissions, events, installations, webhook and deliveries."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from github import GithubException
from requests import RequestException
from requests.exceptions import SSLError

from analyzers.words import plural
from bot.admin.doctor.remarks import Remark, fault, note, ok
from bot.admin.setup.manifest import EVENTS, needed_permissions
from bot.common.settings import Settings
from bot.github import rest
from bot.github.app import App
from bot.github.refusals import rate_limit_wait

LEVELS = {"read": 1, "write": 2, "admin": 3}
# Without it there is no check run, and the comment says the same.
OPTIONAL = "checks"
RECENT_DELIVERIES = 30
ON_PERMISSIONS_PAGE = "under Permissions & events in the App's settings"
CAN_OPEN = "With `contents: write`, `/flaky fix` and `/flaky quarantine` can open pull requests."
CANNOT_OPEN = (
    "Without the optional `contents: write`, `/flaky fix` and `/flaky quarantine` reply with their change."
    f" For them to open pull requests, grant it {ON_PERMISSIONS_PAGE}."
)
WHY_UNDELIVERED = {
    400: "set the webhook's content type to JSON",
    401: "the secrets differ, so put one new secret in the App's settings and in NUMFLAKE_WEBHOOK_SECRET",
    404: "the webhook's URL must be the service's address followed by /webhook",
    405: "the webhook's URL must be the service's address followed by /webhook",
    413: "let the proxy take requests of 25 MB",
    500: "look for the error in the service's log",
}
UNREACHED = "check that `numflake serve` runs, and the DNS, firewall, certificate and proxy in front of it"


def explain(error: GithubException | RequestException, settings: Settings) -> str:
    url = settings.github_url
    if isinstance(error, SSLError):
        return f"The certificate of {url} is not trusted: name your authority's file in REQUESTS_CA_BUNDLE."
    if isinstance(error, RequestException):
        return f"Cannot reach {url} ({type(error).__name__}): check NUMFLAKE_GITHUB_URL and the network."
    if (wait := rate_limit_wait(error)) is not None:
        return f"GitHub's rate limit is used up: try again in {wait:.0f} s."
    if error.status == 401:
        return (
            f"GitHub refuses the key for App {settings.app_id}: check that NUMFLAKE_APP_ID and "
            "NUMFLAKE_PRIVATE_KEY_FILE are of the same App, and that this machine's clock is right."
        )
    if error.status == 404:
        return (
            f"{url} answered 404: check NUMFLAKE_APP_ID, and NUMFLAKE_GITHUB_URL, which for Enterprise "
            "Server ends in /api/v3."
        )
    return f"{url} answered {error.status}: try again later, or check what stands between here and GitHub."


def check_app(app: Mapping[str, Any], actions_runner: bool) -> Iterator[Remark]:
    granted = app["permissions"]
    opens_pulls = not _lacking(granted, {"contents": "write"})
    needed = needed_permissions(actions_runner, opens_pulls)
    lacking = _lacking(granted, {name: level for name, (level, _) in needed.items()})
    unheard = [event for event in EVENTS if event not in app["events"]]
    for name in lacking:
        level, purpose = needed[name]
        remark = note if name == OPTIONAL else fault
        yield remark(f"The App lacks `{name}: {level}`, needed {purpose}: grant it {ON_PERMISSIONS_PAGE}.")
    if unheard:
        yield fault(f"The App gets no {' or '.join(unheard)} event: subscribe {ON_PERMISSIONS_PAGE}.")
    if not (lacking or unheard):
        yield ok(f"{app.get('slug') or 'The App'} has the permissions and events that it needs.")
    yield ok(CAN_OPEN if opens_pulls else CANNOT_OPEN)
    if spare := _lacking({name: level for name, (level, _) in needed.items()}, granted):
        listed = ", ".join(f"`{name}: {granted[name]}`" for name in spare)
        yield note(f"No repository has needed {listed} so far: you can lower that {ON_PERMISSIONS_PAGE}.")


def _lacking(held: Mapping[str, str], wanted: Mapping[str, str]) -> list[str]:
    return [
        name for name, level in wanted.items() if LEVELS.get(held.get(name, ""), 0) < LEVELS.get(level, 0)
    ]


def check_installations(github: App, app: Mapping[str, Any]) -> Iterator[Remark]:
    installations = list(rest.paged(github.request, "/app/installations"))
    if not installations:
        yield fault(f"The App is installed nowhere: install it at {app['html_url']}/installations/new")
    for one in installations:
        account, page = (one.get("account") or {}).get("login", one["id"]), one.get("html_url", "its page")
        if one.get("suspended_at"):
            yield fault(f"The installation on {account} is suspended: unsuspend it at {page}")
        elif pending := _lacking(one["permissions"], app["permissions"]):
            yield fault(f"{account} has not accepted the App's {', '.join(pending)} permission: see {page}")
        else:
            yield ok(f"Installed on {account}.")


def check_webhook(github: App, settings: Settings) -> Iterator[Remark]:
    _, hook = github.request("GET", "/app/hook/config")
    url, expected = hook.get("url") or "", f"{settings.public_url or 'https://HOST'}/webhook"
    if not url.endswith("/webhook"):
        yield fault(f"The webhook's URL does not end in /webhook: make it {expected} in the App's settings.")
    elif settings.public_url and url != expected:
        yield note(f"GitHub delivers to {url}, not {expected}: correct it or NUMFLAKE_PUBLIC_URL.")
    else:
        yield ok(f"GitHub delivers to {url}")
    if hook.get("content_type", "json") != "json":
        yield fault("The webhook sends a form: set its content_type to json with PATCH /app/hook/config.")
    if str(hook.get("insecure_ssl")) == "1":
        yield note("GitHub does not check the service's certificate: enable SSL verification for the App.")


def check_deliveries(github: App) -> Iterator[Remark]:
    recent = list(islice(rest.paged(github.request, "/app/hook/deliveries"), RECENT_DELIVERIES))
    arrived = {one["guid"] for one in recent if _accepted(one)}
    missed = {one["guid"] for one in recent} - arrived
    if not recent:
        yield note("GitHub has sent nothing lately: if CI has run, check that the App's webhook is active.")
    elif not _accepted(latest := recent[0]):
        code = latest["status_code"]
        yield fault(
            f"The latest delivery, at {latest['delivered_at']}, got {code or 'no answer'}: "
            f"{WHY_UNDELIVERED.get(code, UNREACHED)}."
        )
    elif missed:
        yield note(
            f"The latest delivery arrived, but {plural(len(missed), 'earlier event')} did not. The service "
            "asks for missed ones when it starts, and every 15 minutes."
        )
    else:
        yield ok(f"Every recent event arrived, the latest at {latest['delivered_at']}.")


def _accepted(delivery: Mapping[str, Any]) -> bool:
    return 200 <= (delivery["status_code"] or 0) < 300
