"""From a JUnit name, or a name as a person types it, to a node id.

A JUnit classname cannot be turned back into a path, so the tests are collected and their ids mapped forward.
"""

import os
import re
import threading
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from analyzers.errors import InputError
from analyzers.triage import CaseName
from analyzers.words import printable
from gpu_runner.trials.errors import AmbiguousTest, CannotCollect, NoSuchTest, SkippedModule, not_found
from gpu_runner.trials.listing import collect
from gpu_runner.trials.messages import ListedTest
from gpu_runner.trials.subject import Subject

NAMES_SHOWN = 5


def locate(subject: Subject, case: CaseName) -> str:
    """The node id, from `subject.cwd`. With no classname, the name is a node id or the end of one."""
    if subject.command is not None:
        return f"{case.classname}.{case.name}" if case.classname else case.name
    [matches], problem = _search(subject, [case])
    name = printable(case.full)[:300]
    if len(matches) == 1:
        return matches[0]
    if matches:
        more = f" and {len(matches) - NAMES_SHOWN} more" if len(matches) > NAMES_SHOWN else ""
        shown = printable(", ".join(matches[:NAMES_SHOWN]))[:1000]
        raise AmbiguousTest(f"{name} is several tests; name one of them: {shown}{more}.")
    raise problem or not_found(name)


def pytest_targets(subject: Subject, name: str) -> list[str]:
    """A path or a node id stays as it is. A bare name, such as test_sum, gives each test that has it."""
    place = name.partition("::")[0]
    if os.path.exists(subject.cwd / place) or "--pyargs" in subject.pytest_args:
        return [name]
    if "::" not in name and not place.partition("[")[0].isidentifier():
        raise NoSuchTest(
            f"There is no file or folder {printable(name)[:300]}; give its path from this folder."
        )
    [matches], problem = _search(subject, [CaseName("", name)])
    if not matches:
        raise problem or not_found(printable(name)[:300])
    return matches


def is_node_id(subject: Subject, name: str) -> bool:
    """Such a name is nearly always one test, so it is run without a collection of its own."""
    return "::" in name and (name.partition("::")[0].endswith(".py") or "--pyargs" in subject.pytest_args)


def tests_in(subject: Subject, names: Sequence[str], stop: threading.Event | None = None) -> list[str]:
    """Every test in these files, folders and tests. It takes a collection."""
    tests, problem, _ = collect(
        subject, [one for name in names for one in pytest_targets(subject, name)], stop=stop
    )
    if not tests or (problem and not isinstance(problem, SkippedModule)):
        raise problem or not_found(printable(" ".join(names))[:300])
    return [test.address for test in tests]


def locate_all(subject: Subject, cases: Sequence[CaseName]) -> list[str | None]:
    """None for each case that does not name exactly one test."""
    if subject.command is not None or not cases:
        return [locate(subject, case) for case in cases]
    return [matches[0] if len(matches) == 1 else None for matches in _search(subject, cases)[0]]


def id_from_rootdir(subject: Subject) -> str:
    """pytest's own id of the test, from which its name in a report is made."""
    tests = collect(subject, [subject.test]).tests
    return tests[0].node_id if len(tests) == 1 else subject.test


def tests_before(subject: Subject) -> list[str]:
    """The node ids that come before the subject's own in its file."""
    place, _, name = subject.test.partition("::")
    names = [test.node_id.partition("::")[2] for test in collect(subject, [place]).tests]
    return [f"{place}::{other}" for other in names[: names.index(name)]] if name in names else []


def renamed_by_overlay(subject: Subject) -> str | None:
    """An overlay that edits a parameter may change the test's id, but not its place among its function's."""
    function, bracket, parameters = subject.test.partition("[")
    if not (subject.overlay and bracket):
        return None
    before, after = (
        [test.node_id.partition("[")[2] for test in collect(each, [function]).tests]
        for each in (replace(subject, overlay={}), subject)
    )
    if parameters not in before or parameters in after or len(before) != len(after):
        return None
    return f"{function}[{after[before.index(parameters)]}"


def _search(subject: Subject, cases: Sequence[CaseName]) -> tuple[list[list[str]], InputError | None]:
    """Collecting a large suite takes minutes, so the files that the names suggest are tried first."""
    guesses = [_guess_target(subject, case) for case in cases]
    targets = list(dict.fromkeys(filter(None, guesses)))
    found: list[list[str]] = [[] for _ in cases]
    problem = None
    if targets:
        tests, problem, _ = collect(subject, targets)
        found = [_matches(tests, case) if guess else [] for case, guess in zip(cases, guesses, strict=True)]
    if not all(guesses) or not (all(found) or problem):
        tests, problem, _ = collect(subject, [])
        found = [matches or _matches(tests, case) for matches, case in zip(found, cases, strict=True)]
        # A module that failed to import is to blame only if it could hold the test.
        if (
            isinstance(problem, CannotCollect)
            and tests
            and not any(_concerns(problem, case) for case in cases)
        ):
            problem = None
    return found, problem


def _guess_target(subject: Subject, case: CaseName) -> str | None:
    parts = case.classname.split(".")
    # A report made from another folder names the same file by a longer path.
    files = [
        "/".join(parts[start:end]) + ".py"
        for start in range(min(len(parts), 8))
        for end in range(min(len(parts), 16), start, -1)
    ]
    for file in files if case.classname else [case.name.partition("::")[0]]:
        if _is_project_file(subject.cwd, file):
            return file
    if "--pyargs" in subject.pytest_args:
        typed = case.name.partition("::")[0] if "::" in case.name else ""
        module = ".".join(part for part in parts if not part[:1].isupper()) or typed
        return module if re.fullmatch(r"\w+(\.\w+)+", module) else None
    return None


def _is_project_file(folder: Path, file: str) -> bool:
    path = PurePosixPath(file)
    if path.is_absolute() or ".." in path.parts or file.startswith(("-", "@")) or len(file) > 255:
        return False
    return (folder / path).is_file()


def _concerns(problem: CannotCollect, case: CaseName) -> bool:
    return any(f"{part}.py" in problem.log for part in re.split(r"[./:]", case.full) if part)


def _matches(tests: list[ListedTest], case: CaseName) -> list[str]:
    """The tests that fit best: exactly, or failing that by a part of the name."""
    scored = [(_fit(test, case), test.address) for test in tests]
    best = max((score for score, _ in scored), default=0)
    return list(dict.fromkeys(address for score, address in scored if score == best)) if best else []


def _fit(test: ListedTest, case: CaseName) -> int:
    stem, bracket, parameters = test.node_id.partition("[")
    path, *names = stem.split("::")
    if not names:
        return 0
    if not case.classname:
        for score, node_id in ((3, test.address), (3, test.node_id), (1, stem)):
            if f"/{node_id}".endswith((f"/{case.name}", f"::{case.name}")):
                return score + (node_id == case.name)
        typed_place, _, typed_name = case.name.partition("::")
        module = test.address.partition("::")[0].removesuffix(".py").replace("/", ".")
        return 2 * (
            f".{module}".endswith(f".{typed_place}") and typed_name == test.node_id.partition("::")[2]
        )
    if names[-1] + bracket + parameters != case.name:
        return 0
    ours = ".".join([path.removesuffix(".py").replace("/", "."), *names[:-1]]).lstrip(".")
    theirs = case.classname.removeprefix("__main__.")
    if ours == theirs:
        return 2
    return int(bool(ours) and (ours.endswith(f".{theirs}") or theirs.endswith(f".{ours}")))
