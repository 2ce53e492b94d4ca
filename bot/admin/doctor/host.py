"""Checks of this machine: its secret files, its public address, the sandbox and the GPU."""

import shutil
from collections.abc import Iterator

import requests

from bot.admin.doctor.remarks import Remark, fault, note, ok
from bot.common.settings import SETTINGS_FILE, Settings
from gpu_runner.devices.state import gpu_state
from gpu_runner.sandbox.check import why_no_sandbox

TIMEOUT_SECONDS = 10


def check_settings(settings: Settings) -> Iterator[Remark]:
    yield ok(f"App {settings.app_id} on {settings.github_url}, with its data in {settings.data_dir}")
    for path in (settings.private_key_file, settings.data_dir / SETTINGS_FILE):
        if path.exists() and path.stat().st_mode & 0o007:
            yield fault(f"Other users have access to {path}: run `chmod 600` on it.")
    if not settings.public_url:
        yield note("Comments will link to no pages: set NUMFLAKE_PUBLIC_URL to the service's address.")


def check_public_address(url: str) -> Iterator[Remark]:
    try:
        response = requests.get(f"{url}/healthz", timeout=TIMEOUT_SECONDS, allow_redirects=False)
    except requests.RequestException as error:
        answer = type(error).__name__
    else:
        answer = str(response.status_code)
        if response.status_code == 200 and '"ok"' in response.text:
            yield ok(f"It answers at {url}")
            return
    yield fault(
        f"{url}/healthz gives no healthy answer from here ({answer}): check that `numflake serve` runs, and "
        "the DNS, certificate and proxy in front of it."
    )


def check_sandbox(needed: bool) -> Iterator[Remark]:
    problems = [why_no_sandbox(), None if shutil.which("git") else "git is missing: install it."]
    if not any(problems):
        yield ok("A sandbox starts.")
    elif needed:
        yield from (fault(problem) for problem in problems if problem)
    else:
        yield note("No job could run here, which is fine while the runners are elsewhere.")


def check_gpu() -> Iterator[Remark]:
    state = gpu_state()
    yield (ok if state.ok else fault)("\n".join(state.lines))
