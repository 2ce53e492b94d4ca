"""Advice drawn from a failure's text alone. It never says that a test is flaky."""

import math

from analyzers.failures.cuda import STICKY_FAULTS
from analyzers.failures.error_size import EPSILON
from analyzers.failures.labels import format_number
from analyzers.failures.model import Diagnosis, ErrorSize, Facts, Hint, Kind
from analyzers.failures.sizes import Sizes, is_near_miss

# One or two operations, or another order of summation, stay within this many epsilon.
FEW_EPSILON = 8
# Rounding can go further, but from the text alone a larger relative error cannot be told from a bug.
ROUNDING_CEILING = {"bfloat16": 0.1, "float16": 0.1, "float32": 5e-4, "float64": 1e-11}

_FIXED = {
    Kind.NON_FINITE: Hint(
        None,
        "find the first NaN or infinity",
        "No tolerance covers a NaN or an infinity. Treat it as a bug: find the first operation that makes "
        "one (an overflow, 0/0, the log or root of a negative, uninitialised memory), for example under "
        '`numpy.errstate(all="raise")`.',
    ),
    Kind.DTYPE_MISMATCH: Hint(
        None,
        "align the dtypes",
        "Two sides have different dtypes, which rounding cannot cause. Look for a missing cast, a default "
        "dtype that an earlier test changed, or promotion rules that changed with a library's version.",
    ),
    Kind.OUT_OF_MEMORY: Hint(
        None,
        "check memory use",
        "Check whether this change uses more memory, an earlier test keeps it, or another job shares the "
        "machine.",
    ),
    Kind.GPU_ENVIRONMENT: Hint(
        None,
        "check the GPU machine",
        "The job had no usable device, driver, build or interconnect, so this says nothing about the "
        "numbers. Compare `nvidia-smi` and the installed builds with those of a passing CI run.",
    ),
    Kind.TIMEOUT: Hint(
        None,
        "look for a hang",
        "Compare the time limit with the test's usual time. If the limit is far above that, look for a "
        "deadlock or a loop that does not converge. If it is close, it is too tight for a busy machine.",
    ),
    Kind.CRASH: Hint(
        None,
        "debug the crash",
        "The process died. Treat it as a bug in native code, unless the system killed it for memory. "
        "`python -X faulthandler`, a core dump or AddressSanitizer shows where.",
    ),
    Kind.OTHER: Hint(
        None,
        "read the error",
        "The failure's text shows no numeric or GPU cause. Treat it as an ordinary test failure.",
    ),
}
_UNCLEAR = Hint(
    None,
    "measure the check",
    "The failure's text does not show whether numbers are at fault. `numflake investigate` records what the "
    "check compares, and how close it comes.",
)
_JUST_PAST = Hint(
    None,
    "measure before you widen the tolerance",
    "The error is just over a tolerance that is far wider than rounding needs. That tolerance may allow for "
    "sampling noise or an approximation, or the code may have got worse. "
    "Find out which before you change it.",
)


def hint_for(diagnosis: Diagnosis) -> Hint:
    if diagnosis.kind is Kind.TOLERANCE:
        return _tolerance_hint(
            diagnosis.facts, diagnosis.error_size or ErrorSize(diagnosis.facts.max_rel, diagnosis.facts.dtype)
        )
    if diagnosis.kind is Kind.SHAPE_MISMATCH:
        return _shape_hint(diagnosis.facts.sizes)
    if diagnosis.kind is Kind.CUDA_LAUNCH:
        return _launch_hint(diagnosis.fault)
    return _UNCLEAR if diagnosis.unclear else _FIXED[diagnosis.kind]


def _launch_hint(fault: str | None) -> Hint:
    advice = "No tolerance or dtype will fix a kernel that fails. "
    if fault in STICKY_FAULTS:
        advice += (
            "The error can surface after the kernel that caused it, even in a later test. Run with "
            "`CUDA_LAUNCH_BLOCKING=1` or under `compute-sanitizer` to find the kernel. If it follows one "
            "machine, suspect that GPU."
        )
    else:
        advice += (
            "Check its grid, block and shared-memory sizes for this input, empty inputs included, and run "
            "with `CUDA_LAUNCH_BLOCKING=1` to find the call."
        )
    return Hint(None, "find the kernel that failed", advice)


def _shape_hint(sizes: Sizes | None) -> Hint:
    if not sizes:
        return Hint(
            None, "compare the shapes", "Shapes or lengths differ, and no tolerance will change that."
        )
    if is_near_miss(sizes):
        return Hint(
            "fmad_note",
            "check whether FMA tips a threshold",
            "The sizes are nearly equal. If they depend on the data, rounding may have "
            "tipped a value over a threshold, as fused multiply-add (FMA) does. Build with "
            "`--fmad=false` (nvcc) or `-ffp-contract=off` (gcc, clang) to check. Then use one formula on "
            "both sides and keep test data off the threshold. If it fails on every input, it is an "
            "off-by-one bug.",
        )
    swapped = sorted(sizes[0]) == sorted(sizes[-1])
    suspects = "a transpose or swapped axes" if swapped else "a wrong axis, slice, padding or reshape"
    return Hint(
        None,
        "fix the shapes",
        f"Rounding cannot explain shapes this different, so it looks like a plain bug. Look for {suspects}.",
    )


def _tolerance_hint(facts: Facts, size: ErrorSize) -> Hint:
    relative = size.relative
    if size.integers:
        return Hint(
            None,
            "find why the integers differ",
            "Integers are not rounded, so no tolerance or dtype applies. If they are indices or counts that "
            "come from floats, rounding may have flipped a tie or a threshold; otherwise it is a bug.",
        )
    if size.near_zero and relative is None:
        return Hint(
            None,
            "check the values near zero",
            "The errors of a few small values are just over `atol`. Those values may be what is left when"
            " larger ones cancel. If so, `atol` should scale with the larger ones. Check that before you"
            " change it.",
        )
    if not relative or not 0 < relative < math.inf:
        return Hint(
            None,
            "measure the error",
            "The failure's text does not show whether this is rounding, sampling noise or a bug. Do not widen"
            " the tolerance until you know which.",
        )
    named = size.dtype if size.dtype in EPSILON else None
    # Where no type is named, take the widest that could explain the error, but never a half type.
    dtype = named or ("float64" if relative <= ROUNDING_CEILING["float64"] else "float32")
    if relative > ROUNDING_CEILING[dtype]:
        just_past = facts.rtol and relative <= 2 * facts.rtol
        return _JUST_PAST if just_past else _too_large_hint(relative, dtype)
    epsilons = relative / EPSILON[dtype]
    measure = (
        f"The relative error is about {format_number(relative)}, or "
        f"{format_number(epsilons)} times {dtype}'s epsilon"
    )
    if epsilons <= FEW_EPSILON or dtype == "float64":
        return _relative_tolerance_hint(facts, size, measure, dtype)
    proviso = "" if named else " if the test computes in float32"
    wider = "float64" if dtype == "float32" else "float32"
    return Hint(
        "dtype_upgrade",
        f"compute the test in {wider}",
        f"{measure}. That looks like accumulated rounding{proviso}. Compute the test and its reference in "
        f"`{wider}`. If the error stays, it is not rounding. If it disappears, keep a looser {dtype} check so"
        " that this type stays covered.",
    )


def _relative_tolerance_hint(facts: Facts, size: ErrorSize, measure: str, dtype: str) -> Hint:
    # Room for about four times the error seen, in a whole power of two of epsilon.
    multiple = 2 ** max(2, math.ceil(math.log2(4 * (size.relative or 0) / EPSILON[dtype])))
    rtol = format_number(multiple * EPSILON[dtype])
    change = f"Compare with `rtol={rtol}` ({multiple:,} epsilon), which scales with the data"
    if size.near_zero and facts.max_abs:
        atol = f"`atol={format_number(4 * facts.max_abs, 1)}` for the values near zero"
        change = f"Keep `rtol` and add {atol}" if facts.rtol else f"{change}, and add {atol}"
    return Hint(
        "relative_tolerance",
        "use a relative tolerance",
        f"{measure}. Rounding alone can cause that much. {change}.",
    )


def _too_large_hint(relative: float, dtype: str) -> Hint:
    return Hint(
        None,
        "look for a bug, as the error is too large for rounding",
        f"The relative error is about {format_number(relative)}, far above {dtype}'s epsilon. Suspect a bug, "
        "an unstable formula, cancellation near zero or sampling noise, and do not widen the tolerance "
        "until you know which.",
    )
