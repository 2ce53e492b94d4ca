"""What the `measure` probe saw in one trial. It comes from tested code, so it is validated on arrival."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from analyzers.causes.scopes import Scope
from analyzers.failures.model import Kind

Dtype = Literal["bfloat16", "float16", "float32", "float64"]
Line = tuple[str, int]


class Frame(NamedTuple):
    file: str
    line: int
    function: str


# The project's frames that led to a check, innermost first.
Site = tuple[Frame, ...]


@dataclass(frozen=True)
class Check:
    """One comparison, described at the element that came closest to failing."""

    api: str
    site: Site
    failed: bool
    # `close`: two values within a bound, which may be zero. `one_sided`: a value against a limit.
    form: Literal["close", "one_sided", "integers", "shapes", "non_finite", "opaque"]
    occurrence: int = 0
    index: int = 0
    size: int = 1
    actual: float = 0.0
    desired: float = 0.0
    # Error over bound; None where the bound is zero.
    margin: float | None = None
    ulps: float | None = None
    dtype: Dtype | None = None
    library: str | None = None
    # Over all elements: the largest absolute error, and the largest expected magnitude.
    largest_error: float = 0.0
    scale: float = 0.0
    rtol: float = 0.0
    atol: float = 0.0
    # What either would have to be, the other unchanged, to pass with room to spare.
    rtol_needed: float = 0.0
    atol_needed: float = 0.0
    # Signed errors, element by element and then turn by turn of a loop.
    residuals: tuple[float, ...] = ()
    signed: bool = True
    # For `value < limit` or `value > limit`, and the subtraction that the value came from.
    value: float | None = None
    limit: float | None = None
    upper: bool = True
    difference_at: Line | None = None
    # One for each frame of the site, on a failing check.
    scopes: tuple[Scope, ...] = ()

    @property
    def residual(self) -> float:
        return self.actual - self.desired

    @property
    def error(self) -> float:
        return abs(self.residual)

    @property
    def is_measured(self) -> bool:
        return self.form in ("close", "one_sided")


@dataclass(frozen=True)
class Observation:
    seed: int
    failed: bool
    kind: Kind | None = None
    # The failure in one line, and whether it was a failed assertion rather than some other error.
    error: str = ""
    asserted: bool = False
    variant: int = 0
    checks: tuple[Check, ...] = ()
    # The element that failed in the unaltered trial, as it came out in this one.
    followed: Check | None = None
    # The narrowest float type that the test's own code handled.
    narrowest: Dtype | None = None
    # In the float64 run: the narrowest type that any code asked for by name, the making of inputs aside.
    named: Dtype | None = None
    # How many random numbers were drawn: in all, and by the code under test.
    draws: int = 0
    draws_in_code: int = 0
    # How many values the variant changed, and how many narrow results came from code out of its reach.
    altered: int = 0
    leaks: int = 0
    injected: bool = False
    # Orderings whose operands were equal, or a few ULP apart.
    ties: int = 0
    near_misses: int = 0
    close_call_at: Line | None = None
    # The worst cancellation in the code under test: by what factor it shrank its operands, and where.
    cancellation: tuple[float, str, int] | None = None
    lines: tuple[Line, ...] = ()
    # The most times that any one line ran.
    steps: int = 0
    # The project loaded compiled code of its own.
    native: bool = False
    # The same check runs for several dtypes: by a parameter, a subclass or a loop.
    by_dtype: bool = False

    @property
    def culprit(self) -> Check | None:
        """The check that failed the trial, where one did."""
        failing = [check for check in self.checks if check.failed and check.site]
        return failing[0] if failing and self.failed and self.asserted else None

    def check_at(self, site: Site) -> Check | None:
        return next((check for check in self.checks if check.site == site), None)


@dataclass(frozen=True)
class SeedStudy:
    """One failing seed, run again under each alteration."""

    plain: Observation
    inspected: Observation | None = None
    snapped: Observation | None = None
    widened: Observation | None = None
    # With the random inputs moved by a few ULP.
    nudged: tuple[Observation, ...] = ()
    # With every value that the test makes moved: by `stir`, a few ULP, and by `shake`, for the conditioning.
    stirred: tuple[Observation, ...] = ()
    shaken: tuple[Observation, ...] = ()
    stir: float = 1.0
    shake: float = 1.0

    @property
    def slightly_moved(self) -> list[Observation]:
        """The runs whose inputs did move by a few ULP. A test may draw no floats, or none in sight."""
        return [one for one in self.nudged if one.altered] or [one for one in self.stirred if one.altered]
