"""What is known about a failure from its text alone."""

from dataclasses import dataclass
from enum import StrEnum


class Kind(StrEnum):
    CUDA_LAUNCH = "cuda_launch"
    TOLERANCE = "tolerance"
    SHAPE_MISMATCH = "shape_mismatch"
    NON_FINITE = "non_finite"
    DTYPE_MISMATCH = "dtype_mismatch"
    OUT_OF_MEMORY = "out_of_memory"
    GPU_ENVIRONMENT = "gpu_environment"
    TIMEOUT = "timeout"
    CRASH = "crash"
    OTHER = "other"


@dataclass(frozen=True)
class Facts:
    """What the text states; None where it is silent. Numbers are finite."""

    max_abs: float | None = None
    max_rel: float | None = None
    rtol: float | None = None
    atol: float | None = None
    mismatched: int | None = None
    total: int | None = None
    seed: int | None = None
    sizes: tuple[tuple[int, ...], ...] | None = None
    dtype: str | None = None
    device: str | None = None
    file: str | None = None
    line: int | None = None
    # The "± 3e-4" of pytest.approx, which does not say whether it came from a relative or an absolute bound.
    allowed_error: float | None = None


@dataclass(frozen=True)
class ErrorSize:
    """How large a tolerance breach is, worked out from the numbers in its text. An estimate, for hints."""

    # The error over the magnitude of the data.
    relative: float | None = None
    # The float type that the text names, or that its digits or default tolerances give away.
    dtype: str | None = None
    # True where the worst relative error belongs to a value much smaller than the rest.
    near_zero: bool = False
    # True where the values are integers, which are not rounded.
    integers: bool = False
    # The two values that were compared, where the text prints them. JUnit and GoogleTest do not mind
    # which is which, so a test may have them the other way round.
    actual: float | None = None
    desired: float | None = None
    # True where `desired` is a floor or a ceiling for `actual`.
    one_sided: bool = False


@dataclass(frozen=True)
class Diagnosis:
    kind: Kind
    facts: Facts
    signature: str
    # The raised error in one short line. It comes from tested code, so escape it wherever it is shown.
    error: str
    # numflake's own name for a GPU fault or a fatal signal, such as "illegal memory access". Safe to show.
    fault: str | None = None
    error_size: ErrorSize | None = None
    # Like the signature, but it survives an edit that moves the failing line. Two checks that read exactly
    # alike share it, so it only links one test's failures across commits, and never groups trials.
    lineage: str | None = None
    # True for an `other` whose text cannot tell whether numbers are at fault, such as a bare assertion.
    unclear: bool = False


@dataclass(frozen=True)
class Hint:
    """Advice drawn from the failure's text. Nothing has tested it."""

    # A fix kind, such as "dtype_upgrade", "relative_tolerance" or "fmad_note"; None where no change applies.
    kind: str | None
    # A few words for a table cell.
    title: str
    advice: str
