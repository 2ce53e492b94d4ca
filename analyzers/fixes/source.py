"""A test's source files as syntax trees, and edits that leave the rest of their text alone."""

import ast
import contextlib
import math
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple, TypeVar

from analyzers.fixes.layout import usual_line_length, wrapped
from analyzers.fixes.patches import Texts

Node = TypeVar("Node", bound=ast.AST)
Function = ast.FunctionDef | ast.AsyncFunctionDef
_BOM = "\ufeff"
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")


@dataclass(frozen=True)
class Candidate:
    """A patch that is yet to be tried."""

    kind: str
    title: str
    advice: str
    # The new text of each file that it changes.
    texts: Texts


class Edit(NamedTuple):
    start: int
    end: int
    text: str


class Source:
    def __init__(self, path: str, text: str, line_length: int | None = None) -> None:
        self.path = path
        self.line_length = line_length
        self.text = text.removeprefix(_BOM)
        self._mark = _BOM * text.startswith(_BOM)
        self.module = _parse(self.text)
        self.lines: list[str] = _LINE.findall(self.text)
        self._starts = [0, *accumulate(map(len, self.lines))]
        self._parents: dict[ast.AST, ast.AST] = {}

    def span(self, node: Any) -> tuple[int, int]:
        return self._offset(node.lineno, node.col_offset), self._offset(node.end_lineno, node.end_col_offset)

    def _offset(self, line: int, column: int) -> int:
        # ast counts columns in bytes.
        return self._starts[line - 1] + len(self.lines[line - 1].encode()[:column].decode())

    def code(self, node: ast.AST) -> str:
        return self.text[slice(*self.span(node))]

    def atom(self, node: ast.AST) -> str:
        """The code of an expression, fit to be an operand."""
        is_atom = isinstance(node, ast.Name | ast.Attribute | ast.Call | ast.Subscript | ast.Constant)
        return self.code(node) if is_atom else f"({self.code(node)})"

    def ancestors(self, node: Any) -> Iterator[ast.AST]:
        """Innermost first, without the module. Only the top-level statement around the node is indexed."""
        if node not in self._parents:
            top = next(top for top in self.module.body if node.lineno <= (top.end_lineno or 0))
            for statement in (one for one in self.module.body if one.lineno <= (top.end_lineno or 0)):
                if (statement.end_lineno or 0) >= node.lineno:
                    self._parents[statement] = self.module
                    self._parents |= {c: up for up in ast.walk(statement) for c in ast.iter_child_nodes(up)}
        while (node := self._parents[node]) is not self.module:
            yield node

    def parent(self, node: ast.AST) -> ast.AST:
        return next(self.ancestors(node), self.module)

    def statement_of(self, node: ast.AST) -> ast.stmt:
        return next(up for up in (node, *self.ancestors(node)) if isinstance(up, ast.stmt))

    @cached_property
    def statements(self) -> list[ast.stmt]:
        return list(statements_in(self.module, nested=True))

    @cached_property
    def functions(self) -> list[Function]:
        return [node for node in self.statements if isinstance(node, Function)]

    def function_at(self, line: int) -> Function | None:
        """The innermost function around a line."""
        return next((node for node in reversed(self.functions) if covers(node, line)), None)

    def statement_at(self, line: int) -> ast.AST | None:
        """The simple statement on a line, or the condition of the `if` there."""
        node = next((node for node in reversed(self.statements) if covers(node, line)), None)
        return node.test if isinstance(node, ast.If) else None if hasattr(node, "body") else node

    @cached_property
    def imports(self) -> dict[str, str]:
        """Each imported name, to the dotted path of what it stands for."""
        names = {}
        for node in self.statements:
            for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
                if isinstance(node, ast.ImportFrom):
                    names[alias.asname or alias.name] = f"{'.' * node.level}{node.module or ''}.{alias.name}"
                else:
                    root = alias.name.partition(".")[0]
                    names[alias.asname or root] = alias.name if alias.asname else root
            match node:
                case ast.Assign([ast.Name(name)], ast.Call(args=[ast.Constant(str(module)), *_]) as call):
                    names |= {name: module} if callee(call) == "importorskip" else {}
        return names

    def alias(self, module: str) -> str | None:
        module = "jax.numpy" if module == "jax" else module
        return next((name for name, target in self.imports.items() if target == module), None)

    def quoted(self, word: str) -> str:
        return f"'{word}'" if self.text.count("'") > self.text.replace('"""', "").count('"') else f'"{word}"'

    def replace(self, node: ast.AST, code: str) -> Edit:
        return Edit(*self.span(node), code)

    def insert_before(self, statement: ast.stmt, lines: Sequence[str]) -> Edit:
        """Whole lines, above the statement's comments. A tab in them is one level of the file's indent."""
        line = statement.lineno
        while line > 1 and self.lines[line - 2].lstrip().startswith("#"):
            line -= 1
        return self._insert(line, statement, lines)

    def insert_after(self, statement: ast.stmt, lines: Sequence[str]) -> Edit:
        return self._insert((statement.end_lineno or 0) + 1, statement, lines)

    def _insert(self, line: int, beside: ast.stmt, lines: Sequence[str]) -> Edit:
        indent = self.lines[beside.lineno - 1][: beside.col_offset]
        first = self.functions[0] if self.functions else None
        step = "\t" if "\t" in indent else " " * (first.body[0].col_offset - first.col_offset if first else 4)
        text = "".join(indent + one.replace("\t", step) + "\n" for one in lines)
        return Edit(self._starts[line - 1], self._starts[line - 1], text)

    def edited(self, edits: Iterable[Edit]) -> str | None:
        """The text with changed lines wrapped to fit; None where edits clash, or leave no valid Python."""
        edits = list(dict.fromkeys(edits))
        # Checking the result is quick without the bodies of the functions that stay as they are.
        stubs = [Edit(0, 0, "")]
        for function in self.functions:
            start, end = self.span(function.body[0])[0], self.span(function)[1]
            is_touched = any(edit.start <= end + 2 and self.span(function)[0] <= edit.end for edit in edits)
            if start >= stubs[-1].end and not is_touched and not hasattr(function.body[0], "decorator_list"):
                stubs.append(Edit(start, end, "pass"))

        def meaning(width: int | None) -> str | None:
            with contextlib.suppress(SyntaxError, ValueError):
                return ast.dump(_parse(self._with([*edits, *stubs[1:]], width)))
            return None

        width, meant = self.line_length or usual_line_length(self.lines), meaning(None)
        return meant and self._mark + self._with(edits, width if meaning(width) == meant else None)

    def _with(self, edits: Iterable[Edit], width: int | None) -> str:
        newline = "\r\n" if self.lines[0].endswith("\r\n") else "\n"
        text, done, line, changed = "", 0, 0, set[int]()
        for start, end, new in sorted(edits, key=lambda edit: edit[:2]):
            if start < done:
                raise ValueError("Two edits overlap.")
            line += self.text.count("\n", done, start)
            changed.update(range(line, line + new.removesuffix("\n").count("\n") + 1))
            text += self.text[done:start] + re.sub(r"\r?\n", newline, new)
            done, line = end, line + new.count("\n")
        text += self.text[done:]
        return wrapped(text, changed, width, newline) if width else text


class Sources:
    """Parses each file once, on first use."""

    def __init__(self, texts: Texts, line_length: int | None = None) -> None:
        self.texts = texts
        self.line_length = line_length
        self._parsed: dict[str, Source | None] = {}

    def get(self, path: str) -> Source | None:
        if path in self.texts and path not in self._parsed:
            try:
                self._parsed[path] = Source(path, self.texts[path])
            except (SyntaxError, ValueError, RecursionError, MemoryError):
                self._parsed[path] = None
        if source := self._parsed.get(path):
            source.line_length = self.line_length
        return source


Change = dict[Source, list[Edit]]


def texts_after(change: Change) -> Texts | None:
    texts = {source.path: source.edited(edits) for source, edits in change.items()}
    valid = {path: text for path, text in texts.items() if text is not None}
    return valid if valid and len(valid) == len(texts) else None


def statements_in(node: ast.AST, nested: bool = False) -> Iterator[ast.stmt]:
    """In source order. Those inside a further function or class come only if `nested`."""
    for field in ("body", "handlers", "cases", "orelse", "finalbody"):
        for child in getattr(node, field, ()):
            if isinstance(child, ast.stmt):
                yield child
            if nested or not isinstance(child, Function | ast.ClassDef):
                yield from statements_in(child, nested)


def covers(node: Any, line: int) -> bool:
    return bool(node.lineno <= line <= node.end_lineno)


def find(node: ast.AST, kind: type[Node]) -> Iterator[Node]:
    """The nodes of one type under a node, outer ones first."""
    return (found for found in ast.walk(node) if isinstance(found, kind))


def dotted(node: ast.AST | None) -> str:
    """`a.b.c` for a name or attribute; the part that is not a name is left out."""
    if isinstance(node, ast.Attribute):
        return f"{dotted(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def callee(node: ast.AST | None) -> str:
    return dotted(node.func).rpartition(".")[2] if isinstance(node, ast.Call) else ""


def number(node: ast.AST | None) -> float | None:
    """The value of a number that is written out, such as `1e-6`, `-1`, `10**3` or `int(1e3)`."""
    match node:
        case ast.Constant(int() | float() as value) if not isinstance(value, bool) and value < 1e300:
            return value
        case ast.UnaryOp(ast.USub(), operand) if (found := number(operand)) is not None:
            return -found
        case ast.BinOp(ast.Constant(2 | 10 as base), ast.Pow(), right) if abs(number(right) or 300) < 300:
            return math.pow(10 if base == 10 else 2, number(right) or 0)
        case ast.Call(ast.Name("int"), [operand]):
            return number(operand)
    return None


def _parse(text: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(text)
