"""The languages besides Python whose tests can be patched."""

import posixpath
from typing import Literal

Language = Literal["cpp", "java", "scala"]

_CPP = (".c", ".cc", ".cpp", ".cxx", ".cu", ".cuh", ".h", ".hh", ".hpp", ".hxx", ".inl", ".ipp")
_BY_SUFFIX: dict[str, Language] = {".java": "java", ".scala": "scala", **dict.fromkeys(_CPP, "cpp")}


def language_of(path: str) -> Language | None:
    return _BY_SUFFIX.get(posixpath.splitext(path)[1])
