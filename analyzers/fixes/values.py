"""What an expression came to in the failing run, by the recorded variables. Nothing is executed."""

import ast
import operator
from collections.abc import Callable
from typing import Any

from analyzers.causes.scopes import Scope
from analyzers.failures.error_size import EPSILON
from analyzers.fixes.source import callee, dotted, number

_DTYPE_NAMES = {
    "half": "float16", "single": "float32", "double": "float64", "torch.float": "float32", "f2": "float16",
    "f4": "float32", "f8": "float64", "cfloat": "complex64", "cdouble": "complex128",
    **{name: name for name in (*EPSILON, "complex64", "complex128")},
}  # fmt: skip
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq, ast.Is: operator.eq, ast.NotEq: operator.ne, ast.IsNot: operator.ne,
    ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge,
    ast.In: lambda a, b: a in b, ast.NotIn: lambda a, b: a not in b, ast.Add: operator.add,
    ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv, ast.Pow: operator.pow,
}  # fmt: skip

# A float, a string or a tuple of values; None where it is unknown.
Value = Any


def precision(name: Value) -> str | None:
    """The float type that a dtype's name stands for, or that of its real part."""
    name = _DTYPE_NAMES.get(name, "")
    return {"complex64": "float32", "complex128": "float64"}.get(name, name) or None


def recorded(scope: Scope, name: str) -> Value:
    label = scope.dtypes[name][1] if name in scope.dtypes else scope.labels.get(name)
    if label is not None:
        return _label(label)
    return float(scope.numbers[name]) if name in scope.numbers else None


def evaluate(node: ast.AST | None, lookup: Callable[[ast.expr], Value]) -> Value:
    """`lookup` gives the value of a name, an attribute or a subscript."""

    def value(node: ast.AST | None) -> Value:
        if (written := number(node)) is not None:
            return float(written)
        match node:
            case ast.Constant(constant):
                return float(constant) if isinstance(constant, bool) else _label(str(constant))
            case ast.Attribute(ast.Call(args=[dtype]) as call, "eps") if callee(call) == "finfo":
                return EPSILON.get(precision(value(dtype)) or "")
            case ast.Name() | ast.Attribute() | ast.Subscript():
                found, name = lookup(node), dotted(node)
                spelled = _DTYPE_NAMES.get(name) or _DTYPE_NAMES.get(name.rpartition(".")[2])
                return spelled if found is None else found
            case ast.Tuple(items) | ast.List(items) | ast.Set(items):
                values = tuple(map(value, items))
                return None if None in values else values
            case ast.Call(args=[operand]) if callee(node) in ("float", "dtype", "str"):
                return value(operand)
            case ast.UnaryOp(ast.Not(), operand):
                return None if (found := value(operand)) is None else not found
            case ast.BoolOp(op, operands):
                truths = [None if found is None else bool(found) for found in map(value, operands)]
                decisive = isinstance(op, ast.Or)
                return decisive if decisive in truths else None if None in truths else not decisive
            case ast.IfExp(test, body, other):
                return None if (found := value(test)) is None else value(body if found else other)
            case ast.Compare(left, [comparison], [right]):
                return _apply(comparison, value(left), value(right))
            case ast.BinOp(left, arithmetic, right):
                a, b = value(left), value(right)
                return _apply(arithmetic, a, b) if type(a) is type(b) else None
        return None

    return value(node)


def is_same(first: Value, second: Value) -> bool:
    if isinstance(first, float) and isinstance(second, float):
        return abs(first - second) <= 1e-6 * abs(second)
    return first is not None and _text(first) == _text(second)


def _label(text: str) -> str:
    return _DTYPE_NAMES.get(text, text)


def _text(value: Value) -> str:
    """A shape is recorded as a label."""
    if isinstance(value, tuple):
        return ",".join(f"{item:.0f}" if isinstance(item, float) else str(item) for item in value)
    return str(value)


def _apply(op: ast.AST, left: Value, right: Value) -> Value:
    try:
        found = None if left is None or right is None else _OPERATORS[type(op)](left, right)
    except (KeyError, TypeError, ArithmeticError):
        return None
    return (
        None if isinstance(found, complex) or (isinstance(found, str | tuple) and len(found) > 99) else found
    )
