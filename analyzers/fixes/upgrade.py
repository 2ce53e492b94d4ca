"""Moves a test's reference, or its inputs, to float64."""

import ast
import re
from collections.abc import Iterable, Iterator

from analyzers.causes.formats import Dtype, is_low
from analyzers.causes.observations import Check
from analyzers.causes.scopes import Scope
from analyzers.fixes.context import (
    Part,
    dtype_condition,
    input_parts,
    is_draw,
    names_in,
    references,
    written_by,
)
from analyzers.fixes.patches import Texts
from analyzers.fixes.sides import Sides
from analyzers.fixes.source import (
    Edit,
    Function,
    Source,
    Sources,
    callee,
    dotted,
    find,
    statements_in,
    texts_after,
)

_WIDER = {
    "float32": "float64", "float16": "float64", "bfloat16": "float64", "single": "double", "half": "double",
    "complex64": "complex128", "f4": "f8", "f2": "f8",
}  # fmt: skip
# Not JAX, which turns float64 back into float32 unless the whole process says otherwise.
_ARRAY_LIBRARIES = ("numpy", "torch", "cupy")
_NOT_DATA = ("shape", "size", "ndim", "dtype", "device", "numel", "dim", "astype", "double")
_NAMES_A_DTYPE = re.compile(r"float\d\d|complex\d|single|double|half|\.dtype")


def upgrade_reference(sides: Sides, check: Check, dtype: Dtype, by_dtype: bool) -> Iterator[Texts]:
    """Patches that leave the code under test in its own dtype, the smallest first.

    The reference of a test in low precision moves to float32, as is the convention.
    """
    if sides.reference is None or sides.depth >= len(check.scopes):
        return
    source, side, scope = sides.source, sides.pair[sides.reference], check.scopes[sides.depth]
    helpers = [node for node in source.functions if node.name in sides.reference_functions]
    used = set().union(*map(names_in, (*side.nodes, *helpers)))
    if not is_low(dtype) and any(source.imports.get(name, "").startswith("jax") for name in used):
        return
    swaps = _swaps(source, (*side.nodes, *helpers))
    made_here = set().union(*map(written_by, side.statements))
    inputs = [
        node
        for part in side.nodes
        for node in references(part)
        if dotted(node) in scope.narrow and dotted(node) not in made_here and _is_data(source, node)
    ]
    passed = [node for node in inputs if not any(isinstance(up, ast.Lambda) for up in source.ancestors(node))]
    # A cast to float32 harms no sibling unless that one is wider.
    is_harmless = is_low(dtype) and not re.search("float64|double|complex", source.text)
    condition = dtype_condition(source, scope, dtype, None) if by_dtype and not is_harmless else None
    options = [swaps]
    for nodes in filter(None, (passed, inputs)):
        if condition:
            options.append(swaps + _cast_under(condition, source, scope, nodes))
        # A cast to float64 would drop the imaginary part in a sibling's run.
        if not (by_dtype and "complex" in ast.unparse(sides.function).lower()):
            options.append(swaps + [e for n in nodes for e in _cast(source, scope.narrow[dotted(n)], n)])
    for edits in filter(None, options):
        if is_low(dtype):
            # A cast to float32 that is there already is no change.
            singles = map(_to_single, edits)
            if not (edits := [one for one in singles if one.text != source.text[one.start : one.end]]):
                continue
        # torch's check refuses two dtypes, so round the finished reference once, unless the test casts both.
        is_strict = check.api in ("assert_close", "allclose", "assertEqual") and check.library == "torch"
        if is_strict and check.dtype and not (is_low(dtype) and check.dtype == "float32"):
            other = source.code(sides.pair[1 - sides.reference].expression)
            if by_dtype and not other.isidentifier():
                return
            target = f"{other}.dtype" if other.isidentifier() else f"{source.alias('torch')}.{check.dtype}"
            edits = [*edits, *_suffixed(source, side.expression, f".to({target})")]
        if texts := texts_after({source: edits}):
            yield texts


def _to_single(edit: Edit) -> Edit:
    text = edit.text.replace("float64", "float32").replace("complex128", "complex64")
    return edit._replace(text=re.sub(r"\bdouble\b", "float", text))


def upgrade_inputs(sources: Sources, check: Check) -> Iterator[Texts]:
    """Patches that run the whole test in float64: in the test alone where that will do."""
    if check.library == "jax" or any("jax" in scope.narrow.values() for scope in check.scopes):
        return
    own, shared = input_parts(sources, check)
    yield from _texts(own, {})
    if own and check.scopes and isinstance(function := own[0][1], Function):
        source = own[0][0]
        yield from _texts(own + shared, {})
        scopes = [
            s for frame, s in zip(check.site, check.scopes, strict=False) if frame.function == function.name
        ]
        for scope in scopes[-1:]:
            yield from _texts(own, {source: _cast_inputs(source, function, scope)})


def is_narrow_by_chance(sources: Sources, check: Check) -> bool:
    """Whether the test names a dtype only to cast its draws. One that says more of dtypes is about them."""
    own, _ = input_parts(sources, check)
    lines = [
        (s, one) for s, function in own[:1] for one in statements_in(function) if not hasattr(one, "body")
    ]
    naming = [one for source, one in lines if _NAMES_A_DTYPE.search(source.code(one))]
    is_in_name = any(_NAMES_A_DTYPE.search(frame.function) for frame in check.site)
    return bool(naming) and not is_in_name and all(any(map(is_draw, find(one, ast.Call))) for one in naming)


def _cast_under(condition: str, source: Source, scope: Scope, nodes: list[ast.expr]) -> list[Edit]:
    """Give the reference its own copies of these variables, which are wide for one dtype alone."""
    copies = {dotted(node): f"reference_{dotted(node).rpartition('.')[2]}" for node in nodes}
    casts = [line.partition(" = ")[2] for line in _assignments(source, scope, copies)]
    wide, plain = (
        [f"\t{a} = {b}" for a, b in zip(copies.values(), values, strict=True)] for values in (casts, copies)
    )
    branch = source.insert_before(source.statement_of(nodes[0]), [f"if {condition}:", *wide, "else:", *plain])
    return [branch, *(source.replace(node, copies[dotted(node)]) for node in nodes)]


def _texts(parts: list[Part], extra: dict[Source, list[Edit]]) -> Iterator[Texts]:
    change = {
        source: _swaps(source, [node for home, node in parts if home is source]) + extra.get(source, [])
        for source, _ in parts
    }
    if texts := texts_after({source: edits for source, edits in change.items() if edits}):
        yield texts


def _swaps(source: Source, parts: Iterable[ast.AST]) -> list[Edit]:
    """Replace each narrow dtype with float64. A draw keeps its own and is cast, so its data stays."""
    edits = []
    for part in parts:
        roots = part.body if isinstance(part, Function) else [part]
        for node in (node for root in roots for node in find(root, ast.expr)):
            wider = _wider(source, node)
            calls = [up for up in source.ancestors(node) if isinstance(up, ast.Call)] if wider else []
            if wider is None or any(callee(call) == "finfo" for call in calls):
                continue
            if calls and is_draw(calls[0]) and calls[0].func is not node:
                is_torch = dotted(calls[0].func).startswith(f"{source.alias('torch')}.")
                edits += _cast(source, "torch" if is_torch else "numpy", calls[0])
            else:
                edits.append(wider)
    return edits


def _wider(source: Source, node: ast.expr) -> Edit | None:
    if isinstance(node, ast.Constant) and isinstance(node.value, str) and node.value in _WIDER:
        return source.replace(node, source.code(node).replace(node.value, _WIDER[node.value]))
    if not isinstance(node, ast.Attribute):
        return None
    end, parent = source.span(node)[1], source.parent(node)
    is_library = source.imports.get(dotted(node.value)) in _ARRAY_LIBRARIES
    if is_library and node.attr in _WIDER:
        return Edit(end - len(node.attr), end, _WIDER[node.attr])
    is_method = isinstance(parent, ast.Call) and parent.func is node and not parent.args
    if node.attr in ("float", "half", "bfloat16") and (is_library or is_method):
        return Edit(end - len(node.attr), end, "double")
    return None


def _cast_inputs(source: Source, function: Function, scope: Scope) -> list[Edit]:
    """Cast the narrow values that come from nothing else narrow: where they are made, or on the way in."""
    edits: list[Edit] = []
    assigned: set[str] = set()
    for statement in statements_in(function):
        assigned |= written_by(statement) if not isinstance(statement, ast.Expr) else set()
        if not isinstance(statement, ast.Assign) or any(
            dotted(node) in scope.narrow and _is_data(source, node) for node in references(statement.value)
        ):
            continue
        target, value = statement.targets[0], statement.value
        pairs = [(target, value)]
        if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
            pairs = list(zip(target.elts, value.elts, strict=False))
        elif isinstance(target, ast.Tuple) and (
            names := [n for n in map(dotted, target.elts) if n in scope.narrow]
        ):
            edits.append(source.insert_after(statement, _assignments(source, scope, names)))
        for name, made in pairs:
            if dotted(name) in scope.narrow and not _swaps(source, [made]):
                edits += _cast(source, scope.narrow[dotted(name)], made)
    read = set().union(*map(names_in, function.body))
    if given := [name for name in scope.narrow if name in read - assigned]:
        first = function.body[ast.get_docstring(function) is not None]
        edits.append(source.insert_before(first, _assignments(source, scope, given)))
    return edits


def _assignments(source: Source, scope: Scope, names: Iterable[str]) -> list[str]:
    affixes = {name: _affixes(source, scope.narrow[name]) for name in names}
    return [f"{name} = {before}{name}{after}" for name, (before, after) in affixes.items()]


def _affixes(source: Source, library: str) -> tuple[str, str]:
    """What goes before and after a value to cast it."""
    module = source.alias("numpy" if library == "jax" else library) or source.alias("numpy")
    wide = f"{module}.float64" if module else source.quoted("float64")
    if library == "jax":
        return (f"{module}.asarray(", f", {wide})") if module else ("", "")
    return "", ".double()" if library == "torch" else f".astype({wide})"


def _cast(source: Source, library: str, node: ast.expr) -> list[Edit]:
    # A cast after `requires_grad_` would leave no leaf to hold the gradient.
    while (
        callee(node) in ("requires_grad_", "detach")
        and isinstance(node, ast.Call)
        and isinstance(node.func, ast.Attribute)
    ):
        node = node.func.value
    (before, after), (start, end) = _affixes(source, library), source.span(node)
    if library == "torch" and "requires_grad=True" in source.code(node):
        after += ".detach().requires_grad_()"
    return [Edit(start, start, before), Edit(end, end, after)] if before else _suffixed(source, node, after)


def _suffixed(source: Source, node: ast.expr, suffix: str) -> list[Edit]:
    """As insertions, so that edits inside the expression still apply."""
    start, end = source.span(node)
    if source.atom(node) == source.code(node):
        return [Edit(end, end, suffix)]
    return [Edit(start, start, "("), Edit(end, end, f"){suffix}")]


def _is_data(source: Source, node: ast.expr) -> bool:
    """The values are used here: not the shape, and not by a call, which for a torch module casts in place."""
    parent = source.parent(node)
    if isinstance(parent, ast.Call):
        return parent.func is not node and callee(parent) != "len"
    return not (isinstance(parent, ast.Attribute) and parent.attr in _NOT_DATA)
