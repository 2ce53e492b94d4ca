"""Moves the accumulators of a Triton kernel to float32. No hook can reach into one, so its source changes."""

import ast
from collections.abc import Iterator

from analyzers.causes.observations import Line
from analyzers.fixes.context import names_in
from analyzers.fixes.patches import Texts
from analyzers.fixes.source import Edit, Function, Source, Sources, callee, dotted, find


def widen_accumulators(sources: Sources) -> Iterator[tuple[Line, Texts]]:
    """One edit for each running sum that does not say float32, with its line. No line moves."""
    for source in filter(None, map(sources.get, sources.texts)):
        module = source.alias("triton.language")
        for function in source.functions if module else ():
            if any("jit" in source.code(decorator) for decorator in function.decorator_list):
                yield from _of_kernel(source, function, f"{module}.float32")


def _of_kernel(source: Source, kernel: Function, single: str) -> Iterator[tuple[Line, Texts]]:
    loops = [node for node in ast.walk(kernel) if isinstance(node, ast.For | ast.While)]
    steps = dict.fromkeys(node for loop in loops for node in ast.walk(loop) if _total_of(node))
    for step in steps:
        assert isinstance(step, ast.Assign | ast.AugAssign)
        starts = [
            one.value
            for one in find(kernel, ast.Assign)
            if dotted(one.targets[0]) == _total_of(step) and callee(one.value).startswith(("zeros", "full"))
        ]
        if not starts or ("float32" in source.code(starts[0]) and _uncast(step.value) is step.value):
            continue
        edits = [edit for start in starts for edit in _cast(source, start, single)]
        casts = [step.value.args[0]] if isinstance(step.value, ast.Call) and _is_cast(step.value) else []
        casts += [one.value for one in find(step.value, ast.keyword) if one.arg == "out_dtype"]
        edits += [source.replace(node, single) for node in casts]
        text = source.text
        for edit in sorted(edits, reverse=True):
            text = text[: edit.start] + edit.text + text[edit.end :]
        yield (source.path, step.lineno), {source.path: text}


def _total_of(node: ast.AST) -> str:
    """The variable that a statement adds to."""
    match node:
        case ast.AugAssign(ast.Name(name), ast.Add() | ast.Sub()):
            return name
        case ast.Assign([ast.Name(name)], value) if name in names_in(value):
            inner = _uncast(value)
            is_sum = isinstance(inner, ast.BinOp) and isinstance(inner.op, ast.Add | ast.Sub)
            return name if is_sum or callee(inner) in ("dot", "fma") else ""
    return ""


def _is_cast(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and callee(node) == "to" and len(node.args) == 1


def _uncast(node: ast.expr) -> ast.expr:
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and _is_cast(node):
        return node.func.value
    return node


def _cast(source: Source, node: ast.expr, dtype: str) -> list[Edit]:
    end = source.span(node)[1]
    return [Edit(end, end, f".to({dtype})")]
