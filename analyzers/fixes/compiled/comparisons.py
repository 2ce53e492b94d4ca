"""Finds the checks of GoogleTest, Catch2, Boost.Test, JUnit and ScalaTest, and what each compares."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from tree_sitter import Node

from analyzers.fixes.compiled.syntax import (
    Call,
    Source,
    ancestors,
    as_call,
    as_operation,
    bare,
    code,
    lines_of,
    walk,
)

# What the two values may differ by:
#   absolute   the bound, which is zero where there is none
#   range      the same, but added to the second value and rounded before it is compared
#   approx     the bound, or the fraction of the second value
#   of_larger  the fraction of the larger value, and of_smaller of the smaller; percent is the latter's
#   ulps       as many steps of their type as the fraction says
Rule = Literal["absolute", "range", "approx", "of_larger", "of_smaller", "percent", "ulps"]

_ASSERTS = re.compile(r"(?:EXPECT|ASSERT)_TRUE|CHECK|REQUIRE|BOOST_(?:CHECK|REQUIRE|TEST)\w*|assert(?:True)?")
_GOOGLETEST = re.compile(r"(EXPECT|ASSERT)_(NEAR|FLOAT_EQ|DOUBLE_EQ|EQ|LT|LE|GT|GE|THAT)")
_BOOST = re.compile(r"BOOST_(CHECK|REQUIRE)_(CLOSE|CLOSE_FRACTION|SMALL|EQUAL|LT|LE|GT|GE)")
_OPERATORS = {"EQ": "==", "EQUAL": "==", "LT": "<", "LE": "<=", "GT": ">", "GE": ">="}
_MATCHING_WORDS = ("should", "must", "shouldBe", "mustBe", "shouldEqual", "mustEqual")
_ABS = ("abs", "fabs", "fabsf")


@dataclass(frozen=True)
class Comparison:
    api: str
    # The check, or the condition inside it; and code that passes in its place, with `{}` for a true value.
    node: Node
    passing: str
    # In the order that they are written. A check of an error that the test has worked out has no second.
    first: Node
    second: Node | None
    bound: Node | None = None
    fraction: Node | None = None
    rule: Rule = "absolute"
    # Which value the framework calls the expected one.
    expected: int | None = None
    # The part that states the tolerance, where that is a matcher.
    matcher: Node | None = None
    # It may compare anything, so it is read only once it has been seen to fail.
    is_general: bool = False
    is_strict: bool = False
    has_arrays: bool = False

    @property
    def lines(self) -> range:
        """Those that a failure may name."""
        calls = (up for up in ancestors(self.node) if (call := as_call(up)) and _ASSERTS.fullmatch(call.name))
        return lines_of(next(calls, self.node))

    @property
    def sides(self) -> list[Node]:
        return [self.first, *([self.second] if self.second else [])]

    @property
    def is_signed(self) -> bool:
        return self.second is not None or self.api.endswith("_SMALL")


def comparisons_in(source: Source) -> list[Comparison]:
    found = [one for node in walk(source.root) for one in _at(node, source) if not one.node.has_error]
    return sorted(found, key=lambda one: one.node.start_byte)


def _at(node: Node, source: Source) -> Iterator[Comparison]:
    if bare(node) != node:
        return
    if (call := as_call(node)) and call.arguments:
        if found := _googletest(call) or _boost(call) or _catch2(call) or _junit(call, source):
            yield found
        elif _ASSERTS.fullmatch(call.name):
            for argument in call.arguments:
                yield from _conditions(call.name, argument)
    elif source.language == "scala" and (found := _scalatest(node)):
        yield found


def _conditions(api: str, node: Node) -> Iterator[Comparison]:
    operation = as_operation(node)
    if operation and operation.operator == "&&":
        yield from _conditions(api, operation.left)
        yield from _conditions(api, operation.right)
    elif operation and (found := _related(api, bare(node), "{}", *operation)):
        yield found


def _related(api: str, node: Node, passing: str, left: Node, operator: str, right: Node) -> Comparison | None:
    if operator in (">", ">="):
        left, operator, right = right, operator.replace(">", "<"), left
    if operator in ("<", "<="):
        pair = _difference_inside(left)
        first, second = pair or (left, None)
        return Comparison(
            api, node, passing, first, second, right, is_general=not pair, is_strict=operator == "<"
        )
    if operator not in ("==", "==="):
        return None
    for value, other in ((left, right), (right, left)):
        if found := _approx(Comparison(api, node, passing, value, None, expected=1), other):
            return found
    if (spread := as_operation(right)) and spread.operator == "+-":
        return Comparison(api, node, passing, left, spread.left, spread.right, rule="range", expected=1)
    return Comparison(api, node, passing, left, right, is_general=True)


def _difference_inside(node: Node) -> tuple[Node, Node] | None:
    call = as_call(node)
    inner = call and call.name in _ABS and (call.arguments[0] if call.arguments else call.receiver)
    operation = as_operation(inner) if inner else None
    return (operation.left, operation.right) if operation and operation.operator == "-" else None


def _approx(model: Comparison, node: Node) -> Comparison | None:
    settings, call = {}, as_call(node)
    while call and call.name in ("epsilon", "margin") and call.receiver and len(call.arguments) == 1:
        settings[call.name], call = call.arguments[0], as_call(call.receiver)
    # doctest has an Approx too, with another rule.
    if not call or call.name != "Approx" or len(call.arguments) != 1 or "doctest" in code(call.node):
        return None
    bound, fraction = settings.get("margin"), settings.get("epsilon")
    return replace(
        model,
        api="Approx",
        second=call.arguments[0],
        bound=bound,
        fraction=fraction,
        rule="approx",
        matcher=node,
    )


def _googletest(call: Call) -> Comparison | None:
    if not (name := _GOOGLETEST.fullmatch(call.name)) or len(call.arguments) != 2 + (name[2] == "NEAR"):
        return None
    first, second, *bound = call.arguments
    model = Comparison(call.name, call.node, f"{name[1]}_TRUE({{}})", first, second, next(iter(bound), None))
    if name[2] in _OPERATORS:
        return _related(call.name, call.node, model.passing, first, _OPERATORS[name[2]], second)
    if name[2] == "THAT":
        return _matched(model, second)
    return model if bound else replace(model, rule="ulps")


def _catch2(call: Call) -> Comparison | None:
    if call.name not in ("CHECK_THAT", "REQUIRE_THAT") or len(call.arguments) != 2:
        return None
    passing = f"{call.name.removesuffix('_THAT')}({{}})"
    return _matched(Comparison(call.name, call.node, passing, call.arguments[0], None), call.arguments[1])


def _matched(model: Comparison, node: Node) -> Comparison | None:
    matcher = as_call(node)
    if matcher is None:
        return None
    model = replace(model, api=matcher.name, matcher=matcher.node, expected=1)
    match matcher.name, matcher.arguments:
        case ("FloatNear" | "DoubleNear" | "WithinAbs", (value, bound)):
            return replace(model, second=value, bound=bound)
        case ("FloatEq" | "DoubleEq", (value,)):
            return replace(model, second=value, rule="ulps")
        case ("WithinULP", (value, steps)):
            return replace(model, second=value, fraction=steps, rule="ulps")
        case ("WithinRel", (value, *fraction)):
            return replace(model, second=value, fraction=next(iter(fraction), None), rule="of_larger")
        case ("Pointwise", (each, values)) if (near := as_call(each)) and near.name.endswith("Near"):
            return replace(model, second=values, bound=next(iter(near.arguments), None), has_arrays=True)
    return None


def _boost(call: Call) -> Comparison | None:
    name = _BOOST.fullmatch(call.name)
    passing = "BOOST_REQUIRE({})" if "REQUIRE" in call.name else "BOOST_CHECK({})"
    model = Comparison(call.name, call.node, passing, call.arguments[0], None)
    match name[2] if name else call.name, call.arguments:
        case ("CLOSE" | "CLOSE_FRACTION" as kind, (_, second, fraction)) if name:
            rule: Rule = "percent" if kind == "CLOSE" else "of_smaller"
            return replace(model, second=second, fraction=fraction, rule=rule)
        case ("SMALL", (error, bound)) if name:
            inner = as_operation(error)
            pair = (inner.left, inner.right) if inner and inner.operator == "-" else _difference_inside(error)
            first, other = pair or (error, None)
            return replace(model, first=first, second=other, bound=bound, is_strict=True)
        case (kind, (left, right)) if name and kind in _OPERATORS:
            return _related(call.name, call.node, passing, left, _OPERATORS[kind], right)
        case ("BOOST_TEST" | "BOOST_TEST_CHECK" | "BOOST_TEST_REQUIRE", (condition, modifier)):
            equal, given = as_operation(condition), as_call(modifier)
            if equal and equal.operator == "==" and given and given.name == "tolerance" and given.arguments:
                fraction = given.arguments[0]
                return replace(
                    model, first=equal.left, second=equal.right, fraction=fraction, rule="of_smaller"
                )
    return None


def _junit(call: Call, source: Source) -> Comparison | None:
    if source.language == "cpp" or call.name not in ("assertEquals", "assertArrayEquals"):
        return None
    if code(call.receiver).rpartition(".")[2] not in ("", "Assert", "Assertions", "TestCase"):
        # A project's own helper of this name may take its bound in any unit.
        return None
    values = [one for one in call.arguments if not _is_a_message(one)]
    if len(values) == 4:
        # A message in a variable. JUnit 4 takes it first, and JUnit 5 and TestNG take it last.
        values = values[:3] if re.search(r"org\.(junit\.jupiter|testng)", source.text) else values[1:]
    if len(values) not in (2, 3):
        return None
    return Comparison(
        call.name,
        call.node,
        "{}",
        values[0],
        values[1],
        values[2] if len(values) == 3 else None,
        expected=int("org.testng" in source.text),
        is_general=len(values) == 2,
        has_arrays="Array" in call.name,
    )


def _is_a_message(node: Node) -> bool:
    node, joined = bare(node), as_operation(node)
    if joined and joined.operator == "+":
        return _is_a_message(joined.left) or _is_a_message(joined.right)
    return "string" in node.type or node.type == "lambda_expression" or code(node).startswith("String.format")


def _scalatest(node: Node) -> Comparison | None:
    operation = as_operation(node)
    if operation is None:
        return None
    left, word, right = operation
    if (inner := as_operation(left)) and inner.operator in ("should", "must") and code(inner.right) == "be":
        # `error should be < limit`, where a parser may not give `<` its precedence.
        return _related("should be", node, "assert({})", inner.left, word, right)
    if word not in _MATCHING_WORDS:
        return None
    if (limit := as_operation(right)) and code(limit.left) == "be":
        return _related("should be", node, "assert({})", left, limit.operator, limit.right)
    if word in ("should", "must"):
        call = as_call(right)
        if not (call and call.name in ("be", "equal", "===") and len(call.arguments) == 1):
            return None
        right = call.arguments[0]
    found = _related(word, node, "assert({})", left, "===", right)
    return found and replace(found, expected=1)
