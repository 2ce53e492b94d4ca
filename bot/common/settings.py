"""The service's settings: environment variables, else the `numflake.env` file in the data folder."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from analyzers.errors import InputError

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey

SETTINGS_FILE = "numflake.env"
DEFAULT_GITHUB_URL = "https://api.github.com"
REQUIRED = ("NUMFLAKE_APP_ID", "NUMFLAKE_PRIVATE_KEY_FILE", "NUMFLAKE_WEBHOOK_SECRET")


@dataclass(frozen=True)
class Settings:
    data_dir: Path
    github_url: str
    app_id: str
    private_key_file: Path
    private_key: "RSAPrivateKey" = field(repr=False)
    webhook_secret: str = field(repr=False)
    # Where people reach the pages. Without it, comments carry no links to them.
    public_url: str | None = None


def data_dir(environ: Mapping[str, str] = os.environ) -> Path:
    shared = Path(environ.get("XDG_DATA_HOME") or "~/.local/share")
    return Path(environ.get("NUMFLAKE_DATA_DIR") or shared / "numflake").expanduser().absolute()


def load_settings(environ: Mapping[str, str] = os.environ) -> Settings:
    folder = data_dir(environ)
    values = read_saved(folder / SETTINGS_FILE) | {name: value for name, value in environ.items() if value}
    if missing := [name for name in REQUIRED if not values.get(name)]:
        raise InputError(f"Set {', '.join(missing)}, or run `numflake setup` to create the GitHub App.")
    key_file = Path(values["NUMFLAKE_PRIVATE_KEY_FILE"]).expanduser().absolute()
    return Settings(
        data_dir=folder,
        github_url=_url(values, "NUMFLAKE_GITHUB_URL") or DEFAULT_GITHUB_URL,
        app_id=values["NUMFLAKE_APP_ID"].strip(),
        private_key_file=key_file,
        private_key=_private_key(key_file),
        webhook_secret=values["NUMFLAKE_WEBHOOK_SECRET"],
        public_url=_url(values, "NUMFLAKE_PUBLIC_URL"),
    )


def read_saved(path: Path) -> dict[str, str]:
    from dotenv import dotenv_values

    try:
        with path.open(encoding="utf-8-sig") as file:
            return {
                name: value or "" for name, value in dotenv_values(stream=file, interpolate=False).items()
            }
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(
            f"Cannot read {path} ({error}): make it a UTF-8 file that this user owns."
        ) from error


def _url(values: Mapping[str, str], name: str) -> str | None:
    url = values.get(name, "").strip().rstrip("/")
    if url and not (url.startswith(("http://", "https://")) and urlsplit(url).hostname):
        raise InputError(f"{name} is {url!r}: give a full address that starts with https://.")
    return url or None


def _private_key(path: Path) -> "RSAPrivateKey":
    from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
    from cryptography.hazmat.primitives.serialization import load_pem_private_key

    try:
        pem = path.read_text(encoding="utf-8-sig").encode()
        key = load_pem_private_key(pem, password=None, unsafe_skip_rsa_key_validation=True)
        if not isinstance(key, RSAPrivateKey):
            raise ValueError("GitHub's keys are RSA")
    except (OSError, ValueError, TypeError) as error:
        reason = error.strerror if isinstance(error, OSError) else "not a PEM private key"
        raise InputError(
            f"Cannot use {path} ({reason}): set NUMFLAKE_PRIVATE_KEY_FILE to the GitHub App's .pem file."
        ) from error
    return key
