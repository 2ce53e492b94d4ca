"""What a patch is written from."""

from collections.abc import Sequence
from dataclasses import dataclass

from analyzers.causes.formats import Dtype
from analyzers.causes.observations import Check
from analyzers.investigations import Cause


@dataclass(frozen=True)
class RoundingFault:
    """A check that rounding fails, or sampling noise."""

    cause: Cause
    # One failing comparison, and every measured one from the same place.
    check: Check
    measured: Sequence[Check]
    dtype: Dtype
    # Nearly all of the error is the reference's, or nearly none of it.
    reference_errs: bool = False
    reference_is_exact: bool = True
    # The test runs for several dtypes, or for several parameters of any kind.
    by_dtype: bool = False
    has_siblings: bool = False
    # The test's name, with its parameter id.
    case_id: str = ""
    line_length: int | None = None
    # For a one-sided check, the value that errors are measured from.
    centre: float | None = None
    # Those of `measured` that are from consecutive seeds, and so show the errors' tail.
    usual: Sequence[Check] = ()

    @property
    def beneath(self) -> list[Check]:
        """The arrays behind a score, or the scores behind indices. Sampling noise is judged by the score."""
        has_any = self.check.beneath and not self.is_noise
        return [one.beneath for one in self.measured if one.beneath] if has_any else []

    @property
    def is_noise(self) -> bool:
        return self.cause is Cause.SAMPLING
