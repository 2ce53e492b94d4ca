"""The processes that make up `numflake serve`."""

import fcntl
import os
import socket
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from analyzers.errors import InputError
from bot.admin.supervisor import Child, supervise
from bot.common.settings import Settings
from bot.store import database, leases, runners, tasks, tokens
from gpu_runner.addresses import is_loopback

# -P keeps the current folder off the path, where a project's own `bot` could be.
PYTHON = (sys.executable, "-P", "-m")
LOOPBACK_FOR = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def serve(settings: Settings, bind: str, runner_options: Sequence[str] | None) -> bool:
    """`runner_options` is None for no embedded runner. False where a process kept dying."""
    with closing(database.prepare(settings.data_dir)) as db, only_service(settings.data_dir):
        binds, url = _addresses(bind)
        # Again at each start of the worker, which ends when it meets damage: the service then stops too.
        check = partial(database.check_file, settings.data_dir)
        check()
        tasks.revive_set_aside(db)
        children = [
            Child("web", [*PYTHON, "bot.web", *binds], os.environ),
            Child("worker", [*PYTHON, "bot.worker"], os.environ, check),
        ]
        if runner_options is None:
            tokens.revoke(db, "runner", runners.EMBEDDED)
            runners.forget(db, runners.EMBEDDED)
            return supervise(children)
        env = {name: value for name, value in os.environ.items() if not name.startswith("NUMFLAKE_")}
        env["NUMFLAKE_RUNNER_TOKEN"] = tokens.issue(db, "runner", runners.EMBEDDED)
        argv = [*PYTHON, "bot", "runner", "--url", url, "--work-dir", str(settings.data_dir / "runner")]
        argv += ["--hide", str(settings.data_dir), "--hide", str(settings.private_key_file), *runner_options]
        # Its last life is over for certain, so its job need not wait for the lease to run out.
        return supervise(
            [*children, Child("runner", argv, env, lambda: leases.recover(db, runners.EMBEDDED))]
        )


@contextmanager
def only_service(data_dir: Path) -> Iterator[None]:
    with (data_dir / "serve.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(
                f"Another `numflake serve` is using {data_dir}: stop it, or set NUMFLAKE_DATA_DIR."
            ) from None
        yield


def _addresses(bind: str) -> tuple[list[str], str]:
    """Where to listen, and the URL for the embedded runner, which uses plain HTTP on loopback only."""
    host, _, port = bind.rpartition(":")
    host = host.strip("[]")
    if not (host and port.isdecimal() and 0 < int(port) < 65536):
        raise InputError(f"--bind is {bind!r}: give HOST:PORT, such as 127.0.0.1:8000.")
    _free_port(host, int(port))
    local = LOOPBACK_FOR.get(host, host)
    url = f"http://[{local}]:{port}" if ":" in local else f"http://{local}:{port}"
    if is_loopback(url):
        return [bind], url
    second = f"127.0.0.1:{_free_port('127.0.0.1', 0)}"
    return [bind, second], f"http://{second}"


def _free_port(host: str, port: int) -> int:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        with socket.create_server((host, port), family=family) as probe:
            return int(probe.getsockname()[1])
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}:{port} ({error.strerror}): choose another with --bind."
        ) from error
