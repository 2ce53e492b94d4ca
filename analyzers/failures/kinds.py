"""Names the kind of a failure from the error that was raised."""

import re
from dataclasses import dataclass

from analyzers.failures.checks import hides_its_values, judge_check, misses_a_limit
from analyzers.failures.comparisons import Comparison, find_comparison
from analyzers.failures.cuda import find_gpu_fault
from analyzers.failures.model import Kind
from analyzers.failures.printed import judge_printed_values
from analyzers.failures.raised import Raised
from analyzers.failures.wordings import MEASURED, NOT_NUMERIC, SIGNALS, WORDINGS

# These are bugs in the code, whatever names their messages quote.
_PLAIN_ERRORS = frozenset({
    "AttributeError", "NameError", "UnboundLocalError", "KeyError", "SyntaxError", "IndentationError",
    "ModuleNotFoundError", "RecursionError", "NullPointerException", "FixtureLookupError",
})  # fmt: skip
# These quote a path, which matters only where it is a GPU tool or library.
_FILE_ERRORS = ("FileNotFoundError", "FileExistsError", "PermissionError", "FileNotFoundException")
# Lines that print a check's values or source, which say nothing about how it failed.
_VALUE_LINES = re.compile(
    r"\n ?(?:\+ +(?:where|and) |(?:actual|desired|[xyab]): +(?:array|tensor)\(|\[(?:left|right|index)\]:"
    r"| *[\[\d-][^a-df-z\n]{20}|[-+?] ).*"
)
# The names of tests and columns say nothing either.
_NAMES = re.compile(
    r"""(?<=crashed while running ).*|\(column name=".*"\)|error:? in ".*?":|\btest_\w+(?:\[.*?\])?"""
)
# torch and pandas quote the attribute that differs.
_ATTRIBUTE = re.compile(r"""attribute ['"](shape|dtype)['"]""")
# These are no array's.
_OTHER_SIZES = re.compile(
    r"(?:step|file|font|page|pool|cache|world|effect|wave|bond|arc|content)[ _-]?(?:size|length)"
)
_UNCAUGHT = re.compile(r"(?m)^ *what\(\): +(?!what\()(.*)")
_STRUCTURAL = (Kind.SHAPE_MISMATCH, Kind.DTYPE_MISMATCH)


@dataclass(frozen=True)
class Classification:
    kind: Kind
    fault: str | None = None
    # A value past a limit. Its kind may depend on how far past, and its signature must not.
    is_limit: bool = False
    unclear: bool = False


def classify(raised: Raised, comparison: Comparison | None) -> Classification:
    words = _own_words(raised)
    if raised.type in _PLAIN_ERRORS or NOT_NUMERIC.is_in(words):
        return Classification(Kind.OTHER)
    fault = find_gpu_fault(words, comparison)
    if raised.type in _FILE_ERRORS and not (fault and fault.kind is Kind.GPU_ENVIRONMENT):
        return Classification(Kind.OTHER)
    if fault:
        return Classification(fault.kind, fault.name)
    # Where two strings differ, their words are data.
    if comparison and comparison.is_of_strings:
        return Classification(Kind.OTHER)
    kind = _worded_kind(words)
    # C++ aborts on an exception that nothing catches, and the exception is the failure.
    if kind is Kind.CRASH and (uncaught := _UNCAUGHT.search(raised.message)):
        said = uncaught[1]
        verdict = classify(Raised("", said), find_comparison(said))
        if verdict.kind not in (Kind.OTHER, Kind.CRASH):
            return verdict
    if kind in (Kind.OTHER, Kind.TOLERANCE) and (raised.is_assertion or comparison):
        kind = judge_check(raised, comparison, worded_as_tolerance=kind is Kind.TOLERANCE)
    if kind is Kind.OTHER and comparison and misses_a_limit(raised, comparison):
        return Classification(Kind.TOLERANCE, is_limit=True)
    if kind is Kind.OTHER and not (comparison and (comparison.numbers or comparison.op != "==")):
        kind = judge_printed_values(raised)
    if kind is Kind.OTHER:
        return Classification(kind, unclear=raised.is_assertion and hides_its_values(raised, comparison))
    if kind is Kind.CRASH:
        return Classification(
            kind, next((name for name, signs in SIGNALS.items() if signs.is_in(words)), None)
        )
    return Classification(kind)


def _worded_kind(words: str) -> Kind:
    for kind, wording in WORDINGS:
        if wording.is_in(words) and not (kind in _STRUCTURAL and MEASURED.is_in(words)):
            return kind
    return Kind.OTHER


def _own_words(raised: Raised) -> str:
    words = _VALUE_LINES.sub("", raised.text.lower())
    if "crashed while" in words or "test_" in words or '"' in words:
        words = _NAMES.sub("", words)
    if "size" in words or "length" in words:
        words = _OTHER_SIZES.sub("", words)
    return _ATTRIBUTE.sub(r"\1", words)
