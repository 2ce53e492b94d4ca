"""Rerun a test on a Ray cluster: a person's working copy, or a runner's job."""

import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from analyzers.reruns import RerunResult
from gpu_runner.cluster import bundle
from gpu_runner.cluster.connection import check_address, connect
from gpu_runner.cluster.orders import Order, Sandbox, SentSubject
from gpu_runner.cluster.spread import Spread
from gpu_runner.trials.rerun import check_request
from gpu_runner.trials.subject import Subject
from gpu_runner.workspace.prepare import Host


def rerun_working_copy(address: str, subject: Subject, seeds: range, **options: Any) -> RerunResult:
    check_address(address)
    root = bundle.checkout_root(subject.cwd)
    return _rerun(address, subject, seeds, root, bundle.project_files(root), None, **options)


def rerun_job(address: str, host: Host, subject: Subject, seeds: range, **options: Any) -> RerunResult:
    """The workspace that the runner has set up and built, in the same sandbox on each node."""
    folders = host.folders
    files = bundle.job_files(folders.job, (folders.checkout, folders.env, folders.home))
    sandbox = Sandbox(isolation=host.isolation, python=host.interpreter.executable)
    return _rerun(address, subject, seeds, folders.job, files, sandbox, **options)


def _rerun(
    address: str,
    subject: Subject,
    seeds: range,
    root: Path,
    files: Sequence[str],
    sandbox: Sandbox | None,
    *,
    jobs: int = 1,
    budget: float | None = None,
    stop: threading.Event | None = None,
    on_progress: Callable[[RerunResult], None] | None = None,
) -> RerunResult:
    """`jobs` is the workers in each task. The result covers an unbroken run of seeds from the first."""
    began = time.monotonic()
    check_request(subject, seeds, budget)
    test = SentSubject(**{name: getattr(subject, name) for name in SentSubject.model_fields})
    order = Order(test=test, root=root, sandbox=sandbox, jobs=jobs)
    with tempfile.TemporaryDirectory(prefix="numflake-") as folder:
        bundle.pack(root, files, Path(folder))
        with connect(address, Path(folder)) as cluster:
            return Spread(cluster, order, seeds, budget, stop or threading.Event(), on_progress, began).run()
