"""Environment variables that keep a verdict from depending on which worker gets the trial."""

import os

from gpu_runner.trials.subject import Subject

# A BLAS library's rounding depends on its thread count, so that must not depend on the number of workers.
BLAS_THREADS = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def worker_variables(subject: Subject, jobs: int) -> dict[str, str]:
    """A value that the user has set stays."""
    wanted = dict.fromkeys(BLAS_THREADS, "1")
    if jobs > 1:
        # OpenMP keeps its threads, since a race among them may be the flake; they just must not spin.
        wanted["OMP_WAIT_POLICY"] = "PASSIVE"
    if subject.command is None:
        wanted["PYTHONHASHSEED"] = "0"
    return {name: os.environ.get(name, value) for name, value in wanted.items() if name not in subject.env}
