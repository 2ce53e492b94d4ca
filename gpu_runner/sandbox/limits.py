"""Limits on what a job's processes use together.

Memory is watched, not capped by rlimit: CUDA reserves terabytes of address space that it never touches.
"""

import contextlib
import resource
import shutil
from dataclasses import dataclass, field
from pathlib import Path

import psutil

GIB = 1 << 30
# Room for the runner to clean up and for a database on the same disk to go on working.
MIN_FREE_DISK_BYTES = 256 << 20
DISK_FULL = "The disk that holds the runner's --work-dir is full."
# The kernel counts threads, of which CUDA and BLAS start dozens in each process.
THREADS_PER_PROCESS = 16


@dataclass(frozen=True)
class Limits:
    memory_bytes: int = field(default_factory=lambda: psutil.virtual_memory().total * 3 // 4)
    processes: int = 1024
    file_bytes: int = 16 * GIB
    free_disk_bytes: int = MIN_FREE_DISK_BYTES

    def impose(self) -> None:
        """Set the limits that the kernel enforces, on this process and all that it starts."""
        _lower(resource.RLIMIT_CORE, 0)
        _lower(resource.RLIMIT_FSIZE, self.file_bytes)
        # A fork bomb outruns any watcher.
        _lower(resource.RLIMIT_NPROC, _threads_on_host() + self.processes * THREADS_PER_PROCESS)
        with contextlib.suppress(OSError):
            # If the host runs out first, the kernel kills the job and not the runner or the service.
            Path("/proc/self/oom_score_adj").write_text("1000")

    def breach(self, processes: list[psutil.Process], folder: Path) -> str | None:
        """One sentence on the limit that these processes have passed, if any."""
        if len(processes) > self.processes:
            return f"The job ran more than {self.processes:,} processes at once, the runner's --processes."
        # Resident size is quick to read, but counts a shared library once for each process.
        if all(_memory(processes, exact=exact) > self.memory_bytes for exact in (False, True)):
            return f"The job used more than {self.memory_bytes / GIB:.3g} GiB, the runner's --memory."
        return DISK_FULL if self.lacks_disk(folder) else None

    def lacks_disk(self, folder: Path) -> bool:
        return shutil.disk_usage(folder).free < self.free_disk_bytes


def _memory(processes: list[psutil.Process], *, exact: bool) -> int:
    total = 0
    for process in processes:
        with contextlib.suppress(psutil.Error):
            size = process.memory_info().rss
            if exact:
                with contextlib.suppress(psutil.AccessDenied):
                    size = getattr(process.memory_full_info(), "pss", size)
            total += size
    return total


def _threads_on_host() -> int:
    return sum(process.info["num_threads"] or 1 for process in psutil.process_iter(["num_threads"]))


def _lower(kind: int, value: int) -> None:
    soft, _ = resource.getrlimit(kind)
    if soft != resource.RLIM_INFINITY:
        value = min(value, soft)
    resource.setrlimit(kind, (value, value))
