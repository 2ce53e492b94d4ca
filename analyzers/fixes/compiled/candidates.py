"""The patches worth trying on one check of a compiled or JVM test, the one that loses least first."""

import re
from collections.abc import Iterator

from analyzers.fixes.bounds import size_bounds
from analyzers.fixes.candidates import error_size
from analyzers.fixes.compiled.sides import Sides, constant_value
from analyzers.fixes.compiled.syntax import Source
from analyzers.fixes.compiled.tolerance import Rewriting
from analyzers.fixes.compiled.widening import reference_in_double
from analyzers.fixes.faults import RoundingFault
from analyzers.fixes.source import Candidate

_FRAMEWORKS = re.compile(r"gtest|gmock|catch2?[/._]|boost/test|junit|testng|scalatest|\b(?:EXPECT|ASSERT)_")
_TEST_PATH = re.compile(r"(?i)test|spec|suite")


def is_test_code(source: Source) -> bool:
    """An assert inside the code under test is that code's own, and not ours to loosen."""
    return bool(_TEST_PATH.search(source.path) or _FRAMEWORKS.search(source.text))


def candidates(sides: Sides, fault: RoundingFault) -> Iterator[Candidate]:
    path, check, size = sides.source.path, sides.comparison, error_size(fault)
    if fault.reference_errs and (text := reference_in_double(sides)):
        advice = (
            f"Keep the reference's running sum in double. The largest error was {size}, and it was the"
            " reference's. No coverage is lost: the code under test still runs in float, under the same"
            " bound."
        )
        yield Candidate("dtype_upgrade", "compute the reference in a wider dtype", advice, {path: text})
    rewriting = Rewriting(sides.source, check, 1 if sides.reference is None else sides.reference, fault.dtype)
    is_a_formula = check.bound is not None and not check.fraction and constant_value(check.bound) is None
    varies = is_a_formula and any(one.rtol for one in fault.measured)
    for bound in size_bounds(fault.measured, fault.dtype, fault.is_noise, fault.usual):
        if bound.factor:
            text = rewriting.times(bound.factor)
        elif varies:
            # The old formula stays, since it may follow more than the expected value.
            text = rewriting.plus(bound.atol) if bound.atol and not bound.rtol else None
        else:
            text = None if bound.of_largest else rewriting.with_bound(bound.rtol, bound.atol)
        if text is None:
            continue
        if fault.is_noise:
            advice = (
                f"Allow for sampling noise. The largest error was {size}. A bias that is smaller than the new"
                " bound will go unseen, so draw more samples instead if the test can afford that."
            )
            yield Candidate("wider_bound", "widen the bound", advice, {path: text})
        else:
            title = (
                "use a relative tolerance" if bound.rtol and not fault.check.rtol else "widen the tolerance"
            )
            advice = f"Allow for rounding. The largest error was {size}."
            yield Candidate("relative_tolerance", title, advice, {path: text})
