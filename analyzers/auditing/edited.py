"""Which tests of a file a change adds or edits: in their own code, or in what they use from that file."""

import ast
import re
from collections.abc import Iterator

from analyzers.fixes.source import Function, Source, Sources

_TEST_FILE = re.compile(r"(^|/)(test[^/]*|[^/]*_tests?|tests?/(.*/)?(?!conftest|_)[^/]*)\.py$")
_HAS_TESTS = re.compile(r"^\s*((async )?def test|class \w*Test)", re.MULTILINE)
# These run for every test in their scope, though none names them.
_IMPLICIT = re.compile(r"(set_?up|tear_?down)\w*|pytestmark|pytest_generate_tests", re.IGNORECASE)

# The class that holds a definition, or "", and its name. A class's own line has no name.
Name = tuple[str, str]


def holds_tests(path: str, text: str) -> bool:
    return bool(_TEST_FILE.search(path) and _HAS_TESTS.search(text))


class Edits:
    def __init__(self, before: str, after: str) -> None:
        sources = Sources({"before": before, "after": after})
        old, new = sources.get("before"), sources.get("after")
        # The tested project's Python may be newer than this one.
        self._is_unreadable = not (old and new)
        was, self._code = _definitions(old), _definitions(new)
        self._edited = {
            name for name, nodes in self._code.items() if _dump(nodes) != _dump(was.get(name, []))
        }
        self._uses = {name: set(_used(nodes)) for name, nodes in self._code.items()}
        while more := {name for name in self._code.keys() - self._edited if self._uses_an_edit(name)}:
            self._edited |= more

    def cover(self, node_id: str) -> bool:
        *owners, function = node_id.partition("[")[0].split("::")[1:] or [""]
        family = self._family(owners[0] if owners else "")
        if self._is_unreadable or any(
            owner in (*family, "") and self._is_implicit((owner, name)) for owner, name in self._edited
        ):
            return True
        own = [name for owner in family for name in self._code if name == (owner, function)]
        # A decorator that makes several tests of one adds to its name.
        own = own or [name for name in self._code if name[0] in family and function.startswith(f"{name[1]}_")]
        return not self._edited.isdisjoint(own[:1])

    def _family(self, owner: str) -> list[str]:
        """A class and its bases in this file."""
        family = [owner]
        for one in family:
            family += [
                base
                for base in self._uses.get((one, ""), ())
                if (base, "") in self._code and base not in family
            ]
        return family

    def _uses_an_edit(self, name: Name) -> bool:
        family = ("", *self._family(name[0]))
        return any((owner, used) in self._edited for owner in family for used in self._uses[name])

    def _is_implicit(self, name: Name) -> bool:
        return not name[1] or bool(_IMPLICIT.fullmatch(name[1])) or "autouse" in self._uses[name]


def _definitions(source: Source | None) -> dict[Name, list[ast.AST]]:
    found: dict[Name, list[ast.AST]] = {}

    def read(body: list[ast.stmt], owner: str) -> None:
        for node in body:
            if isinstance(node, ast.ClassDef):
                found.setdefault((owner or node.name, ""), []).extend([*node.bases, *node.decorator_list])
                read(node.body, owner or node.name)
            elif isinstance(node, Function):
                found.setdefault((owner, node.name), []).append(node)
            elif isinstance(node, ast.If | ast.Try | ast.With):
                read([*node.body, *getattr(node, "orelse", ())], owner)
            else:
                for name in ast.walk(node):
                    if isinstance(name, ast.Name) and isinstance(name.ctx, ast.Store):
                        found.setdefault((owner, name.id), []).append(node)

    read(source.module.body if source else [], "")
    return found


def _dump(nodes: list[ast.AST]) -> list[str]:
    return list(map(ast.dump, nodes))


def _used(nodes: list[ast.AST]) -> Iterator[str]:
    """Variables, attributes, and arguments, which may name fixtures."""
    for node in (node for top in nodes for node in ast.walk(top)):
        if name := getattr(node, "id", "") or getattr(node, "attr", "") or getattr(node, "arg", ""):
            yield name
