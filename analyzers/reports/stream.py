"""Streams a JUnit document past a listener, holding one test case in memory at a time."""

import re
from collections.abc import Iterable
from typing import IO, Protocol
from xml.etree.ElementTree import Element, SubElement
from xml.parsers import expat

from analyzers.failures.text import MAX_TEXT, clip
from analyzers.reports.limits import (
    MAX_ATTRIBUTES,
    MAX_XML_DEPTH,
    MB,
    Budget,
    OverBudget,
    Unreadable,
)

_SUITES = ("testsuite", "testsuites")
_SUITE_DETAILS = ("error", "failure", "system-out", "system-err")
_NOTABLE = frozenset({"failure", "error", "skipped", "flakyFailure", "flakyError", "rerun"})
# Room for a huge array on one line, which diagnosis shortens before it bounds the whole text.
_KEPT_TEXT = 8 * MAX_TEXT
_KEPT_DETAILS = 40
_CROWDED_TAG = re.compile(
    rb"""<[^\s<>]++(?:\s++[^\s<>=]++\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+')){%d}""" % (MAX_ATTRIBUTES + 1)
)
_PLAIN_PASS = re.compile(rb'<testcase(?:\s++[\w-]++="[^"<]*+"){2,}+\s*+/>')
_ENDS_EARLY = {
    expat.errors.codes[message]
    for message in (
        expat.errors.XML_ERROR_NO_ELEMENTS,
        expat.errors.XML_ERROR_UNCLOSED_TOKEN,
        expat.errors.XML_ERROR_UNCLOSED_CDATA_SECTION,
        expat.errors.XML_ERROR_PARTIAL_CHAR,
    )
}


class Listener(Protocol):
    def open_suite(self, attributes: dict[str, str]) -> None: ...

    def close_suite(self) -> None: ...

    def plain_passes(self, cases: list[dict[str, str]]) -> None:
        """The attributes of cases with nothing to tell. They are most of a report, so come in bulk."""

    def skimmed_passes(self, count: int) -> None:
        """Such cases past the limit, which were not parsed."""

    def case(self, attributes: dict[str, str], element: Element) -> None:
        """Any other case. `element` holds its children."""

    def suite_detail(self, element: Element) -> None:
        """An error or captured output that belongs to no case."""

    def property(self, name: str, value: str) -> None: ...


def parse(chunks: Iterable[bytes], listener: Listener, budget: Budget) -> None:
    _Parser(listener, budget).read(chunks)


def refuse_if_dense(head: bytes, file: IO[bytes], size: int, budget: Budget) -> None:
    """Count a large file's tags ahead: parsing up to the limit on elements takes far longer."""
    most = budget.limits.elements
    # Skimmed passes are not elements that the parser sees.
    if size <= len("<a/>") * most or budget.limits.passes < most or b"<!" in head.replace(b"\0", b""):
        return
    start, tags = file.tell(), 0
    while tags <= most and (chunk := file.read(MB).replace(b"\0", b"")):
        # In CDATA or a comment, "<" may be text, so only the parser can count.
        if b"<!" in chunk or chunk.startswith(b"!"):
            break
        tags += chunk.count(b"<", 0, -1) - chunk.count(b"</")
    if tags > most:
        raise _too_many_elements(most)
    file.seek(start)


class _Parser:
    def __init__(self, listener: Listener, budget: Budget) -> None:
        self.listener = listener
        self.budget, self.limits = budget, budget.limits
        self.saw_suite = False
        self.depth = 0
        # The open cases: some writers put one inside another.
        self.cases: list[tuple[dict[str, str], list[Element]]] = []
        # The open elements under a case or a suite; None for one that is not kept.
        self.details: list[Element | None] = []
        self.passes: list[dict[str, str]] = []
        self.kept = 0
        self.text: list[str] = []
        self.expat = expat.ParserCreate("utf-8", intern=None)
        self.expat.buffer_text = True
        self.expat.buffer_size = MAX_TEXT
        self.expat.StartDoctypeDeclHandler = _refuse_doctype
        self.expat.StartElementHandler = self.start
        self.expat.EndElementHandler = self.end

    def read(self, chunks: Iterable[bytes]) -> None:
        try:
            self.feed(chunks)
        except expat.ExpatError as error:
            self.hand_over_what_is_open()
            if error.code in _ENDS_EARLY:
                raise Unreadable(
                    f"is cut off at line {error.lineno}; check that the tests finished writing it."
                ) from error
            raise Unreadable(
                f"is malformed XML at line {error.lineno}, column {error.offset + 1} "
                f"({expat.ErrorString(error.code)}); fix the tool that wrote it."
            ) from error
        if not self.saw_suite:
            raise _not_junit()

    def hand_over_what_is_open(self) -> None:
        """A case that the document ends in is told of only if it has failed."""
        if self.details and (cut := self.details[0]) is not None and cut.tag in ("failure", "error"):
            # A whole message is better than half a traceback, and half a line could be a wrong number.
            self.text = [] if cut.get("message") else ["".join(self.text).rpartition("\n")[0]]
        while self.details:
            self.close_detail()
        if self.cases and any(child.tag in ("failure", "error") for child in self.cases[-1][1]):
            self.end("testcase")
        self.hand_over_passes()

    def feed(self, chunks: Iterable[bytes]) -> None:
        most = self.limits.tag_bytes
        fed = unfinished = 0
        # The unfinished tag that expat holds, then the bytes that it has not been given.
        pending = bytearray()
        for chunk in chunks:
            pending += chunk if self.budget.passes < self.limits.passes else self.without_passes(chunk)
            waiting = len(pending) - unfinished
            # Expat scans an unfinished tag afresh on each call, so the calls must grow with the tag.
            if waiting >= min(unfinished, most - unfinished):
                self.parse_from(unfinished, pending)
                fed += waiting
                unfinished = fed - max(self.expat.CurrentByteIndex, 0)
                del pending[: len(pending) - unfinished]
                if unfinished > most:
                    raise Unreadable(f"has a tag over the limit of {most // MB} MB; shorten its message.")
        self.parse_from(unfinished, pending, final=True)

    def without_passes(self, chunk: bytes) -> bytes:
        """Several times as fast as parsing them, so the failures of a huge run are still reached."""
        chunk, count = _PLAIN_PASS.subn(b"", chunk)
        self.listener.skimmed_passes(count)
        return chunk

    def parse_from(self, start: int, pending: bytearray, *, final: bool = False) -> None:
        # Expat builds every attribute of a long tag before a handler could refuse it.
        if len(pending) > 2 * MB and _CROWDED_TAG.search(pending):
            raise _too_many_attributes()
        self.expat.Parse(pending[start:], final)
        self.hand_over_passes()

    def hand_over_passes(self) -> None:
        if self.passes:
            self.budget.passes += len(self.passes)
            self.listener.plain_passes(self.passes)
            self.passes = []

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self.depth += 1
        self.budget.elements += 1
        if self.depth > MAX_XML_DEPTH:
            raise Unreadable(f"nests elements over the limit of {MAX_XML_DEPTH} deep; flatten its suites.")
        if self.budget.elements > self.limits.elements:
            raise _too_many_elements(self.limits.elements)
        if len(attributes) > MAX_ATTRIBUTES:
            raise _too_many_attributes()
        if ":" in tag:
            tag = tag.rpartition(":")[2]
        if tag == "testcase" and not self.details:
            self.cases.append((attributes, []))
            self.kept = 0
        elif self.cases or self.details or tag in _SUITE_DETAILS:
            self.open_detail(tag, attributes)
        elif tag in _SUITES:
            self.saw_suite = True
            self.budget.suites += 1
            if self.budget.suites > self.limits.suites:
                raise OverBudget(f"is past the limit of {self.limits.suites:,} suites; split it.")
            self.hand_over_passes()
            self.listener.open_suite(attributes)
        elif tag == "property":
            self.listener.property(attributes.get("name", ""), attributes.get("value", ""))

    def end(self, tag: str) -> None:
        self.depth -= 1
        if self.details:
            self.close_detail()
        elif self.cases:
            attributes, children = self.cases.pop()
            if children and any(child.tag in _NOTABLE for child in children):
                self.hand_over_passes()
                element = Element("testcase")
                element.extend(children)
                self.listener.case(attributes, element)
            else:
                self.passes.append(attributes)
        elif tag.rpartition(":")[2] in _SUITES:
            self.hand_over_passes()
            self.listener.close_suite()

    def open_detail(self, tag: str, attributes: dict[str, str]) -> None:
        self.kept += 1
        parent = self.details[-1] if self.details else None
        element = None
        if self.kept <= _KEPT_DETAILS or (not self.details and self.must_keep(tag)):
            attributes = {
                name: clip(attributes[name], _KEPT_TEXT) for name in ("message", "type") if name in attributes
            }
            if parent is not None:
                element = SubElement(parent, tag, attributes)
            elif not self.details:
                element = Element(tag, attributes)
        self.store_text(parent)
        self.details.append(element)
        self.expat.CharacterDataHandler = self.add_text

    def must_keep(self, tag: str) -> bool:
        """However many children a case has, two of each sort are kept, so its outcome is never lost."""
        if not self.cases:
            return True
        is_wanted = tag in _NOTABLE or tag in _SUITE_DETAILS
        return is_wanted and sum(kept.tag == tag for kept in self.cases[-1][1]) < 2

    def close_detail(self) -> None:
        element = self.details.pop()
        self.store_text(element)
        if self.details:
            return
        self.expat.CharacterDataHandler = None
        if element is not None and self.cases:
            self.cases[-1][1].append(element)
        elif element is not None:
            self.listener.suite_detail(element)

    def add_text(self, text: str) -> None:
        self.text.append(text)
        if len(self.text) > 32:
            self.text = [clip("".join(self.text), _KEPT_TEXT)]

    def store_text(self, element: Element | None) -> None:
        if self.text:
            if element is not None:
                element.text = clip((element.text or "") + "".join(self.text), _KEPT_TEXT)
            self.text = []


def _not_junit() -> Unreadable:
    return Unreadable(
        "is not a JUnit report, as it has no <testsuite>; make one with `pytest --junitxml=FILE`."
    )


def _too_many_elements(most: int) -> OverBudget:
    return OverBudget(f"is past the limit of {most:,} XML elements; split it.")


def _too_many_attributes() -> Unreadable:
    return Unreadable(
        f"has a tag over the limit of {MAX_ATTRIBUTES:,} attributes; fix the tool that wrote it."
    )


def _refuse_doctype(*_: object) -> None:
    raise Unreadable("has a DOCTYPE, which a JUnit report never needs and is unsafe to read; remove it.")
