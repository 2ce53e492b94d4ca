"""Puts a probe into a test's source. No line moves, so a failure still names its own."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from tree_sitter import Node

from analyzers.fixes.compiled.comparisons import Comparison
from analyzers.fixes.compiled.syntax import Edit, Source, around, code, field, replacing, walk
from analyzers.fixes.compiled.widening import whole_call

_PROBES = Path(__file__).parent / "probes"
_DRAWS = ("nextFloat", "nextDouble", "nextGaussian")
_DISTRIBUTIONS = re.compile(
    r"(uniform_real|normal|lognormal|exponential|gamma|cauchy|student_t)_distribution"
)


def recording(source: Source, comparisons: Mapping[int, Comparison], is_widened: bool) -> str:
    """Each comparison is recorded under its number and passes. Random floats can be perturbed."""
    probe, draws = _probe_name(source), list(_perturbing(source, is_widened))
    edits = []
    for number, one in comparisons.items():
        nodes = (one.first, one.second, one.bound, one.fraction)
        absent = ("", "0", f"{probe}none", f"{probe}none")
        values = [
            source.edited(draws, within=node) if node else other
            for node, other in zip(nodes, absent, strict=True)
        ]
        lost = code(one.node).count("\n") - sum(value.count("\n") for value in values)
        call = f"{probe}see({number}, {', '.join(values)}{source.newline * lost})"
        edits.append(replacing(one.node, one.passing.format(call)))
    outside = [edit for edit in draws if not any(one.start <= edit.start <= one.end for one in edits)]
    return _with_probe(source, [*edits, *outside])


def perturbing(source: Source, is_widened: bool) -> str | None:
    """For a file without a check. None where it draws no random floats."""
    draws = list(_perturbing(source, is_widened))
    return _with_probe(source, draws) if draws else None


def injecting(source: Source, values: Sequence[Node]) -> str:
    """These values are moved by an amount that the environment gives. The checks are the real ones."""
    before = f"{_probe_name(source)}injected("
    return _with_probe(source, [edit for value in values for edit in around(value, before, ")")])


def _perturbing(source: Source, is_widened: bool) -> Iterator[Edit]:
    probe = _probe_name(source)
    for node in walk(source.root):
        if node.type == "identifier" and code(node) in _DRAWS and (call := whole_call(node)):
            yield from around(call, f"{probe}perturbed(", ")")
        elif node.type.startswith("template_") and _DISTRIBUTIONS.fullmatch(code(field(node, "name"))):
            whole = node.parent
            if whole and whole.type == "qualified_identifier" and code(whole) == f"std::{code(node)}":
                yield from around(whole, f"{probe}Perturbd<", ", double>" if is_widened else " >")


def _probe_name(source: Source) -> str:
    """Two files of one package must not define the same class."""
    stem = re.sub(r"\W", "_", posixpath.basename(source.path))
    return "::numflake_probe::" if source.language == "cpp" else f"NumflakeProbe_{stem}."


def _with_probe(source: Source, edits: Sequence[Edit]) -> str:
    text = source.edited(edits)
    if source.language == "cpp":
        probe = (_PROBES / "probe.h").read_text()
        return f"{probe}#line 1\n{text.removeprefix(chr(0xFEFF))}"
    probe = (_PROBES / f"probe.{source.language}").read_text()
    return text + probe.replace("NumflakeProbe", _probe_name(source)[:-1])
