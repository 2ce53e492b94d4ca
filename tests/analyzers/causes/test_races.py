from dataclasses import replace

import pytest

from analyzers.causes.evidence import Concurrency, Hazard, Repeated, Repeats, Sanitized, Switched
from analyzers.explanations.report import report
from analyzers.investigations import Count
from analyzers.reruns import RerunResult
from tests.support.causes import evidence, fault, gap, rules, study, tail
from tests.support.evidence import check

APART = Repeats(Count(4, 24), difference=0.5, scatter=1e-7, shifted=1e-4)
THREADS = Concurrency(threads=True)
HELPS = Switched(("CUDA_LAUNCH_BLOCKING=1",), Count(30, 900), Count(0, 900))
HAZARDS = [Sanitized("racecheck", (Hazard("Race between a write and a read", "total", (("ops.cu", 7),)),))]
VARIES = {"replay": Count(2, 9)}


@pytest.mark.parametrize(
    ("repeats", "more", "rule"),
    [
        (APART, {}, "race"),
        (APART, {"concurrency": Concurrency(False), "on_gpu": True}, "race"),
        (APART, {"concurrency": Concurrency(False)}, "unrepeatable"),
        (APART, {"concurrency": Concurrency(True, ("entropy", "ops.py", 3))}, "unrepeatable"),
        (APART, {"concurrency": Concurrency(True, ("entropy", "ops.py", 3), HELPS)}, "race"),
        (APART, {"concurrency": Concurrency(True, ("draws", "ops.py", 3), HELPS)}, "unrepeatable"),
        (None, {"concurrency": Concurrency(True, ("clock", "ops.py", 3), HELPS)}, "unrepeatable"),
        (APART, {"concurrency": None}, "unrepeatable"),
        (APART, {"filled": None}, "unrepeatable"),
        (APART, {"sequence": None}, "unrepeatable"),
        (replace(APART, scatter=0.2), {}, "unrepeatable"),
        (replace(APART, shifted=0.4), {}, "unrepeatable"),
        (replace(APART, shifted=None), {}, "unrepeatable"),
        (replace(APART, count=Count(90, 96)), {}, "unrepeatable"),
        (None, {"concurrency": Concurrency(False, blocking=HELPS), "on_gpu": True}, "race"),
        (replace(APART, shifted=0.4), {"concurrency": Concurrency(True, blocking=HELPS)}, "unrepeatable"),
        (None, {"concurrency": Concurrency(False, sanitized=HAZARDS), "on_gpu": True}, "unrepeatable"),
    ],
)
def test_a_race_needs_every_other_explanation_ruled_out(repeats, more, rule):
    known = {"concurrency": THREADS, "sequence": Repeated(Count(5, 50), False), **VARIES}
    assert rules(fault(study(check(0.5), repeats=repeats), sample=gap()), **known | more) == [rule]


def test_the_far_end_of_a_tail_is_no_race():
    one, known = study(check(0.5, bound=0.4), repeats=APART), {"sequence": Repeated(Count(5, 50), False)}
    assert rules(fault(one, sample=tail(0.4)), concurrency=THREADS, **known | VARIES) == ["unrepeatable"]


@pytest.mark.parametrize(("sample", "rule"), [(tail, "reordered"), (gap, "unrepeatable")])
def test_a_tenth_of_a_large_bfloat16_array_is_rounding_only_at_the_end_of_a_tail(sample, rule):
    wide = {"bound": 0.09, "dtype": "bfloat16", "size": 10**6}
    one = study(check(0.1, **wide), repeats=replace(APART, difference=0.1, shifted=0.05))
    assert rules(fault(one, sample=sample(**wide)), concurrency=THREADS, **VARIES) == [rule]


def test_a_missing_synchronisation_is_worded_with_its_hazard():
    found = evidence(
        fault(study(check(0.5), repeats=APART), sample=gap()),
        concurrency=Concurrency(False, blocking=HELPS, sanitized=HAZARDS),
        sequence=Repeated(Count(5, 50), False),
        on_gpu=True,
        **VARIES,
    )
    result = report(found, RerunResult("test_it", 0, 1000, 1000, 30, 0, 1.0))
    assert (result.headline, result.fix) == ("real bug: a synchronisation is missing", None)
    assert "`total` at `ops.cu:7`" in result.explanation
    assert [one.name for one in result.experiments][-3:] == ["race", "launch_blocking", "compute_sanitizer"]
