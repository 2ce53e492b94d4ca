"""From what a person names, tests or reports, to the tests to investigate."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from analyzers.errors import InputError
from analyzers.reports.inputs import STANDARD_INPUT
from analyzers.reports.read import triage_paths
from analyzers.triage import CaseName, Triage
from gpu_runner.trials.locate import is_node_id, locate_all, tests_in
from gpu_runner.trials.subject import Subject


@dataclass(frozen=True)
class Target:
    test: str
    preceded_by: tuple[CaseName, ...] = ()
    ci_seed: int | None = None
    # Its name in the report that it came from.
    case: CaseName | None = None


@dataclass
class Targets:
    targets: list[Target] = field(default_factory=list)
    # One sentence for each failure that cannot be investigated here.
    warnings: list[str] = field(default_factory=list)
    triage: Triage | None = None


def resolve_targets(subject: Subject, names: Sequence[str]) -> Targets:
    # A command's test often has the name of its program.
    is_report = _is_report if subject.command is None else _is_report_by_name
    reports = [name for name in names if name == STANDARD_INPUT or is_report(name)]
    found = _from_reports(subject, reports) if reports else Targets()
    for name in (name for name in names if name not in reports):
        is_one = subject.command is not None or is_node_id(subject, name)
        found.targets += map(Target, [name] if is_one else tests_in(subject, [name]))
    found.targets = list({target.test: target for target in found.targets}.values())
    return found


def _is_report(name: str) -> bool:
    if "::" in name or name.endswith(".py"):
        return False
    if os.path.isdir(name):
        # A folder of tests may hold data in XML, but a folder of reports holds no tests.
        return not any(any(Path(name).rglob(pattern)) for pattern in ("test_*.py", "*_test.py")) or any(
            Path(name).glob("*.xml")
        )
    return os.path.exists(name) or name.lower().endswith((".xml", ".zip", ".gz", ".log"))


def _is_report_by_name(name: str) -> bool:
    return name.lower().endswith((".xml", ".zip", ".gz", ".log", ".txt")) or any(Path(name).glob("*.xml"))


def _from_reports(subject: Subject, reports: Sequence[str]) -> Targets:
    triage = triage_paths(reports)
    found = Targets(warnings=list(triage.unreadable), triage=triage)
    failures = [failure for failure in triage.first_failures if failure.rerunnable]
    cases = [*(failure.case for failure in failures), *(retried.case for retried in triage.retried)]
    details = [(failure.preceded_by, failure.diagnosis.facts.seed) for failure in failures]
    details += [((), None)] * len(triage.retried)
    for case, test, detail in zip(cases, locate_all(subject, cases), details, strict=True):
        if test:
            found.targets.append(Target(test, *detail, case))
        else:
            found.warnings.append(f"Left out {case.full}: pytest finds no such test from this folder.")
    if cases and not found.targets:
        raise InputError(
            f"pytest finds none of the failed tests, such as {cases[0].full[:300]}, from this folder; run"
            " numflake from the project's folder, and name its interpreter with --python."
        )
    if not cases:
        found.warnings.append("No test in the report failed in a way that can be run again.")
    return found
