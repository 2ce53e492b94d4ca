"""Between a test's pytest node id, its name in a report, and what a person types.

A JUnit name cannot always be reversed, so whatever runs a test maps names forward from a collection instead.
"""

import re

from analyzers.triage import CaseName

_TEST_MODULE = re.compile(r"test_\w*|\w*_tests?|tests?")


def guess_node_id(case: CaseName, failing_file: str | None = None) -> str | None:
    """For a command that a person will read. None where the test does not look like Python's."""
    files = [file for file in (case.file, failing_file) if file]
    if not case.classname or (files and not any(file.endswith((".py", ".pyx")) for file in files)):
        return None
    dotted = case.classname
    # A known file settles where the path ends, even when a folder has a dot in its name.
    for file in files:
        module = file.removesuffix(".py").replace("/", ".")
        if f"{dotted}.".startswith(f"{module}.") and not file.startswith("-"):
            return "::".join([file, *dotted[len(module) :].split(".")[1:], case.name])
    parts = dotted.split(".")
    modules = [part for part in parts if not part[:1].isupper()]
    if not modules or parts[: len(modules)] != modules or dotted.startswith("-"):
        return None
    if not files and not _TEST_MODULE.fullmatch(modules[-1]):
        return None
    return "::".join(["/".join(modules) + ".py", *parts[len(modules) :], case.name])


def report_name(test: str) -> str:
    """What pytest's report calls a node id. A name from a report stays as it is."""
    stem, bracket, parameters = test.partition("[")
    path, *names = stem.split("::")
    if not (names and path.endswith(".py")):
        return test
    classname = ".".join([path.removesuffix(".py").replace("/", "."), *names[:-1]])
    return f"{classname}::{names[-1]}{bracket}{parameters}"


def is_named(test: str, typed: str) -> bool:
    """By the end of its name, as JUnit or pytest spells it, with or without parameters and `test_`."""
    name, _, parameters = typed.partition("[")
    own_name, _, own_parameters = test.partition("[")
    wanted, own = (re.split(r"\.py::|::|[./]", whole.lower()) for whole in (name, own_name))
    spellings = (wanted, [*wanted[:-1], f"test_{wanted[-1]}"])
    return own[-len(wanted) :] in spellings and parameters.lower() in ("", own_parameters.lower())
