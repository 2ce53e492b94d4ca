"""Rewrites a function to call the hooks. Line numbers stay as they were."""

from __future__ import annotations

import ast
import copy
import re
from typing import Any, Union

from .patching import HOOKS
from .syntax import (
    checked_expressions,
    differentiates,
    helps_a_check,
    is_assertion,
    name_of,
    takes_differences,
    text_of,
)

Function = Union[ast.FunctionDef, ast.AsyncFunctionDef]

_SYMBOLS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}
# Calls that make or convert an array, and compute nothing.
_CONVERSIONS = re.compile(
    r"astype|float16|bfloat16|float32|single|half|complex64|(as|ascontiguous|asfortran|asany)?array|tensor|dtype"
    r"|(zeros|ones|full|empty)(_like)?|eye|linspace|arange|random|uniform|normal|standard_\w+"
)
_BOUND = re.compile(r"[\w.]*(tol|tolerance|bound|limit)", re.IGNORECASE)
_SELECTIONS = re.compile(r"top_?k|arg(max|min|sort|partition)|max|min|sort")
_PAIRING_METHODS = ("dot", "vdot", "matmul", "mul", "sub", "dist", "eq", "ne", "isclose")
_ADDING = re.compile(r"(.*\.)?((add|addcmul|addmm|addmv|addr|baddbmm|index_add|scatter_add)_?|add\.at)")
_REDUCING = re.compile(
    r"(.*\.)?((nan|cum|segment_)?sum|(nan)?mean|average|reduce_window|add\.(reduce|reduceat|accumulate))"
)
_STEPS = ("eps", "epsilon", "step", "h", "delta", "dx")


def rewrite(function: Function, file: str, kind: str, mode: str) -> None:
    """`kind` says whose code it is. `mode` is `checks`, or adds one experiment's hooks."""
    rewriter = _Rewriter(function, file, kind, mode)
    if kind != "library":
        function.body = rewriter.block(function.body)
    parameters = [one.arg for one in (*function.args.args, *function.args.kwonlyargs)]
    if mode == "step" and differentiates(function.name):
        function.body[:0] = [rewriter.reassign(name, "step") for name in parameters if name in _STEPS]
    if kind == "test":
        # Data from a wider fixture or from `parametrize` was made earlier, out of sight.
        function.body[:0] = [rewriter.reassign(name, "made") for name in parameters]


class _Rewriter(ast.NodeTransformer):
    def __init__(self, function: Function, file: str, kind: str, mode: str) -> None:
        self.function = function
        self.file = file
        self.mode = mode
        self.is_test = kind == "test"
        self.checks = self.is_test or helps_a_check(function.name)
        self.may_cancel = mode == "jitter" and not (
            self.checks or takes_differences(f"{file} {function.name}")
        )
        self.may_accumulate = mode == "accumulate" and not self.checks
        self.checked = checked_expressions(function) if self.checks else {}
        self.callees = {node.func for node in ast.walk(function) if isinstance(node, ast.Call)}
        self.locals = {node.arg for node in ast.walk(function) if isinstance(node, ast.arg)}
        self.locals |= {
            n.id for n in ast.walk(function) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)
        }

    def hook(self, name: str, original: Any, *arguments: Any, located: bool = False) -> ast.expr:
        values = [*arguments, self.file, original.lineno] if located else arguments
        nodes = [value if isinstance(value, ast.expr) else ast.Constant(value) for value in values]
        return ast.copy_location(ast.Call(self._attribute(name, original), nodes, []), original)

    def _attribute(self, path: str, original: Any) -> ast.expr:
        node: ast.expr = ast.Name(HOOKS, ast.Load())
        for name in path.split("."):
            node = ast.Attribute(node, name, ast.Load())
        # On one line, so that every Python version reports the call where the expression starts.
        node.lineno = node.end_lineno = original.lineno
        node.col_offset = node.end_col_offset = original.col_offset
        return node

    def reassign(self, name: str, hook: str) -> ast.stmt:
        value = self.hook(hook, self.function, ast.Name(name, ast.Load()))
        return ast.copy_location(ast.Assign([ast.Name(name, ast.Store())], value), self.function)

    def block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        module = ast.Module(statements, [])
        self.generic_visit(module)
        return module.body

    def visit_match_case(self, node: Any) -> Any:
        node.body = self.block(node.body)
        return node

    def guarded(self, node: Any) -> ast.AST:
        self.generic_visit(node)
        if not self.checks or (isinstance(node, ast.Expr) and not isinstance(node.value, ast.Call)):
            return node  # type: ignore[no-any-return]
        is_raise = isinstance(node, ast.Raise)
        guard = self.hook("guard.own_error", node) if is_raise else self._attribute("guard", node)
        return ast.copy_location(ast.With([ast.withitem(guard)], [node]), node)

    visit_Assert = visit_Expr = visit_Raise = visit_With = guarded

    def resized(self, node: Any) -> ast.AST:
        """A number that is written in the test, or kept in its module or class, may be one of its sizes."""
        self.generic_visit(node)
        if not (self.is_test and self.mode == "resize"):
            return node  # type: ignore[no-any-return]
        if isinstance(node, ast.Constant):
            return self.hook("made", node, node) if type(node.value) is int else node
        is_read = isinstance(node.ctx, ast.Load) and node not in self.callees
        is_outer = text_of(node).partition(".")[0] not in self.locals - {"self"}
        return self.hook("made", node, node) if is_read and is_outer else node

    visit_Constant = visit_Name = visit_Attribute = resized

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        symbols = [_SYMBOLS.get(type(operator)) for operator in node.ops]
        left, right = node.left, node.comparators[0]
        if None in symbols:
            return node
        is_ordering = all(str(symbol)[0] in "<>" for symbol in symbols)
        if node in self.checked and len(symbols) == 1:
            bound_first = isinstance(left, ast.Constant) or bool(_BOUND.fullmatch(text_of(left)))
            return self.hook("compare", node, symbols[0], left, right, self.checked[node], bound_first)
        if node in self.checked and len(symbols) == 2 and is_ordering:
            high = node.comparators[1]
            return self.hook("between", node, left, symbols[0], right, symbols[1], high, self.checked[node])
        if self.mode == "inspect" and len(symbols) == 1 and is_ordering:
            column = node.end_col_offset if self.checks else None
            return self.hook("decide", node, symbols[0], left, right, column, located=True)
        if self.checks and len(symbols) == 1:
            return self.hook("mask", node, symbols[0], left, right, node.end_col_offset, located=True)
        return node

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        if self.checks and isinstance(node.op, ast.Sub):
            return self.hook("difference", node, node.left, node.right, node.end_col_offset, located=True)
        if self.may_cancel and isinstance(node.op, (ast.Add, ast.Sub)):
            symbol = "-" if isinstance(node.op, ast.Sub) else "+"
            return self.hook("combine", node, symbol, node.left, node.right, located=True)
        if self.may_accumulate and isinstance(node.op, ast.Add) and not _recurs(node.left, node.right):
            return self.hook("add", node, node.left, node.right, located=True)
        if self.checks and isinstance(node.op, (ast.Mult, ast.MatMult)):
            node.left, node.right = self._paired(node, node.left, node.right)
        return node

    def _paired(self, node: ast.expr, left: ast.expr, right: ast.expr) -> tuple[ast.expr, ast.expr]:
        if any(isinstance(side, (ast.Constant, ast.Starred)) for side in (left, right)):
            return left, right
        first, second = (
            self.hook(name, node, side, node.end_col_offset, located=True)
            for name, side in (("first", left), ("second", right))
        )
        return first, second

    def visit_AugAssign(self, node: ast.AugAssign) -> Any:
        self.generic_visit(node)
        # The target is read a second time, so it must not call anything.
        is_plain = not any(isinstance(part, ast.Call) for part in ast.walk(node.target))
        if not (isinstance(node.op, (ast.Add, ast.Sub)) and is_plain):
            return node
        is_minus, total = isinstance(node.op, ast.Sub), copy.deepcopy(node.target)
        total.ctx = ast.Load()
        if self.may_cancel:
            node.value = self.hook("term", node.value, "+-"[is_minus], total, node.value, located=True)
        elif self.may_accumulate and not _recurs(total, node.value):
            node.value = self.hook("summand", node, -1 if is_minus else 1, total, node.value, located=True)
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        name, operation, is_check = name_of(node), text_of(node.func).lstrip("."), is_assertion(node)
        converts = bool(_CONVERSIONS.fullmatch(name))
        names = tuple(text_of(value) if not isinstance(value, ast.Call) else "" for value in node.args)
        has_one_argument = len(node.args) == 1 and not isinstance(node.args[0], ast.Starred)
        self.generic_visit(node)
        if node in self.checked:
            if self.checked[node]:
                node.func = self.hook("predicate", node.func, node.func)
            return node
        if is_check and self.checks and {"rtol", "atol"} & {keyword.arg for keyword in node.keywords}:
            node.func = self.hook("assertion", node.func, node.func)
        if name in ("abs", "fabs") and self.checks and has_one_argument:
            node.args = [self.hook("signed", node, node.args[0], node.end_col_offset, located=True)]
        if self.checks:
            self._watch_arrays(node, name)
        elif self.may_accumulate and (
            (reduces := bool(_REDUCING.fullmatch(operation))) or _ADDING.fullmatch(operation)
        ):
            node.func = self.hook("summing", node, node.func, reduces, located=True)
        if self.mode == "float64":
            self._widen_arguments(node, name, converts)
            if self.is_test and not (is_check or converts):
                node.func = self.hook("kernel", node, node.func, operation, node.end_col_offset, located=True)
            node = self.hook("returned", node, node, "" if converts else operation or "a call")  # type: ignore[assignment]
        elif self.is_test and self.mode in ("perturb_arguments", "inspect") and not is_check:
            node.func = self.hook("entering", node.func, node.func, names)
        return self.hook("made", node, node) if self.is_test and self.mode != "float64" else node

    def _watch_arrays(self, node: ast.Call, name: str) -> None:
        """Those that a check of a score, a count or indices may rest on."""
        method = node.func if isinstance(node.func, ast.Attribute) else None
        if _SELECTIONS.fullmatch(name):
            if method:
                method.value = self.hook("scores", method.value, method.value)
            if node.args and not isinstance(node.args[0], ast.Starred):
                node.args[0] = self.hook("scores", node.args[0], node.args[0])
        elif len(node.args) >= 2:
            node.args[:2] = self._paired(node, *node.args[:2])
        elif node.args and isinstance(node.args[0], (ast.List, ast.Tuple)) and len(node.args[0].elts) == 2:
            node.args[0].elts[:] = self._paired(node, *node.args[0].elts)
        elif node.args and method and name in _PAIRING_METHODS:
            method.value, node.args[0] = self._paired(node, method.value, node.args[0])
        if name == "isclose":
            node.func = self.hook("masking", node.func, node.func)

    def _widen_arguments(self, node: ast.Call, name: str, converts: bool) -> None:
        for index, value in enumerate(node.args):
            if isinstance(value, ast.Starred):
                continue
            if converts:
                value = self.hook("dtype", value, value, True)
            if self.is_test and text_of(node.args[index]).partition(".")[0] not in self.locals - {"self"}:
                # A module's or a class's own data was made out of the hooks' sight.
                value = self.hook("made", value, value)
            node.args[index] = value
        for keyword in node.keywords:
            if keyword.arg == "dtype":
                keyword.value = self.hook("dtype", keyword.value, keyword.value, converts)
        if converts:
            node.func = self.hook("dtype", node.func, node.func, True)


def _recurs(left: ast.expr, right: ast.expr) -> bool:
    """A term that depends on the total, as in `h + layer(h)`, makes a recurrence, which is no sum."""
    return any(
        isinstance(total, ast.Name) and any(text_of(part) == total.id for part in ast.walk(term))
        for total, term in ((left, right), (right, left))
    )
