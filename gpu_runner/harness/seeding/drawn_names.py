"""Reads a module's source for the names that its import may have given random values."""

from __future__ import annotations

import ast
import tokenize
from collections.abc import Iterable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

# Nothing in these packages draws, but for what lies under the name `random`. Any other may.
PREDICTABLE = {
    *("_pytest", "builtins", "collections", "dataclasses", "enum", "functools", "itertools", "logging"),
    *("math", "numpy", "operator", "os", "pathlib", "pytest", "re", "sys", "typing", "unittest", "warnings"),
}
SCALARS = (int, float, complex, str, bytes, type(None))


def drawn_names(space: dict[str, Any]) -> set[str]:
    """Of variables, class attributes, and functions and classes whose decorators or defaults draw."""
    with tokenize.open(space["__file__"]) as source:
        steps = list(_steps(ast.parse(source.read()).body))
    assigned = {name for _, parts in steps for name in _stored(parts)}
    # Data from another module cannot be traced here.
    drawn = {name for name in space.keys() - assigned if name[:2] != "__" and _is_table(space[name])}
    for targets, parts in steps:
        calls = (node.func for node in _nodes(parts) if isinstance(node, ast.Call))
        called = with_callees(_names(calls), space)
        used = called | _names(parts)
        if used & drawn or any(_may_draw(name, space) for name in called):
            # What is no assignment may fill in anything that it names.
            drawn |= targets or _stored(parts) | {name for name in used if _is_changeable(space.get(name))}
    # A generator is no data: what the test draws from it is watched.
    return {name for name in drawn if "random" not in type(space.get(name)).__module__}


def names_in(code: CodeType) -> set[str]:
    nested = (names_in(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*nested)


def _steps(body: list[ast.stmt]) -> Iterator[tuple[set[str], list[ast.AST]]]:
    """What runs at import, in order: the names that a step defines, where that is plain, and its code."""
    for statement in body:
        if isinstance(statement, (ast.FunctionDef, ast.AsyncFunctionDef)):
            yield {statement.name}, [*_arguments(statement.decorator_list), *statement.args.defaults]
        elif isinstance(statement, ast.ClassDef):
            yield {statement.name}, _arguments(statement.decorator_list)
            yield from _steps(statement.body)
        else:
            nodes = _nodes(getattr(statement, "targets", ()))
            yield {node.id for node in nodes if isinstance(node, ast.Name)}, [statement]


def _arguments(decorators: list[ast.expr]) -> list[ast.AST]:
    """A decorator that is no call, such as a named mark, may hold arguments of its own."""
    return [
        part
        for decorator in decorators
        for part in (
            [*decorator.args, *decorator.keywords] if isinstance(decorator, ast.Call) else [decorator]
        )
    ]


def _nodes(parts: Iterable[ast.AST]) -> Iterator[ast.AST]:
    return (node for part in parts for node in ast.walk(part))


def _names(parts: Iterable[ast.AST]) -> set[str]:
    return {getattr(node, "id", "") or getattr(node, "attr", "") for node in _nodes(parts)} - {""}


def _stored(parts: list[ast.AST]) -> set[str]:
    return {
        node.id if isinstance(node, ast.Name) else node.name
        for node in _nodes(parts)
        if isinstance(node, (ast.FunctionDef, ast.ClassDef))
        or (isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store))
    }


def with_callees(names: set[str], space: dict[str, Any]) -> set[str]:
    queue = list(names)
    for name in queue:
        if _is_local_function(space.get(name), space):
            queue += names_in(space[name].__code__).difference(queue)
    return set(queue)


def _is_local_function(value: object, space: dict[str, Any]) -> bool:
    return isinstance(value, FunctionType) and value.__globals__ is space


def _is_changeable(value: object) -> bool:
    return not (isinstance(value, (*SCALARS, ModuleType)) or callable(value))


def _is_table(value: object) -> bool:
    """Data that may hold numbers, unlike a list of classes or of names."""
    if isinstance(value, (list, tuple, set, dict)):
        members = value.values() if isinstance(value, dict) else value
        return not all(callable(member) or isinstance(member, str) for member in members)
    return _is_changeable(value)


def _may_draw(name: str, space: dict[str, Any]) -> bool:
    value = space.get(name)
    if value is None or _is_local_function(value, space):
        return name == "random"
    # `numpy.random.rand` is a generator's method.
    owner = getattr(value, "__self__", None) or value
    if isinstance(owner, ModuleType):
        home = owner.__name__
    else:
        home = getattr(owner, "__module__", None) or type(owner).__module__
    return home.partition(".")[0] not in PREDICTABLE or "random" in home
