"""What a worker may say. It runs untrusted code, so every field is checked and bounded."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue, TypeAdapter

from gpu_runner.harness.channel import MAX_NAMES, MAX_TEXT
from gpu_runner.harness.loaded import MAX_MODULES
from gpu_runner.harness.seeding.watch import MAX_DRAWS
from gpu_runner.trials.trial import Outcome

Name = Annotated[str, Field(max_length=500)]
Text = Annotated[str, Field(max_length=MAX_TEXT)]


class _Message(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, strict=True, defer_build=True)


class Signal(_Message):
    """`ready` for seeds; `done` with a batch or a listing; `retired`, and to be replaced.

    A server has `declined` a run whose overlay takes a fresh start.
    """

    kind: Literal["ready", "done", "retired", "declined"]


class Refused(_Message):
    kind: Literal["refused"]
    reason: Literal[
        "no_pytest", "cannot_collect", "skipped", "no_such_test", "deselected", "ambiguous", "bad_hook"
    ]
    detail: Text = ""


class TrialResult(_Message):
    kind: Literal["verdict"]
    # How many seeds the worker had finished before this one.
    position: int
    outcome: Outcome
    # Failures with the same likeness differ only in their figures. Only the first few come with text.
    likeness: Name | None = None
    message: Text = ""
    text: Text | None = None
    probes: dict[Name, JsonValue]


class Broken(_Message):
    """No seed can run: a wider fixture failed, or the harness did."""

    kind: Literal["broken"]
    in_harness: bool = False
    message: Text = ""
    text: Text


class LateError(_Message):
    """From a wider fixture's teardown, after the last trial."""

    kind: Literal["late_error"]
    text: Name


class Draw(_Message):
    # "file:line" where the tested code chose the seed; None where the trial's seed was left to decide.
    pin: Name | None
    # Where code that ran once had pinned this global generator, before the trial's seed took its place.
    replaced_pin: Name | None
    data: Name


class Draws(_Message):
    """The random data of one trial, and of the code that ran once before all trials."""

    kind: Literal["draws"]
    seed: int
    draws: list[Draw] = Field(max_length=MAX_DRAWS)
    # Digests of the seeds, so far in the worker, that may have been computed from the clock.
    clock_pins: list[Name] = Field(max_length=MAX_DRAWS)
    at_import: bool
    in_fixtures: list[Name] = Field(max_length=MAX_NAMES)
    # Whether some of that shared data was unseeded, and so would differ between pytest runs.
    unseeded_once: bool


class Retried(_Message):
    kind: Literal["retried"]
    by: Name


class Leaks(_Message):
    """What grew with each of the worker's first trials."""

    kind: Literal["leaks"]
    names: list[Name] = Field(max_length=MAX_NAMES)


class Obstacle(_Message):
    name: Name
    # The pytest option that removes it, if one does.
    way_out: Name | None


class Slowed(_Message):
    """The test would take a fast path, but for these."""

    kind: Literal["slowed"]
    obstacles: list[Obstacle] = Field(min_length=1, max_length=MAX_NAMES)


class Loaded(_Message):
    kind: Literal["loaded"]
    module_origins: dict[Name, Annotated[str, Field(max_length=4096)]] = Field(max_length=MAX_MODULES)
    versions: dict[Name, Name] = Field(max_length=50)
    overlaid: list[Annotated[str, Field(max_length=4096)]] = Field(max_length=MAX_MODULES)


class ProbeReport(_Message):
    kind: Literal["probe"]
    name: Name
    data: JsonValue


class ListedTest(_Message):
    # From pytest's root folder, and from the current one.
    node_id: str
    address: str


class Listed(_Message):
    kind: Literal["listed"]
    tests: list[ListedTest]


class Uncollected(_Message):
    kind: Literal["uncollected"]
    node_id: Name
    detail: Text


Message = (
    Signal
    | Refused
    | TrialResult
    | Broken
    | LateError
    | Draws
    | Retried
    | Leaks
    | Slowed
    | Loaded
    | ProbeReport
    | Listed
    | Uncollected
)
MESSAGE: TypeAdapter[Message] = TypeAdapter(Annotated[Message, Field(discriminator="kind")])
