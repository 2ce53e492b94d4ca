"""What each value of a check is made from, and which of the two is the reference."""

import re
from collections.abc import Iterator
from functools import cached_property

from tree_sitter import Node

from analyzers.fixes.compiled.comparisons import Comparison
from analyzers.fixes.compiled.syntax import (
    FUNCTIONS,
    Source,
    ancestors,
    as_call,
    as_operation,
    body_around,
    code,
    field,
    holds,
    names_in,
    number_in,
    parts_of,
    walk,
)

_REFERENCE = {"ref", "reference", "expected", "expect", "desired", "want", "golden", "gold", "truth", "naive"}
_ACTUAL = {"actual", "got", "out", "output", "result", "res", "computed"}
DECLARATORS = ("init_declarator", "variable_declarator", "val_definition", "var_definition")
_BUFFER = re.compile(r"&?(\w+)(?:\.(?:data|begin)\(\)|\[0\])?")
_SUM = re.compile(r"\+=|\b(?:by|accumulate|inner_product|scanLeft|foldLeft|iterate)\b")
_MANY_CASES = re.compile(r"TYPED_|TEMPLATE|TEST_P\b|DATA_TEST|@Parameterized|\btemplate *<")
_FILLS = ("push_back", "emplace_back", "add", "append")


def declared_name(node: Node) -> str:
    while inner := field(node, "declarator", "name", "pattern") or (
        node.type == "reference_declarator" and parts_of(node)[0]
    ):
        node = inner
    return code(node)


def declaration_of(use: Node) -> Node | None:
    """The nearest declarator or parameter of this name whose scope holds the use."""
    name = code(use)
    for scope in ancestors(use):
        for child in reversed(parts_of(scope)):
            is_group = child.type.endswith(("declaration", "parameters", "function_declarator"))
            for node in walk(child) if is_group and child.type not in FUNCTIONS else (child,):
                is_declarator = node.type in DECLARATORS or "parameter" in node.type
                if is_declarator and not holds(node, use) and declared_name(node) == name:
                    return node
    return None


def constant_value(node: Node | None, depth: int = 3) -> float | None:
    """Of a number, or of a name that is set to one."""
    if node is None or node.type != "identifier" or not depth:
        return number_in(node)
    return constant_value(field(declaration_of(node), "value"), depth - 1)


class Sides:
    def __init__(self, source: Source, comparison: Comparison) -> None:
        self.source = source
        self.comparison = comparison
        self.body = body_around(comparison.node)
        self._functions = [node for node in walk(source.root) if node.type in FUNCTIONS and node != self.body]

    @cached_property
    def values(self) -> list[Node]:
        """The two values, also where a helper such as `reldiff(a, b)` makes one error of them."""
        node = self.comparison.first
        if self.comparison.second:
            return self.comparison.sides
        if node.type == "identifier":
            node = field(declaration_of(node), "value") or node
        call = as_call(node)
        return list(call.arguments[:2]) if call and len(call.arguments) > 1 else []

    @cached_property
    def reference(self) -> int | None:
        """Names count for more than the framework's order, which many tests ignore."""
        return self.comparison.expected if self.named_reference is None else self.named_reference

    @cached_property
    def named_reference(self) -> int | None:
        if not self.values:
            return None
        first, second = map(self._signs_of_a_reference, (0, 1))
        return None if first == second else int(second > first)

    def _signs_of_a_reference(self, side: int) -> tuple[bool, ...]:
        """The surest first. The code under test is never a sum that is spelt out in the test itself."""
        value, own = self.values[side], self.own(side)
        named, fed = _words(names_in(value)), _words({name for one in own for name in _label(one)})
        return (
            constant_value(value) is not None,
            bool(named & _REFERENCE),
            bool(fed & _REFERENCE),
            any(_SUM.search(code(one)) for one in own if one.type not in FUNCTIONS),
            not (named | fed) & _ACTUAL,
        )

    def own(self, side: int) -> list[Node]:
        """The value, and the statements and functions of this file that feed it and not the other."""
        theirs = self._feeding(self.values[1 - side])
        return [node for node in self._feeding(self.values[side]) if node not in theirs]

    def is_shared(self, with_reference: bool) -> bool:
        """May another test run the check, or a function that makes its reference?"""
        own = self.own(self.reference) if with_reference and self.reference is not None else []
        names = [code(one) for one in walk(self.source.root) if one.type == "identifier"]
        helpers = (declared_name(one) for one in (self.body, *own) if one.type in FUNCTIONS)
        # A helper's name stands in its definition and in this test. An upper-case one is a test's macro.
        is_header = self.source.path.endswith((".h", ".hh", ".hpp", ".cuh"))
        has_cases = bool(_MANY_CASES.search(self.source.heading_at(self.comparison.node)))
        return is_header or has_cases or any(names.count(name) > 2 and not name.isupper() for name in helpers)

    def _feeding(self, value: Node) -> list[Node]:
        writes = [*_writes(self.body), *((declared_name(one), one) for one in self._functions)]
        found = [value]
        for node in found:
            names = names_in(node)
            found += [one for name, one in writes if name in names and one not in found]
        return found


def _writes(body: Node) -> Iterator[tuple[str, Node]]:
    for node in walk(body):
        operation, call = as_operation(node), as_call(node)
        if node.type in DECLARATORS:
            yield declared_name(node), node
        elif operation and operation.operator in ("=", "+=", "-=", "*=", "/="):
            yield re.split(r"\W", code(operation.left).lstrip("*"))[0], node
        elif call and call.name in _FILLS and call.receiver:
            yield code(call.receiver), node
        elif call and node.parent and node.parent.type == "expression_statement" and not call.name.isupper():
            # A call whose result is dropped writes to its arguments, by custom to the last.
            buffer = _BUFFER.fullmatch("".join(map(code, call.arguments[-1:])))
            if buffer and not call.name.startswith("assert"):
                yield buffer[1], node


def _label(node: Node) -> set[str]:
    """Its name, and that of the function that gives its value."""
    if node.type not in (*DECLARATORS, *FUNCTIONS):
        return set()
    call = as_call(value) if (value := field(node, "value")) else None
    return {declared_name(node), call.name if call else ""}


def _words(names: set[str]) -> set[str]:
    return {word.lower() for name in names for word in re.findall(r"[A-Z]?[a-z]+", name)}
