"""Turns a check of top-k or argmax indices into one of the scores that they choose."""

import ast
from collections.abc import Iterator

from analyzers.failures.error_size import EPSILON
from analyzers.fixes.bounds import HEADROOM, round_up
from analyzers.fixes.calls import import_module
from analyzers.fixes.context import check_node, is_test_code, names_in
from analyzers.fixes.faults import RoundingFault
from analyzers.fixes.source import Candidate, Source, Sources, callee, texts_after
from analyzers.fixes.terms import spelled

ADVICE = (
    "Compare the scores that the indices choose, and not the indices, since either is right where scores"
    " nearly tie."
)


def compare_scores(sources: Sources, fault: RoundingFault) -> Iterator[Candidate]:
    check, choices = fault.check, fault.check.choices
    assert choices and choices.selection
    gap = max(one.largest_error for one in fault.beneath)
    atol = spelled(round_up(max(HEADROOM * gap, EPSILON[fault.dtype] * choices.scale / 4)))
    for depth, frame in enumerate(check.site):
        source = sources.get(frame.file)
        function = source.function_at(frame.line) if source else None
        if not (source and function and is_test_code(frame.file, frame.function)):
            continue
        node = check_node(source, check, depth)
        if node is None or choices.selection.variable not in names_in(function):
            continue
        statement, sides = source.statement_of(node), _operands(node)
        if len(sides) == 2 and isinstance(statement, ast.Assert | ast.Expr):
            library = "torch" if choices.library == "torch" else "numpy"
            module = source.alias(library)
            first, second = (_chosen(source, fault, side, module or library) for side in sides)
            name = "assert_close" if library == "torch" else "assert_allclose"
            code = f"{module or library}.testing.{name}({first}, {second}, rtol=0, atol={atol})"
            edits = [source.replace(statement, code), *([] if module else import_module(source, library))]
            if texts := texts_after({source: edits}):
                advice = f"{ADVICE} The test then no longer notices an index that is chosen twice."
                advice = ADVICE if choices.selection.is_single else advice
                yield Candidate("relative_tolerance", "compare the chosen scores", advice, texts)


def _operands(node: ast.Call | ast.Compare) -> list[ast.expr]:
    if isinstance(node, ast.Compare):
        return [node.left, *node.comparators]
    is_method = isinstance(node.func, ast.Attribute) and len(node.args) == 1 and "equal" in callee(node)
    return (
        [node.func.value, *node.args] if is_method and isinstance(node.func, ast.Attribute) else node.args[:2]
    )


def _chosen(source: Source, fault: RoundingFault, indices: ast.expr, module: str) -> str:
    choices = fault.check.choices
    assert choices and choices.selection
    scores, picks = (
        choices.selection.variable,
        source.atom(indices) + "[..., None]" * choices.selection.is_single,
    )
    if choices.library == "torch":
        code = f"{scores}.gather(-1, {picks}{'.long()' * (not choices.selection.is_int64)})"
        return code if choices.selection.is_ranked else f"{code}.sort().values"
    code = f"{module}.take_along_axis({module}.asarray({scores}, float), {picks}, -1)"
    return code if choices.selection.is_ranked else f"{module}.sort({code})"
