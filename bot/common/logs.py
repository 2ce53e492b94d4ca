"""One JSON object for each log line, with secrets taken out."""

import json
import logging
import re
from collections.abc import Iterable
from datetime import UTC, datetime

HIDDEN = "[hidden]"
# GitHub's tokens, ours, JWTs, private keys, and the signatures in links.
SECRET_SHAPES = re.compile(
    r"\bgh[psour]_[\w.-]+|\bnf_(?:runner|repository)_[\w-]+|\beyJ[\w-]+\.[\w-]+\.[\w-]+"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*|(?<=[?&])(?:sig|signature|token|key)=[^&\s'\"]+"
)
STANDARD_FIELDS = frozenset(vars(logging.makeLogRecord({}))) | {"message", "asctime"}


def scrub(text: str, secrets: Iterable[str] = ()) -> str:
    for secret in secrets:
        text = text.replace(secret, HIDDEN)
    return SECRET_SHAPES.sub(HIDDEN, text)


class JsonLines(logging.Formatter):
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        super().__init__()
        self._secrets = tuple(secrets)

    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": scrub(record.getMessage(), self._secrets),
        }
        extra = {name: value for name, value in vars(record).items() if name not in STANDARD_FIELDS}
        if record.exc_info:
            extra["traceback"] = self.formatException(record.exc_info)
        for name, value in extra.items():
            line[name] = value if isinstance(value, int | float) else scrub(str(value), self._secrets)
        return json.dumps(line)


def log_as_json(*secrets: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines(secrets))
    logging.basicConfig(level=logging.INFO, handlers=[handler], force=True)
