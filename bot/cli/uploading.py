"""The sending side of `POST /api/v1/reports`."""

import io
import subprocess
import sys
import zipfile
from collections.abc import Sequence
from pathlib import Path

import requests
from requests.adapters import HTTPAdapter, Retry

from analyzers.errors import InputError
from analyzers.reports.inputs import STANDARD_INPUT, Input, files_to_send
from analyzers.reports.limits import Budget
from analyzers.reports.read import require_readable
from analyzers.triage import Triage
from analyzers.words import plural
from gpu_runner.addresses import is_safe_for_tokens

TIMEOUT_SECONDS = 120
MOST_WARNINGS = 5
# The service takes a repeated upload once, so a POST is safe to retry.
RETRY = Retry(total=3, backoff_factor=0.5, status_forcelist=(502, 503, 504), allowed_methods=("POST",))


def send_reports(paths: Sequence[Path], url: str | None, token: str, fields: dict[str, str]) -> str:
    """Says what was sent, and what of it cannot be read."""
    if not (url and is_safe_for_tokens(url)):
        raise InputError("Give the service's https:// address with --url or NUMFLAKE_URL.")
    if not (token and token.isascii() and token.isprintable()):
        raise InputError("Set NUMFLAKE_TOKEN to the token from `numflake token create OWNER/REPO`.")
    if "commit" not in fields:
        raise InputError("No CI variable names the commit: give it with --commit.")
    # Read here first, so that a broken report fails where someone is looking.
    triage, files = _read(paths)
    with requests.Session() as session:
        session.mount(url, HTTPAdapter(max_retries=RETRY))
        try:
            response = session.post(
                f"{url.rstrip('/')}/api/v1/reports",
                data=fields,
                files=[("report", file) for file in files],
                headers={"Authorization": f"Bearer {token}"},
                timeout=TIMEOUT_SECONDS,
                allow_redirects=False,
            )
            answer = response.json()
        except requests.RequestException as error:
            raise InputError(
                f"No numflake service answered at {url}: check the address, and that it is up."
            ) from error
    if response.status_code != 202:
        raise InputError(f"The service refused the upload. {answer.get('error', response.reason)}")
    target = f"{answer['repository']}#{fields['pull']}" if "pull" in fields else answer["repository"]
    counts = f"{plural(triage.tests, 'test')}, {triage.failed:,} failed"
    warnings = "".join(f"\nWarning: {sentence}" for sentence in triage.unreadable[:MOST_WARNINGS])
    return f"Sent {counts}, for {target} at {fields['commit'][:7]}.{warnings}"


def _read(paths: Sequence[Path]) -> tuple[Triage, list[tuple[str, bytes]]]:
    seen: set[str] = set()
    inputs, files = [], []
    for path in paths:
        is_piped = str(path) == STANDARD_INPUT
        given = Input("Standard input" if is_piped else str(path), Budget(), logs=True)
        inputs.append(given)
        # A pipe can be read only once.
        if is_piped or path.is_fifo():
            files.append(("log", sys.stdin.buffer.read() if is_piped else path.read_bytes()))
            given.read_file(io.BytesIO(files[-1][1]))
            continue
        given.read_path(seen)
        try:
            content = _zipped(path, given) if path.is_dir() else path.read_bytes()
        except OSError as error:
            raise InputError(next(iter(given.problems), f"Cannot read {path}: {error.strerror}.")) from error
        files.append((path.resolve().name, content))
    return require_readable(inputs), files


def _zipped(folder: Path, given: Input) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for file in map(Path, files_to_send(str(folder), has_reports=not given.needed_second_look)):
            # A fixed date, so that the same reports make the same upload.
            member = zipfile.ZipInfo(file.relative_to(folder).as_posix())
            archive.writestr(member, file.read_bytes(), zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def merge_parents(commit: str) -> str | None:
    """Of a merge in this checkout. GitHub never sees one that CI made, but knows its parents."""
    show = ["git", "show", "--no-patch", "--format=%P", "--end-of-options", commit]
    try:
        parents = subprocess.run(show, capture_output=True, text=True, errors="replace").stdout.split()
    except OSError:
        return None
    return " ".join(parents) if len(parents) == 2 else None
