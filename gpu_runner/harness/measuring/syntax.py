"""Reads a function's source for what it is, and for the comparisons that decide a test."""

from __future__ import annotations

import ast
import re

_PREDICATES = {"allclose", "isclose", "array_equal", "equal"}
_TEST_FUNCTION = re.compile(r"_*(test|setUp|setup)")
_ASSERTING = re.compile(
    r"_*(assert|expect|verify|compare|check_?(all)?_?(close|equal|near|grad))", re.IGNORECASE
)
_ANSWERS_A_CHECK = re.compile(r"close|equal|same|within|match|approx|agree", re.IGNORECASE)
_REPORTS_A_CHECK = re.compile(rf"{_ANSWERS_A_CHECK.pattern}|check|verify|^comp(are)?(_|$)", re.IGNORECASE)
_HELPS_A_CHECK = re.compile(
    r"(^|_)(assert|check|verify|compare|expect|approx|(all|is)?close|equal|same|agree|within)($|_|[A-Z])"
    r"|(^|_)(err(or)?s?|rmse|mse|mae)$|mismatch"
)
_DIFFERENTIATES = re.compile(r"grad|jac|deriv|fprime|finite_?diff|jvp|vjp", re.IGNORECASE)


def helps_a_check(function: str) -> bool:
    """Whether a function outside the tests may compare, or measure an error, for them."""
    return bool(_HELPS_A_CHECK.search(function))


def differentiates(function: str) -> bool:
    return bool(_DIFFERENTIATES.search(function))


def takes_differences(name: str) -> bool:
    """A finite difference cancels by design."""
    return bool(
        re.search(r"finite_?diff|num(eric(al)?)?_?(diff|grad|deriv|jac)|approx_(fprime|deriv|hess)", name)
    )


def is_assertion(call: ast.Call) -> bool:
    return bool(_ASSERTING.match(name_of(call)) or _HELPS_A_CHECK.search(name_of(call)))


def text_of(node: ast.AST) -> str:
    if isinstance(node, ast.Attribute):
        return f"{text_of(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else text_of(node.func) if isinstance(node, ast.Call) else ""


def name_of(call: ast.Call) -> str:
    return text_of(call.func).rpartition(".")[2]


def checked_expressions(function: ast.FunctionDef | ast.AsyncFunctionDef) -> dict[ast.AST, bool]:
    """The comparisons that decide whether the test fails, each with the answer that lets it go on."""
    found: dict[ast.AST, bool] = {}
    flags: dict[str, bool] = {}

    def mark(node: ast.AST, wanted: bool) -> None:
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, (ast.Not, ast.Invert)):
            mark(node.operand, not wanted)
        elif isinstance(node, ast.Compare) and (answer := _boolean(node.comparators[0])) is not None:
            mark(node.left, wanted == (answer == isinstance(node.ops[0], (ast.Eq, ast.Is))))
        elif isinstance(node, ast.Compare) or (isinstance(node, ast.Call) and name_of(node) in _PREDICATES):
            found[node] = wanted
        elif isinstance(node, ast.Name):
            flags[node.id] = wanted
        elif _passes_answers_on(node):
            for child in ast.iter_child_nodes(node):
                mark(child, wanted)

    for node in ast.walk(function):
        if isinstance(node, ast.Assert):
            mark(node.test, True)
        elif isinstance(node, ast.Call) and name_of(node) in ("assertTrue", "assertFalse", "assert_"):
            for argument in node.args[:1]:
                mark(argument, name_of(node) != "assertFalse")
        elif isinstance(node, ast.If) and _fails(node.body[-1], function.name):
            mark(node.test, False)
        elif (
            isinstance(node, ast.If)
            and isinstance(node.body[0], ast.Return)
            and _fails(function.body[-1], function.name)
        ):
            mark(node.test, True)
        elif isinstance(node, ast.Return) and node.value and _ANSWERS_A_CHECK.search(function.name):
            mark(node.value, True)
        if isinstance(node, ast.Return) and _REPORTS_A_CHECK.search(function.name):
            # As in `return passed, message`.
            for answer in getattr(node.value, "elts", [])[:1]:
                mark(answer, True)
    for node in ast.walk(function):
        if isinstance(node, ast.Assign) and text_of(node.targets[0]) in flags:
            mark(node.value, flags[text_of(node.targets[0])])
    return found


def _boolean(node: ast.AST) -> bool | None:
    """The answer that `x == True` or `x is False` asks of `x`."""
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, bool) else None


def _passes_answers_on(node: ast.AST) -> bool:
    """A comparison inside anything else, such as a mask or a count, is data."""
    if isinstance(node, ast.Call):
        return name_of(node) in ("all", "any", "bool", "item")
    return not isinstance(node, (ast.Subscript, ast.comprehension))


def _fails(statement: ast.stmt, function: str) -> bool:
    if isinstance(statement, ast.Raise):
        is_assertion = statement.exc is not None and text_of(statement.exc) == "AssertionError"
        return is_assertion or bool(_TEST_FUNCTION.match(function) or _ASSERTING.match(function))
    return isinstance(statement, ast.Expr) and "fail" in text_of(statement.value).rpartition(".")[2]
