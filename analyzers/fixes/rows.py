"""The parameter rows that a test runs over: those of pytest, parameterized and absl, and of a loop."""

import ast
import re
from collections.abc import Callable, Iterator, Sequence

from analyzers.fixes.calls import argument
from analyzers.fixes.source import Function, callee, dotted

Row = dict[str, ast.expr]
# Gives what a name stands for, and any other expression as it is.
Resolve = Callable[[ast.expr], ast.expr]


def decorator_rows(function: Function, decorators: Sequence[ast.expr], resolve: Resolve) -> Iterator[Row]:
    parameters = [arg.arg for arg in function.args.args if arg.arg not in ("self", "cls")]
    for call in (node for node in decorators if isinstance(node, ast.Call)):
        name = callee(call)
        names, rows = argument(call, "argnames", 0), argument(call, "argvalues", 1)
        if name == "parametrize" and names and rows:
            words = re.findall(r"\w+", ast.unparse(resolve(names)))
            yield from table(words, [rows], resolve, is_bare=len(words) == 1)
        elif name in ("expand", "parameters", "named_parameters", "product"):
            one_list = len(call.args) == 1 or name == "product"
            rows_given = call.args if one_list else [ast.List(call.args)]
            yield from table(["", *parameters][name != "named_parameters" :], rows_given, resolve)
            for keyword in call.keywords:
                yield from table([keyword.arg or ""], [keyword.value], resolve, is_bare=True)


def loop_rows(loop: ast.For, resolve: Resolve) -> Iterator[Row]:
    target, rows = loop.target, loop.iter
    if isinstance(rows, ast.Call) and callee(rows) == "enumerate" and isinstance(target, ast.Tuple):
        target, rows = target.elts[-1], rows.args[0]
    names = list(map(dotted, target.elts if isinstance(target, ast.Tuple) else [target]))
    if isinstance(rows, ast.Call) and callee(rows) == "zip":
        columns = [_items(column, resolve) for column in rows.args]
        yield from (dict(zip(names, row, strict=False)) for row in zip(*columns, strict=False))
    else:
        yield from table(names, [rows], resolve, is_bare=len(names) == 1)


def table(
    names: list[str], lists: Sequence[ast.expr], resolve: Resolve, is_bare: bool = False
) -> Iterator[Row]:
    """`is_bare` is for one parameter, whose rows are its values."""
    for row in (row for rows in lists for row in _items(rows, resolve)):
        if isinstance(row, ast.Call) and (callee(row) == "param" or (callee(row) == "dict" and not is_bare)):
            yield dict(zip(names, row.args, strict=False)) | {k.arg or "": k.value for k in row.keywords}
        elif isinstance(row, ast.Dict) and not is_bare:
            yield {
                str(getattr(key, "value", "")): item for key, item in zip(row.keys, row.values, strict=True)
            }
        else:
            values = row.elts if isinstance(row, ast.Tuple | ast.List) and not is_bare else [row]
            yield dict(zip(names, values, strict=False))


def _items(node: ast.expr, resolve: Resolve, depth: int = 0) -> list[ast.expr]:
    match resolve(node) if depth < 4 else None:
        case ast.List(items) | ast.Tuple(items):
            parts = (
                _items(one, resolve, depth + 1) if isinstance(one, ast.Starred) else [one] for one in items
            )
            return [item for part in parts for item in part]
        case ast.Starred(inner):
            return _items(inner, resolve, depth + 1)
        case ast.BinOp(left, ast.Add(), right):
            return _items(left, resolve, depth + 1) + _items(right, resolve, depth + 1)
        case ast.ListComp(row):
            return [row]
    return []
