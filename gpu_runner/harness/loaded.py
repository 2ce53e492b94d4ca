"""Where the tested code came from, and which versions of the numeric libraries it used."""

from __future__ import annotations

import os
import platform
import re
import sys
import sysconfig
from collections.abc import Collection
from importlib.machinery import EXTENSION_SUFFIXES
from types import ModuleType

from .on_gpu import mapped_files

LIBRARIES = ("numpy", "scipy", "sklearn", "torch", "cupy", "jax", "tensorflow", "mxnet", "numba", "triton")
MAX_MODULES = 2000
# Read now: the first call to sysconfig imports a module, so inside an import hook it would call itself.
_STANDARD_LIBRARY = sysconfig.get_path("stdlib") + os.sep
_HARNESS = os.path.dirname(__file__) + os.sep
# The modules of other tests, where many were collected together.
BYSTANDERS: set[ModuleType] = set()


def is_installed(file: str) -> bool:
    return "-packages" in file or file.startswith(_STANDARD_LIBRARY)


def file_of(module: object) -> str:
    file = namespace_of(module).get("__file__")
    return file if isinstance(file, str) else ""


def project_modules(also: Collection[ModuleType] = ()) -> list[ModuleType]:
    """Those in Python that are not installed, in the order in which they finished loading."""

    def is_own(file: str) -> bool:
        return (
            os.path.isabs(file)
            and file.endswith(".py")
            and not (is_installed(file) or file.startswith(_HARNESS))
        )

    modules = [module for module in list(sys.modules.values()) if type(module) is ModuleType]
    modules = [module for module in modules if module not in BYSTANDERS]
    return list(dict.fromkeys(module for module in modules if module in also or is_own(file_of(module))))


def module_origins() -> dict[str, str]:
    """Each top-level module outside the standard library, and the submodules that could come from elsewhere.

    Those are compiled extensions, and files outside their package's folder.
    """
    # Attributes are read from the dictionary, since a lazy module would load on any other access.
    files = {name: namespace_of(module).get("__file__") for name, module in list(sys.modules.items())}
    origins = {}
    for name, file in files.items():
        if not isinstance(file, str) or name.startswith(("_numflake_harness", "__main__", "__mp_main__")):
            continue
        if file.startswith(_STANDARD_LIBRARY) and "-packages" not in file:
            continue
        top = name.partition(".")[0]
        home = files.get(top)
        inside = name != top and isinstance(home, str) and file.startswith(os.path.dirname(home) + os.sep)
        if not inside or file.endswith(tuple(EXTENSION_SUFFIXES)):
            origins[name] = os.path.abspath(file)
    origins.update(_shared_libraries())
    return dict(sorted(origins.items(), key=lambda entry: entry[0].count("."))[:MAX_MODULES])


def _shared_libraries() -> dict[str, str]:
    """Some projects load their core through ctypes, where it is no module."""
    paths = set(re.findall(r" (/.*/lib[^/]*\.so[.\d]*)$", mapped_files(), re.MULTILINE))
    return {os.path.basename(path): path for path in sorted(paths)}


def versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for name in ("pytest", *LIBRARIES):
        version = namespace_of(sys.modules.get(name)).get("__version__")
        if version is not None:
            found[name] = str(version)[:100]
    return found


def namespace_of(module: object) -> dict[str, object]:
    try:
        namespace: dict[str, object] = object.__getattribute__(module, "__dict__")
    except AttributeError:
        return {}
    return namespace
