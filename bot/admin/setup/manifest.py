"""What the App asks of GitHub, and the addresses that creating it involves."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from analyzers.errors import InputError
from bot.common.settings import DEFAULT_GITHUB_URL
from gpu_runner.addresses import is_safe_for_tokens

# Each permission's level, and what it is for.
PERMISSIONS = {
    "actions": ("read", "to download reports"),
    "checks": ("write", "to mark failing lines"),
    "contents": ("read", "to fetch the code and its settings"),
    "issues": ("write", "for commands and the weekly issue"),
    "metadata": ("read", "to see who may give commands"),
    "pull_requests": ("write", "to comment"),
}
# GitHub sends every App its installation events, unasked.
EVENTS = ("issue_comment", "pull_request", "repository", "workflow_run")
MAX_NAME = 34


def needed_permissions(actions_runner: bool, opens_pulls: bool) -> dict[str, tuple[str, str]]:
    actions = {"actions": ("write", "to start the runner workflow")} if actions_runner else {}
    contents = {"contents": ("write", "to open pull requests")} if opens_pulls else {}
    return PERMISSIONS | actions | contents


@dataclass(frozen=True)
class AppPlan:
    public_url: str
    api_url: str
    organization: str | None
    name: str
    actions_runner: bool
    opens_pulls: bool

    @property
    def web_url(self) -> str:
        """GitHub's pages: github.com and ghe.com serve the API from a host of its own."""
        if self.api_url.endswith("/api/v3"):
            return self.api_url.removesuffix("/api/v3")
        return self.api_url.replace("://api.", "://", 1)

    @property
    def form_url(self) -> str:
        owner = f"/organizations/{self.organization}" if self.organization else ""
        return f"{self.web_url}{owner}/settings/apps/new"

    def manifest(self, redirect_url: str) -> dict[str, object]:
        permissions = needed_permissions(self.actions_runner, self.opens_pulls)
        return {
            "name": self.name,
            "url": self.public_url,
            "hook_attributes": {"url": f"{self.public_url}/webhook"},
            "redirect_url": redirect_url,
            "public": False,
            "default_permissions": {name: level for name, (level, _) in permissions.items()},
            "default_events": EVENTS,
        }


def plan_app(
    url: str,
    github_url: str | None,
    organization: str | None,
    name: str | None,
    actions_runner: bool,
    opens_pulls: bool = False,
) -> AppPlan:
    if organization is not None and not re.fullmatch(r"[A-Za-z0-9][\w-]{0,38}", organization, re.ASCII):
        raise InputError(f"--org is {organization!r}: give the organisation's login alone, such as acme.")
    if name is not None and not 0 < len(name.strip()) <= MAX_NAME:
        raise InputError(f"GitHub takes an App name of 1 to {MAX_NAME} characters: change --name.")
    public_url = _address(url, "--url").removesuffix("/webhook")
    # A name has to be unique on the whole of GitHub.
    unique = organization or (urlsplit(public_url).hostname or "").removeprefix("numflake.").replace(".", "-")
    return AppPlan(
        public_url=public_url,
        api_url=api_address(github_url or DEFAULT_GITHUB_URL),
        organization=organization,
        name=name or f"numflake-{unique}"[:MAX_NAME].rstrip("-"),
        actions_runner=actions_runner,
        opens_pulls=opens_pulls,
    )


def api_address(given: str) -> str:
    """People know a server by the address of its pages, so that will do as well as its API's."""
    url = _address(given, "--github-url")
    parts = urlsplit(url)
    host = (parts.hostname or "").removeprefix("www.")
    if host == "github.com" or (host.endswith(".ghe.com") and not host.startswith("api.")):
        return f"https://api.{host}"
    if parts.path or parts.scheme == "http" or host.startswith("api."):
        return url
    return f"{url}/api/v3"


def _address(given: str, option: str) -> str:
    url = given.strip().rstrip("/")
    url = url if "://" in url else f"https://{url}"
    if not (is_safe_for_tokens(url) and re.fullmatch(r"[\w.~%:/\[\]-]+", url)):
        raise InputError(f"{option} needs a plain https:// address, such as https://host.example.org.")
    return url
