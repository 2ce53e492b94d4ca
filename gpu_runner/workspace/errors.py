"""Why a job cannot give a result."""

from gpu_runner.protocol import Problem


class JobProblem(Exception):
    """Ends a job. The sentence and the log are shown to the repository's maintainers."""

    def __init__(self, problem: Problem, detail: str, log: str = "", *, transient: bool = False) -> None:
        super().__init__(detail)
        self.problem: Problem = problem
        self.detail = detail
        self.log = log
        self.transient = transient
