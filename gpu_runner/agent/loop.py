"""Claim, heartbeat, finish, until told to stop."""

import contextlib
import logging
import time
from collections.abc import Callable

from gpu_runner.agent.client import Rejected, ServiceClient, Unreachable
from gpu_runner.agent.worker import Worker
from gpu_runner.devices.inventory import describe_fault, host_gpus
from gpu_runner.lifetime import Shutdown
from gpu_runner.protocol import LEASE_SECONDS, Device, Finish, Heartbeat, Job, Offer, Outcome
from gpu_runner.sandbox.check import why_no_sandbox
from gpu_runner.sandbox.limits import DISK_FULL

log = logging.getLogger(__name__)

# One job often leads to another, which the service plans at once.
FIRST_POLL_SECONDS = 0.05
POLL_SECONDS = 0.5
# Across a network, an idle runner slows down to this.
MAX_POLL_SECONDS = 5.0
HEARTBEAT_SECONDS = 5.0
NEARBY_HEARTBEAT_SECONDS = 1.0
SANDBOX_RECHECK_SECONDS = 30.0
# Long enough for the service to be upgraded; after that, the job has long been another runner's.
FINISH_PATIENCE_SECONDS = 10 * LEASE_SECONDS


class Agent:
    def __init__(self, client: ServiceClient, worker: Worker, labels: tuple[str, ...]) -> None:
        self._client = client
        self._worker = worker
        self._labels = labels
        self._gpus = host_gpus()
        self._shutdown = Shutdown()
        self._reachable: bool | None = None
        self._blocked: str | None = None
        self._no_sandbox: str | None = None
        self._next_sandbox_check = 0.0

    def run(self) -> None:
        self._worker.tidy()
        self._report_faults(self._gpus.check())
        if self._gpus.unchecked:
            log.warning("The canary kernel cannot run (%s): see `numflake doctor`.", self._gpus.unchecked)
        pause = POLL_SECONDS
        while not self._shutdown.requested:
            if job := self._claim():
                self._do(job)
                self._worker.tidy()
                pause = FIRST_POLL_SECONDS
            else:
                self._shutdown.sleep(pause)
                pause = min(pause * 1.5, POLL_SECONDS if self._client.nearby else MAX_POLL_SECONDS)
        log.info("Stopped.")

    def _claim(self) -> Job | None:
        self._check_host()
        try:
            job = self._client.claim(
                Offer(labels=self._labels, devices=self._gpus.devices, blocked=self._blocked)
            )
        except Unreachable as error:
            self._note_contact(error)
            return None
        self._note_contact(None)
        return None if self._blocked else job

    def _do(self, job: Job) -> None:
        work = job.work
        log.info("Job %d: %s %r at %s.", job.id, work.task, work.case.full, work.source.commit[:7])
        if job.resume:
            # The earlier lease's devices may be another host's.
            job = job.model_copy(update={"resume": job.resume.model_copy(update={"devices": ()})})
        end = self._worker.run(job, self._heartbeats(job))
        if last := end.outcome if isinstance(end, Finish) else end.checkpoint:
            self._report_faults(self._gpus.take_out(last.devices))
        if isinstance(end, Finish):
            self._finish(job, end)
            log.info("Job %d: %s", job.id, repr(end.outcome.detail) if end.outcome.problem else "done.")
        elif self._shutdown.requested:
            with contextlib.suppress(Unreachable):
                self._client.heartbeat(job, end.model_copy(update={"release": True}))
            log.info("Job %d: handed back.", job.id)
        else:
            log.info("Job %d: stopped, as the service asked.", job.id)

    def _heartbeats(self, job: Job) -> Callable[[Heartbeat], bool]:
        interval = NEARBY_HEARTBEAT_SECONDS if self._client.nearby else HEARTBEAT_SECONDS
        due = 0.0

        def proceed(progress: Heartbeat) -> bool:
            nonlocal due
            if self._shutdown.requested:
                return False
            if time.monotonic() < due:
                return True
            try:
                try:
                    wanted = self._client.heartbeat(job, progress)
                except Rejected:
                    # Keep the lease at least, and hear of a cancel.
                    wanted = self._client.heartbeat(job, progress.model_copy(update={"checkpoint": None}))
                self._note_contact(None)
            except Unreachable as error:
                # Work on: the lease may outlast the outage, and if not, the service will say so.
                self._note_contact(error)
                wanted = True
            due = time.monotonic() + interval
            return wanted

        return proceed

    def _finish(self, job: Job, finish: Finish) -> None:
        deadline = time.monotonic() + FINISH_PATIENCE_SECONDS
        while time.monotonic() < deadline:
            try:
                self._client.finish(job, finish)
                return
            except Rejected as error:
                detail = f"The service refused the runner's result ({error}): run the same version on both."
                finish = Finish(lease=job.lease, outcome=Outcome(problem="runner", detail=detail))
            except Unreachable as error:
                self._note_contact(error)
            if self._shutdown.requested:
                return
            self._shutdown.sleep(POLL_SECONDS if self._client.nearby else MAX_POLL_SECONDS)

    def _report_faults(self, sick: tuple[Device, ...]) -> None:
        for device in sick:
            log.error("%s Restart the runner once it is mended.", describe_fault(device))

    def _check_host(self) -> None:
        if self._worker.host.isolation.sandboxed and time.monotonic() >= self._next_sandbox_check:
            self._next_sandbox_check = time.monotonic() + SANDBOX_RECHECK_SECONDS
            self._no_sandbox = why_no_sandbox()
        if self._worker.lacks_disk:
            self._worker.tidy()
        blocked = self._no_sandbox or (DISK_FULL if self._worker.lacks_disk else None)
        if blocked and blocked != self._blocked:
            log.error("Taking no jobs. %s", blocked)
        self._blocked = blocked

    def _note_contact(self, error: Unreachable | None) -> None:
        """Log changes only, so that a night's outage is one line."""
        if error and self._reachable is not False:
            log.warning("Cannot reach %s (%s); will keep trying.", self._client.url, error)
        elif not error and not self._reachable:
            log.info("Connected to %s.", self._client.url)
        self._reachable = error is None
