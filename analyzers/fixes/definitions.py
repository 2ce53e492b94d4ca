"""Follows a value from where a check uses it to where it is written."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from analyzers.causes.observations import Check
from analyzers.causes.scopes import Scope
from analyzers.fixes.calls import argument, spread_keywords
from analyzers.fixes.context import check_node, is_only_a_bound
from analyzers.fixes.rows import Row, decorator_rows, loop_rows
from analyzers.fixes.source import Function, Source, Sources, callee, covers, dotted, number, statements_in
from analyzers.fixes.values import Value, evaluate, is_same, recorded

_LONGEST_CHAIN = 12
BOUND_NAME = re.compile(r"tol|bound|limit|thresh|delta|ulp|prec|allow", re.IGNORECASE)


@dataclass(frozen=True)
class Place:
    source: Source
    # The frame of the check's site in which it is read.
    depth: int
    # The expression; or, with `missing`, a call or dict that could state it under that key.
    node: ast.expr
    missing: str = ""
    # What the missing argument came to.
    default: float | None = None
    # A branch, row, table or subclass on the way here picked it for the failing case.
    is_picked: bool = False
    # Something other than this test's checks depends on it.
    is_shared: bool = False


class Tracer:
    def __init__(self, sources: Sources, check: Check, case_id: str = "") -> None:
        self.sources = sources
        self.check = check
        self.case_id = case_id
        self._values: dict[tuple[ast.AST, int], Value] = {}

    def scope(self, depth: int) -> Scope:
        return self.check.scopes[depth] if depth < len(self.check.scopes) else Scope()

    def follow(self, place: Place, into_products: bool = False) -> list[Place]:
        """The places that a value passes through, from its use to its definition."""
        chain = [place]
        while len(chain) < _LONGEST_CHAIN:
            step = self._step(chain[-1]) or (self._factor(chain[-1]) if into_products else None)
            if step is None:
                break
            chain.append(step)
        return chain

    def value(self, place: Place, node: ast.AST | None = None) -> Value:
        """By the text where that tells, since an earlier patch may have changed it; else as recorded."""

        def lookup(name: ast.expr) -> Value:
            key = (name, place.depth)
            if key not in self._values:
                # The recorded value also serves while the definition is being looked for.
                seen = self._values[key] = recorded(self.scope(place.depth), dotted(name))
                step = (
                    self._step(replace(place, node=name, missing="")) if not isinstance(seen, str) else None
                )
                # `tol *= 10` leads to a factor, and not to the value.
                is_whole = step is not None and not isinstance(step.source.parent(step.node), ast.AugAssign)
                written = self.value(step) if step and is_whole else None
                self._values[key] = seen if written is None else written
            return self._values[key]

        return place.default if place.missing and not node else evaluate(node or place.node, lookup)

    def _seen(self, place: Place, node: ast.AST) -> Value:
        """As `value`, but a recorded variable is believed: it tells which way the run went."""

        def lookup(name: ast.expr) -> Value:
            seen = recorded(self.scope(place.depth), dotted(name))
            return self.value(place, name) if seen is None else seen

        return evaluate(node, lookup)

    def keyword(self, place: Place, call: ast.Call, name: str, position: int | None) -> Place:
        """Where a call states an argument, or else where it could."""
        if given := argument(call, name, position):
            return replace(place, node=given, missing="")
        if spread := spread_keywords(call):
            for function in self._functions(place.source, call):
                takes = function.args.kwarg and function.args.kwarg.arg == dotted(spread)
                if takes and (caller := self._caller(place, function)):
                    return self.keyword(*caller, name, None)
            table = self.follow(replace(place, node=spread, missing=""))[-1]
            if isinstance(table.node, ast.Dict) or callee(table.node) == "dict":
                entry = self._entry(table, name)
                return replace(table, node=entry) if entry else replace(table, missing=name)
        return replace(place, node=call, missing=name)

    def _step(self, place: Place) -> Place | None:
        match None if place.missing else place.node:
            case ast.IfExp(test, body, other):
                taken = self._seen(place, test)
                if taken is None:
                    taken = self._is_stated(place, body) or (False if self._is_stated(place, other) else None)
                return (
                    None if taken is None else replace(place, node=body if taken else other, is_picked=True)
                )
            case ast.Name(name):
                return self._variable(place, name)
            case ast.Call(ast.Name("float"), [operand]):
                return replace(place, node=operand)
            case ast.Attribute(ast.Name("self" | "cls"), name):
                return self._attribute(place, name)
            case ast.Subscript(table, key) | ast.Call(ast.Attribute(table, "get"), [key, *_]):
                found = self._item(replace(place, node=table), self._seen(place, key))
                return found and replace(
                    found, is_picked=found.is_picked or not isinstance(key, ast.Constant)
                )
        return None

    def _is_stated(self, place: Place, node: ast.expr) -> bool:
        """Whether it equals one of the bounds that the check ran with."""
        value = self._seen(place, node)
        return any(is_same(value, one) for one in (self.check.rtol, self.check.atol, self.check.limit) if one)

    def _factor(self, place: Place) -> Place | None:
        """The part of a product that sets its size: a number, or a variable that is named like a bound."""
        factors = [] if place.missing else list(_factors(place.node))
        named = [one for one in factors if BOUND_NAME.search(dotted(one)) or isinstance(one, ast.IfExp)]
        found = [one for one in factors if number(one)] or named
        return replace(place, node=found[0]) if found and len(factors) > 1 else None

    def _item(self, table: Place, key: Value) -> Place | None:
        table = self.follow(table)[-1]
        entry = None if table.missing else self._entry(table, key)
        return replace(table, node=entry) if entry else None

    def _entry(self, table: Place, key: Value) -> ast.expr | None:
        match table.node:
            case ast.Dict(keys, values):
                pairs = [(name, value) for name, value in zip(keys, values, strict=True) if name]
                if key is None:
                    return next((value for _, value in pairs if self._is_stated(table, value)), None)
                return next((value for name, value in pairs if is_same(self._seen(table, name), key)), None)
            case ast.Call(ast.Name("dict")) as call:
                return argument(call, str(key))
            case ast.List(items) | ast.Tuple(items) if isinstance(key, float) and abs(key + 0.5) < len(items):
                return items[int(key)]
        return None

    def _variable(self, place: Place, name: str) -> Place | None:
        source = place.source
        for function in self._functions(source, place.node):
            is_parameter = name in (arg.arg for arg in (*function.args.args, *function.args.kwonlyargs))
            earlier = [s for s in statements_in(function) if s.lineno < place.node.lineno]
            found = self._assigned(place, name, earlier, is_parameter)
            if found is None and is_parameter:
                found = self._parameter(place, function, name)
            if found is not None or is_parameter:
                is_shared = found and (found.is_shared or not is_only_a_bound(source, function, name))
                return replace(found, is_shared=bool(is_shared)) if found and found != place else None
        found = self._assigned(place, name, list(statements_in(source.module)))
        return self._shared(found, name) if found and found != place else None

    def _assigned(
        self, place: Place, name: str, statements: list[ast.stmt], given: bool = False
    ) -> Place | None:
        """The assignment that set a variable; `place` itself where one did, and cannot be followed."""
        possible: list[Place] = []
        has_branches = False
        for statement in reversed(statements):
            found = self._value_in(place, name, statement)
            if found is None:
                continue
            guards = list(_guards(place.source, statement, place.node))
            truths = [(self._seen(place, test), wanted) for test, wanted in guards]
            # `if tol is None: tol = ...` fills in a default, which passing the argument overrides.
            has_branches |= bool(guards)
            fills_in = any(dotted(node) == name for test, _ in guards for node in ast.walk(test))
            if (given and fills_in) or any(
                truth is not None and bool(truth) != wanted and not fills_in for truth, wanted in truths
            ):
                continue
            possible.append(replace(found, is_picked=True) if has_branches and found != place else found)
            if all(truth is not None for truth, _ in truths):
                break
        seen = recorded(self.scope(place.depth), name)
        matching = (one for one in possible if len(possible) == 1 or is_same(self._seen(one, one.node), seen))
        return next(matching, possible[0] if possible else None)

    def _value_in(self, place: Place, name: str, statement: ast.stmt) -> Place | None:
        if isinstance(statement, ast.For) and name in map(dotted, ast.walk(statement.target)):
            rows = loop_rows(statement, lambda node: self._resolved(place, node))
            return self._row(place, name, list(rows)) or place
        if isinstance(statement, ast.AugAssign) and dotted(statement.target) == name:
            return replace(place, node=statement.value) if isinstance(statement.op, ast.Mult) else place
        if isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value:
            value = replace(place, node=statement.value)
            for target in statement.targets if isinstance(statement, ast.Assign) else [statement.target]:
                if dotted(target) == name:
                    return value
                if name in (names := list(map(dotted, getattr(target, "elts", ())))):
                    return self._item(value, float(names.index(name))) or place
        return None

    def _parameter(self, place: Place, function: Function, name: str) -> Place | None:
        arguments = function.args
        names = [arg.arg for arg in arguments.args if arg.arg not in ("self", "cls")]
        if caller := self._caller(place, function):
            found = self.keyword(*caller, name, names.index(name) if name in names else None)
            return replace(found, default=self.scope(place.depth).numbers.get(name))
        owners = (function, *place.source.ancestors(function))
        decorators = [one for owner in owners for one in getattr(owner, "decorator_list", ())]
        rows = decorator_rows(function, decorators, lambda node: self._resolved(place, node))
        defaults = [
            *zip(reversed(arguments.args), reversed(arguments.defaults), strict=False),
            *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True),
        ]
        default = next((value for arg, value in defaults if arg.arg == name), None)
        return self._row(place, name, list(rows)) or (replace(place, node=default) if default else None)

    def _row(self, place: Place, name: str, rows: list[Row]) -> Place | None:
        """Its value in the row that agrees best with the variables, and then with the test's id."""
        scope, rows = self.scope(place.depth), [row for row in rows if name in row]
        ending = re.search(r"(\d{1,4})(_\w*|\])?$", self.case_id)

        def agreement(index: int) -> tuple[int, bool]:
            score = 0
            for column, node in rows[index].items():
                written, seen = self._seen(place, node), recorded(scope, column)
                if is_same(written, seen) or dotted(node).rpartition(".")[2] == seen:
                    score += 1
                # An earlier patch may have changed the number itself.
                elif written is not None and seen is not None and column != name:
                    score -= 2
            return score, bool(ending and int(ending[1]) == index)

        best = max(range(len(rows)), key=agreement, default=None)
        return None if best is None else replace(place, node=rows[best][name], is_picked=True)

    def _attribute(self, place: Place, name: str) -> Place | None:
        source = place.source
        for function in self._functions(source, place.node)[-1:]:
            earlier = [one for one in statements_in(function) if one.lineno < place.node.lineno]
            if found := self._assigned(place, f"self.{name}", earlier):
                return found if found != place else None
        own = [up.name for up in source.ancestors(place.node) if isinstance(up, ast.ClassDef)]
        classes = {node.name: node for node in source.statements if isinstance(node, ast.ClassDef)}
        for owner in filter(None, map(classes.get, self.scope(place.depth).classes or own)):
            methods = [s for f in owner.body if isinstance(f, Function) for s in statements_in(f)]
            for target, statements in (
                (f"self.{name}", methods),
                (f"cls.{name}", methods),
                (name, owner.body),
            ):
                if (found := self._assigned(place, target, statements)) and found != place:
                    found = replace(found, is_picked=found.is_picked or owner.name not in own)
                    return self._shared(found, rf"(self|cls)\.{name}(?!\s*=[^=])")
        return None

    def _shared(self, place: Place, pattern: str) -> Place:
        """Mark a constant that is read outside the test and its own definition."""
        source, test = place.source, self.check.site[-1]
        home = source.function_at(test.line) if source.path == test.file else None
        lines = (
            n for n, line in enumerate(source.lines, 1) if re.search(rf"\b{pattern}\b(?!\s*=[^=])", line)
        )
        is_shared = place.is_shared or not home or any(not covers(home, line) for line in lines)
        return replace(place, is_shared=is_shared or not is_only_a_bound(source, home, pattern))

    def _caller(self, place: Place, function: Function) -> tuple[Place, ast.Call] | None:
        """The call that the failing run made to a function."""
        site = self.check.site
        depth = next(
            (at + 1 for at in range(place.depth, len(site) - 1) if site[at].function == function.name), 0
        )
        source = self.sources.get(site[depth].file) if depth else None
        call = check_node(source, self.check, depth) if source else None
        if source and isinstance(call, ast.Call) and callee(call) == function.name:
            return start_at(self.check, source, depth, call, place.is_picked), call
        return None

    def _resolved(self, place: Place, node: ast.expr) -> ast.expr:
        found = self.follow(replace(place, node=node))[-1] if isinstance(node, ast.Name) else place
        return (
            found.node if found is not place and found.source is place.source and not found.missing else node
        )

    @staticmethod
    def _functions(source: Source, node: ast.expr) -> list[Function]:
        """Those whose variables the node sees. A decorator or a default sees none of its own function's."""
        functions = (up for up in source.ancestors(node) if isinstance(up, Function))
        return [function for function in functions if source.span(node) >= source.span(function.body[0])[:1]]


def start_at(check: Check, source: Source, depth: int, node: ast.expr, is_picked: bool = False) -> Place:
    """A place in one of the check's frames. A helper is shared where anything else may call it."""
    name = check.site[depth].function
    is_helper = depth < len(check.site) - 1 and not name.startswith(("test", "<"))
    is_private = check.site[-1].file == source.path and source.text.count(f"{name}(") <= 2
    return Place(source, depth, node, is_picked=is_picked, is_shared=is_helper and not is_private)


def _factors(node: ast.expr) -> Iterator[ast.expr]:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult | ast.Div):
        yield from _factors(node.left)
        # A divisor is no factor, but it makes this a product.
        yield from _factors(node.right) if isinstance(node.op, ast.Mult) else [ast.Constant(None)]
    else:
        yield node


def _guards(source: Source, statement: ast.stmt, use: ast.expr) -> Iterator[tuple[ast.expr, bool]]:
    """The conditions that lead to a statement and not to the use, each with the answer that it takes."""
    child: ast.AST = statement
    for parent in source.ancestors(statement):
        if isinstance(parent, ast.If):
            block = parent.body if child in parent.body else parent.orelse
            if not any(covers(one, use.lineno) for one in block):
                # A branch beside that of the use was not taken.
                yield (
                    (ast.Constant(False), True)
                    if covers(parent, use.lineno)
                    else (parent.test, block is parent.body)
                )
        child = parent
