"""Estimates how large a tolerance breach is beside its data, and in which float type."""

import math
import re
import struct
from dataclasses import replace

from analyzers.failures.comparisons import Comparison
from analyzers.failures.model import ErrorSize, Facts
from analyzers.failures.raised import Raised
from analyzers.failures.text import NUMBER, finite

# An integer's is its step, beside the largest value.
EPSILON = {
    "int4": 2.0**-3, "int8": 2.0**-7, "float8_e5m2": 2.0**-2, "float8_e5m2fnuz": 2.0**-2,
    "float8_e4m3fn": 2.0**-3, "float8_e4m3fnuz": 2.0**-3,
    "bfloat16": 2.0**-7, "float16": 2.0**-10, "float32": 2.0**-23, "float64": 2.0**-52,
}  # fmt: skip

_REAL_PART = {"complex64": "float32", "complex128": "float64"}
# torch.testing's default (rtol, atol) for each type.
_DEFAULT_TOLERANCES = {(1.6e-2, 1e-5): "bfloat16", (1e-3, 1e-5): "float16", (1.3e-6, 1e-5): "float32",
                       (1e-7, 1e-7): "float64"}  # fmt: skip
_ARRAY = re.compile(r"(?:[Aa]rray|tensor)\(\[([^)]{1,1000})")
_FLOAT = re.compile(r"\d{1,40}\.\d{0,60}(?:e[-+]?\d{1,3})?")
_PAIR = re.compile(
    rf"a=({NUMBER}), b=({NUMBER})|\(({NUMBER}) vs\. ({NUMBER})\)|diff: ({NUMBER}) != ({NUMBER})"
    rf"|({NUMBER})f? is within .{{1,40}} of (?:0x\w+ \(\[)?({NUMBER})"
    rf"|({NUMBER}) and ({NUMBER}) (?:are|to be) within"
    rf"|({NUMBER})f? == Approx\( ?({NUMBER})|isclose>?\(({NUMBER}), ({NUMBER})"
)
_SUBTRACTED = re.compile(rf"abs\(+(?:[\w.]{{1,20}}\()?({NUMBER})\)? - (?:[\w.]{{1,20}}\()?({NUMBER})")
# numpy and torch print a difference of floats with a point, even a whole one.
_WHOLE_DIFFERENCE = re.compile(r"(?:Max|Greatest) absolute difference(?: among violations)?: \d+(?: at |\n)")
_NEAR_ZERO = 100


def estimate_error_size(raised: Raised, facts: Facts, comparison: Comparison | None) -> ErrorSize:
    if _WHOLE_DIFFERENCE.search(raised.message):
        return ErrorSize(integers=True)
    pair = _compared_values(raised.message, comparison)
    relative, near_zero = facts.max_rel, False
    if relative is None and pair and (scale := max(map(abs, pair))):
        # Against an exact zero the ratio is always 1, and says nothing.
        relative = (facts.max_abs or abs(pair[0] - pair[1])) / scale if all(pair) else None
    # The arrays under a bounded error are its terms, not the data.
    elif (
        facts.max_abs
        and not (comparison and comparison.op == "<")
        and (typical := _typical_magnitude(raised.message))
    ):
        against_data = facts.max_abs / typical
        near_zero = relative is not None and relative > _NEAR_ZERO * against_data
        relative = against_data if relative is None or near_zero else relative
    elif relative and _is_lone_small_value(facts, relative):
        relative, near_zero = None, True
    if relative is not None and not math.isfinite(relative):
        relative = None
    size = ErrorSize(relative, _float_type(raised.message, facts, pair), near_zero)
    if pair is None and comparison and comparison.op != "==" and comparison.numbers:
        value, limit = map(finite, comparison.numbers)
        return replace(size, actual=value, desired=limit, one_sided=True)
    return replace(size, actual=pair[0], desired=pair[1]) if pair else size


def _is_lone_small_value(facts: Facts, relative: float) -> bool:
    """A few elements just past atol, with a large ratio: their own size, not the data's, made that ratio."""
    if not (facts.max_abs and facts.atol and facts.mismatched and facts.total):
        return False
    return relative > 1e-3 and facts.max_abs <= 10 * facts.atol and facts.mismatched <= facts.total / 50


def _compared_values(message: str, comparison: Comparison | None) -> tuple[float, float] | None:
    if comparison and comparison.op == "==" and comparison.numbers and " is within " not in message:
        numbers = list(comparison.numbers)
    elif match := _SUBTRACTED.search(message) or _PAIR.search(message):
        numbers = [group for group in match.groups() if group]
    else:
        return None
    left, right = map(finite, numbers)
    return None if left is None or right is None else (left, right)


def _typical_magnitude(message: str) -> float | None:
    """The median, so that one huge element cannot make a gross error look small."""
    values = sorted(
        float(number) for array in _ARRAY.findall(message)[:2] for number in _FLOAT.findall(array)
    )
    return values[len(values) // 2] if values else None


def _float_type(message: str, facts: Facts, pair: tuple[float, float] | None) -> str | None:
    if facts.dtype:
        return _REAL_PART.get(facts.dtype, facts.dtype)
    if " allowed)" in message and facts.rtol and facts.atol:
        return _DEFAULT_TOLERANCES.get((facts.rtol, facts.atol))
    if pair and any(map(_is_widened_float32, pair)):
        return "float32"
    return None


def _is_widened_float32(value: float) -> bool:
    """A double with many digits that a float32 holds exactly was a float32 once."""
    return (
        len(repr(value)) > 12
        and abs(value) < 1e38
        and struct.unpack("f", struct.pack("f", value))[0] == value
    )
