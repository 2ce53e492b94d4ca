"""From the text of one failure to its diagnosis."""

import re
from dataclasses import dataclass, replace

from analyzers.failures.comparisons import Comparison, find_comparison
from analyzers.failures.cuda import STICKY_FAULTS
from analyzers.failures.error_size import estimate_error_size
from analyzers.failures.facts import find_facts
from analyzers.failures.kinds import Classification, classify
from analyzers.failures.model import Diagnosis, Kind
from analyzers.failures.raised import Raised, find_logged, find_raised
from analyzers.failures.signature import lineage, signature
from analyzers.words import shorten

MAX_ERROR = 200
_LAST_LINES = 20

# A message that only says that the test failed, as CTest and Bazel write.
_SAYS_NOTHING = re.compile(
    r"(?i)(?:(?:test |process )?(?:failed|failure|error|exception|exited)"
    r"|(?:with )?(?:error |exit )?(?:code|status)"
    r"|required regular expression not found.*|\w+_regular_expression\w*|error regular expression found.*"
    r"|[\W\d]){0,24}"
)


@dataclass(frozen=True)
class _Reading:
    raised: Raised
    comparison: Comparison | None
    verdict: Classification


def diagnose(text: str) -> Diagnosis:
    """Read a traceback in any style, a bare "Type: message", or a test program's log."""
    first = find_raised(text)
    reading = _read_deepest(first)
    raised, kind, fault = reading.raised, reading.verdict.kind, reading.verdict.fault
    facts = find_facts(raised, kind, reading.comparison)
    signed_as = Kind.OTHER if reading.verdict.is_limit else kind
    return Diagnosis(
        kind=kind,
        facts=facts,
        signature=signature(raised, signed_as, fault),
        error=_one_line(raised),
        fault=fault,
        lineage=lineage(raised, signed_as),
        error_size=estimate_error_size(raised, facts, reading.comparison) if kind is Kind.TOLERANCE else None,
        unclear=kind is Kind.OTHER and (reading.verdict.unclear or _only_says_it_failed(first)),
    )


def _says_nothing(raised: Raised) -> bool:
    return raised.type in ("", "Failed") and bool(_SAYS_NOTHING.fullmatch(raised.message))


def _only_says_it_failed(raised: Raised) -> bool:
    """A program's exit status, with no error of a known type in what it printed."""
    if raised.type == "CalledProcessError":
        return True
    if not _says_nothing(raised):
        return False
    printed = find_logged(raised.output)
    return not (printed.type or printed.frames)


def _read(raised: Raised) -> _Reading:
    comparison = (
        find_comparison(raised.message) if raised.is_assertion or "Check failed" in raised.message else None
    )
    return _Reading(raised, comparison, classify(raised, comparison))


def _read_deepest(raised: Raised) -> _Reading:
    """Look behind an error that only wraps another, or only points at the output."""
    reading = _read(raised)
    kind = reading.verdict.kind
    if kind is Kind.OTHER and raised.cause:
        cause = _read_deepest(replace(raised.cause, output=raised.output))
        if cause.verdict.kind is not Kind.OTHER:
            return cause
    if raised.output.strip() and not raised.frames:
        silent = _says_nothing(raised)
        if silent or kind is Kind.CRASH:
            printed = _read(find_logged(raised.output))
            # A program that aborts on a GPU error or a failed allocation says so first.
            explains_crash = printed.verdict.kind in (
                Kind.CUDA_LAUNCH,
                Kind.GPU_ENVIRONMENT,
                Kind.OUT_OF_MEMORY,
            )
            # An exit status of 139 says more than a log without an error in it.
            says_more = kind is Kind.OTHER or printed.verdict.kind is not Kind.OTHER
            if (silent and printed.raised.text and says_more) or explains_crash:
                return printed
    if kind is Kind.CRASH and raised.frames:
        return _fatal_gpu_fault(raised) or reading
    return reading


def _fatal_gpu_fault(raised: Raised) -> _Reading | None:
    """Where a parent reports its child's death, the GPU fault among the child's last words."""
    lines = [line for log in (raised.preface, raised.output) for line in log.split("\n")[-_LAST_LINES:]]
    readings = (_read(replace(raised, type="", message=line.strip(), statement="")) for line in lines)
    return next((reading for reading in readings if reading.verdict.fault in STICKY_FAULTS), None)


def _one_line(raised: Raised) -> str:
    lines = [line.strip() for line in raised.message.split("\n", 8)[:8] if line.strip()]
    # A line that ends in a colon only introduces the next ones.
    shown = (
        " ".join(dict.fromkeys(lines[:5]))
        if lines and (lines[0].endswith(":") or "with expansion:" in lines)
        else "".join(lines[:1])
    )
    return shorten(" ".join(replace(raised, message=shown).text.split()), MAX_ERROR)
