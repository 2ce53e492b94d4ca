"""The GitHub App's own identity, and clients for its installations."""

from functools import partial
from typing import Any

import jwt
from github import Auth, GithubException
from github.Repository import Repository as RepositoryApi

from analyzers.errors import InputError
from bot.github.pacing import Pacer
from bot.github.payloads import RepositoryPayload
from bot.github.refusals import is_refusal as is_refusal
from bot.github.refusals import rate_limit_wait as rate_limit_wait
from bot.github.requester import API_VERSION as API_VERSION
from bot.github.requester import AppRequester, InstallationRequester, InstallationToken
from bot.settings import Settings


class App:
    """Not for sharing between threads: a PyGithub connection holds its request's state. The pacer is."""

    def __init__(self, settings: Settings, pacer: Pacer | None = None) -> None:
        self.id = settings.app_id
        self.pacer = pacer or Pacer()
        self._url = settings.github_url
        # Given the key as text, PyGithub would parse and validate it again for every request.
        auth = Auth.AppAuth(
            settings.app_id, sign_func=partial(jwt.encode, key=settings.private_key, algorithm="RS256")
        )
        self._own = AppRequester(auth, self._url)
        self._installations: dict[int, InstallationRequester] = {}

    def request(self, verb: str, path: str, **options: Any) -> tuple[dict[str, Any], Any]:
        """Call GitHub as the App itself; gives the headers and the JSON."""
        return self._own.requestJsonAndCheck(verb, path, **options)

    def _as_installation(self, installation_id: int) -> InstallationRequester:
        if installation_id not in self._installations:
            token = InstallationToken(partial(self._create_token, installation_id))
            self._installations[installation_id] = InstallationRequester(
                token, self._url, self.pacer, installation_id
            )
        return self._installations[installation_id]

    def _create_token(self, installation_id: int, **scope: Any) -> dict[str, Any]:
        _, granted = self.request("POST", f"/app/installations/{installation_id}/access_tokens", input=scope)
        return dict(granted)

    def forget_token(self, installation_id: int) -> None:
        self._installations.pop(installation_id, None)

    def requests_left(self, installation_id: int) -> int:
        """In this hour, as GitHub last told this client. Negative where it has not."""
        return self._as_installation(installation_id).rate_limiting[0]

    def installation(self, installation_id: int) -> RepositoryApi:
        return self.repository(installation_id, "")

    def repository(self, installation_id: int, full_name: str) -> RepositoryApi:
        return RepositoryApi(self._as_installation(installation_id), url=f"/repos/{full_name}")

    def installation_for(self, full_name: str) -> int | None:
        """None where the App is not installed there, or is suspended."""
        try:
            _, installation = self.request("GET", f"/repos/{full_name}/installation")
        except GithubException as error:
            if error.status == 404:
                return None
            raise
        return None if installation.get("suspended_at") else int(installation["id"])

    def describe(self, full_name: str) -> tuple[RepositoryPayload, int]:
        """A repository that has sent no event yet, and its installation."""
        installation_id = self.installation_for(full_name)
        if installation_id is None:
            raise InputError(f"The App is not installed on {full_name}: check the name, or install it there.")
        _, found = self._as_installation(installation_id).requestJsonAndCheck("GET", f"/repos/{full_name}")
        return RepositoryPayload.model_validate(found), installation_id

    def git_token(self, installation_id: int, repository_id: int) -> str:
        """A token that reads one repository's code and can do nothing else."""
        scope = {"repository_ids": [repository_id], "permissions": {"contents": "read"}}
        return str(self._create_token(installation_id, **scope)["token"])

    def has_access(self, installation_id: int, repository_id: int) -> bool:
        try:
            self.git_token(installation_id, repository_id)
        except GithubException as error:
            if is_refusal(error):
                return False
            raise
        return True
