"""Runs the test with other sizes. How the error follows them shows a fault inside any kernel."""

import statistics
from collections.abc import Sequence

from analyzers.causes.evidence import Alignment, Evidence, Fault, Shortening
from analyzers.causes.observations import Check
from gpu_runner.experiments.instruments import Instruments

TRIALS = 12
SHORTER = 8
_SHORTEST, _LENGTHS_TRIED = 64, 2


def align(instruments: Instruments, evidence: Evidence, faults: Sequence[Fault]) -> None:
    """An error that goes at powers of two is in a last tile, a mask or padding."""
    instruments.executor.stage("aligning the sizes")
    for fault in faults:
        check, sizes = fault.studies[0].check, fault.studies[0].ragged_sizes
        if not (check and sizes):
            continue
        aligned = {size: 1 << size.bit_length() for size in sizes}
        # A larger size alone shrinks many errors, so the control is a little larger still, and ragged.
        ragged = {size: new + 4 + size % 2 for size, new in aligned.items()}
        errors = [_usual_error(instruments, check, one) for one in ({}, aligned, ragged)]
        if None not in errors:
            fault.alignment = Alignment(tuple(aligned.items()), *(error or 0.0 for error in errors))


def shorten(instruments: Instruments, fault: Fault) -> None:
    """A sum in float32 errs alike at any length, and one in half precision errs less when it is shorter."""
    check, sizes = fault.studies[0].check, sorted(fault.studies[0].sizes)[-_LENGTHS_TRIED:]
    if not check or not (written := _usual_error(instruments, check, {})):
        return
    tries = {
        size: _usual_error(instruments, check, {size: size // SHORTER}) for size in sizes if size >= _SHORTEST
    }
    found = [
        Shortening(size, size // SHORTER, written, error)
        for size, error in tries.items()
        if error is not None
    ]
    fault.shortening = min(found, key=lambda one: one.shortened, default=None)


def _usual_error(instruments: Instruments, check: Check, sizes: dict[int, int]) -> float | None:
    """Beside the values. None where the test does not run with these sizes."""
    plan = [{"kind": "resize", "sizes": list(sizes.items()), "forgive": "all"}]
    seen = instruments.observe(instruments.executor.seeds(TRIALS), 0.15, plan, mode="resize")
    found = [like for one in seen if (one.altered or not sizes) and (like := one.like(check))]
    floats = [one.beneath if check.is_a_score else one for one in found]
    errors = [one.rms_error / one.rms_scale for one in floats if one and one.rms_scale]
    return statistics.fmean(errors) if 2 * len(errors) > TRIALS else None
