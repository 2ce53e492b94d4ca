"""What a request works with: the settings, its thread's connections, and the caller's identity."""

import threading

from flask import abort, current_app, request
from sqlite_utils import Database

from bot.common.settings import Settings
from bot.github.app import App
from bot.store import database, tokens


class Service(threading.local):
    """Each thread builds its own, since neither connection can be shared."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.db: Database = database.connect(settings.data_dir)
        self.github = App(settings)


def service() -> Service:
    current: Service = current_app.extensions["numflake"]
    return current


def token_holder(scope: tokens.Scope) -> str:
    """The name that the request's bearer token was issued to; answers 401 where there is none."""
    token = request.authorization.token if request.authorization else None
    if not (holder := token and tokens.holder(service().db, scope, token)):
        abort(401, f"Send `Authorization: Bearer TOKEN` with a {scope} token from `numflake token create`.")
    return holder
