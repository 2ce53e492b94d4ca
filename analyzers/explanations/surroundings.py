"""Words for the causes that lie outside the inputs: switches, memory, devices, processes and other tests."""

from collections.abc import Callable
from functools import partial

from analyzers.causes.cases import Case
from analyzers.causes.evidence import Switched
from analyzers.causes.signals import relies_on_its_data, share_of
from analyzers.explanations import races
from analyzers.explanations.figures import code, place
from analyzers.failures.model import Kind
from analyzers.investigations import Fix
from analyzers.rates import format_percent, format_rate

SWITCHES = {"fma": "FMA", "tf32": "TF32", "deterministic": "The order of additions"}


def explained(switched: Switched) -> str:
    if switched.after.failures == 0 and switched.before.failures:
        return f"all {switched.before.failures:,} failures"
    return f"{format_percent(share_of(switched)) if share_of(switched) else 'none'} of the failures"


def switch_note(name: str, case: Case) -> Fix:
    """No patch: the choice between speed and agreement is the maintainer's."""
    switched = case.evidence.switches[name]
    flags = " and ".join(map(code, switched.flags))
    removes = f"removes {explained(switched)}, but may cost speed."
    if name == "deterministic":
        return Fix("deterministic_note", "deterministic kernels", f"Setting {flags} {removes}", None, False)
    other = "allow for the rounding in the check's bound"
    if _flips(case):
        other = "keep the test's data off the threshold, by more than a few ULP"
    if name == "tf32":
        return Fix(
            "tf32_note", "TF32 note", f"Setting {flags} {removes} Or keep TF32, and {other}.", None, False
        )
    nvcc = "" if "fmad" in flags else " (`--fmad=false` for nvcc)"
    return Fix(
        "fmad_note",
        "fmad note",
        f"Building with {flags}{nvcc} {removes} Or keep FMA, and {other}.",
        None,
        False,
    )


def _flips(case: Case) -> bool:
    """The check compares decisions, and not floats."""
    return bool(case.inputs) and not case.inputs[0].check


def _switch(name: str, case: Case) -> tuple[str, str]:
    switched, label = case.evidence.switches[name], SWITCHES[name]
    how = "rounds `a*b + c` once where the other side rounds twice"
    if name == "tf32":
        how = "keeps 10 bits of each float32 factor"
    effect = "tips a value over a threshold" if _flips(case) else "exceeds the bound"
    rest = " For the rest, suspect that the two sides use different formulas." * bool(switched.after.failures)
    return (
        f"{label} flips a threshold" if _flips(case) else f"{label} changes the rounding",
        f"{label} {how}, and the difference {effect}. Turning it off removes {explained(switched)}.{rest}",
    )


def _device(case: Case) -> tuple[str, str]:
    evidence = case.evidence
    what = "ran out of memory" if min(evidence.kinds) is Kind.OUT_OF_MEMORY else "met a GPU fault"
    replays = evidence.replay is not None and evidence.replay.failures == evidence.replay.trials
    when = "whatever its inputs" if replays else "and the same seeds pass when they are run again"
    return "device fault, not numeric", f"It {what}, {when}. No numeric fix applies."


def _unwritten(case: Case) -> tuple[str, str]:
    filled = case.evidence.filled
    where = f" that is allocated at {place(filled.allocation)}" if filled and filled.allocation else ""
    return (
        "memory is read before it is written",
        (
            f"On certain inputs, part of the memory{where} is never written. The result follows whatever"
            " that memory is filled with, so it depends on what was there before."
        ),
    )


def _carried(case: Case) -> tuple[str, str]:
    return (
        "state leaks between runs",
        (
            "Its seeds fail in the same sequence and pass alone, so one run leaves state that changes the"
            " next. Look for a cache or a global, in the test or in the code under test."
        ),
    )


def _per_process(case: Case) -> tuple[str, str]:
    return (
        "differs from process to process",
        (
            "The same inputs pass in one process and fail in another. Look for code that relies on the order"
            " of a set of strings, which changes with `PYTHONHASHSEED`."
        ),
    )


def _earlier(case: Case) -> str:
    tests = case.evidence.order.tests if case.evidence.order else ()
    return ", ".join(map(code, tests[:3])) + f" and {len(tests) - 3} more" * (len(tests) > 3)


def _polluted(case: Case) -> tuple[str, str]:
    assert case.evidence.order
    count = case.evidence.order.count
    return (
        "an earlier test leaks state",
        (
            f"It passes alone, and fails {format_rate(count.failures, count.trials)} after {_earlier(case)}."
            " Restore what is changed there, as with `monkeypatch` or a fixture."
        ),
    )


def _dependent(case: Case) -> tuple[str, str]:
    return (
        "needs an earlier test",
        f"It fails alone and passes after {_earlier(case)}, so it relies on state that is left behind.",
    )


def _stable(case: Case) -> tuple[str, str]:
    evidence = case.evidence
    if relies_on_its_data(case):
        return (
            "not reproduced",
            (
                "Run alone on its pinned inputs, it passes. Nearly all other inputs fail, so it relies on its"
                " exact data."
            ),
        )
    count = evidence.unpinned or evidence.written
    inputs = " on its pinned inputs" * (evidence.is_pinned and not evidence.unpinned)
    return (
        "not reproduced",
        (
            f"Run alone{inputs}, it failed {format_rate(0, count.trials)}. That leaves a rarer failure, other"
            " hardware and other library versions."
        ),
    )


WORDS: dict[str, Callable[[Case], tuple[str, str]]] = {
    "fma": partial(_switch, "fma"),
    "tf32": partial(_switch, "tf32"),
    **{words.__name__: words for words in (races.race, races.reordered, races.unrepeatable)},
    **{
        words.__name__[1:]: words
        for words in (
            _device,
            _unwritten,
            _carried,
            _per_process,
            _polluted,
            _dependent,
            _stable,
        )
    },
}
