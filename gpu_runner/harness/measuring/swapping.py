"""Gives the functions that a test runs rewritten code, whichever loader or cache they came from."""

from __future__ import annotations

import ast
import contextlib
import gc
import re
import sys
import tokenize
import warnings
from collections.abc import Collection, Iterator, Mapping
from types import CodeType, FunctionType

from .. import heap
from .patching import Patches
from .places import Places
from .rewriting import rewrite
from .syntax import differentiates, helps_a_check, text_of

# These compile a function's bytecode or source, which must then be the original. JAX's only trace it.
_COMPILERS = re.compile(r"jit|vectorize|compile|fuse|kernel|cfunc|stencil")
# The modes whose hooks belong in the code under test too.
_DEEP_MODES = ("float64", "jitter", "accumulate", "inspect")

Codes = dict[tuple[str, int], "CodeType | None"]

_MOST_PARSED = 12
# Rewriting changes a tree, so each serves once in a process.
_parsed: dict[str, tuple[str, ast.Module]] = {}


def parse_ahead(files: Collection[str]) -> None:
    """Before a fork, so that the many tests of one file do not each parse it."""
    if len(_parsed) > _MOST_PARSED:
        _parsed.clear()
    for file in set(files) - set(_parsed):
        with contextlib.suppress(OSError, SyntaxError, ValueError, RecursionError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            _parsed[file] = _parse(file, None)
            heap.freeze()


def _parse(file: str, source: str | None) -> tuple[str, ast.Module]:
    if source is None:
        with tokenize.open(file) as stream:
            source = stream.read()
    return source, ast.parse(source.removeprefix("\ufeff"), file)


class Swapper:
    def __init__(
        self,
        places: Places,
        patches: Patches,
        executed: Mapping[str, Collection[str]],
        overlay: Mapping[str, str],
        mode: str,
    ) -> None:
        """`executed` names the functions that the test was seen to run, by file."""
        self.places = places
        self.patches = patches
        self.mode = mode
        self.codes = {
            file: self._compile(file, overlay.get(file), wanted)
            for file, names in executed.items()
            if (wanted := self._wanted(file, names))
        }

    def swap(self) -> None:
        recent = [function for function in gc.get_objects() if type(function) is FunctionType]
        for function in (*recent, *(one for file in self.codes for one in heap.functions_of(file))):
            old = function.__code__
            new = self.codes.get(old.co_filename, {}).get((old.co_name, old.co_firstlineno))
            if new is not None and new is not old and new.co_freevars == old.co_freevars:
                self.patches.set_code(function, new)

    def _wanted(self, file: str, names: Collection[str]) -> set[str]:
        kind = self.places.kind(file)
        if kind == "test" or (kind == "code" and self.mode in _DEEP_MODES):
            return set(names)
        steps = set(filter(differentiates, names)) if self.mode == "step" else set()
        return steps | set(filter(helps_a_check, names)) if kind == "code" else steps

    def _compile(self, file: str, source: str | None, names: set[str]) -> Codes:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                source, tree = (
                    _parsed.pop(file) if source is None and file in _parsed else _parse(file, source)
                )
                self._rewrite(tree, file, names, "jax" in sys.modules and "import jax" in source)
                module = compile(ast.fix_missing_locations(tree), file, "exec", dont_inherit=True)
        except (OSError, SyntaxError, ValueError, RecursionError):
            return {}
        codes: Codes = {}
        for code in _nested(module):
            key = (code.co_name, code.co_firstlineno)
            # Two lambdas on one line cannot be told apart.
            codes[key] = None if key in codes else code
        return codes

    def _rewrite(self, node: ast.AST, file: str, names: set[str], is_jax: bool) -> None:
        """Functions that did not run are dropped: in a long file they would take seconds."""
        for field in ("body", "orelse"):
            statements = getattr(node, field, [])
            for index, child in enumerate(statements):
                if not isinstance(child, (ast.FunctionDef, ast.AsyncFunctionDef)):
                    self._rewrite(child, file, names, is_jax)
                    if isinstance(child, (ast.Assign, ast.Expr)):
                        statements[index] = ast.copy_location(ast.Pass(), child)
                    continue
                decorators = " ".join(map(text_of, child.decorator_list))
                is_run = child.name in names or any(
                    getattr(inner, "name", "") in names for inner in child.body
                )
                if is_run and (is_jax or not _COMPILERS.search(decorators)):
                    rewrite(child, self.places.label(file), self.places.kind(file), self.mode)
                else:
                    statements[index] = ast.copy_location(ast.Pass(), child)


def _nested(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _nested(constant)
