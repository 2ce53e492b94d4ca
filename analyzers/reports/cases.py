"""What one <testcase> says happened."""

import re
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from junitparser import Error, Failure, Skipped
from junitparser.xunit2 import TestCase

from analyzers.failures.raised import OUTPUT_HEADING
from analyzers.failures.text import clean
from analyzers.reports.limits import MAX_NAME
from analyzers.triage import CaseName

Key = tuple[str, str]

# `--dist loadgroup` appends the test's group, which is no part of the id that pytest accepts.
_XDIST_GROUP = re.compile(r"(test\w*(?:\[.*\])?)@[^\]]+")
_A_YEAR = 365 * 86_400
_STAND_IN_NAMES = ("setUpClass", "setUpModule", "tearDownClass", "tearDownModule", "initializationError",
                   "Failure: ")  # fmt: skip


@dataclass(frozen=True, slots=True)
class Outcome:
    skipped: bool = False
    # One text for each <failure> or <error>.
    failures: tuple[str, ...] = ()
    # One text for each attempt that failed before a later one passed.
    failed_attempts: tuple[str, ...] = ()
    # True where pytest reports a module that it could not collect, or its own failure.
    before_any_test: bool = False


def read_outcome(element: Element) -> Outcome:
    if len(element) == 1 and element[0].tag == "skipped":
        return Outcome(skipped=True)
    case = TestCase.fromelem(element)  # type: ignore[no-untyped-call]
    results = case.result
    failures = [result for result in results if isinstance(result, Failure | Error)]
    if failures:
        output = captured_output(element)
        return Outcome(
            failures=tuple(failure_text(r.type, r.message, r.text, output) for r in failures),
            before_any_test=failures[0].message in ("collection failure", "internal error"),
        )
    if any(isinstance(result, Skipped) for result in results):
        return Outcome(skipped=True)
    surefires = [
        failure_text(one.type, one.message, one.stack_trace or one.text, one.system_out or "")
        for one in (*case.flaky_failures(), *case.flaky_errors())
    ]
    pytorchs = [failure_text(one.get("type"), one.get("message"), one.text) for one in element.iter("rerun")]
    return Outcome(failed_attempts=(*surefires, *pytorchs))


def first_failure(element: Element) -> Element | None:
    return next((child for child in element if child.tag in ("failure", "error")), None)


def opening_words(failure: Element) -> str:
    """Enough to tell one error from another, without the cost of reading it. A traceback ends with it."""
    return failure.get("message") or (failure.text or "")[-300:]


def captured_output(element: Element) -> str:
    texts = (child.text or "" for child in element if child.tag in ("system-out", "system-err"))
    return "\n".join(texts).strip()


def failure_text(type_: str | None, message: str | None, body: str | None, output: str = "") -> str:
    """One text that says each thing once: writers repeat the message in the body, or leave either out."""
    message, body = (message or "").strip(), (body or "").strip("\n").rstrip()
    # Attributes lose their line ends unless the writer escapes them.
    opening = " ".join(message[:400].partition("\n")[0].split())[:60]
    if message and opening not in " ".join(body[:4000].split()) and "\nE  " not in "\n" + body:
        # GoogleTest and Catch2 put a macro's name in `type`.
        names_class = (
            type_ and type_.isascii() and not type_.isupper() and type_.endswith(("Error", "Exception"))
        )
        prefix = f"{type_}: " if type_ and names_class and type_.rpartition(".")[2] not in opening else ""
        body = f"{prefix}{message}\n{body}".rstrip()
    body = body or type_ or ""
    return f"{body}\n{OUTPUT_HEADING}\n{output}" if output else body


def case_key(attributes: dict[str, str]) -> Key:
    return attributes.get("classname", ""), attributes.get("name", "")


def case_name(attributes: dict[str, str], suite: str = "") -> CaseName:
    classname, name = attributes.get("classname", ""), attributes.get("name", "")
    if not _is_tidy(classname + name, MAX_NAME):
        classname, name = tidy(classname), tidy(name)
    name = without_group(name)
    file = tidy(attributes["file"]).replace("\\", "/") if "file" in attributes else ""
    # CTest repeats the name as the class.
    return CaseName("" if classname == name else classname, name or suite or "(unnamed)", file or None)


def without_group(name: str) -> str:
    return grouped[1] if "@" in name and (grouped := _XDIST_GROUP.fullmatch(name)) else name


def is_one_test(attributes: dict[str, str], outcome: Outcome) -> bool:
    """False for the stand-in case that a runner writes for a module or class that never ran."""
    classname, name = case_key(attributes)
    stands_in = name.startswith(_STAND_IN_NAMES) or classname.endswith(("_FailedTest", "LoadTestsFailure"))
    return bool(name) and not stands_in and not outcome.before_any_test


def total_seconds(cases: list[dict[str, str]]) -> float:
    times = [case.get("time", "0") for case in cases]
    try:
        values = list(map(float, times))
    except ValueError:
        values = list(map(_local_number, times))
    return sum([value for value in values if 0 < value < _A_YEAR])


def _local_number(text: str) -> float:
    """JVM tools write 1,234.5 or 0,25, as their locale has it; other writers leave the time empty."""
    try:
        return float(text.replace(",", "" if "." in text else "."))
    except ValueError:
        return 0.0


def tidy(name: str, limit: int = MAX_NAME) -> str:
    """One bounded line without control characters."""
    return name if _is_tidy(name, limit) else re.sub(r"[\n\t]", " ", clean(name[:limit]))


def _is_tidy(name: str, limit: int) -> bool:
    return len(name) <= limit and name.isprintable() and "#x1B" not in name
