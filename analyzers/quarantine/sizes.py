"""How large a failure is, in every measure that its text gives. In each, larger is worse."""

import ast
import math
import operator
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from analyzers.failures.comparisons import Comparison, find_comparison
from analyzers.failures.model import Diagnosis, Facts
from analyzers.failures.raised import find_raised
from analyzers.failures.text import finite

Sizes = dict[str, float]

# By their keys in the file.
MEASURES = {
    "absolute": "absolute error",
    "relative": "relative error",
    # One line may check several dtypes in a loop, and an error that is small for one is gross for another.
    "over_bound": "error over its bound",
    "elements": "count of mismatched elements",
    "shape": "difference in shape",
}
COUNTS = ("elements", "shape")
# With up to this many sizes, a limit lies above the largest by their spread. More need less room, and any
# room lets in a regression: for a random statistic, a shift of a few standard errors.
_FEW = 10
# The room's least and most share of the largest size.
_LEAST_ROOM, _MOST_ROOM = 0.02, 1.0
# Sizes this far above all the others may be another fault at the same check.
_GAP = 8
_DECIMAL = re.compile(r"(?<![\w.])-?\d+(?:\.\d+(?:e[-+]?\d+)?|e[-+]?\d+)(?!\w|\.\d)")
_LIMIT_WORD = re.compile(
    r"(?i)[<>]|\b(?:at least|at most|above|below|under|exceed|threshold|limit|bound|tol|than)"
)
_WRAPPER = re.compile(r"np\.u?(?:float|int)\d+|tensor|[Aa]rray")
_OPERATORS: dict[type, Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,
}


def sizes_of(diagnosis: Diagnosis, text: str) -> Sizes:
    """A size that is not finite is left out, like one that the text does not state."""
    facts, raised = diagnosis.facts, find_raised(text)
    comparison = find_comparison(raised.message) if raised.is_assertion else None
    estimate = diagnosis.error_size.relative if diagnosis.error_size else None
    stated = {
        "absolute": facts.max_abs,
        "relative": facts.max_rel if facts.max_rel is not None or facts.max_abs is not None else estimate,
        "elements": facts.mismatched,
    }
    if facts.sizes:
        same_rank = len(facts.sizes) == 2 and len(facts.sizes[0]) == len(facts.sizes[1])
        stated["shape"] = sum(abs(a - b) for a, b in zip(*facts.sizes, strict=True)) if same_rank else None
    elif comparison and (pair := _pair(comparison)):
        stated |= _of_two_numbers(*pair, comparison.op, stated["absolute"])
    elif facts.max_abs is None and raised.is_assertion and (pair := _value_and_limit(raised.headline, facts)):
        stated |= _of_two_numbers(*pair, "<", None)
    stated.setdefault("over_bound", min(_over_bounds(stated["absolute"], facts), default=None))
    return {name: size for name in MEASURES if (size := stated.get(name)) is not None and math.isfinite(size)}


def _pair(comparison: Comparison) -> tuple[float, float] | None:
    numbers = comparison.numbers
    left, right = map(finite, numbers) if numbers else map(_value, (comparison.left, comparison.right))
    return None if left is None or right is None else (left, right)


def _value_and_limit(headline: str, facts: Facts) -> tuple[float, float] | None:
    """From a project's own message, such as "PCC is 0.9997, and must be at least 0.9999"."""
    numbers = [float(number) for number in _DECIMAL.findall(headline)]
    is_worded = not headline.startswith("assert ") and _LIMIT_WORD.search(headline)
    # numpy's first line has two numbers too, but both are bounds.
    has_value = not set(numbers) <= {facts.rtol, facts.atol}
    return (numbers[0], numbers[1]) if is_worded and has_value and len(numbers) == 2 else None


def _value(side: str) -> float | None:
    """pytest prints a check's arithmetic without working it out, as in `0.05 < (3 * np.float64(0.01))`."""

    def work_out(node: ast.expr) -> float:
        match node:
            case ast.Constant(value=int() | float() as number):
                return float(number)
            case ast.UnaryOp(op=ast.USub()):
                return -work_out(node.operand)
            case ast.BinOp():
                return _OPERATORS[type(node.op)](work_out(node.left), work_out(node.right))
            case ast.Call(args=[wrapped]) if _WRAPPER.fullmatch(ast.unparse(node.func)):
                return work_out(wrapped)
        raise ValueError

    try:
        value = work_out(ast.parse(side, mode="eval").body)
    except (SyntaxError, ValueError, KeyError, ArithmeticError, RecursionError, MemoryError):
        return None
    return value if math.isfinite(value) else None


def _of_two_numbers(left: float, right: float, op: str, absolute: float | None) -> dict[str, float | None]:
    if op == "==":
        return {"absolute": abs(left - right) if absolute is None else absolute}
    # The ratio tells a p-value of 1e-30 from one just under its level, which the difference cannot.
    low, high = sorted((abs(left), abs(right)))
    ratio = high / low if low and (left > 0) == (right > 0) else None
    return {"absolute": abs(left - right), "over_bound": ratio}


def _over_bounds(absolute: float | None, facts: Facts) -> Iterator[float]:
    for error, bound in ((absolute, facts.atol or facts.allowed_error), (facts.max_rel, facts.rtol)):
        if error is not None and bound:
            yield error / bound


def limits_from(samples: Sequence[Sizes]) -> Sizes:
    """The largest sizes that these failures of a flake explain.

    A measure counts if most of them state it. The others then stay red, which errs on the safe side.
    """
    seen = {name: sorted(sample[name] for sample in samples if name in sample) for name in MEASURES}
    return {name: _limit(name, sizes) for name, sizes in seen.items() if 2 * len(sizes) > len(samples)}


def _limit(name: str, ascending: list[float]) -> float:
    upper = ascending[(len(ascending) - 1) // 2 :]
    largest = next((low for low, high in pairwise(upper) if high > _GAP * low > 0), upper[-1])
    room = (largest - ascending[0]) * min(1, _FEW / len(ascending))
    limit = largest + min(max(room, _LEAST_ROOM * largest), _MOST_ROOM * largest)
    return math.floor(limit) if name in COUNTS else float(f"{limit:.3g}")
