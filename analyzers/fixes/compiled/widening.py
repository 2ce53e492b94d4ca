"""Edits from float to double: all of a file for an experiment, and the reference's sums for a fix."""

import re
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from analyzers.fixes.compiled.sides import DECLARATORS, Sides, declaration_of, declared_name
from analyzers.fixes.compiled.syntax import (
    LITERALS,
    Edit,
    Source,
    ancestors,
    around,
    as_call,
    as_operation,
    bare,
    code,
    field,
    grouped,
    holds,
    parts_of,
    replacing,
    walk,
)

_FLOAT_LITERAL = re.compile(r"(?!-?0[xX])[-+\d.eE_']+[fF]")
_C_FUNCTIONS = re.compile(
    r"(a?(?:sin|cos|tan)h?|atan2|exp(?:2|m1)?|log(?:2|10|1p)?|sqrt|cbrt|pow|hypot|erfc?|[lt]gamma|fma|fabs"
    r"|fmin|fmax|fmod|floor|ceil|round|trunc|rint|copysign|ldexp)f"
)
_WIDER = {
    "float": "double",
    "Float": "Double",
    "toFloat": "toDouble",
    "floatValue": "doubleValue",
    "FloatNear": "DoubleNear",
    "FloatEq": "DoubleEq",
}
_NAMES = ("primitive_type", "floating_point_type", "type_identifier", "identifier")
_KEEPS_ITS_TYPE = re.compile(r"_distribution$|^generate_canonical$|^numeric_limits$")
_FOLDS = ("foldLeft", "scanLeft", "iterate")
# Where each of the standard library's sums takes its first term.
_FIRST_TERM = {"accumulate": 2, "reduce": 2, "inner_product": 3}


def all_in_double(source: Source) -> str:
    """Random numbers are still drawn as floats, so that a seed gives the same data. No line moves."""
    edits = []
    for node in walk(source.root):
        if node.named_child_count and node.type != "call_expression":
            continue
        text = code(node)
        if node.type in LITERALS and _FLOAT_LITERAL.fullmatch(text):
            edits.append(replacing(node, _double_literal(text)))
        elif node.type in _NAMES and text in _WIDER and not _is_kept(node):
            edits.append(replacing(node, _WIDER[text]))
        elif source.language == "cpp" and node.type == "identifier" and _C_FUNCTIONS.fullmatch(text):
            edits.append(replacing(node, text[:-1]))
        elif source.language == "scala" and text == "nextFloat" and (draw := whole_call(node)):
            edits.append(Edit(draw.end_byte, draw.end_byte, ".toDouble"))
    return source.edited(edits)


def whole_call(name: Node) -> Node | None:
    """From a method's name to all of `receiver.name(...)`."""
    found = None
    for up in ancestors(name):
        call = as_call(up)
        if (
            not call
            or call.name != code(name)
            or bare(up) != up
            or (found and field(up, "function") != found)
        ):
            break
        found = up
    return found


def _is_kept(node: Node) -> bool:
    """The type of a random draw, and limits that a guard or a bound is made from."""
    owners = list(ancestors(node))[1:3]
    is_argument = len(owners) == 2 and owners[0].type == "template_argument_list"
    return is_argument and bool(_KEEPS_ITS_TYPE.search(code(field(owners[1], "name"))))


def _double_literal(text: str) -> str:
    return text[:-1] if re.search(r"[.eE]", text) else f"{text[:-1]}.0"


def reference_in_double(sides: Sides) -> str | None:
    """Running sums are kept in double and rounded where they are read, so no type changes beyond them."""
    if sides.reference is None:
        return None
    text = sums_in_double(sides.source, sides.own(sides.reference))
    return None if text == sides.source.text else text


def sums_in_double(source: Source, within: Sequence[Node] = ()) -> str:
    nodes = dict.fromkeys(node for part in within or [source.root] for node in walk(part))
    return source.edited(
        edit for node in nodes for edit in (*_accumulator(source, node), *_library_sum(source, node))
    )


def _accumulator(source: Source, node: Node) -> Iterator[Edit]:
    value = field(node, "value")
    if node.type not in DECLARATORS or value is None or not node.parent:
        return
    is_scala, name = source.language == "scala", declared_name(node)
    statement = node if is_scala else node.parent
    stated = field(statement, "type")
    is_float = _is_float(value) if code(stated) in ("", "auto", "var") else code(stated).lower() == "float"
    is_scalar = code(field(node, "declarator", "name", "pattern")) == name and not field(node, "dimensions")
    if not (is_float and is_scalar and statement.parent):
        return
    uses = [one for one in walk(statement.parent) if one.type == "identifier" and code(one) == name]
    uses = [use for use in uses if not holds(node, use) and declaration_of(use) == node]
    writes = [use.parent for use in uses if use.parent and _assigns(use.parent, use)]
    if not any(_adds_to_itself(write, name) for write in writes):
        return
    others = [one for one in statement.children_by_field_name("declarator") if one != node]
    if others:
        return
    if stated:
        yield replacing(stated, "Double" if is_scala else "double")
    else:
        end = (field(node, "pattern") or node).end_byte
        yield Edit(end, end, ": Double")
    for use in uses:
        if not any(holds(write, use) for write in writes):
            yield replacing(use, source.as_float(name))


def _assigns(node: Node, target: Node) -> bool:
    operation = as_operation(node)
    return bool(operation and operation.left == target and re.fullmatch(r"[-+*/]?=", operation.operator))


def _adds_to_itself(write: Node, name: str) -> bool:
    operation = as_operation(write)
    assert operation
    return operation.operator != "=" or any(code(one) == name for one in walk(operation.right))


def _library_sum(source: Source, node: Node) -> Iterator[Edit]:
    call, operation = as_call(node) if bare(node) == node else None, as_operation(node)
    if source.language == "cpp" and call and len(call.arguments) > _FIRST_TERM.get(call.name, 99):
        first = call.arguments[_FIRST_TERM[call.name]]
        if _FLOAT_LITERAL.fullmatch(code(first)):
            yield from (*around(node, "static_cast<float>(", ")"), replacing(first, _in_double(first)))
    if source.language != "scala":
        return
    if call and call.name == "sum" and call.receiver and node.type == "field_expression":
        yield Edit(call.receiver.end_byte, node.end_byte, ".map(_.toDouble).sum.toFloat")
    elif call and call.name in _FOLDS and call.arguments and node.parent and _is_float(call.arguments[0]):
        # The function comes in a second list of arguments.
        end = node.parent.end_byte
        yield replacing(call.arguments[0], _in_double(call.arguments[0]))
        yield Edit(end, end, ".toFloat" if call.name == "foldLeft" else ".map(_.toFloat)")
    elif operation and operation.operator == "by" and bare(node) == node:
        ends = as_operation(operation.left)
        if ends and ends.operator in ("until", "to") and _is_float(operation.right):
            yield from (replacing(one, _in_double(one)) for one in (ends.left, ends.right, operation.right))
            whole = node.parent if node.parent and bare(node.parent) == node else node
            yield from around(whole, "(" * (whole == node), ")" * (whole == node) + ".map(_.toFloat)")


def _in_double(node: Node) -> str:
    return (
        _double_literal(code(node)) if _FLOAT_LITERAL.fullmatch(code(node)) else f"{grouped(node)}.toDouble"
    )


def _is_float(node: Node, depth: int = 4) -> bool:
    """As far as the source shows. A wrong yes does not compile, or fails the proof."""
    node = bare(node)
    if node.type == "identifier":
        declared = declaration_of(node) if depth else None
        owner = declared.parent if declared and declared.type.endswith("declarator") else declared
        if (stated := code(field(owner, "type"))) not in ("", "auto", "var"):
            return stated.lower() == "float"
        value = field(declared, "value")
        return bool(value and _is_float(value, depth - 1))
    if call := as_call(node):
        return call.name in ("nextFloat", "toFloat")
    if as_operation(node):
        return any(_is_float(part, depth) for part in parts_of(node))
    return bool(_FLOAT_LITERAL.fullmatch(code(node)))
