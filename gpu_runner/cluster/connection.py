"""All that touches Ray: joining a cluster, and running an Order as a task."""

import importlib.util
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from analyzers.errors import InputError
from analyzers.words import printable
from gpu_runner.cluster.bundle import ARCHIVE
from gpu_runner.cluster.orders import Answer, Order

CONNECT_SECONDS = 10
# How many times Ray starts a range again when its node or its worker dies.
RETRIES = 5
_ADDRESS = re.compile(r"(?:ray://)?(?P<host>[\w.-]+|\[[0-9a-fA-F:]+\]):(?P<port>[0-9]{1,5})", re.ASCII)
_QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Under `uv run`, Ray would have every node install the project from the network.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
}


class ClusterError(InputError):
    """The cluster, and not the test, is why a run cannot go on."""


def check_address(address: str) -> None:
    """Ray takes some other words as an order to start a cluster of its own."""
    parts = _ADDRESS.fullmatch(address)
    if address != "auto" and not (parts and 0 < int(parts["port"]) < 65536):
        raise ClusterError(
            f"{address!r} is not a Ray address; give --ray the head's HOST:PORT, or `auto` on a node."
        )
    if not importlib.util.find_spec("ray"):
        raise ClusterError("--ray needs Ray: install numflake[ray] here and on every node.")


@dataclass
class Cluster:
    ray: Any
    task: Any
    # Node ids, each with a sentence that names the node and says why it takes no part.
    unfit: dict[str, str] = field(default_factory=dict)

    def slots(self, cpus: int, gpus: int) -> int:
        """How many such tasks the fit nodes could run at once."""
        nodes = (node for node in self.ray.nodes() if node["Alive"] and node["NodeID"] not in self.unfit)
        return sum(
            int(min(has.get("CPU", 0) // cpus, has.get("GPU", 0) // gpus if gpus else float("inf")))
            for has in (node["Resources"] for node in nodes)
        )

    def submit(self, order: Order, gpus: int) -> Any:
        avoid = {"ray.io/node-id": f"!in({','.join(self.unfit)})"} if self.unfit else None
        options = self.task.options(num_cpus=order.jobs, num_gpus=gpus, label_selector=avoid)
        return options.remote(order.model_dump_json(), ARCHIVE)

    def finished(self, tasks: Sequence[Any], seconds: float) -> list[Any]:
        return list(self.ray.wait(list(tasks), timeout=seconds)[0])

    def answer(self, task: Any) -> tuple[str, Answer]:
        """The name of the node that ran a finished task, and what it said."""
        try:
            node_id, host, output, errors = self.ray.get(task)
        except self.ray.exceptions.RayError as error:
            raise ClusterError(f"Ray gave up on a range of seeds ({_last_line(str(error))}).") from error
        name = f"Ray node {printable(host)} ({node_id[:8]})"
        try:
            answer = Answer.model_validate_json(output)
        except ValidationError:
            answer = Answer(
                unfit=f"cannot run numflake ({_last_line(errors)}): install this version of numflake[ray] "
                "in the environment that Ray runs in."
            )
        if answer.unfit:
            self.unfit.setdefault(node_id, f"{name} {printable(answer.unfit)}")
        return name, answer

    def cancel(self, task: Any) -> None:
        self.ray.cancel(task, force=True)


@contextmanager
def connect(address: str, working_dir: Path) -> Iterator[Cluster]:
    _knock(address)
    os.environ.update(_QUIET)
    import ray

    # Ray prints its news, such as a node's death, and standard output may be promised to JSON.
    with redirect_stdout(sys.stderr):
        try:
            _join(ray, address, working_dir)
            yield Cluster(ray, ray.remote(max_retries=RETRIES, scheduling_strategy="SPREAD")(_make_task()))
        finally:
            ray.shutdown()


def _join(ray: Any, address: str, working_dir: Path) -> None:
    # Ray takes SIGTERM for itself, and would exit without the partial result.
    on_terminate = signal.getsignal(signal.SIGTERM)
    try:
        ray.init(
            address, runtime_env={"working_dir": str(working_dir)}, log_to_driver=False, logging_level="ERROR"
        )
    except Exception as error:
        if "/session_" in str(error) and "No such file" in str(error):
            raise ClusterError(
                f"The Ray cluster at {address} answers, but its folder (usually /tmp/ray) is not in view: "
                "run this on one of its nodes. Under systemd, whose PrivateTmp hides that folder, install "
                "deploy/systemd/numflake-runner-ray.conf."
            ) from error
        raise ClusterError(
            f"Cannot join the Ray cluster at {address} ({_last_line(str(error))}); run this on one of its "
            "nodes, with its versions of Python and Ray, and its token if it has one."
        ) from error
    finally:
        signal.signal(signal.SIGTERM, on_terminate)


def _knock(address: str) -> None:
    """Ray would try a wrong address for many minutes."""
    if parts := _ADDRESS.fullmatch(address):
        try:
            socket.create_connection((parts["host"].strip("[]"), int(parts["port"])), CONNECT_SECONDS).close()
        except (OSError, UnicodeError) as error:
            raise ClusterError(
                f"No Ray cluster answers at {address} ({error}); check the address with `ray status`."
            ) from error


def _make_task() -> Callable[[str, str], tuple[str, str, str, str]]:
    """A nested function travels by value, so that even a node without numflake can run it and be named."""

    def run_seeds(order: str, archive: str) -> tuple[str, str, str, str]:
        import ray

        argv = [sys.executable, "-P", "-m", "gpu_runner.cluster.node", os.path.abspath(archive)]
        # Ray kills a cancelled task's children and process group outright. A grandchild in a session of its
        # own lives to remove its copy of the checkout.
        argv = ["/bin/sh", "-c", '"$@"; exit', "sh", *argv]
        pipe = subprocess.PIPE
        with tempfile.TemporaryFile("w+", errors="replace") as errors:
            with subprocess.Popen(
                argv, stdin=pipe, stdout=pipe, stderr=errors, encoding="utf-8", start_new_session=True
            ) as child:
                assert child.stdin and child.stdout
                # Its input stays open for as long as this task lives.
                print(order, file=child.stdin, flush=True)
                output = child.stdout.read()
            errors.seek(0)
            host = f"{socket.gethostname()}, {ray.util.get_node_ip_address()}"
            return ray.get_runtime_context().get_node_id(), host, output, errors.read()[-2000:]

    return run_seeds


def _last_line(text: str) -> str:
    return printable(text.strip().rpartition("\n")[2])[:300] or "it ended without a word"
