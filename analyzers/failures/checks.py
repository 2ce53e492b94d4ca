"""Names the kind of a failed assertion from the values it shows, or else from what it checked."""

import math
import re

from analyzers.failures.comparisons import Comparison, checked_expression, is_float, quoted_source
from analyzers.failures.model import Kind
from analyzers.failures.raised import Raised
from analyzers.failures.sizes import compared_lengths, compared_shapes
from analyzers.failures.terms import (
    AGREEMENT,
    ARGUMENTS,
    DECIMAL,
    ERROR,
    NON_FINITE_VALUE,
    NOT_A_RESULT,
    SHOWN_SIDES,
    STATISTIC,
)
from analyzers.failures.text import finite
from analyzers.failures.wordings import FATAL_EXIT

_FALSE = re.compile(
    r"\A\Z|\A(?:assert )?(?:not )?(?:\w+[.(]){0,3}(?:False|True)"
    r"|(?m:^assert (?:not )?(?:\w+[.(]){0,3}(?:False|True))"
    r"|Actual: (?:false|true)|expansion:\s+!?(?:false|true)|was (?:false|true)|but was: <(?:false|true)>"
    r"|is not TRUE|\AShould be (?:true|false)|\*\*\*Failed|\A ?Expression: |\Aassertion failed"
    r"|Assertion [`'\"].{1,400}['\"] failed|\Aassert "
)
_CLOSENESS = re.compile(
    r"(?i)all_?close|is_?close|almost_?eq|approx|\bnear\b|_near|within(?:abs|rel|ulp)|gradcheck|_close\b|≈"
    r"|(?:relative|abs_diff|ulps)_eq|all\.equal"
    r"|(?:\b|_)[ar]?tol(?:erance)? ?=(?!=)"
)
_NAMED_BOUND = re.compile(r"(?i)(?<![a-z])(?:eps|[ar]?tol)")
_ABOUT_RESULTS = re.compile(r"(?i)result|output|value|array|tensor|grad|reference")
_NORM = re.compile(r"\bnorm\(")
_FINITENESS = re.compile(r"(?i)is_?(?:finite|nan|inf(?:inite)?)\b|has_?nan|all_?finite")
_SIZED = re.compile(
    r"(?i)(?:shape|(?:\.|->)(?:size|length|ndim|n_elem)|numel|(?:[._]|num|\bn)(?:rows|cols)|_size|_len)\b"
    r"|\b(?:len|length|size|dim)\(|\.dims?\("
)
_SHAPED = re.compile(r"(?i)shape|\bsize\(|torch\.Size")
_GPU_PRESENT = re.compile(
    r"(?i)(?:cuda|gpu)[\w.:]{0,12}available|device_?count\(|num_gpus|gpus(?:\(\))? (?:> 0|>= 1)\b"
)
_DTYPE_NAME = re.compile(
    r"dtype\(|(?:torch|tf|jnp|np)\.(?:b?float|u?int|complex|bool)\d*\b(?!\()|<class 'numpy\.|<dtype"
)
_BARE_DTYPE = re.compile(r"(?i)['\"]?(?:b?float|u?int|complex)(?:8|16|32|64|128)['\"]?\Z")
_NOT_ORDERED = ("Arrays are not less-ordered", "Arrays are not strictly ordered")
_ARITHMETIC = re.compile(r"(?:[-+*/() e]|\d++(?:\.\d++)?(?!\.))++")
_EXIT_STATUS = re.compile(r"(?i)return_?code|exit_?(?:code|status)")
_FLOAT = re.compile(r"(?<![\w.])\d+\.\d*(?![\w.]*[a-df-z_])|\de-\d")
_FIRST_DIFFERENCE = re.compile(
    r"(?:index \d+,? (?:first )?diff: (.*) != |First differing element \d+:\n(.*)\n)(.*)"
)
_EXTRA_ITEMS = re.compile(r"contains (?:\w+ more|\d+ additional) (?:item|element)|lists with different sizes")
_NUMERIC_ARRAY = re.compile(r"(?:array|tensor)\([\[ ]*-?(?:\d|nan|inf)")
_TRUTH_CHECK = re.compile(r"\Aassert\b|\bassert(?:True|False|_)\(|\bmsg=")
_ROUND = re.compile(r"0\.0+\d|\d(?:\.0)?[eE]-\d+")
_BOOLEAN = re.compile(r"(?i)(?:not )?(?:\w+[.(]){0,3}(?:false|true)")
_COLLECTION = re.compile(r"[\[({]|(?:[\w.]*(?:array|tensor)|List|Vector|Seq)\(", re.IGNORECASE)
_TINY = 0.01
_NEAR_LIMIT, _NEAR_ZERO = 0.1, 1e-6


def judge_check(raised: Raised, comparison: Comparison | None, *, worded_as_tolerance: bool) -> Kind:
    message = raised.message
    # numpy says outright where NaNs differ, so any that it prints beside a count are in both arrays.
    if "Mismatched elements" in message and _NUMERIC_ARRAY.search(message):
        return Kind.TOLERANCE
    if _shows_non_finite(message, comparison):
        return Kind.NON_FINITE
    if comparison and compared_lengths(comparison):
        return Kind.SHAPE_MISMATCH
    if worded_as_tolerance:
        return Kind.TOLERANCE
    if sides := SHOWN_SIDES.search(message):
        return Kind.TOLERANCE if "values" in message and _FLOAT.search(sides[1]) else Kind.OTHER
    expression = checked_expression(raised)
    if message.startswith(_NOT_ORDERED) and _FLOAT.search(message):
        return Kind.OTHER if NOT_A_RESULT.search(expression) else Kind.TOLERANCE
    if comparison and not _BOOLEAN.match(comparison.left):
        return _judge_comparison(comparison, expression, message)
    return _judge_expression(expression, message) if _is_bare(raised) else Kind.OTHER


def misses_a_limit(raised: Raised, comparison: Comparison) -> bool:
    """Whether a computed float is on the wrong side of its floor or ceiling, as a score is."""
    expression = checked_expression(raised)
    names = f"{expression} {raised.headline}"
    if comparison.op == "==" or not any(map(_FLOAT.search, (comparison.left, comparison.right))):
        return False
    if NOT_A_RESULT.search(names):
        return False
    if AGREEMENT.search(names) or STATISTIC.search(names) or ERROR.search(expression or comparison.left):
        return True
    left, right = map(finite, comparison.numbers or (None, None))
    return (
        left is not None
        and right is not None
        and math.isclose(left, right, rel_tol=_NEAR_LIMIT, abs_tol=_NEAR_ZERO)
    )


def hides_its_values(raised: Raised, comparison: Comparison | None) -> bool:
    """Whether a check of unknown kind could be one of floats."""
    expression = checked_expression(raised)
    if NOT_A_RESULT.search(expression):
        return False
    if comparison and not _BOOLEAN.match(comparison.left):
        sides = comparison.left, comparison.right
        return (
            any(map(_FLOAT.search, sides)) if comparison.op != "==" else bool(_EXIT_STATUS.search(expression))
        )
    is_worded = raised.type == "AssertionError" and _ABOUT_RESULTS.search(raised.headline)
    return bool(comparison or _is_bare(raised) or is_worded)


def _is_bare(raised: Raised) -> bool:
    """A message of the test's own hides the false value, but the statement still says what was checked."""
    message = raised.message
    return bool(_FALSE.search(message) or _TRUTH_CHECK.search(raised.statement) or quoted_source(message))


def _shows_non_finite(message: str, comparison: Comparison | None) -> bool:
    """Whether one side has a NaN or an infinity where the other has none."""
    if difference := _FIRST_DIFFERENCE.search(message):
        return bool(NON_FINITE_VALUE.search(difference[0]))
    if sides := SHOWN_SIDES.search(message):
        return len(NON_FINITE_VALUE.findall(sides[1])) != len(NON_FINITE_VALUE.findall(sides[2]))
    if not comparison:
        return bool(NON_FINITE_VALUE.fullmatch(message))
    if numbers := comparison.numbers:
        return finite(numbers[0]) is None or finite(numbers[1]) is None
    return bool(NON_FINITE_VALUE.search(comparison.left)) != bool(NON_FINITE_VALUE.search(comparison.right))


def _judge_comparison(comparison: Comparison, expression: str, message: str) -> Kind:
    sides = comparison.left, comparison.right
    if all(_DTYPE_NAME.match(side) or _BARE_DTYPE.match(side) for side in sides):
        return Kind.DTYPE_MISMATCH
    if (
        "0" in sides
        and _EXIT_STATUS.search(f"{expression} {message}")
        and any(re.fullmatch(FATAL_EXIT, s) for s in sides)
    ):
        return Kind.CRASH
    if _GPU_PRESENT.search(expression):
        return Kind.GPU_ENVIRONMENT
    if comparison.op == "==" and compared_shapes(comparison):
        about_size = _SIZED if comparison.numbers else _SHAPED
        # A list that should be empty holds warnings or errors, and no result.
        is_emptiness = comparison.right == "0" and "len(" in expression
        if about_size.search(f"{expression} {comparison.left}") and not is_emptiness:
            return Kind.SHAPE_MISMATCH
        if comparison.left.startswith("(") and not expression:
            return Kind.SHAPE_MISMATCH
    if _EXTRA_ITEMS.search(message) and re.search(r"[\[(]-?\d", comparison.left):
        return Kind.SHAPE_MISMATCH
    if comparison.margin or "pprox" in comparison.right or "plus or minus" in comparison.right:
        return Kind.TOLERANCE
    if numbers := comparison.numbers:
        return _judge_numbers(numbers, comparison.op, expression, label=message.partition(numbers[0])[0])
    if comparison.op == "==" and _COLLECTION.match(comparison.left) and re.search(r"\d", comparison.right):
        difference = _FIRST_DIFFERENCE.search(message)
        if _FLOAT.search(difference[0] if difference else comparison.left) and "'" not in comparison.left:
            return Kind.TOLERANCE
    if comparison.op == "==" and all(_ARITHMETIC.fullmatch(side) and _FLOAT.search(side) for side in sides):
        return Kind.TOLERANCE
    if ".dtype" in expression and comparison.op == "==":
        return Kind.DTYPE_MISMATCH
    # A bound such as `2 * tensor(0.01)` is not one number.
    if comparison.op == ">" and _is_made_of_tiny_terms(comparison.left) and _ROUND.fullmatch(comparison.left):
        return Kind.TOLERANCE if _FLOAT.search(comparison.right) else Kind.OTHER
    if comparison.op == "<" and _FLOAT.search(comparison.left):
        is_tiny = not expression and _is_made_of_tiny_terms(comparison.right)
        return Kind.TOLERANCE if is_tiny or _bounds_an_error(expression) else Kind.OTHER
    return Kind.OTHER


def _is_made_of_tiny_terms(bound: str) -> bool:
    terms = [float(term) for term in DECIMAL.findall(bound)] if _ARITHMETIC.fullmatch(bound) else []
    return bool(terms) and max(terms) <= _TINY


def _bounds_an_error(expression: str) -> bool:
    return bool(ERROR.search(expression)) and not NOT_A_RESULT.search(expression)


def _judge_numbers(numbers: tuple[str, str], op: str, expression: str, label: str) -> Kind:
    if _FINITENESS.search(expression):
        return Kind.NON_FINITE
    if not any(map(is_float, numbers)):
        # Unequal numbers that print alike are floats, rounded for display.
        hidden = op == "==" and numbers[0] == numbers[1]
        is_bounded = (
            _CLOSENESS.search(expression)
            or (op == "<" and _NAMED_BOUND.search(expression))
            or _NORM.search(expression)
        )
        return Kind.TOLERANCE if hidden or is_bounded else Kind.OTHER
    if NOT_A_RESULT.search(expression or label):
        return Kind.OTHER
    if op == "==":
        return Kind.TOLERANCE
    bound = float(numbers[1] if op == "<" else numbers[0])
    # A tiny upper bound is a tolerance, whatever the two sides are called.
    is_tiny = op == "<" and 0 < bound <= (_TINY if expression else 0.1)
    # With the bound on the left, only its being round tells it from a small p-value.
    is_tiny |= (
        op == ">" and 0 < bound <= _TINY and [bool(_ROUND.fullmatch(n)) for n in numbers] == [True, False]
    )
    is_tolerance = is_tiny or ERROR.search(expression)
    return Kind.TOLERANCE if is_tolerance else Kind.OTHER


def _judge_expression(expression: str, message: str) -> Kind:
    non_finite = NON_FINITE_VALUE.search(message) and "equal_nan=True" not in message
    breach = Kind.NON_FINITE if non_finite else Kind.TOLERANCE
    if _CLOSENESS.search(expression):
        return breach
    # Nothing is ordered against a NaN.
    if _FINITENESS.search(expression) or (non_finite and re.search(r" [<>]=? ", expression)):
        return Kind.NON_FINITE
    if _GPU_PRESENT.search(expression):
        return Kind.GPU_ENVIRONMENT
    if re.search(r"\.dtype (?:==|is) |issubdtype|is_\w+_dtype", expression):
        return Kind.DTYPE_MISMATCH
    if ("<" in expression and _bounds_an_error(expression)) or (
        ">" in expression and AGREEMENT.search(expression)
    ):
        return breach
    # A chain such as `len(a) == len(b) > 0` also fails where both are empty.
    if "==" in expression and _SIZED.search(expression) and not expression.endswith("> 0"):
        return Kind.SHAPE_MISMATCH
    if re.search(r"equals?[( :]|==", expression) and _FLOAT.search(ARGUMENTS.sub("", message)):
        return breach
    return Kind.OTHER
