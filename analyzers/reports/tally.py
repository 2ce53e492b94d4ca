"""Tallies one JUnit document or log, and diagnoses its failures."""

from dataclasses import dataclass, field, replace
from xml.etree.ElementTree import Element

from analyzers.failures.diagnose import diagnose
from analyzers.failures.model import Diagnosis, Kind
from analyzers.failures.raised import OUTPUT_HEADING
from analyzers.failures.text import MAX_TEXT, clean, clip
from analyzers.reports.cascades import mark_sticky_echoes
from analyzers.reports.cases import (
    Key,
    Outcome,
    case_key,
    case_name,
    failure_text,
    first_failure,
    is_one_test,
    opening_words,
    read_outcome,
    tidy,
    total_seconds,
)
from analyzers.reports.history import History
from analyzers.reports.limits import MAX_PROPERTIES, MAX_PROPERTY, Budget
from analyzers.triage import CaseName, Failure, RetriedPass, Triage

# Surefire lists every JVM system property, which would crowd out those that CI set on purpose.
_JVM_PROPERTIES = ("java.", "sun.", "jdk.", "user.", "file.", "line.", "path.", "maven.", "surefire.", "awt.")
_FAILURES_READ_PER_CASE = 5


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
    hostname: str = ""
    # The cases that list their own failed attempts.
    retried: dict[Key, RetriedPass] = field(default_factory=dict)


class Tally:
    def __init__(self, source: str, budget: Budget) -> None:
        self.source = source
        self.budget = budget
        self.tests = self.failed = self.skipped = self.unlisted = 0
        self.seconds = 0.0
        # Failures and errors, of which a case may have several.
        self.listed = 0
        self.tests_at_last_failure = -1
        self.gap: str | None = None
        self.doubt: str | None = None
        self.failures: list[Failure] = []
        # Where in `failures` each process's first one stands.
        self.process_starts = [0]
        self.retried: list[RetriedPass] = []
        self.properties: dict[str, str] = {}
        # The first stands for the document, for cases outside any suite.
        self.suites = [_Suite()]

    def result(self) -> Triage:
        # A document that is cut off leaves suites open.
        while len(self.suites) > 1:
            self.close_suite()
        self._keep_retries(self.suites[0], [])
        bounds = zip(self.process_starts, [*self.process_starts[1:], len(self.failures)], strict=True)
        doubt = self.doubt if self.tests or self.failures else "lists no test; check that the tests ran."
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
            unfinished=(f"{self.source} {self.gap}",) if self.gap else (),
            doubtful=(f"{self.source} {doubt}",) if doubt else (),
            ended_on_failure=(self.source,) if self.tests_at_last_failure == self.tests else (),
        )

    def open_suite(self, attributes: dict[str, str]) -> None:
        suite = _Suite(tidy(attributes.get("name", "")), len(self.failures), self.tests)
        counts = (attributes.get(name, "") for name in ("failures", "errors"))
        suite.declared = sum(int(count[:18]) for count in counts if count.isdecimal())
        suite.listed_before = self.listed
        suite.hostname = tidy(attributes.get("hostname", ""), MAX_PROPERTY) or self.suites[-1].hostname
        self.suites.append(suite)
        if suite.hostname:
            self.property("hostname", suite.hostname)
        # pytest writes one suite a run, so a second one was merged in from another process.
        if suite.name == "pytest":
            self.start_process()

    def close_suite(self) -> None:
        suite = self.suites.pop()
        tests, failures = self.tests - suite.tests_before, len(self.failures) - suite.failures_before
        if suite.declared > self.listed - suite.listed_before:
            self.doubt = "counts more failures than it lists; check that the tests finished writing it."
        by_pytest = "pytest" in suite.name or "pytest" in self.suites[-1].name
        self._keep_retries(
            suite, suite.history.retried(self.source, by_pytest=by_pytest) if tests > 1 else []
        )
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
        if not self.budget.quota.admits(self.source, "", suite.name, opening_words(element)):
            self.unlisted += 1
            return
        diagnosis, text = self._diagnose(
            failure_text(element.get("type"), element.get("message"), element.text)
        )
        case = CaseName("", suite.name or "(suite)")
        self.failures.append(
            Failure(case, diagnosis, self.source, text, rerunnable=False, hostname=suite.hostname)
        )

    def plain_passes(self, cases: list[dict[str, str]]) -> None:
        self.tests += len(cases)
        self.seconds += total_seconds(cases)
        self.suites[-1].history.passed(cases)
        # pytest leaves a nameless case for the test that it was in.
        if self.suites[-1].name == "pytest" and not all("name" in case for case in cases):
            self.gap = "is from a run that was interrupted; run the tests again."

    def skimmed_passes(self, count: int) -> None:
        self.tests += count

    def case(self, attributes: dict[str, str], element: Element) -> None:
        failure = first_failure(element)
        if failure is None or self.admits(attributes, opening_words(failure)):
            self.add(attributes, read_outcome(element))
        else:
            self.add_unlisted(attributes)

    def admits(self, attributes: dict[str, str], message: str) -> bool:
        return self.budget.quota.admits(self.source, *case_key(attributes), message)

    def add(self, attributes: dict[str, str], outcome: Outcome) -> None:
        if outcome.failed_attempts:
            self.plain_passes([attributes])
            self._note_retry(attributes, outcome.failed_attempts)
        elif outcome.skipped:
            self._did_not_pass(attributes)
            self.skipped += 1
        else:
            self._count_failure(attributes, len(outcome.failures))
            self._note_failure(attributes, outcome)

    def add_unlisted(self, attributes: dict[str, str]) -> None:
        self._count_failure(attributes, 1)
        self.unlisted += 1

    def _did_not_pass(self, attributes: dict[str, str]) -> None:
        self.tests += 1
        self.seconds += total_seconds([attributes])
        suite, key = self.suites[-1], case_key(attributes)
        suite.history.did_not_pass(key)
        suite.retried.pop(key, None)

    def _count_failure(self, attributes: dict[str, str], errors: int) -> None:
        self._did_not_pass(attributes)
        self.failed += 1
        self.listed += errors
        self.tests_at_last_failure = self.tests

    def _note_retry(self, attributes: dict[str, str], attempts: tuple[str, ...]) -> None:
        """A writer may give each attempt a case of its own, and the last may still fail."""
        retried, key = self.suites[-1].retried, case_key(attributes)
        if earlier := retried.get(key):
            retried[key] = replace(earlier, failed_attempts=earlier.failed_attempts + len(attempts))
        elif len(retried) + self.budget.retries < self.budget.limits.retries:
            is_told = attempts[0] and self.admits(attributes, attempts[0])
            diagnosis = self._diagnose(attempts[0])[0] if is_told else None
            retried[key] = RetriedPass(case_name(attributes), self.source, len(attempts), diagnosis)

    def _keep_retries(self, suite: _Suite, from_order: list[RetriedPass]) -> None:
        stated = {one.case for one in suite.retried.values()}
        found = [*suite.retried.values(), *(one for one in from_order if one.case not in stated)]
        del found[max(0, self.budget.limits.retries - self.budget.retries) :]
        self.budget.retries += len(found)
        self.retried += [replace(one, hostname=suite.hostname) for one in found]

    def _note_failure(self, attributes: dict[str, str], outcome: Outcome) -> None:
        suite, key = self.suites[-1], case_key(attributes)
        case = case_name(attributes, suite.name)
        # CTest starts a program for each case.
        if key[0] == key[1] and "status" in attributes:
            self.start_process()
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
            hostname=suite.hostname,
        )
        self.failures.append(failure)
        suite.history.failed(key, failure)

    def _explain_by_suite_output(self, output: str) -> None:
        """Bazel writes one case for a whole program, and puts the program's log beside it."""
        lone = self.failures[-1]
        if OUTPUT_HEADING not in lone.text and lone.diagnosis.facts.file is None:
            diagnosis, text = self._diagnose(f"{lone.text}\n{OUTPUT_HEADING}\n{output}")
            self.failures[-1] = replace(lone, diagnosis=diagnosis, text=text)

    def start_process(self) -> None:
        if self.process_starts[-1] != len(self.failures):
            self.process_starts.append(len(self.failures))

    def _diagnose(self, text: str) -> tuple[Diagnosis, str]:
        """The diagnosis, and the excerpt to keep."""
        text = clean(text)
        self.budget.quota.spend(text)
        error, heading, output = text.partition(OUTPUT_HEADING)
        # A long log must not crowd the error out of the excerpt.
        most = self.budget.limits.excerpt
        error = clip(error, max(most * 3 // 4, most - len(heading) - len(output)))
        return diagnose(text), error + clip(heading + output, most - len(error))


def _least_telling(diagnosed: tuple[Diagnosis, str]) -> tuple[bool, bool]:
    """Of several failures in one case, a GPU fault comes first, then the first with a kind."""
    kind = diagnosed[0].kind
    return kind is not Kind.CUDA_LAUNCH, kind is Kind.OTHER
