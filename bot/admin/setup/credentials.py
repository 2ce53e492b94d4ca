"""Trading GitHub's one-time code for the App's key and secret, and saving them."""

import json
import os
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path

import requests
from pydantic import BaseModel, Field, SecretStr

from analyzers.errors import InputError
from bot.admin.setup.manifest import AppPlan
from bot.common.settings import REQUIRED, SETTINGS_FILE, read_saved
from bot.github.requester import API_VERSION
from bot.store.ownership import refuse_root_in

TIMEOUT_SECONDS = 30


class CreatedApp(BaseModel):
    id: int
    html_url: str = Field(pattern=r"^https?://\S+$")
    pem: SecretStr
    webhook_secret: SecretStr

    @property
    def install_url(self) -> str:
        return f"{self.html_url}/installations/new"


def check_room(folder: Path, replace: bool, environ: Mapping[str, str] = os.environ) -> None:
    """Before the App exists, since GitHub hands over its key only once."""
    if overriding := [name for name in REQUIRED if environ.get(name)]:
        raise InputError(
            f"The environment sets {', '.join(overriding)}, which would override a new App's settings: "
            "unset that, or run `numflake doctor` to check the App that you have."
        )
    refuse_root_in(folder)
    saved = read_saved(folder / SETTINGS_FILE)
    if not replace and any(saved.get(name) for name in REQUIRED):
        raise InputError(
            f"{folder / SETTINGS_FILE} already names an App: check it with `numflake doctor`, or pass "
            "--replace to create another."
        )
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(
            f"Cannot write in {folder} ({error.strerror}): set NUMFLAKE_DATA_DIR to a folder of this user's."
        ) from error


def redeem(api_url: str, code: str) -> CreatedApp:
    if not re.fullmatch(r"[\w-]{8,200}", code, re.ASCII):
        raise InputError("That holds no code: paste the whole address that GitHub sent the browser to.")
    try:
        response = requests.post(
            f"{api_url}/app-manifests/{code}/conversions",
            headers={"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": API_VERSION},
            timeout=TIMEOUT_SECONDS,
            allow_redirects=False,
        )
    except requests.RequestException as error:
        raise InputError(
            f"Cannot reach {api_url} ({type(error).__name__}): mend that, then paste the address again."
        ) from error
    if response.status_code in (404, 422):
        raise InputError("GitHub does not know that code, which works once and for an hour: check it.")
    try:
        return CreatedApp.model_validate_json(response.content)
    except ValueError:
        # Not chained: the reply may hold the key.
        raise InputError(
            f"{api_url} answered {response.status_code} with no App: check --github-url, or paste the "
            "address again."
        ) from None


def save(folder: Path, plan: AppPlan, app: CreatedApp) -> None:
    """A replaced App keeps its key, and its settings move to `numflake.env.N`."""
    settings_file = folder / SETTINGS_FILE
    key_file = _unused(folder / f"app-{app.id}.pem")
    values = read_saved(settings_file) | {
        "NUMFLAKE_GITHUB_URL": plan.api_url,
        "NUMFLAKE_PUBLIC_URL": plan.public_url,
        "NUMFLAKE_APP_ID": str(app.id),
        "NUMFLAKE_PRIVATE_KEY_FILE": str(key_file),
        "NUMFLAKE_WEBHOOK_SECRET": app.webhook_secret.get_secret_value(),
    }
    try:
        _write_private(key_file, app.pem.get_secret_value())
        if settings_file.exists():
            _write_private(_unused(settings_file), settings_file.read_text(encoding="utf-8"))
        _write_private(settings_file, "".join(f"{name}={_quoted(value)}\n" for name, value in values.items()))
    except OSError as error:
        raise InputError(
            f"The App was created, but cannot be saved in {folder} ({error.strerror}): delete it at "
            f"{app.html_url}, and start again."
        ) from error


def _quoted(value: str) -> str:
    return json.dumps(value, ensure_ascii=False) if re.search(r"[\s#'\"]", value) else value


def _unused(path: Path) -> Path:
    candidate, number = path, 0
    while os.path.lexists(candidate):
        number += 1
        candidate = path.with_name(f"{path.name}.{number}")
    return candidate


def _write_private(path: Path, text: str) -> None:
    """A temporary file is the owner's alone from its first byte."""
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, delete=False) as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    os.replace(file.name, path)
