"""What the `measure` probe saw in one trial. It comes from tested code, so it is validated on arrival."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from analyzers.causes.formats import Dtype
from analyzers.causes.scopes import Scope
from analyzers.failures.model import Kind

Line = tuple[str, int]


class Frame(NamedTuple):
    file: str
    line: int
    function: str


# The project's frames that led to a check, innermost first.
Site = tuple[Frame, ...]


@dataclass(frozen=True)
class Region:
    """A slice of one axis of the checked array, whose errors are `contrast` times the largest outside it."""

    shape: tuple[int, ...]
    axis: int
    first: int
    last: int
    contrast: float

    def __post_init__(self) -> None:
        if not (0 <= self.axis < len(self.shape) and 0 <= self.first <= self.last < self.shape[self.axis]):
            raise ValueError("The slice is outside the array.")


@dataclass(frozen=True)
class Selection:
    """How two arrays of indices choose from an array of scores."""

    # The variable that holds the scores, if any does.
    variable: str
    # One index for each row, as from an argmax; and whether several come in the order of their scores.
    is_single: bool
    is_ranked: bool
    is_int64: bool


@dataclass(frozen=True)
class Check:
    """One comparison, described at the element that came closest to failing."""

    api: str
    site: Site
    failed: bool
    # `close`: two values within a bound, which may be zero. `one_sided`: a value against a limit.
    form: Literal["close", "one_sided", "integers", "shapes", "non_finite", "opaque"]
    # It is the earliest of those that failed the trial.
    first: bool = False
    occurrence: int = 0
    index: int = 0
    size: int = 1
    shape: tuple[int, ...] = ()
    actual: float = 0.0
    desired: float = 0.0
    # Error over bound; None where the bound is zero.
    margin: float | None = None
    ulps: float | None = None
    dtype: Dtype | None = None
    # On a later turn of a loop: the narrowest float type that the test held during that turn.
    narrowest: Dtype | None = None
    # The float8 format that the values were in, before a cast for the check.
    quantised: Dtype | None = None
    library: str | None = None
    # Over all elements: the largest absolute error, and the largest expected magnitude.
    largest_error: float = 0.0
    scale: float = 0.0
    rms_error: float = 0.0
    rms_scale: float = 0.0
    region: Region | None = None
    # Where zero is expected: the size of the values whose difference was taken.
    origin_scale: float = 0.0
    rtol: float = 0.0
    atol: float = 0.0
    # What either would have to be, the other unchanged, to pass with room to spare.
    rtol_needed: float = 0.0
    atol_needed: float = 0.0
    # Signed errors, element by element and then turn by turn of a loop.
    residuals: tuple[float, ...] = ()
    slope: float = 0.0
    signed: bool = True
    # For `value < limit` or `value > limit`, and the subtraction that the value came from.
    value: float | None = None
    limit: float | None = None
    upper: bool = True
    difference_at: Line | None = None
    column: int = 0
    # One for each frame of the site, on a failing check.
    scopes: tuple[Scope, ...] = ()
    # The two arrays that a score such as a cosine sums up; or, with a `selection`, what two indices choose.
    beneath: "Check | None" = None
    selection: Selection | None = None

    @property
    def is_a_score(self) -> bool:
        return self.beneath is not None and self.beneath.selection is None

    @property
    def choices(self) -> "Check | None":
        """For a check of top-k or argmax indices: the scores that they choose."""
        return self.beneath if self.beneath and self.beneath.selection else None

    @property
    def difference(self) -> tuple[str, int, int] | None:
        return (*self.difference_at, self.column) if self.difference_at else None

    @property
    def residual(self) -> float:
        return self.actual - self.desired

    @property
    def error(self) -> float:
        return abs(self.residual)

    @property
    def is_measured(self) -> bool:
        return self.form in ("close", "one_sided")

    @property
    def has_numbers(self) -> bool:
        return self.is_measured or self.beneath is not None


@dataclass(frozen=True)
class Observation:
    seed: int
    failed: bool
    kind: Kind | None = None
    # The failure in one line.
    error: str = ""
    # The trial's place in the run's plan.
    position: int = -1
    # `failed` marks those that failed the trial, or would have had the probe not let it go on.
    checks: tuple[Check, ...] = ()
    # The element that failed in the unaltered trial, as it came out in this one.
    followed: Check | None = None
    # The type of an error that is no failed check, and the project's last line before it.
    raised: str = ""
    raised_at: tuple[Line, ...] = ()
    # Hypothesis chooses the inputs, and this is its falsifying example.
    searched: bool = False
    example: str = ""
    # The narrowest float type that the test's own code handled.
    narrowest: Dtype | None = None
    # How many random numbers were drawn: in all, and by the code under test.
    draws: int = 0
    draws_in_code: int = 0
    # The lengths of the axes that the test itself drew.
    drawn_sizes: tuple[int, ...] = ()
    # How many values the variant changed.
    altered: int = 0
    injected: bool = False
    # In float64: an operation that stayed narrow, and the narrowest dtype that the code under test asked for.
    leak: tuple[str, str, int] | None = None
    demotion: tuple[Dtype, str, int] | None = None
    # The narrowest format that values pass through by design.
    through: Dtype | None = None
    # Where sums cancelled, the worst first; and where memory was allocated without being set.
    cancelling: tuple[Line, ...] = ()
    allocations: tuple[Line, ...] = ()
    # The most terms that one running sum took in half precision, and where.
    longest_sum: tuple[int, str, int] = (0, "", 0)
    # Orderings whose operands were equal, or a few ULP apart.
    ties: int = 0
    near_misses: int = 0
    close_call_at: Line | None = None
    # A few figures for each argument of the code under test, and the lines of that code that ran.
    inputs: dict[str, dict[str, float]] = field(default_factory=dict)
    lines: tuple[Line, ...] = ()
    # The project loaded compiled code of its own.
    native: bool = False
    # The same check runs for several dtypes: by a parameter, a subclass or a loop.
    by_dtype: bool = False

    @property
    def culprits(self) -> list[Check]:
        return [check for check in self.checks if check.failed and check.site]

    @property
    def non_finite(self) -> bool:
        """It failed on a NaN or an infinity."""
        return self.kind is Kind.NON_FINITE or any(check.form == "non_finite" for check in self.culprits)

    def like(self, check: Check) -> Check | None:
        """Its own comparison at the same place, in the same dtype."""
        return next((one for one in self.checks if (one.site, one.dtype) == (check.site, check.dtype)), None)
