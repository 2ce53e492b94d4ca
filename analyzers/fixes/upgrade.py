"""Moves a test's reference, or its inputs, to float64."""

import re
from collections.abc import Iterable, Iterator
from functools import partial

import libcst as cst

from analyzers.causes.observations import Check
from analyzers.causes.scopes import Scope
from analyzers.fixes.context import Part, dtype_condition, input_parts, is_draw
from analyzers.fixes.patches import Texts
from analyzers.fixes.sides import Sides, names_in, references, written_by
from analyzers.fixes.source import Edits, Source, Sources, callee, dotted, expression, find

_WIDER = {
    "float32": "float64", "float16": "float64", "bfloat16": "float64", "single": "double", "half": "double",
    "complex64": "complex128", "f4": "f8", "f2": "f8",
}  # fmt: skip
_ARRAY_LIBRARIES = ("numpy", "torch", "cupy")
_NOT_DATA = ("shape", "size", "ndim", "dtype", "device", "numel")


def upgrade_reference(sides: Sides, check: Check, dtype: str, by_dtype: bool) -> Iterator[Texts]:
    """Patches that leave the code under test in its own dtype, the smallest first."""
    if sides.reference is None or sides.depth >= len(check.scopes):
        return
    source, side, scope = sides.source, sides.pair[sides.reference], check.scopes[sides.depth]
    condition = dtype_condition(source, scope, dtype) if by_dtype else None
    helpers = [node for node in source.functions if node.name.value in sides.reference_functions]
    swaps = _swaps(source, (*side.nodes, *helpers))
    made_here = set().union(*map(written_by, side.statements))
    inputs = [
        node
        for part in side.nodes
        for node in references(part)
        if dotted(node) in scope.narrow and dotted(node) not in made_here and _is_data(source, node)
    ]
    passed = [node for node in inputs if not any(isinstance(up, cst.Lambda) for up in source.ancestors(node))]
    options: list[Edits] = [swaps]
    for nodes in (passed, inputs) if condition or not by_dtype else ():
        casts: Edits = {
            node: partial(_cast, source, scope.narrow[dotted(node)], condition, _is_argument(source, node))
            for node in nodes
        }
        options.append(swaps | casts)
    for edits in filter(None, options):
        text = source.edited(edits)
        # torch's check refuses two dtypes, so round the finished reference once.
        if check.api in ("assert_close", "allclose") and check.library == "torch":
            other = source.code(sides.pair[1 - sides.reference].expression)
            target = f"{other}.dtype" if other.isidentifier() else f"{source.alias('torch')}.{dtype}"
            text = source.edited(
                edits | {side.expression: partial(_narrowed, source, target, edits.get(side.expression))}
            )
        yield {source.path: text}


def upgrade_inputs(sources: Sources, check: Check) -> Iterator[Texts]:
    """Patches that run the whole test in float64: in the test alone where that will do."""
    own, shared = input_parts(sources, check)
    yield from _texts(own, {})
    if own and check.scopes:
        source, function = own[0]
        scope = next(
            s
            for f, s in zip(check.site[::-1], check.scopes[::-1], strict=False)
            if source.covers(function, f.line)
        )
        yield from _texts(own + shared, {})
        if isinstance(function, cst.FunctionDef):
            yield from _texts(own, {source: _cast_inputs(source, function, scope)})


def _texts(parts: list[Part], extra: dict[Source, Edits]) -> Iterator[Texts]:
    texts = {}
    for source in dict.fromkeys(source for source, _ in parts):
        edits = _swaps(source, [node for home, node in parts if home is source]) | extra.get(source, {})
        if edits:
            texts[source.path] = source.edited(edits)
    if texts:
        yield texts


def _swaps(source: Source, parts: Iterable[cst.CSTNode]) -> Edits:
    """Replace each narrow dtype with float64. A draw keeps its own and is cast, so its data stays."""
    edits: Edits = {}
    for part in parts:
        body = part.body if isinstance(part, cst.FunctionDef) else part
        for node in (*find(body, cst.Attribute), *find(body, cst.SimpleString)):
            wider = _wider(source, node)
            calls = [up for up in source.ancestors(node) if isinstance(up, cst.Call)] if wider else []
            if wider is None or any(callee(call) == "finfo" for call in calls):
                continue
            if calls and is_draw(calls[0]) and calls[0].func is not node:
                library = (
                    "torch" if dotted(calls[0].func).startswith(f"{source.alias('torch')}.") else "numpy"
                )
                edits[calls[0]] = partial(_cast, source, library, None, True)
            else:
                edits[node] = wider
    return edits


def _wider(source: Source, node: cst.BaseExpression) -> cst.BaseExpression | None:
    if isinstance(node, cst.SimpleString) and (name := str(node.evaluated_value)) in _WIDER:
        return node.with_changes(value=node.value.replace(name, _WIDER[name]))
    if not isinstance(node, cst.Attribute):
        return None
    parent = source.parents[node]
    is_library = source.imports.get(dotted(node.value)) in _ARRAY_LIBRARIES
    if is_library and node.attr.value in _WIDER:
        return node.with_changes(attr=cst.Name(_WIDER[node.attr.value]))
    is_method = isinstance(parent, cst.Call) and parent.func is node and not parent.args
    if re.fullmatch("float|half|bfloat16", node.attr.value) and (is_library or is_method):
        return node.with_changes(attr=cst.Name("double"))
    return None


def _cast_inputs(source: Source, function: cst.FunctionDef, scope: Scope) -> Edits:
    """Cast the narrow values that come from nothing else narrow: where they are made, or on the way in."""
    edits: Edits = {}
    statements = list(find(function.body, cst.SimpleStatementLine))
    assigned: set[str] = set()
    for statement in statements:
        node = statement.body[0]
        if isinstance(node, cst.Assign) and not names_in(node.value) & set(scope.narrow):
            targets = node.targets[0].target
            pairs: list[tuple[cst.BaseExpression, cst.BaseExpression]] = [(targets, node.value)]
            if isinstance(targets, cst.Tuple) and isinstance(node.value, cst.Tuple):
                pairs = [
                    (t.value, v.value) for t, v in zip(targets.elements, node.value.elements, strict=False)
                ]
            for target, value in pairs:
                if dotted(target) in scope.narrow and not _swaps(source, [value]):
                    edits[value] = partial(_cast, source, scope.narrow[dotted(target)], None, True)
            names = (
                [dotted(element.value) for element in targets.elements]
                if isinstance(targets, cst.Tuple)
                else []
            )
            unpacked = [name for name in names if name in scope.narrow and len(pairs) == 1]
            if unpacked:
                edits[statement] = cst.FlattenSentinel([statement, *_assignments(source, scope, unpacked)])
        assigned |= written_by(statement)
    given = [name for name in scope.narrow if name not in assigned and name in names_in(function.body)]
    if given and isinstance(function.body, cst.IndentedBlock):
        start = int(function.get_docstring() is not None)
        edits[function.body] = lambda block: block.with_changes(
            body=[*block.body[:start], *_assignments(source, scope, given), *block.body[start:]]
        )
    return edits


def _assignments(source: Source, scope: Scope, names: list[str]) -> list[cst.BaseStatement]:
    casts = {name: _cast(source, scope.narrow[name], None, True, expression(name)) for name in names}
    config = source.module.config_for_parsing
    return [
        cst.parse_statement(f"{name} = {source.code(cast)}{config.default_newline}", config)
        for name, cast in casts.items()
    ]


def _cast(
    source: Source, library: str, condition: str | None, stands_alone: bool, node: cst.BaseExpression
) -> cst.BaseExpression:
    code, module = source.atom(node), source.alias(library) or source.alias("numpy")
    wide = f"{module}.float64" if module else '"float64"'
    new = f"{code}.double()" if library == "torch" else f"{code}.astype({wide})"
    if library == "torch" and "requires_grad=True" in code:
        new += ".detach().requires_grad_()"
    if condition:
        new = f"{new} if {condition} else {code}" if stands_alone else f"({new} if {condition} else {code})"
    return expression(new)


def _narrowed(source: Source, dtype: str, edit: object, node: cst.BaseExpression) -> cst.BaseExpression:
    return expression(f"{source.atom(edit(node) if callable(edit) else node)}.to({dtype})")


def _is_argument(source: Source, node: cst.CSTNode) -> bool:
    return isinstance(source.parents[node], cst.Arg)


def _is_data(source: Source, node: cst.CSTNode) -> bool:
    """The values are used here: not the shape, and not by a call, which for a torch module casts in place."""
    parent = source.parents[node]
    if isinstance(parent, cst.Arg):
        call = source.parents[parent]
        return not (isinstance(call, cst.Call) and callee(call) == "len")
    if isinstance(parent, cst.Attribute):
        return parent.attr.value not in (*_NOT_DATA, "astype", "double")
    return not isinstance(parent, (cst.Call, cst.Param))
