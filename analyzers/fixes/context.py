"""The parts of a test's files that a patch may touch, and how to aim a change at one dtype."""

import re

import libcst as cst

from analyzers.causes.observations import Check
from analyzers.causes.scopes import Scope
from analyzers.fixes.sides import names_in
from analyzers.fixes.source import Source, Sources, callee, dotted, find

_TEST_FILE = re.compile(r"(^|[/_])(conftest|tests?|testing|testutils?|checks?|helpers?|asserts?)([/_]|\.py$)")
_CHECK_HELPER = re.compile(r"(^|_)(test|check|assert|verify|compare|expect|(all|is)?close)", re.IGNORECASE)
_SET_UP = re.compile(r"set_?up", re.IGNORECASE)
_DRAW = re.compile(r"rand|uniform|normal$|rvs|integers|gauss")

Part = tuple[Source, cst.CSTNode]


def is_test_code(file: str, function: str) -> bool:
    """An assert inside the code under test is that code's own, and not ours to loosen."""
    return bool(_TEST_FILE.search(file) or _CHECK_HELPER.search(function))


def is_draw(call: cst.Call) -> bool:
    return bool(_DRAW.search(callee(call)))


def input_parts(sources: Sources, check: Check) -> tuple[list[Part], list[Part]]:
    """The test's own functions; and the fixtures, set-up, data helpers and constants that they use."""
    own: list[Part] = []
    for frame in reversed(check.site):
        source = sources.get(frame.file)
        function = source.function_at(frame.line) if source else None
        if source and function and is_test_code(frame.file, frame.function):
            own.append((source, function))
    conftests = [s for path in sources.texts if path.endswith("conftest.py") and (s := sources.get(path))]
    parts, done = list(own), 0
    while done < len(parts):
        source, node = parts[done]
        done += 1
        for part in _used_by(source, node, conftests):
            if part not in parts:
                parts.append(part)
    return own, parts[len(own) :]


def _used_by(source: Source, node: cst.CSTNode, conftests: list[Source]) -> list[Part]:
    names = {name.removeprefix("self.") for name in names_in(node)}
    classes = [parent for parent in source.ancestors(node) if isinstance(parent, cst.ClassDef)]
    used: list[Part] = []
    for home in (source, *conftests):
        for function in home.functions:
            owners = [parent for parent in home.ancestors(function) if isinstance(parent, cst.ClassDef)]
            if owners and owners != classes:
                continue
            is_fixture = any("fixture" in home.code(line.decorator) for line in function.decorators)
            makes_data = is_fixture or any(map(is_draw, find(function, cst.Call)))
            if (function.name.value in names and makes_data) or (
                owners and _SET_UP.match(function.name.value)
            ):
                used.append((home, function))
    for body in (source.module.body, *(parent.body.body for parent in classes)):
        for statement in body:
            if isinstance(statement, cst.SimpleStatementLine):
                targets = {dotted(target.target) for target in find(statement, cst.AssignTarget)}
                used += [(source, statement)] * bool(targets & names)
    return used


def dtype_condition(source: Source, scope: Scope, dtype: str) -> str | None:
    """Code that is true in this frame for the failing dtype alone."""
    names = [name for name in scope.dtypes if _is_variable(name)]
    for name in sorted(names, key=lambda name: dtype not in scope.dtypes[name][1]):
        spelling, value = scope.dtypes[name]
        module = source.alias(spelling)
        if spelling == "str" and value.isalnum():
            return f'{name} == "{value}"'
        if module and value.isidentifier():
            return f"{name} == {module}.{value}"
    for name, library in scope.narrow.items():
        if _is_variable(name) and (module := source.alias(library)):
            return f"{name}.dtype == {module}.{dtype}"
        if _is_variable(name) and library != "torch":
            return f'{name}.dtype == "{dtype}"'
    return None


def _is_variable(name: str) -> bool:
    return name.removeprefix("self.").isidentifier()
