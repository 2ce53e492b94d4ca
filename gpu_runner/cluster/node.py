"""Runs one range of seeds on a node: an Order in on standard input, an Answer out on standard output.

It is a process apart from Ray's worker, which has threads and so cannot fork a keeper. It ends, with all
that it started, when its standard input closes, which is how it learns that Ray cancelled the task.
"""

import os
import select
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from analyzers.errors import InputError
from analyzers.reruns import RerunResult
from gpu_runner.cluster.bundle import unpack
from gpu_runner.cluster.orders import Answer, Order, Sandbox
from gpu_runner.devices.gpu_rerun import rerun
from gpu_runner.devices.inventory import SickDevice, describe_fault, host_gpus
from gpu_runner.devices.replay import with_replay
from gpu_runner.sandbox.check import why_no_sandbox
from gpu_runner.sandbox.interpreter import inspect_interpreter
from gpu_runner.sandbox.keeper import KeptJob, Send
from gpu_runner.sandbox.limits import Limits
from gpu_runner.trees import remove_tree
from gpu_runner.trials.errors import CannotCollect
from gpu_runner.trials.subject import DirectLauncher, Launcher, Subject
from gpu_runner.workspace.folders import Folders
from gpu_runner.workspace.prepare import Host, job_launcher

TICK_SECONDS = 0.2
# A person's own code has no limits here, as it has none in their terminal.
UNLIMITED = Limits(memory_bytes=1 << 60, processes=1 << 20, file_bytes=1 << 60)


def main(archive: Path) -> None:
    order = Order.model_validate_json(sys.stdin.readline())
    folders = Folders(Path(tempfile.mkdtemp(prefix="numflake-node-")).resolve())
    limits = order.sandbox.isolation.limits if order.sandbox else UNLIMITED

    def work(send: Send) -> None:
        send(_answer(order, archive, folders).model_dump_json().encode())

    answers: list[bytes] = []
    try:
        with KeptJob(work, limits, folders.root) as kept:
            while not kept.ended:
                if select.select([sys.stdin], [], [], 0)[0]:
                    return
                answers += kept.receive(TICK_SECONDS)
    finally:
        remove_tree(folders.root)
    if not answers and not kept.cut_short:
        sys.exit(1)
    sys.stdout.buffer.write(
        answers[0] if answers else Answer(error=kept.cut_short).model_dump_json().encode()
    )


def _answer(order: Order, archive: Path, folders: Folders) -> Answer:
    if unfit := _why_unfit(order):
        return Answer(unfit=unfit)
    unpack(archive, folders.job)
    # The trials may be killed at any moment, so temporary files go where they will be removed.
    temporary = folders.scratch if order.sandbox else folders.root / "tmp"
    temporary.mkdir(parents=True)
    tempfile.tempdir = os.environ["TMPDIR"] = str(temporary)
    # Ray's limit on threads would change how sums round, and hide races, against a local run.
    os.environ.pop("OMP_NUM_THREADS", None)
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    start_up: list[float] = []

    def note_start_up(so_far: RerunResult) -> None:
        if so_far.seeds_tried and not start_up:
            start_up.append(so_far.seconds)

    try:
        subject = _subject(order, folders)
        seeds = range(order.first_seed, order.first_seed + order.count)
        budget = None if order.deadline is None else max(order.deadline - time.time(), 1e-3)
        result = rerun(subject, seeds, jobs=order.jobs, budget=budget, on_progress=note_start_up)
        if order.replay:
            result = with_replay(subject, replace(result, warnings=()))
    except SickDevice as error:
        return Answer(unfit=f"has a sick GPU: {error}"[:2000])
    except CannotCollect as error:
        return Answer(unfit=f"cannot run the test: {error}"[:2000])
    except InputError as error:
        return Answer(error=str(error))
    return Answer(
        result=_as_sent(result, folders.job, order.root), start_up_seconds=min([*start_up, result.seconds])
    )


def _why_unfit(order: Order) -> str | None:
    python = order.sandbox.python if order.sandbox else order.test.python
    if (order.sandbox or order.test.command is None) and not os.access(python, os.X_OK):
        return f"has no interpreter at {python}: install it there, at that same path."
    if order.sandbox and order.sandbox.isolation.sandboxed and (reason := why_no_sandbox()):
        return f"has no sandbox. {reason}"
    gpus = host_gpus()
    if sick := gpus.check():
        return f"has a sick GPU: {describe_fault(sick[0])}"
    return None


def _subject(order: Order, folders: Folders) -> Subject:
    def here(path: str) -> str:
        inside = Path(path).is_relative_to(order.root)
        return str(folders.job / Path(path).relative_to(order.root)) if inside else path

    test = order.test
    cwd = Path(here(str(test.cwd)))
    if not order.sandbox:
        cwd.mkdir(parents=True, exist_ok=True)
    moved: dict[str, Any] = {
        "test": here(test.test) if os.path.isabs(test.test) else test.test,
        "cwd": cwd,
        # A person's environment is not sent, even where it lies inside their checkout.
        "python": here(test.python) if order.sandbox else test.python,
        "env": {
            name: os.pathsep.join(map(here, paths.split(os.pathsep))) for name, paths in test.env.items()
        },
        "launcher": _sandbox_launcher(order.sandbox, order.root, folders)
        if order.sandbox
        else DirectLauncher(),
    }
    return Subject(**dict(test) | moved)


def _sandbox_launcher(sandbox: Sandbox, sent_from: Path, folders: Folders) -> Launcher:
    folders.tmp.mkdir()
    launcher = job_launcher(Host(folders, inspect_interpreter(sandbox.python), sandbox.isolation))
    # An environment or a build has recorded the paths that it was made at.
    return replace(launcher, links={sent_from: folders.job})


def _as_sent(result: RerunResult, here: Path, there: Path) -> RerunResult:
    """With the sender's paths, by which it tells whose code ran."""
    origins = {name: file.replace(str(here), str(there), 1) for name, file in result.module_origins.items()}
    return replace(result, module_origins=origins)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
