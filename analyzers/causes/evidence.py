"""What the experiments showed. It is plain data, so it can be saved and judged again."""

from dataclasses import dataclass, field
from typing import Literal

from analyzers.causes.formats import Dtype
from analyzers.causes.observations import Check, Line, Region
from analyzers.failures.model import Kind
from analyzers.investigations import Count

ExperimentName = Literal[
    "perturb", "float64", "cancellation", "accumulation", "inputs", "step", "samples", "alignment",
    "fill", "sequence", "process", "order", "fma", "tf32", "deterministic", "race",
]  # fmt: skip
_SMALLEST_TILE = 8
Tool = Literal["memcheck", "racecheck", "initcheck"]
# What no seed governs, with its file and line. `draws` are those that another thread makes.
Source = tuple[Literal["clock", "entropy", "draws"], str, int]


@dataclass(frozen=True)
class Reading:
    """The failing element, or the bare verdict, in a trial that an experiment did alter."""

    failed: bool
    actual: float | None = None
    desired: float | None = None
    # Over all elements.
    rms_error: float = 0.0
    region: Region | None = None
    # For a check of indices: how far apart the scores that they choose are.
    gap: float | None = None

    @property
    def residual(self) -> float:
        return (self.actual or 0.0) - (self.desired or 0.0)


@dataclass(frozen=True)
class Widened:
    # None where the trial did not get as far as the check.
    reading: Reading | None
    # False where there was nothing narrow to widen.
    altered: bool = True
    leak: tuple[str, str, int] | None = None
    demotion: tuple[Dtype, str, int] | None = None
    # For half precision: without the test's own casts too, so that no rounding at all is left.
    unrounded: Reading | None = None
    # The same with perturbed inputs. Rounding that is out of sight, as inside a kernel, then comes out anew.
    perturbed: tuple[Reading, ...] = ()
    # A format that values pass through by design. float8 and integers are never widened.
    through: Dtype | None = None
    # Compiled code took part; and it kept its narrow result, so that only the reference was widened.
    is_compiled: bool = False
    is_partial: bool = False


@dataclass(frozen=True)
class Repeats:
    """An input that fails only at times, run many times. Distances are from its element's usual value."""

    count: Count
    # Of the run that failed, and of the furthest that passed.
    difference: float
    scatter: float
    # Of the furthest with shifted inputs. None where they cannot be shifted, or the check hides its values.
    shifted: float | None = None


@dataclass
class Study:
    """One failing input, run again under each alteration."""

    seed: int
    # None for an error that no check raised.
    check: Check | None
    dtype: Dtype
    # It is the input of the test's own pinned seed.
    pinned: bool = False
    draws: int = 0
    draws_in_code: int = 0
    # The lengths of the axes that the test draws.
    sizes: tuple[int, ...] = ()
    # Its random draws moved by a few ULP, and by `shift`; and the code's own arguments moved by `shift`.
    perturbed: list[Reading] = field(default_factory=list)
    shifted: list[Reading] = field(default_factory=list)
    shifted_arguments: list[Reading] = field(default_factory=list)
    shift: float = 1.0
    widened: Widened | None = None
    # For each line where a sum cancels, with its operand moved one way and the other. None until tried.
    jittered: list[tuple[Line, Reading, Reading]] | None = None
    # Its longest running sum in half precision, and the result with such sums in float32. None until tried.
    terms: int | None = None
    summed_at: Line | None = None
    # Those of a Triton kernel cannot be counted, and follow from the error that they make.
    terms_are_estimated: bool = False
    accumulated: Reading | None = None
    # For a command: with the running sums of the test's reference alone in double.
    exact_reference: Reading | None = None
    # With a finite difference's step made smaller.
    stepped: Reading | None = None
    ties: int = 0
    near_misses: int = 0
    close_call_at: Line | None = None
    # By "argument trait", as in "x spread". None until they have been looked at.
    inputs: dict[str, float] | None = None
    region: Region | None = None
    # Those that no passing seed ran.
    own_lines: list[Line] = field(default_factory=list)
    repeats: Repeats | None = None

    @property
    def ragged_sizes(self) -> list[int]:
        """Those that are no power of two, and so may leave a tile partly filled."""
        return [size for size in self.sizes if size > _SMALLEST_TILE and size & (size - 1)]

    @property
    def floats(self) -> Check | None:
        """The check, or the arrays behind its score, if that measures an error in floats."""
        check = self.check.beneath if self.check and self.check.is_a_score else self.check
        return check if check and check.is_measured and check.dtype else None


@dataclass(frozen=True)
class Moments:
    mean: float
    deviation: float
    count: int


@dataclass(frozen=True)
class Spread:
    """One check over consecutive seeds. A one-sided check's errors are measured from its usual value."""

    count: Count
    # Passes that came within a factor of ten of the bound, and the margins of the closest of them.
    near_passes: int
    closest: tuple[float, ...]
    usual_error: float
    mean_error: float
    # The usual size of the expected values, and how much that varies from seed to seed.
    scale: float
    scatter: float
    # Of the signed errors, for each element; empty where they have no sign.
    residuals: tuple[Moments, ...] = ()
    # For a one-sided check: its values' mean and extremes.
    mean: float = 0.0
    lowest: float = 0.0
    highest: float = 0.0


@dataclass(frozen=True)
class Scaling:
    """A check with one likely sample count raised."""

    change: str
    factor: int
    # None where too few trials ran in the time.
    spread: Spread | None


@dataclass(frozen=True)
class Alignment:
    """A check's usual relative error with the test's sizes as written, aligned, and just past aligned."""

    # Each size, and the power of two that took its place.
    sizes: tuple[tuple[int, int], ...]
    written: float
    aligned: float
    ragged: float


@dataclass(frozen=True)
class Shortening:
    """A check's usual relative error with one size as written, and cut short."""

    size: int
    shorter: int
    written: float
    shortened: float


@dataclass
class Fault:
    """One check failing in one way, or one kind of error."""

    count: Count
    # The seeds that were seen to fail so, each with its error over the bound.
    margins: dict[int, float]
    studies: list[Study]
    kind: Kind | None = None
    error: str = ""
    raised: str = ""
    raised_at: Line | None = None
    searched: bool = False
    # A command runs the test, so the experiments reach it only by building an edited copy.
    in_command: bool = False
    example: str = ""
    spread: Spread | None = None
    # That of the arrays behind a score.
    spread_beneath: Spread | None = None
    # Which value of the check is the reference, 0 or 1, where the source tells.
    reference: int | None = None
    expects_a_constant: bool = False
    # None until the sample counts have been tried.
    scalings: list[Scaling] | None = None
    alignment: Alignment | None = None
    shortening: Shortening | None = None
    # The range of each trait of the inputs on passing seeds: the 5th, 50th and 95th percentile.
    usual_inputs: dict[str, tuple[float, float, float]] = field(default_factory=dict)
    tried: list[ExperimentName] = field(default_factory=list)


@dataclass(frozen=True)
class Switched:
    """Fresh seeds, run with a switch as it is and thrown."""

    # The flags or settings that were seen to take effect.
    flags: tuple[str, ...] = ()
    before: Count = Count(0, 0)  # noqa: RUF009
    after: Count = Count(0, 0)  # noqa: RUF009
    # Of the seeds known to fail, those that then pass.
    cured: tuple[int, ...] = ()
    # What was out of the switch's reach, as a clause.
    obstacle: str | None = None


@dataclass(frozen=True)
class Filled:
    """Failing seeds with fresh memory set to zero, and to NaN."""

    seeds: int
    # On how many of them the NaN reached a check, and from which allocation.
    reached: int
    allocation: Line | None = None


@dataclass(frozen=True)
class Repeated:
    """The test in other surroundings."""

    count: Count
    # The verdict changed, or for a sequence, repeated itself.
    shows: bool
    # How many processes or earlier tests were tried, and the tests that it takes.
    tried: int = 0
    tests: tuple[str, ...] = ()


@dataclass(frozen=True)
class Hazard:
    # In compute-sanitizer's words.
    what: str
    kernel: str
    # Empty where the kernel was compiled without line information.
    lines: tuple[Line, ...] = ()


@dataclass(frozen=True)
class Sanitized:
    tool: Tool
    hazards: tuple[Hazard, ...] = ()
    # Why it checked nothing, as a clause.
    obstacle: str | None = None


@dataclass
class Concurrency:
    """What could make one seed give several results."""

    # Other threads of the process worked during the trial.
    threads: bool
    source: Source | None = None
    # With Python's threads run one at a time. It is tried where there is a source.
    in_turn: Switched | None = None
    # On a GPU: with each launch waiting for its kernel, and under compute-sanitizer.
    blocking: Switched | None = None
    sanitized: list[Sanitized] = field(default_factory=list)


@dataclass
class Command:
    """What kept the experiments from a test that a command runs, each as a clause."""

    # With this, all that is known is what its failures print.
    obstacle: str | None = None
    in_double: str | None = None


@dataclass
class Evidence:
    # The test as written, and the version of it that was studied.
    written: Count
    studied: Count
    is_pinned: bool = False
    # With its pin lifted, where it has one; and on that pin under plain pytest, where it is set at import.
    unpinned: Count | None = None
    under_pytest: Count | None = None
    # It passes on a seed that the project sets, and was studied on others.
    passes_when_pinned: bool = False
    ci_seed: tuple[int, Count | None] | None = None
    kinds: tuple[Kind, ...] = ()
    # Trials that passed, though a process that they forked failed.
    child_failures: int = 0
    # The test has compiled code of its own, or ran on a GPU.
    native: bool = False
    on_gpu: bool = False
    command: Command | None = None
    replay: Count | None = None
    # The gravest are not known yet, so they come in the order of their rates.
    faults: list[Fault] = field(default_factory=list)
    switches: dict[str, Switched] = field(default_factory=dict)
    filled: Filled | None = None
    concurrency: Concurrency | None = None
    sequence: Repeated | None = None
    processes: Repeated | None = None
    order: Repeated | None = None
    tried: list[ExperimentName] = field(default_factory=list)
    # Set where the time ran out: a budget, in seconds, that should be enough.
    budget_needed: int | None = None
    interrupted: bool = False
