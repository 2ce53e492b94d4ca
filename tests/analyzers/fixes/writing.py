"""Small tests with made-up failures, and the lines that each patch adds."""

from dataclasses import replace

from analyzers.causes.scopes import Scope
from analyzers.fixes.candidates import RoundingFault, noise_candidates, rounding_candidates
from analyzers.investigations import Cause
from tests.support.evidence import marked, new_lines

FLOAT32 = {"dtypes": {"dtype": ("numpy", "float32")}}


def failing(source, error=2e-6, rtol=0.0, atol=1e-6, near_zero=False, scope=None, **fields):
    """Values of about 1 that are off by `error`; with `near_zero`, some small ones are off as much."""
    needed = 2.5 * error
    known = {
        "actual": 1 + error,
        "largest_error": error,
        "rtol": rtol,
        "atol": atol,
        "margin": error / (atol + rtol * (0.001 if near_zero else 1)) if atol or rtol else None,
        "rtol_needed": (needed - atol) * (1e5 if near_zero else 1),
        "atol_needed": needed - rtol * (not near_zero),
        **({"scopes": (Scope(**scope),)} if scope else {}),
    }
    sources, check = marked(source, **{name: fields.pop(name) for name in ("scopes",) if name in fields})
    return sources, replace(check, **known | fields)


def candidates(source, cause=Cause.TOLERANCE, fault=None, others=(), **fields):
    sources, check = failing(source, **fields)
    measured = [check, *(replace(check, failed=False, **other) for other in others)]
    write = noise_candidates if cause is Cause.SAMPLING else rounding_candidates
    return sources, list(write(sources, RoundingFault(cause, check, measured, "float32", **fault or {})))


def patches(source, **fields):
    sources, found = candidates(source, **fields)
    return [new_lines(sources, one.texts["test_it.py"]) for one in found]


def best(source, **fields):
    return patches(source, **fields)[0]


def body(*lines, head="def test_it():"):
    """A test whose last line is the check."""
    return (
        f"import numpy as np\nimport pytest\n{head}\n" + "\n".join(f"    {line}" for line in lines) + "  #!\n"
    )
