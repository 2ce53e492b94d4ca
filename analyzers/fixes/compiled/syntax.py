"""Syntax trees of C++, Java and Scala, behind the few shapes that the three share."""

import functools
import importlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import tree_sitter
from tree_sitter import Node

from analyzers.fixes.languages import Language, language_of

BLOCKS = ("compound_statement", "block", "indented_block")
FUNCTIONS = ("function_definition", "method_declaration")
LITERALS = ("number_literal", "decimal_floating_point_literal", "floating_point_literal")
_MEMBERS = ("field_expression", "field_access")
_NUMBER = re.compile(r"((?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)[fdl]?", re.IGNORECASE)


class Edit(NamedTuple):
    # In bytes.
    start: int
    end: int
    text: str


@dataclass(frozen=True)
class Call:
    node: Node
    # Without its namespace, its receiver or its type arguments.
    name: str
    receiver: Node | None
    arguments: tuple[Node, ...]


class Operation(NamedTuple):
    left: Node
    operator: str
    right: Node


@functools.cache
def _grammar(language: Language) -> tree_sitter.Language:
    return tree_sitter.Language(importlib.import_module(f"tree_sitter_{language}").language())


class Source:
    def __init__(self, path: str, text: str) -> None:
        language = language_of(path)
        assert language
        self.path, self.text, self.language = path, text, language
        self.bytes = text.encode()
        self.root = tree_sitter.Parser(_grammar(language)).parse(self.bytes).root_node
        self.newline = "\r\n" if "\r\n" in text else "\n"

    def edited(self, edits: Iterable[Edit], within: Node | None = None) -> str:
        """Of two edits that overlap, the one that starts first is made."""
        position, end = (within.start_byte, within.end_byte) if within else (0, len(self.bytes))
        parts = []
        for edit in sorted(edits, key=lambda one: one[:2]):
            if edit.start >= position and edit.end <= end:
                parts += [self.bytes[position : edit.start], edit.text.encode()]
                position = edit.end
        return b"".join([*parts, self.bytes[position:end]]).decode()

    def indent_of(self, node: Node) -> str | None:
        """None where the node does not start its line."""
        before = self.bytes[self.bytes.rfind(b"\n", 0, node.start_byte) + 1 : node.start_byte]
        return None if before.strip() else before.decode()

    def heading_at(self, node: Node) -> str:
        """What opens the test or the function around a node. A macro's tree is not to be relied on."""
        body = body_around(node)
        before = self.bytes[: (field(body, "body") or body).start_byte].decode()
        return before[max(before.rfind("}"), before.rfind(";")) + 1 :].rpartition("\n\n")[2]

    def as_float(self, code: str) -> str:
        forms = {"cpp": f"static_cast<float>({code})", "java": f"(float) {code}", "scala": f"{code}.toFloat"}
        return forms[self.language]


def code(node: Node | None) -> str:
    return (node.text or b"").decode() if node else ""


def replacing(node: Node, text: str) -> Edit:
    return Edit(node.start_byte, node.end_byte, text)


def around(node: Node, before: str, after: str) -> list[Edit]:
    return [Edit(node.start_byte, node.start_byte, before), Edit(node.end_byte, node.end_byte, after)]


def field(node: Node | None, *names: str) -> Node | None:
    return next((child for name in names if node and (child := node.child_by_field_name(name))), None)


def parts_of(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if "comment" not in child.type] if node else []


def walk(node: Node) -> Iterator[Node]:
    pending = [node]
    while pending:
        yield (current := pending.pop())
        pending += reversed(current.named_children)


def ancestors(node: Node) -> Iterator[Node]:
    while node.parent:
        yield (node := node.parent)


def holds(outer: Node, inner: Node) -> bool:
    return outer.start_byte <= inner.start_byte and inner.end_byte <= outer.end_byte


def lines_of(node: Node) -> range:
    return range(node.start_point[0] + 1, node.end_point[0] + 2)


def body_around(node: Node) -> Node:
    """The whole body of the test or the function."""
    body = node
    for up in ancestors(node):
        if up.type in FUNCTIONS:
            return up
        body = up if up.type in BLOCKS else body
    return body


def bare(node: Node) -> Node:
    while node.type == "parenthesized_expression" and len(parts := parts_of(node)) == 1:
        node = parts[0]
    return node


def grouped(node: Node) -> str:
    """Its code, safe beside any operator."""
    is_loose = as_operation(node) and bare(node) == node
    is_loose = is_loose or node.type.startswith(("conditional", "ternary", "if_", "cast", "unary", "prefix"))
    return f"({code(node)})" if is_loose else code(node)


def as_call(node: Node) -> Call | None:
    """Scala's `x.abs` is a call too."""
    node = bare(node)
    if node.type in _MEMBERS:
        return Call(node, code(field(node, "field")), field(node, "value", "argument", "object"), ())
    if node.type not in ("call_expression", "method_invocation"):
        return None
    name, receiver = field(node, "function", "name"), field(node, "object")
    if name and name.type in _MEMBERS:
        name, receiver = field(name, "field"), field(name, "value", "argument")
    while inner := field(name, "name"):
        name = inner
    return Call(node, code(name), receiver, tuple(parts_of(field(node, "arguments"))))


def as_operation(node: Node) -> Operation | None:
    node = bare(node)
    left, right = field(node, "left"), field(node, "right")
    if not (
        left and right and node.type in ("binary_expression", "infix_expression", "assignment_expression")
    ):
        return None
    return Operation(left, code(field(node, "operator")) or "=", right)


def number_in(node: Node | None) -> float | None:
    found = _NUMBER.fullmatch(code(node and bare(node)))
    return float(found[1]) if found else None


def names_in(node: Node) -> set[str]:
    return {code(one) for one in walk(node) if one.type in ("identifier", "field_identifier")}
