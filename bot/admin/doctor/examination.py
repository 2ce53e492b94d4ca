"""Runs every check, whatever the ones before it found."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from github import GithubException
from requests import RequestException
from sqlite_utils import Database

from analyzers.errors import InputError
from bot.admin.doctor import host, on_github, stored
from bot.admin.doctor.remarks import Remark, fault, note, skipped
from bot.common.logs import scrub
from bot.common.settings import Settings, data_dir, load_settings
from bot.github.app import App
from bot.store.migrations import migrations

MAX_ERROR = 200


class Examination:
    """Later checks use what earlier ones opened."""

    def __init__(self) -> None:
        self.settings: Settings | None = None
        self._db: Database | None = None
        self._github: App | None = None

    def run(self) -> Iterator[tuple[str, Remark]]:
        """Each remark comes with the name of its check."""
        checks: dict[str, Callable[[], Iterable[Remark]]] = {
            "settings": self._check_settings,
            "database": self._check_database,
            "service": self._check_service,
            "github": self._check_app,
            "webhook": lambda: self._with_github(on_github.check_webhook),
            "deliveries": lambda: self._with_github(lambda github, _: on_github.check_deliveries(github)),
            "repositories": lambda: self._with_database(stored.check_repositories),
            "runners": lambda: self._with_database(stored.check_runners),
            "sandbox": lambda: host.check_sandbox(not self._ask(stored.runs_tests_elsewhere)),
            "gpu": host.check_gpu,
        }
        for name, check in checks.items():
            for remark in self._guarded(check):
                secrets = [self.settings.webhook_secret] if self.settings else []
                yield name, replace(remark, text=scrub(remark.text, secrets))

    def _guarded(self, check: Callable[[], Iterable[Remark]]) -> Iterator[Remark]:
        try:
            yield from check()
        except InputError as error:
            yield fault(str(error))
        except Exception as error:
            if self.settings and isinstance(error, GithubException | RequestException):
                yield fault(on_github.explain(error, self.settings))
            else:
                reason = scrub(f"{type(error).__name__}: {error}")[:MAX_ERROR]
                yield fault(f"This check could not finish ({reason}): mend any fault above, and try again.")

    def _check_settings(self) -> Iterable[Remark]:
        self.settings = load_settings()
        return host.check_settings(self.settings)

    def _check_database(self) -> Iterable[Remark]:
        db = stored.open_database(data_dir())
        if db is None:
            return [note(f"There is none in {data_dir()} yet: `numflake serve` creates it.")]
        if migrations.pending(db):
            db.close()
            return [
                note(
                    "It is sound, but an older numflake wrote it. Run `numflake backup`, and then restart "
                    "`numflake serve`, which upgrades it."
                )
            ]
        self._db = db
        return stored.check_database(db, data_dir())

    def _check_service(self) -> Iterator[Remark]:
        yield from self._with_database(stored.check_worker)
        if self.settings and self.settings.public_url:
            yield from host.check_public_address(self.settings.public_url)

    def _check_app(self) -> Iterator[Remark]:
        if self.settings is None:
            yield skipped("Needs the settings.")
            return
        github = App(self.settings)
        _, app = github.request("GET", "/app")
        if not (isinstance(app, dict) and "permissions" in app):
            raise InputError(f"{self.settings.github_url} is not GitHub's API: correct NUMFLAKE_GITHUB_URL.")
        self._github = github
        yield from on_github.check_app(app, self._ask(stored.uses_actions_runner))
        yield from on_github.check_installations(github, app)

    def _with_github(self, check: Callable[[App, Settings], Iterable[Remark]]) -> Iterable[Remark]:
        if self._github and self.settings:
            return check(self._github, self.settings)
        return [skipped("Needs GitHub.")]

    def _with_database(self, check: Callable[[Database], Iterable[Remark]]) -> Iterable[Remark]:
        return check(self._db) if self._db else [skipped("Needs the database.")]

    def _ask(self, question: Callable[[Database], bool]) -> bool:
        return self._db is not None and question(self._db)
