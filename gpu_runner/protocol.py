"""What the service and a runner say to each other: claim, heartbeat, finish.

    POST /api/v1/runner/claim                  Offer     -> Job, or 204 when there is none
    POST /api/v1/runner/jobs/ID/heartbeat      Heartbeat -> Reply
    POST /api/v1/runner/jobs/ID/finish         Finish    -> Reply

Each carries `Authorization: Bearer TOKEN`. A runner handles untrusted code, so the service validates
all of it.
"""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from analyzers.audits import Audit
from analyzers.failures.model import Diagnosis
from analyzers.investigations import Investigation
from analyzers.quarantine.entries import Measurement
from analyzers.quarantine.sizes import Sizes
from analyzers.reruns import RerunResult
from analyzers.triage import CaseName

# A job with no heartbeat for this long goes to another runner.
LEASE_SECONDS = 60
STAGE_CHARACTERS = 200

Sha = Annotated[str, Field(pattern=r"^[0-9a-f]{40}([0-9a-f]{24})?$")]
# A quarantine is an investigation that goes on to measure a flake's failures.
JobTask = Literal["rerun", "investigate", "quarantine", "audit"]
Problem = Literal["checkout", "setup", "build", "no_such_test", "needs_gpu", "device", "runner"]


class Message(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Device(Message):
    index: int
    name: str
    memory_bytes: int
    compute_capability: str
    # Its name in CUDA_VISIBLE_DEVICES.
    selector: str = ""
    # Driver, runtime and libraries.
    versions: dict[str, str] = {}
    # Why the device is out of use; None while it is healthy.
    fault: str | None = None


class Offer(Message):
    labels: tuple[str, ...] = ()
    devices: tuple[Device, ...] = ()
    # Why the runner takes no job, such as a missing sandbox or a full disk; None when it can work.
    blocked: str | None = None


class Source(Message):
    """The code to test."""

    repository_id: int
    clone_url: str
    commit: Sha
    # A ref that leads to the commit, for servers that refuse a fetch by hash.
    ref: str | None = None
    # Tested in place of `commit` where it can be fetched and has `commit` as a parent.
    merge_commit: Sha | None = None
    # False for a fork's code, which must leave nothing that a later job uses.
    trusted: bool = True


class Recipe(Message):
    """How the repository's settings say to prepare and run its tests."""

    setup: str | None = None
    build: str | None = None
    build_seconds: float = 1800
    # Where pytest starts, relative to the checkout.
    directory: str = "."
    pytest_args: tuple[str, ...] = ()
    command: str | None = None
    seed_env: tuple[str, ...] = ()
    seed_hook: str | None = None
    trial_seconds: float = 300


class CiFailure(Message):
    """A failure in CI."""

    diagnosis: Diagnosis
    sizes: Sizes


class Work(Message):
    """One test at one commit."""

    task: JobTask
    source: Source
    recipe: Recipe = Recipe()
    # With no classname, `case.name` is what a person typed: a node id or the end of one.
    case: CaseName
    preceded_by: tuple[CaseName, ...] = ()
    # The seed that CI's log states, which belongs to the project's own seeding.
    ci_seed: int | None = None
    # For an investigation: the rerun that called for it, whose failing seeds need no new hunt.
    earlier: RerunResult | None = None
    # For an audit of the tests that differ from this commit's, in place of `case`.
    changed_since: Source | None = None
    # What an automatic job is to explain. Only such a job may use an earlier one's result.
    seen: CiFailure | None = None
    # The rerun only has to show that a known fault is unchanged, and may end once it has.
    may_stop_early: bool = False
    # CI's text does not tell whether `seen` is numeric. The job finds out first, and ends if it is not.
    screen: bool = False
    first_seed: int = 0
    trials: int = 1000
    # For trials alone; set-up and builds have their own limit.
    budget_seconds: float | None = None
    labels: tuple[str, ...] = ()


class Outcome(Message):
    """What a job found, so far or in the end."""

    tested_commit: Sha | None = None
    # Where the result was measured, if at another commit, at which the test behaves the same.
    reused_from: Sha | None = None
    # CI's failure as a screening saw it, where that showed it to be numeric.
    screened: Diagnosis | None = None
    rerun: RerunResult | None = None
    investigation: Investigation | None = None
    audit: Audit | None = None
    # For a quarantine: the test's id from pytest's root folder, and its faults that have a size.
    node_id: str | None = None
    flakes: tuple[Measurement, ...] = ()
    # Whether the project's modules came from the tested commit; None where none was loaded to tell by.
    code_from_commit: bool | None = None
    # Those that did not, with the files that they came from.
    foreign_modules: dict[str, str] = {}
    # The commit's dependency files with their hashes, where no command installs what they name.
    uninstalled: dict[str, str] | None = None
    devices: tuple[Device, ...] = ()
    problem: Problem | None = None
    # One sentence on the problem, and the end of the log where there is one.
    detail: str = ""
    log: str = ""
    # The problem is an outage, such as no network or a full disk, so the same job may work later.
    transient: bool = False

    @property
    def ran_other_code(self) -> bool:
        return self.code_from_commit is False

    @property
    def counted(self) -> RerunResult | None:
        """None where no trial ran, or where they ran with a missing or faulty GPU."""
        rerun = self.rerun or (self.investigation.rerun if self.investigation else None)
        return rerun if rerun and rerun.trials and self.problem not in ("needs_gpu", "device") else None

    @property
    def conclusion(self) -> Investigation | None:
        """An investigation of other code says nothing of this commit."""
        return None if self.ran_other_code else self.investigation

    @property
    def versions(self) -> dict[str, str]:
        """The GPU's driver and libraries, and what the test loaded."""
        rerun = self.counted
        return (self.devices[0].versions if self.devices else {}) | (rerun.versions if rerun else {})


class Job(Message):
    id: int
    lease: str
    work: Work
    # Reads this one repository, for an hour at most.
    git_token: str | None = Field(default=None, repr=False)
    # The last checkpoint of an earlier lease: a rerun goes on from its next seed.
    resume: Outcome | None = None


class Heartbeat(Message):
    lease: str
    stage: str = Field(max_length=STAGE_CHARACTERS)
    # For a rerun, every seed from the first up to some point, `resume` included.
    checkpoint: Outcome | None = None
    # The runner is shutting down and has ended its trials: the job can go to another at once.
    release: bool = False


class Finish(Message):
    lease: str
    outcome: Outcome


class Reply(Message):
    # False once the job is cancelled, requeued or another runner's: stop at once, and send nothing more.
    proceed: bool
