"""Finds the failures that only repeat an earlier one."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from analyzers.failures.cuda import LIBRARY_KERNEL_FAILED, STICKY_FAULTS
from analyzers.failures.model import Diagnosis, Kind
from analyzers.failures.signature import template
from analyzers.relevance import is_gpu_fault
from analyzers.triage import Failure, Triage

# A job is broken where this share of the tests that ran, and at least this many, failed alike.
BROKEN_SHARE = 0.8
BROKEN_MINIMUM = 10
# One bad function can fail every check in a small suite; it takes many to blame the machine.
BROKEN_MINIMUM_CHECKS = 50

# A ruined context makes libraries report almost any GPU fault, but not these.
_OF_THEIR_OWN = {
    "built without GPU support", "GPU library missing or mismatched", "no kernel for this GPU",
    "driver missing or too old", "too many resources requested", "invalid launch configuration",
}  # fmt: skip
_CHECKS = (Kind.TOLERANCE, Kind.SHAPE_MISMATCH, Kind.NON_FINITE)


def mark_sticky_echoes(failures: Sequence[Failure]) -> list[Failure]:
    """Among the failures of one process, in order, GPU errors after a sticky one are its echoes."""
    roots: dict[str, int] = {}
    echoes: dict[int, int] = {}
    latest = None
    for index, failure in enumerate(failures):
        fault = failure.diagnosis.fault
        if fault in STICKY_FAULTS:
            first = (
                index - 1 if latest is None and index and _hides_it(failures[index - 1], failure) else index
            )
            # A process keeps its first sticky error, so a different one comes from another worker.
            latest = roots.setdefault(fault, first)
        if latest is not None and latest != index and _may_be_aftermath(failure.diagnosis):
            echoes[index] = latest
    return _with_echoes(failures, echoes)


def _may_be_aftermath(diagnosis: Diagnosis) -> bool:
    if diagnosis.kind is Kind.OUT_OF_MEMORY:
        # A library that cannot create its handle blames memory. An allocator knows better.
        return "ALLOC_FAILED" in diagnosis.error or "ALLOCATION_FAILED" in diagnosis.error
    return is_gpu_fault(diagnosis.kind) and diagnosis.fault not in _OF_THEIR_OWN


def _hides_it(earlier: Failure, sticky: Failure) -> bool:
    """cuBLAS and cuDNN report a fault under their own status, so the next test is the first to name it."""
    return earlier.diagnosis.fault == LIBRARY_KERNEL_FAILED and sticky.preceded_by[-1:] == (earlier.case,)


def mark_broken_environment(triage: Triage) -> Triage:
    """Where nearly all of a job's tests failed alike, the rest are echoes of the first."""
    # Where only a part of the failures was diagnosed, it stands for as large a part of the run.
    ran = (triage.tests - triage.skipped) * (1 - triage.unlisted / max(triage.failed, 1))
    needed = max(BROKEN_MINIMUM, BROKEN_SHARE * ran)
    if triage.broken_environment or len(triage.failures) < needed:
        return triage
    groups = defaultdict(list)
    for index, failure in enumerate(triage.failures):
        # A sticky fault is a cascade from one kernel, not a broken machine.
        if failure.echo_of is None and not failure.echoes:
            groups[_likeness(failure)].append(index)
    alike = max(groups.values(), key=len, default=[])
    if len(alike) < needed:
        return triage
    first = triage.failures[alike[0]].diagnosis
    if first.kind in _CHECKS or (first.kind is Kind.OTHER and "assert" in first.error.lower()):
        functions = {(f.case.classname, f.case.name.partition("[")[0]) for f in triage.failures}
        if len(functions) < BROKEN_MINIMUM_CHECKS:
            return triage
    failures = _with_echoes(triage.failures, dict.fromkeys(alike[1:], alike[0]))
    return replace(triage, failures=tuple(failures), broken_environment=first.signature)


def _likeness(failure: Failure) -> tuple[Kind, str]:
    diagnosis = failure.diagnosis
    return diagnosis.kind, diagnosis.fault or template(diagnosis.error)


def _with_echoes(failures: Sequence[Failure], root_of: dict[int, int]) -> list[Failure]:
    marked = list(failures)
    for echo, root in root_of.items():
        marked[echo] = replace(failures[echo], echo_of=failures[root].diagnosis.signature, preceded_by=())
    for root, count in Counter(root_of.values()).items():
        marked[root] = replace(failures[root], echoes=count)
    return marked
