"""Writes a new bound into a check, in the way of its framework."""

import math
import re
from collections.abc import Iterator

from tree_sitter import Node

from analyzers.causes.formats import Dtype
from analyzers.failures.error_size import EPSILON
from analyzers.fixes.compiled.comparisons import Comparison
from analyzers.fixes.compiled.sides import constant_value, declaration_of
from analyzers.fixes.compiled.syntax import (
    BLOCKS,
    Edit,
    Source,
    ancestors,
    as_call,
    as_operation,
    bare,
    body_around,
    code,
    field,
    grouped,
    names_in,
    number_in,
    replacing,
    walk,
)

_ABS = {"cpp": "std::abs", "java": "Math.abs", "scala": "math.abs"}
_TYPED = re.compile(r"TYPED_|TEMPLATE|\btemplate *<")
_HAS_CMATH = re.compile(r"#\s*include\s*<cmath>")
_INCLUDE = re.compile(rb"^#include <([\w/.]+)>", re.MULTILINE)
# Looking up an element or a size can be done twice.
_PLAIN_CALLS = ("at", "get", "size", "length")


class Rewriting:
    """`reference` says which value a relative bound is a fraction of."""

    def __init__(self, source: Source, comparison: Comparison, reference: int, dtype: Dtype) -> None:
        self.source = source
        self.check = comparison
        self.reference = reference
        self.dtype = dtype

    def with_bound(self, rtol: float | None, atol: float | None) -> str | None:
        """The file's new text. A term that is None stays. None where this check has no place for a term."""
        check = self.check
        if rtol and (check.has_arrays or check.second is None):
            return None
        if (
            rtol
            and check.rule in ("absolute", "range")
            and number_in(check.sides[self.reference]) is not None
        ):
            # A fraction of a constant is only another constant.
            return None
        if check.rule == "approx":
            return self.source.edited([self._approx(rtol, atol)])
        if check.fraction and check.rule != "ulps" and rtol and not atol:
            number = self._number(100 * rtol if check.rule == "percent" else rtol)
            return self.source.edited([replacing(check.fraction, number)])
        if not (rtol or check.rule in ("absolute", "range")):
            # Its old bound was relative, and large values still need that.
            return None
        terms = [self._number(atol)] if atol else [self._old_term()] if check.bound else []
        edits: list[Edit] = []
        if rtol:
            if (named := self._named_reference()) is None:
                return None
            value, edits = named
            terms = terms[: bool(atol) or constant_value(check.bound) != 0]
            size = f"{_ABS[self.source.language]}({value})"
            terms.append(f"{self._fraction(rtol, size)} * {size}")
            edits += self._include()
        change = self._absolute(" + ".join(terms), edits)
        return self.source.edited({*edits, change})

    def times(self, factor: float) -> str | None:
        """For a bound that is a formula: a new factor where it has one."""
        bound = self.check.bound
        if bound is None or self.check.fraction or constant_value(bound) is not None:
            return None
        operation = as_operation(bound)
        while operation and operation.operator == "*":
            for node in (operation.left, operation.right):
                if node.type != "identifier" and (old := constant_value(node)):
                    return self.source.edited([replacing(node, self._number(float(f"{old * factor:.2g}")))])
            operation = as_operation(operation.left)
        return self.source.edited([replacing(bound, f"{self._number(factor)} * {grouped(bound)}")])

    def plus(self, atol: float) -> str:
        assert self.check.bound
        return self.source.edited([self._absolute(f"{self._old_term()} + {self._number(atol)}", [])])

    def _fraction(self, rtol: float, size: str) -> str:
        """A test of several types gets epsilons, so that the wider types keep their bound."""
        if self.source.language != "cpp" or not _TYPED.search(self.source.heading_at(self.check.node)):
            return self._number(rtol)
        return f"{math.ceil(rtol / EPSILON[self.dtype])} * std::numeric_limits<decltype({size})>::epsilon()"

    def _old_term(self) -> str:
        bound = self.check.bound
        assert bound
        operation = as_operation(bound)
        return code(bound) if operation and operation.operator in "+*/" else grouped(bound)

    def _number(self, value: float) -> str:
        """JVM overloads and Boost's templates want the type of the values."""
        text = re.sub(r"e\+?(-?)0*", r"e\1", f"{value:.2g}" if value >= 0.01 else f"{value:.1e}")
        text = text.replace(".0e", "e")
        text += ".0" * text.isdigit()
        is_double = self.dtype == "float64" or (self.check.api.endswith("_NEAR") and not self._has_floats)
        return text if is_double else f"{text}f"

    @property
    def _has_floats(self) -> bool:
        return bool(re.search(r"\d\.?[fF]\b", code(self.check.bound)))

    def _approx(self, rtol: float | None, atol: float | None) -> Edit:
        check = self.check
        assert check.matcher
        call = as_call(check.matcher)
        while call and call.name != "Approx" and call.receiver:
            call = as_call(call.receiver)
        assert call
        text = code(call.node)
        for name, new, old in (("epsilon", rtol, check.fraction), ("margin", atol, check.bound)):
            if new or old:
                text += f".{name}({self._number(new) if new else code(old)})"
        return replacing(check.matcher, text)

    def _absolute(self, bound: str, edits: list[Edit]) -> Edit:
        """An edit that replaces the whole check takes in those to its values."""
        check, source = self.check, self.source
        if check.bound:
            needs_brackets = check.rule == "range" and " " in bound
            return replacing(check.bound, f"({bound})" if needs_brackets else bound)
        assert check.second
        first, second = (source.edited(edits, within=node) for node in check.sides)
        if check.api.startswith("assert") and check.api.endswith("Equals"):
            return Edit(check.second.end_byte, check.second.end_byte, f", {bound}")
        if check.matcher and check.api.startswith("Within"):
            scope = code(check.matcher).partition("Within")[0]
            return replacing(check.matcher, f"{scope}WithinAbs({second}, {bound})")
        if check.passing.startswith(("EXPECT", "ASSERT")):
            return replacing(check.node, f"{check.passing[:6]}_NEAR({first}, {second}, {bound})")
        second = second if grouped(check.second) == code(check.second) else f"({second})"
        condition = f"{_ABS[source.language]}({first} - {second}) <= {bound}"
        edits += self._include()
        return replacing(check.node, check.passing.format(condition))

    def _named_reference(self) -> tuple[str, list[Edit]] | None:
        """Code for the reference that can stand twice, and the edits that give it a name if it needs one."""
        source, value = self.source, self.check.sides[self.reference]
        if not any(_does_work(node) for node in walk(value)):
            return code(bare(value)), []
        statement = next(_statements_around(self.check.node), None)
        indent = source.indent_of(statement) if statement else None
        if statement is None or indent is None:
            return None
        taken = names_in(body_around(statement))
        names = ("expected", "reference", *(f"expected{number}" for number in range(2, 99)))
        name = next(one for one in names if one not in taken)
        java_type = "double" if self.dtype == "float64" or not self._has_floats else "float"
        keyword = {"cpp": "const auto", "java": f"final {java_type}", "scala": "val"}[source.language]
        line = f"{keyword} {name} = {code(bare(value))}{';' * (source.language != 'scala')}"
        start = statement.start_byte
        return name, [Edit(start, start, line + source.newline + indent), replacing(value, name)]

    def _include(self) -> list[Edit]:
        source = self.source
        if source.language != "cpp" or _HAS_CMATH.search(source.text):
            return []
        found = list(_INCLUDE.finditer(source.bytes))
        is_top = {node.start_byte for node in source.root.children if node.type == "preproc_include"}
        found = [one for one in found if one.start() in is_top]
        standard = [one for one in found if one[1].replace(b"_", b"").isalpha()]
        later = next((one.start() for one in standard if one[1] > b"cmath"), None)
        last = (standard or found)[-1] if found else None
        at = later if later is not None else source.bytes.find(b"\n", last.end()) + 1 if last else 0
        return [Edit(at, at, f"#include <cmath>{source.newline}")]


def _does_work(node: Node) -> bool:
    if node.type in ("update_expression", "assignment_expression"):
        return True
    call = as_call(node)
    if call is None or not field(node, "arguments") or call.name in _PLAIN_CALLS:
        return False
    # Scala and Eigen index with round brackets.
    function = field(node, "function")
    return not (function and function.type == "identifier" and declaration_of(function))


def _statements_around(node: Node) -> Iterator[Node]:
    """The check's own statement, if that stands in a block, and in no loop or branch without one."""
    for up in (node, *ancestors(node)):
        if not re.fullmatch(
            r"(binary|infix|call|parenthesized)_expression|argument.*|expression_st.*|method_i.*", up.type
        ):
            return
        if up.parent and up.parent.type in BLOCKS:
            yield up
