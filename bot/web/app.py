"""Joins the routes into one application."""

from contextlib import suppress

from flask import Flask, Response, jsonify, request
from pydantic import ValidationError
from werkzeug.exceptions import HTTPException

from analyzers.errors import InputError
from bot.common.settings import Settings
from bot.render.pages.overview import Overviews
from bot.web import health, pages, pages_api, runner_api, upload, webhook
from bot.web.service import Service

# GitHub's own cap on a payload.
MAX_REQUEST_BYTES = 25 * 1024 * 1024


def create_app(settings: Settings) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    app.extensions["numflake"] = Service(settings)
    app.extensions["overviews"] = Overviews()
    for module in (webhook, runner_api, upload, health, pages, pages_api):
        app.register_blueprint(module.routes)
    app.register_error_handler(HTTPException, _refuse)
    app.register_error_handler(InputError, _refuse)
    app.register_error_handler(ValidationError, _refuse)
    app.after_request(_finish_reading)
    return app


def _finish_reading(response: Response) -> Response:
    """Closing on a body that is still coming resets the connection, and a proxy turns our answer into 502."""
    with suppress(HTTPException, OSError):
        while request.stream.read(1 << 16):
            pass
    return response


def _refuse(error: Exception) -> tuple[Response, int]:
    if isinstance(error, HTTPException):
        return jsonify(error=error.description), error.code or 500
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return jsonify(error=f"{'.'.join(map(str, first['loc'])) or 'The body'}: {first['msg']}."), 400
    return jsonify(error=str(error)), 400
