"""The parts of a test's files that a patch may touch, and how to aim a change at one dtype."""

import ast
import re
from dataclasses import replace

from analyzers.causes.observations import Check
from analyzers.causes.scopes import Scope
from analyzers.fixes.source import Function, Source, Sources, callee, covers, dotted, find
from analyzers.fixes.values import precision

_TEST_FILE = re.compile(r"(^|[/_])(conftest|tests?|testing|testutils?|checks?|helpers?|asserts?)([/_]|\.py$)")
_CHECK = re.compile(
    r"(^|_)(test|check|assert|verify|compare|expect|approx|mismatch|(all|is|grad|gradgrad)?(close|check))",
    re.I,
)
_ARITHMETIC = {
    "abs",
    "max",
    "min",
    "float",
    "int",
    "sqrt",
    "dict",
    "format",
    "print",
    "all",
    "any",
    "partial",
}
_SET_UP = re.compile(r"set_?up", re.IGNORECASE)
_BUFFER = re.compile(r"(^|_)(out|output|result|dst)(\d|_|$)")
_DRAW = re.compile(r"rand|uniform|normal$|rvs|integers|gauss")
_OPERATOR_APIS = ("==", "<", "approx", "between")

Part = tuple[Source, ast.stmt]


def is_test_code(file: str, function: str) -> bool:
    """An assert inside the code under test is that code's own, and not ours to loosen."""
    return bool(_TEST_FILE.search(file) or _CHECK.search(function))


def from_the_test(check: Check) -> Check:
    """Without the frames of the decorators around the test."""
    depths = [depth for depth, frame in enumerate(check.site) if frame.function.startswith("test")]
    return replace(check, site=check.site[: depths[-1] + 1]) if depths else check


def is_draw(call: ast.Call) -> bool:
    return bool(_DRAW.search(callee(call)))


def is_only_a_bound(source: Source, function: Function | None, pattern: str) -> bool:
    """False for a variable that also goes to the code under test, as a solver's `tol` does."""
    for node in ast.walk(function) if function else ():
        if isinstance(node, ast.Name | ast.Attribute) and re.fullmatch(pattern, dotted(node)):
            calls = (up for up in source.ancestors(node) if isinstance(up, ast.Call))
            user = next((call for call in calls if callee(call) not in _ARITHMETIC), None)
            if user and not _CHECK.search(callee(user)):
                return False
    return True


def check_node(source: Source, check: Check, depth: int) -> ast.Call | ast.Compare | None:
    """The comparison itself at depth 0; further out, the call that leads to it."""
    line = check.site[depth].line
    statement = source.statement_at(line)
    if statement is None:
        return None
    if depth == 0 and check.api in _OPERATOR_APIS:
        is_equality = check.api in ("==", "approx")
        found = [
            node
            for node in find(statement, ast.Compare)
            if covers(node, line) and isinstance(node.ops[0], ast.Eq | ast.NotEq) == is_equality
        ]
        # Of `a < 1 and b < 2`, the one that has this check's limit.
        limited = [one for one in found if check.limit in (c.value for c in find(one, ast.Constant))]
        if found:
            return (limited or found)[0]
    name = check.site[depth - 1].function if depth else check.api.rpartition(".")[2]
    calls = [call for call in find(statement, ast.Call) if covers(call, line)]
    named = [call for call in calls if callee(call) == name]
    # `assertTrue` only holds the check.
    likely = [call for call in calls if _CHECK.search(callee(call)) or "equal" in callee(call)]
    likely.sort(key=lambda call: callee(call) in ("assertTrue", "assert_"))
    return next(iter(named or likely), None)


def references(node: ast.AST) -> list[ast.expr]:
    """The variables that code reads or writes, `self.x` among them."""
    if isinstance(node, ast.Name) or (isinstance(node, ast.Attribute) and dotted(node.value) == "self"):
        return [node]
    return [found for child in ast.iter_child_nodes(node) for found in references(child)]


def names_in(node: ast.AST) -> set[str]:
    return set(map(dotted, references(node)))


def written_by(statement: ast.AST) -> set[str]:
    """The variables that a statement sets, or may change through a method such as `append` or as a buffer."""
    match statement:
        case ast.Assign(targets):
            pass
        case ast.AugAssign(target) | ast.AnnAssign(target) | ast.For(target):
            targets = [target]
        case ast.Expr(ast.Call(function, args, keywords) as call) if not _CHECK.search(callee(call)):
            targets = [function.value] if isinstance(function, ast.Attribute) else []
            targets += [one for one in args if _BUFFER.search(dotted(one))]
            targets += [one.value for one in keywords if _BUFFER.search(one.arg or "")]
        case ast.FunctionDef(name):
            return {name}
        case _:
            return set()
    roots = [target.value if isinstance(target, ast.Subscript) else target for target in targets]
    return {name for root in roots for name in names_in(root)}


def input_parts(sources: Sources, check: Check) -> tuple[list[Part], list[Part]]:
    """The test's own functions; and the fixtures, set-up, data helpers and constants that they use."""
    own: list[Part] = []
    for frame in reversed(check.site):
        source = sources.get(frame.file)
        function = source.function_at(frame.line) if source else None
        if source and function and is_test_code(frame.file, frame.function):
            own.append((source, function))
    conftests = [s for path in sources.texts if path.endswith("conftest.py") and (s := sources.get(path))]
    parts = list(own)
    for source, node in parts:
        parts.extend(part for part in _used_by(source, node, conftests) if part not in parts)
    return own, parts[len(own) :]


def _used_by(source: Source, node: ast.stmt, conftests: list[Source]) -> list[Part]:
    names = {name.removeprefix("self.") for name in names_in(node)}
    classes = [parent for parent in source.ancestors(node) if isinstance(parent, ast.ClassDef)]
    used: list[Part] = []
    owners: list[tuple[Source, ast.Module | ast.ClassDef]] = [
        (one, one.module) for one in (source, *conftests)
    ]
    owners += [(source, one) for one in classes]
    for home, owner in owners:
        for statement in owner.body:
            if not isinstance(statement, Function):
                used += [(home, statement)] * bool(home is source and written_by(statement) & names)
            elif owner in classes and _SET_UP.match(statement.name):
                used.append((home, statement))
            elif statement.name in names:
                is_fixture = any("fixture" in home.code(line) for line in statement.decorator_list)
                used += [(home, statement)] * (is_fixture or any(map(is_draw, find(statement, ast.Call))))
    return used


def dtype_variable(source: Source, scope: Scope, dtype: str) -> tuple[str, str] | None:
    """Code for what holds the failing dtype in this frame, and code for its value."""
    for name, (spelling, value) in scope.dtypes.items():
        if _is_variable(name) and precision(value) == dtype and value.isalnum():
            if spelling == "str":
                return name, source.quoted(value)
            if module := source.alias(spelling):
                return name, f"{module}.{value}"
            if value in source.imports:
                return name, value
    for name, library in scope.narrow.items():
        if _is_variable(name) and scope.labels.get(f"{name}.dtype", dtype) == dtype:
            if module := source.alias(library):
                return f"{name}.dtype", f"{module}.{dtype}"
            if library != "torch":
                return f"{name}.dtype", source.quoted(dtype)
    return None


def dtype_condition(source: Source, scope: Scope, dtype: str, function: Function | None) -> str | None:
    """Code that is true in this frame for the failing precision alone."""
    variable, value = dtype_variable(source, scope, dtype) or ("", "")
    if dtype == "float32" and function and "complex" in ast.unparse(function).lower():
        single = value.replace("complex64", "float32")
        if "float32" in single and ("." in single or not single.isidentifier()):
            return f"{variable} in ({single}, {single.replace('float32', 'complex64')})"
    return f"{variable} == {value}" if variable else None


def _is_variable(name: str) -> bool:
    return name.removeprefix("self.").isidentifier()
