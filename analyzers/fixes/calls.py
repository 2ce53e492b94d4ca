"""Reads and edits the arguments of a call, in its own layout; and the imports that a new call needs."""

import ast
import re
from collections.abc import Sequence

from analyzers.fixes.source import Edit, Source

# What may follow an argument on its line: its own brackets, a comma and a comment.
_AFTER = re.compile(r"(?P<brackets>[\s)]*?)(?P<comma>\s*,)?[ \t]*(#[^\r\n]*)?(?P<gap>\s*)(#.*\s*)*\Z")


def argument(call: ast.Call, keyword: str, position: int | None = None) -> ast.expr | None:
    if position is not None and position < len(call.args):
        is_known = not any(isinstance(arg, ast.Starred) for arg in call.args[: position + 1])
        if is_known:
            return call.args[position]
    return next((arg.value for arg in call.keywords if arg.arg == keyword), None)


def spread_keywords(call: ast.Call) -> ast.expr | None:
    """What the call passes with `**`."""
    return next((arg.value for arg in call.keywords if arg.arg is None), None)


def append(source: Source, holder: ast.Call | ast.Dict, codes: Sequence[str]) -> list[Edit]:
    """Add arguments to a call, or items to a dict."""
    items: Sequence[ast.expr | ast.keyword]
    items = [*holder.args, *holder.keywords] if isinstance(holder, ast.Call) else holder.values
    closing = source.span(holder)[1] - 1
    if not items or not codes:
        return [Edit(closing, closing, ", ".join(codes))]
    last = max(items, key=source.span)
    after = _AFTER.match(source.text, source.span(last)[1], closing)
    end = after.end("brackets") if after else closing
    line = source.lines[last.lineno - 1]
    if after and after["comma"] and "\n" in after["gap"]:
        # One on each line, and the last keeps its comment.
        indent, at = line[: len(line) - len(line.lstrip())], after.start("gap")
        return [Edit(at, at, "".join(f"\n{indent}{code}," for code in codes))]
    return [Edit(end, end, "".join(f", {code}" for code in codes))]


def rebuilt(source: Source, call: ast.Call, name: str, kept: Sequence[str], codes: Sequence[str]) -> Edit:
    """Another check of the same two values, with the keywords that are `kept`."""
    owner = f"{source.code(call.func.value)}." if isinstance(call.func, ast.Attribute) else ""
    named = [source.code(arg) for arg in call.keywords if arg.arg in kept]
    return source.replace(
        call, f"{owner}{name}({', '.join([*map(source.code, call.args[:2]), *codes, *named])})"
    )


def import_module(source: Source, module: str) -> list[Edit]:
    return [] if source.alias(module) else [_new_import(source, f"import {module}")]


def import_in_place_of(source: Source, old: str, module: str, name: str) -> list[Edit]:
    """Import `name`, and drop `old` if the call that changes was its only use."""
    is_unused = len(re.findall(rf"\b{re.escape(old)}\b", source.text)) == 2
    edits, is_missing = [], name not in source.imports
    for node in source.module.body:
        if isinstance(node, ast.ImportFrom):
            was = [source.code(alias) for alias in node.names]
            names = [one for one in was if not (is_unused and one == old)]
            if is_missing and "." * node.level + (node.module or "") == module:
                at = next((index for index, one in enumerate(names) if one > name), len(names))
                names, is_missing = [*names[:at], name, *names[at:]], False
            if names != was:
                edits.append(_with_names(source, node, names))
    return edits + [_new_import(source, f"from {module} import {name}")] * is_missing


def _with_names(source: Source, node: ast.ImportFrom, names: Sequence[str]) -> Edit:
    start, end = source.span(node)
    if not names:
        return Edit(start, source.text.find("\n", end) + 1, "")
    was = {source.code(alias): alias for alias in node.names}
    spans = list(map(source.span, node.names))
    is_column = node.names[0].lineno > node.lineno and len({one.lineno for one in node.names}) == len(spans)
    usual = ",\n" + " " * node.names[0].col_offset if is_column and len(spans) > 1 else ", "
    # Each name keeps the line break that stood before it.
    gaps = {name: source.text[a[1] : b[0]] for name, a, b in zip([*was][1:], spans, spans[1:], strict=False)}
    return Edit(spans[0][0], spans[-1][1], names[0] + "".join(gaps.get(n, usual) + n for n in names[1:]))


def _new_import(source: Source, line: str) -> Edit:
    imports = [node for node in source.module.body if isinstance(node, ast.Import | ast.ImportFrom)]
    plain = [node for node in imports if isinstance(node, ast.Import)]
    if imports:
        return source.insert_after((plain or imports)[-1], [line])
    if ast.get_docstring(source.module) is not None:
        return source.insert_after(source.module.body[0], ["", line])
    return Edit(0, 0, f"{line}\n\n\n")
