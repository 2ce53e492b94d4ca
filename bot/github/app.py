"""The GitHub App's own identity, and clients for its installations."""

from functools import partial
from typing import Any

import jwt
from github import Auth, GithubException
from github.Repository import Repository as RepositoryApi

from analyzers.errors import InputError
from bot.common.settings import Settings
from bot.github import rest
from bot.github.pacing import Pacer
from bot.github.payloads import RepositoryPayload
from bot.github.refusals import unless_refused
from bot.github.requester import AppRequester, InstallationRequester, InstallationToken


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
        return self._as_installation(installation_id).requests_left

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

    def read_repository(self, installation_id: int, full_name: str) -> RepositoryPayload | None:
        """Whichever has that name, or had it last. None where the installation cannot see it."""
        with unless_refused():
            found = rest.call(self.repository(installation_id, full_name), "GET", "")
            return RepositoryPayload.model_validate(found)
        return None

    def find_repository(self, installation_id: int, repository_id: int) -> RepositoryPayload | None:
        request = self._as_installation(installation_id).requestJsonAndCheck
        with unless_refused():
            for one in rest.paged(request, "/installation/repositories", "repositories"):
                if one["id"] == repository_id:
                    return RepositoryPayload.model_validate(one)
        return None

    def describe(self, full_name: str) -> tuple[RepositoryPayload, int]:
        """A repository that has sent no event yet, and its installation."""
        installation_id = self.installation_for(full_name)
        if not (installation_id and (found := self.read_repository(installation_id, full_name))):
            raise InputError(f"The App is not installed on {full_name}: check the name, or install it there.")
        return found, installation_id

    def git_token(self, installation_id: int, repository_id: int) -> str:
        """A token that reads one repository's code and can do nothing else."""
        scope = {"repository_ids": [repository_id], "permissions": {"contents": "read"}}
        return str(self._create_token(installation_id, **scope)["token"])

    def has_access(self, installation_id: int, repository_id: int) -> bool:
        with unless_refused():
            self._create_token(
                installation_id, repository_ids=[repository_id], permissions={"metadata": "read"}
            )
            return True
        return False
