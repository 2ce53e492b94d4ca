"""Names a failure in a wording that no rule knows, from the floats that it prints."""

import math
import re
from itertools import pairwise

from analyzers.failures.model import Kind
from analyzers.failures.raised import Raised
from analyzers.failures.terms import (
    AGREEMENT,
    ARGUMENTS,
    DECIMAL,
    NON_FINITE_VALUE,
    NOT_A_RESULT,
    SHOWN_SIDES,
)

_QUOTED = re.compile(r"""(?<!\w)(?:'[^'\n]*'|"[^"\n]*")""")
_UNEQUAL = re.compile(
    r"(?i)(?:not|n't) (?:\w+ )?(?:equal|match|identical|the same|agree)|\bdiffer(?:s|ed|ent|ing)?\b"
    r"|mismatch|but was"
    r"|== \S+ did not hold|close\(.*evaluates to false|almost.equal|approx|≈"
)
# Weaker signs, which messages about settings share.
_COMPARES = re.compile(
    r"(?im)\b(?:expect\w*|want\w*|actual|desired|ref(?:erence)?|should|vs|exceed\w*|than|within|below|above"
    r"|tol\w*|threshold|assert\w*|correct|wrong)\b|[!=<>]=| [<>] |^[-+<>] "
)
_MEASUREMENT = re.compile(r"\.\d{3}|\d[eE]-\d")
_MEASURED_ERROR = re.compile(
    r"(?i)(?<![a-z])(?:(?:diff(?:erence)?|deviation|residual|discrepancy|[rn]?mse|rms"
    r"|norm)(?![a-z])[^\n\d]{0,24}"
    r"|(?<=[ _])err(?:or)?(?: is| was| of| ?=)[ (]{0,2})-?\d+(?:\.\d{3}|(?:\.\d+)?e-)"
)
_WHOLE = re.compile(r"(?<![\w.:-])\d{1,15}(?![\w:]|\.\d)")
_ENDS_IN_NAN = re.compile(r"(?im)\A.{0,300}[=: ]-?nan\.?$")
# Results that agree this well are meant to be the same.
_CLOSE = 0.05


def judge_printed_values(raised: Raised) -> Kind:
    if SHOWN_SIDES.search(raised.message):
        return Kind.OTHER
    lines = _QUOTED.sub("", ARGUMENTS.sub("", raised.message)).split("\n")
    message = "\n".join(line for line in lines if not NOT_A_RESULT.search(line))
    if _ENDS_IN_NAN.search(message):
        return Kind.NON_FINITE
    floats = set(DECIMAL.findall(message))
    is_precise = any(map(_MEASUREMENT.search, floats))
    # Outside a test's own check, "1.5 does not match 2.0" is more likely about a setting.
    if not (floats and (raised.is_assertion or raised.type == "Error" or is_precise)):
        return Kind.OTHER
    is_unequal, compares = _UNEQUAL.search(message), _COMPARES.search(message)
    if (is_unequal or compares) and NON_FINITE_VALUE.search(message):
        return Kind.NON_FINITE
    if is_unequal and len(floats) > 1:
        return Kind.TOLERANCE
    # A bare log may print any number; a test's own assertion prints those that failed it.
    is_a_check = raised.is_assertion and bool(raised.type or raised.frames)
    measures = _MEASURED_ERROR.search(message) or AGREEMENT.search(message)
    if (compares or measures or is_a_check) and (is_precise or is_a_check) and _has_close_pair(floats):
        return Kind.TOLERANCE
    # C prints a whole float without its point.
    if compares and is_precise and _has_close_pair(floats | set(_WHOLE.findall(message))):
        return Kind.TOLERANCE
    if raised.is_assertion and compares and is_precise and len(floats) > 1:
        return Kind.TOLERANCE
    return Kind.TOLERANCE if measures and raised.is_assertion and (compares or is_a_check) else Kind.OTHER


def _has_close_pair(floats: set[str]) -> bool:
    values = sorted({float(number) for number in floats})
    return any(math.isclose(low, high, rel_tol=_CLOSE) for low, high in pairwise(values))
