"""Tallies one JUnit document, and diagnoses its failures."""

from dataclasses import dataclass, field, replace
from typing import IO
from xml.etree.ElementTree import Element

from analyzers.failures.diagnose import diagnose
from analyzers.failures.model import Diagnosis, Kind
from analyzers.failures.raised import OUTPUT_HEADING
from analyzers.failures.text import MAX_TEXT, clean, clip
from analyzers.reports import stream
from analyzers.reports.cascades import mark_sticky_echoes
from analyzers.reports.cases import (
    Outcome,
    case_key,
    case_name,
    failure_text,
    has_failed,
    is_one_test,
    read_outcome,
    tidy,
    total_seconds,
)
from analyzers.reports.decoding import utf8_chunks
from analyzers.reports.history import History
from analyzers.reports.limits import MAX_PROPERTIES, MAX_PROPERTY, Budget
from analyzers.triage import CaseName, Failure, RetriedPass, Triage

# Surefire lists every JVM system property, which would crowd out those that CI set on purpose.
_JVM_PROPERTIES = ("java.", "sun.", "jdk.", "user.", "file.", "line.", "path.", "maven.", "surefire.", "awt.")
_FAILURES_READ_PER_CASE = 5


def read_report(source: str, head: bytes, rest: IO[bytes], budget: Budget) -> Triage:
    tally = _Tally(source, budget)
    stream.parse(utf8_chunks(head, rest), tally, budget)
    return tally.result()


@dataclass
class _Suite:
    name: str = ""
    # The tally when it opened.
    failures_before: int = 0
    tests_before: int = 0
    history: History = field(default_factory=History)
    output: str = ""
    # The failures and errors that its attributes count, and how many had been listed when it opened.
    declared: int = 0
    listed_before: int = 0


class _Tally:
    def __init__(self, source: str, budget: Budget) -> None:
        self.source = source
        self.budget = budget
        self.tests = self.failed = self.skipped = self.unlisted = 0
        self.seconds = 0.0
        # Failures and errors, of which a case may have several.
        self.listed = 0
        self.tests_at_last_failure = -1
        self.gap: str | None = None
        self.failures: list[Failure] = []
        # Where in `failures` each process's first one stands.
        self.process_starts = [0]
        self.retried: list[RetriedPass] = []
        self.properties: dict[str, str] = {}
        # The first stands for the document, for cases outside any suite.
        self.suites = [_Suite()]

    def result(self) -> Triage:
        bounds = zip(self.process_starts, [*self.process_starts[1:], len(self.failures)], strict=True)
        gap = self.gap if self.tests or self.failures else "lists no test; check that the tests ran."
        return Triage(
            tests=self.tests,
            failed=self.failed,
            skipped=self.skipped,
            failures=tuple(f for start, end in bounds for f in mark_sticky_echoes(self.failures[start:end])),
            retried=tuple(self.retried),
            properties=self.properties,
            seconds=self.seconds,
            unlisted=self.unlisted,
            reports=1,
            unfinished=(f"{self.source} {gap}",) if gap else (),
            ended_on_failure=(self.source,) if self.tests_at_last_failure == self.tests else (),
        )

    def open_suite(self, attributes: dict[str, str]) -> None:
        suite = _Suite(tidy(attributes.get("name", "")), len(self.failures), self.tests)
        counts = (attributes.get(name, "") for name in ("failures", "errors"))
        suite.declared = sum(int(count[:18]) for count in counts if count.isdecimal())
        suite.listed_before = self.listed
        self.suites.append(suite)
        if hostname := attributes.get("hostname"):
            self.property("hostname", hostname)
        # pytest writes one suite a run, so a second one was merged in from another process.
        if suite.name == "pytest":
            self._start_process()

    def close_suite(self) -> None:
        suite = self.suites.pop()
        tests, failures = self.tests - suite.tests_before, len(self.failures) - suite.failures_before
        if suite.declared > self.listed - suite.listed_before:
            self.gap = "counts more failures than it lists; check that the tests finished writing it."
        if tests > 1:
            by_pytest = "pytest" in suite.name or "pytest" in self.suites[-1].name
            self.retried += suite.history.retried(self.source, by_pytest=by_pytest)
        if suite.output and tests <= 1 and failures == 1:
            self._explain_by_suite_output(suite.output)

    def property(self, name: str, value: str) -> None:
        if name and len(self.properties) < MAX_PROPERTIES and not name.startswith(_JVM_PROPERTIES):
            self.properties.setdefault(tidy(name, MAX_PROPERTY), tidy(value, MAX_PROPERTY))

    def suite_detail(self, element: Element) -> None:
        suite = self.suites[-1]
        if element.tag.startswith("system-"):
            if element.text and not element.text.isspace():
                suite.output = clip(f"{suite.output}\n{element.text}", MAX_TEXT)
            return
        self.listed += 1
        if self.budget.diagnoses > 0:
            diagnosis, text = self._diagnose(
                failure_text(element.get("type"), element.get("message"), element.text)
            )
            case = CaseName("", suite.name or "(suite)")
            self.failures.append(Failure(case, diagnosis, self.source, text, rerunnable=False))

    def plain_passes(self, cases: list[dict[str, str]]) -> None:
        self.tests += len(cases)
        self.seconds += total_seconds(cases)
        self.suites[-1].history.passed(cases)
        # pytest leaves a nameless case for the test that it was in.
        if self.suites[-1].name == "pytest" and not all("name" in case for case in cases):
            self.gap = "is from a run that was interrupted; run the tests again."

    def case(self, attributes: dict[str, str], element: Element) -> None:
        out_of_diagnoses = self.budget.diagnoses <= 0
        outcome = (
            Outcome(failures=("",)) if out_of_diagnoses and has_failed(element) else read_outcome(element)
        )
        if outcome.failed_attempts:
            self.plain_passes([attributes])
            diagnosis = self._diagnose(outcome.failed_attempts[0])[0] if self.budget.diagnoses > 0 else None
            self.retried.append(
                RetriedPass(case_name(attributes), self.source, len(outcome.failed_attempts), diagnosis)
            )
            return
        self.tests += 1
        self.seconds += total_seconds([attributes])
        self.suites[-1].history.did_not_pass(case_key(attributes))
        if outcome.skipped:
            self.skipped += 1
            return
        self.failed += 1
        self.listed += len(outcome.failures)
        self.tests_at_last_failure = self.tests
        if out_of_diagnoses:
            self.unlisted += 1
        else:
            self._note_failure(attributes, outcome)

    def _note_failure(self, attributes: dict[str, str], outcome: Outcome) -> None:
        suite, key = self.suites[-1], case_key(attributes)
        case = case_name(attributes, suite.name)
        # CTest starts a program for each case.
        if key[0] == key[1] and "status" in attributes:
            self._start_process()
        diagnosis, text = min(
            map(self._diagnose, outcome.failures[:_FAILURES_READ_PER_CASE]), key=_least_telling
        )
        rerunnable = is_one_test(attributes, outcome)
        failure = Failure(
            case,
            diagnosis,
            self.source,
            text,
            rerunnable,
            preceded_by=suite.history.before(case),
            further_failures=len(outcome.failures) - 1,
        )
        self.failures.append(failure)
        suite.history.failed(key, failure)

    def _explain_by_suite_output(self, output: str) -> None:
        """Bazel writes one case for a whole program, and puts the program's log beside it."""
        lone = self.failures[-1]
        if OUTPUT_HEADING not in lone.text and lone.diagnosis.facts.file is None:
            diagnosis, text = self._diagnose(f"{lone.text}\n{OUTPUT_HEADING}\n{output}")
            self.failures[-1] = replace(lone, diagnosis=diagnosis, text=text)

    def _start_process(self) -> None:
        if self.process_starts[-1] != len(self.failures):
            self.process_starts.append(len(self.failures))

    def _diagnose(self, text: str) -> tuple[Diagnosis, str]:
        """The diagnosis, and the excerpt to keep."""
        self.budget.diagnoses -= 1
        text = clean(text)
        error, heading, output = text.partition(OUTPUT_HEADING)
        # A long log must not crowd the error out of the excerpt.
        most = self.budget.excerpt
        error = clip(error, max(most * 3 // 4, most - len(heading) - len(output)))
        return diagnose(text), error + clip(heading + output, most - len(error))


def _least_telling(diagnosed: tuple[Diagnosis, str]) -> tuple[bool, bool]:
    """Of several failures in one case, a GPU fault comes first, then the first with a kind."""
    kind = diagnosed[0].kind
    return kind is not Kind.CUDA_LAUNCH, kind is Kind.OTHER
