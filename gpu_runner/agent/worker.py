"""Runs a job in processes of its own, and passes on its progress."""

import errno
import os
import re
import tempfile
import traceback
from collections.abc import Callable
from dataclasses import dataclass

from pydantic import TypeAdapter

from gpu_runner.agent.job import JobRun
from gpu_runner.protocol import Finish, Heartbeat, Job, Outcome
from gpu_runner.sandbox.keeper import KeptJob, Send
from gpu_runner.sandbox.limits import DISK_FULL
from gpu_runner.trees import remove_tree
from gpu_runner.trials.steps import LOG_CHARACTERS
from gpu_runner.workspace.cache import prune
from gpu_runner.workspace.prepare import Host

TICK_SECONDS = 0.2
_NO_SPACE = re.compile("No space left on device|Disk quota exceeded")
_MESSAGE: TypeAdapter[Heartbeat | Finish] = TypeAdapter(Heartbeat | Finish)


@dataclass(frozen=True)
class Worker:
    host: Host
    # Trial processes at once; None leaves it to the host's size.
    jobs: int | None
    cache_bytes: int

    def run(self, job: Job, proceed: Callable[[Heartbeat], bool]) -> Finish | Heartbeat:
        """Ask `proceed` several times a second; once it says no, end the job and return its last progress."""
        try:
            end = self._run(job, proceed)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            return _failed(job, job.resume, DISK_FULL, transient=True)
        if isinstance(end, Finish) and (self.lacks_disk or _NO_SPACE.search(end.outcome.log)):
            # Whatever it found, its trials may have failed only because they could not write.
            return _failed(job, job.resume, DISK_FULL, transient=True)
        return end

    @property
    def lacks_disk(self) -> bool:
        return self.host.isolation.limits.lacks_disk(self.host.folders.root)

    def _run(self, job: Job, proceed: Callable[[Heartbeat], bool]) -> Finish | Heartbeat:
        folders = self.host.folders
        folders.reset_job()
        progress = Heartbeat(lease=job.lease, stage="starting")
        finish = None
        with KeptJob(lambda send: self._work(job, send), self.host.isolation.limits, folders.job) as kept:
            while not kept.ended:
                for message in map(_MESSAGE.validate_json, kept.receive(TICK_SECONDS)):
                    if isinstance(message, Finish):
                        finish = message
                    else:
                        checkpoint = message.checkpoint or progress.checkpoint
                        progress = message.model_copy(update={"checkpoint": checkpoint})
                if not finish and not proceed(progress):
                    return progress
        if finish:
            return finish
        detail = kept.cut_short or "The job was killed on the runner's host, perhaps for want of memory."
        return _failed(job, progress.checkpoint or job.resume, detail, transient=detail == DISK_FULL)

    def tidy(self) -> None:
        remove_tree(self.host.folders.job)
        prune(self.host.folders.cache, self.cache_bytes)

    def _work(self, job: Job, send: Send) -> None:
        # A job can be killed at any moment, so its temporary files go where the runner will remove them.
        tempfile.tempdir = os.environ["TMPDIR"] = str(self.host.folders.scratch)

        def report(stage: str, checkpoint: Outcome | None) -> None:
            send(_MESSAGE.dump_json(Heartbeat(lease=job.lease, stage=stage[:200], checkpoint=checkpoint)))

        try:
            outcome = JobRun(job, self.host, self.jobs, report).outcome()
            finish = _MESSAGE.dump_json(Finish(lease=job.lease, outcome=outcome))
            _MESSAGE.validate_json(finish)
        except Exception as error:
            detail = f"The runner failed with {type(error).__name__}."
            outcome = Outcome(problem="runner", detail=detail, log=traceback.format_exc()[-LOG_CHARACTERS:])
            finish = _MESSAGE.dump_json(Finish(lease=job.lease, outcome=outcome))
        send(finish)


def _failed(job: Job, so_far: Outcome | None, detail: str, *, transient: bool) -> Finish:
    problem = {"problem": "runner", "detail": detail, "transient": transient}
    return Finish(lease=job.lease, outcome=(so_far or Outcome()).model_copy(update=problem))
