"""A diagnosis in a few words. They hold nothing from the failure's text but parsed numbers."""

from analyzers.failures.model import Diagnosis, Facts, Kind
from analyzers.failures.sizes import Sizes

_LABELS = {
    Kind.CUDA_LAUNCH: "CUDA launch failure",
    Kind.TOLERANCE: "tolerance breach",
    Kind.SHAPE_MISMATCH: "shape mismatch",
    Kind.NON_FINITE: "NaN or infinity",
    Kind.DTYPE_MISMATCH: "dtype mismatch",
    Kind.OUT_OF_MEMORY: "out of memory",
    Kind.GPU_ENVIRONMENT: "no usable GPU",
    Kind.TIMEOUT: "timeout",
    Kind.CRASH: "crash",
    Kind.OTHER: "other",
}
_SENTENCES = {
    Kind.CUDA_LAUNCH: "A GPU kernel failed",
    Kind.TOLERANCE: "A result is outside the test's tolerance",
    Kind.SHAPE_MISMATCH: "Two shapes do not match",
    Kind.NON_FINITE: "A result holds a NaN or an infinity",
    Kind.DTYPE_MISMATCH: "Two dtypes do not match",
    Kind.OUT_OF_MEMORY: "The test ran out of memory",
    Kind.GPU_ENVIRONMENT: "The test could not use the GPU",
    Kind.TIMEOUT: "The test timed out",
    Kind.CRASH: "The test's process crashed",
    Kind.OTHER: "The failure's text shows nothing numeric",
}
_SAID_BY_THE_LABEL = ("unspecified launch failure", "kernel launch failed")


def kind_label(kind: Kind) -> str:
    return _LABELS[kind]


def describe(diagnosis: Diagnosis) -> str:
    """The kind and its one most telling detail, as in "shape mismatch, 461 vs 460"."""
    if diagnosis.unclear:
        return "failed check"
    details = [] if diagnosis.fault in _SAID_BY_THE_LABEL else key_numbers(diagnosis)[:1]
    return ", ".join([kind_label(diagnosis.kind), *details])


def in_a_sentence(diagnosis: Diagnosis) -> str:
    """As in "Two shapes do not match (461 vs 460)."."""
    details = "; ".join(key_numbers(diagnosis))
    return f"{_SENTENCES[diagnosis.kind]}{f' ({details})' if details else ''}."


def key_numbers(diagnosis: Diagnosis) -> list[str]:
    """Short phrases, the most telling first."""
    facts = diagnosis.facts
    phrases = [diagnosis.fault, format_sizes(facts.sizes) if facts.sizes else None]
    if diagnosis.kind is Kind.TOLERANCE:
        phrases += [_error(diagnosis), _bounds(facts)]
    if facts.mismatched is not None and facts.total is not None:
        phrases.append(f"{facts.mismatched:,} of {facts.total:,} elements")
    return [phrase for phrase in phrases if phrase]


def format_sizes(sizes: Sizes) -> str:
    if all(len(size) == 1 for size in sizes):
        return " vs ".join(str(size[0]) for size in sizes)
    return " vs ".join(map(str, sizes))


def format_number(value: float, digits: int = 2) -> str:
    """As people write tolerances: 1.2e-7, not 1.2e-07."""
    if 10**digits <= abs(value) < 1e6:
        return f"{value:.0f}"
    mantissa, _, exponent = f"{value:.{digits}g}".partition("e")
    return f"{mantissa}e{int(exponent)}" if exponent else mantissa


def _error(diagnosis: Diagnosis) -> str | None:
    facts, size = diagnosis.facts, diagnosis.error_size
    relative = facts.max_rel or (size.relative if size else None)
    # Give the error in the terms of the bound that it broke.
    if facts.max_abs is not None and not (facts.max_rel and facts.rtol and not facts.atol):
        return f"off by {format_number(facts.max_abs)}"
    return f"off by {format_number(relative)} relative" if relative else None


def _bounds(facts: Facts) -> str:
    bounds = {"rtol": facts.rtol, "atol": facts.atol, "allowed": facts.allowed_error}
    return ", ".join(f"{name} {format_number(value)}" for name, value in bounds.items() if value)
