"""Words for the causes that lie outside the inputs: switches, memory, devices, processes and other tests."""

from collections.abc import Callable
from functools import partial

from analyzers.causes.cases import Case
from analyzers.causes.evidence import Switched
from analyzers.causes.signals import relies_on_its_data, share_of
from analyzers.explanations import races
from analyzers.explanations.figures import code, place
from analyzers.explanations.words import INVESTIGATE_IN_CI, Words
from analyzers.failures.model import Kind
from analyzers.investigations import Fix
from analyzers.rates import format_percent

SWITCHES = {"fma": "FMA", "tf32": "TF32", "deterministic": "The order of additions"}


def explained(switched: Switched) -> str:
    if switched.after.failures == 0 and switched.before.failures:
        return "all of the failures"
    return f"{format_percent(share_of(switched)) if share_of(switched) else 'none'} of the failures"


def switch_note(name: str, case: Case) -> Fix:
    """No patch: the choice between speed and agreement is the maintainer's."""
    switched = case.evidence.switches[name]
    flags = " and ".join(map(code, switched.flags))
    removes = f"That removed {explained(switched)} in the experiment, but may cost speed."
    if name == "deterministic":
        return Fix("deterministic_note", "use deterministic kernels", f"Set {flags}. {removes}", None, False)
    other = "widen the tolerance to allow for the rounding"
    if _flips(case):
        other = "keep the test's data more than a few ULP off the threshold"
    if name == "tf32":
        advice = f"Turn TF32 off with {flags}. {removes} Or keep TF32, and {other}."
        return Fix("tf32_note", "turn TF32 off, or allow for it", advice, None, False)
    nvcc = "" if "fmad" in flags else " (`--fmad=false` for nvcc)"
    advice = f"Build with {flags}{nvcc}. {removes} Or keep FMA, and {other}."
    return Fix("fmad_note", "turn FMA off, or allow for it", advice, None, False)


def _flips(case: Case) -> bool:
    """The check compares decisions, and not floats."""
    return bool(case.inputs) and not case.inputs[0].check


def _switch(name: str, case: Case) -> Words:
    switched, label = case.evidence.switches[name], SWITCHES[name]
    how = "Fused multiply-add (FMA) rounds `a*b + c` once, where the other side of the check rounds twice."
    if name == "tf32":
        how = "TF32 keeps only 10 bits of each float32 factor in a product."
    before, after = switched.before, switched.after
    effect = "tips a value over a threshold" if _flips(case) else "exceeds the tolerance"
    rest = " For the rest, suspect that the two sides use different formulas." * bool(switched.after.failures)
    return Words(
        f"{label} tips a value over a threshold" if _flips(case) else f"{label} changes the rounding",
        f"{how} The difference sometimes {effect}. With {label} off, {after.failures:,} of {after.trials:,}"
        f" new trials failed, against {before.failures:,} of {before.trials:,} with it on.{rest}",
    )


def _device(case: Case) -> Words:
    evidence = case.evidence
    replays = evidence.replay is not None and evidence.replay.failures == evidence.replay.trials
    when = (
        "That happens whatever its inputs are." if replays else "The same seeds pass when they are run again."
    )
    if min(evidence.kinds) is Kind.OUT_OF_MEMORY:
        return Words(
            "the device runs out of memory",
            f"The test ran out of memory. {when} No tolerance or dtype will help.",
            "Check what else uses that memory, such as another job or an earlier test.",
        )
    return Words(
        "the GPU or its driver is at fault",
        f"The test met a GPU fault. {when} No tolerance or dtype will help.",
        "Check the GPU and its driver with `nvidia-smi`, and try another machine.",
    )


def _unwritten(case: Case) -> Words:
    filled = case.evidence.filled
    where = f" that is allocated at {place(filled.allocation)}" if filled and filled.allocation else ""
    return Words(
        "memory is read before it is written",
        f"On certain inputs, part of the memory{where} is never written. The result then depends on whatever"
        " was in that memory before.",
        "Write all of that memory, or allocate it as zeros.",
    )


def _carried(case: Case) -> Words:
    return Words(
        "state leaks from one trial to the next",
        "The failing seeds pass alone, and fail again when the whole sequence is repeated. So one trial"
        " leaves state that changes the next.",
        "Look for a cache or a global, in the test or in the code under test.",
    )


def _per_process(case: Case) -> Words:
    return Words(
        "the result differs from process to process",
        "The same inputs pass in one process and fail in another.",
        "Look for code that relies on the order of a set of strings, which changes with `PYTHONHASHSEED`.",
    )


def _earlier(case: Case) -> str:
    tests = case.evidence.order.tests if case.evidence.order else ()
    return ", ".join(map(code, tests[:3])) + f" and {len(tests) - 3} more" * (len(tests) > 3)


def _polluted(case: Case) -> Words:
    assert case.evidence.order
    count = case.evidence.order.count
    return Words(
        "an earlier test leaks state",
        f"The test passes alone, but failed {count.failures:,} of {count.trials:,} trials after"
        f" {_earlier(case)}. So some shared state, such as a global or a default dtype, is left changed.",
        "Find what the earlier test changes, and restore it afterwards with `monkeypatch` or a fixture.",
    )


def _dependent(case: Case) -> Words:
    return Words(
        "it needs an earlier test",
        f"The test fails alone, and passes after {_earlier(case)}. So it relies on state that is left there.",
        "Set that state up in this test, or in a fixture.",
    )


def _stable(case: Case) -> Words:
    advice = f"If it failed in CI, {INVESTIGATE_IN_CI[0].lower()}{INVESTIGATE_IN_CI[1:]}"
    if relies_on_its_data(case):
        explanation = (
            "The test relies on its exact data: it passes on that, and fails on nearly all other data."
        )
    else:
        explanation = (
            "These trials do not rule out a rarer failure, or one that needs other hardware or other library"
            " versions."
        )
    return Words("the failure was not reproduced", explanation, advice)


WORDS: dict[str, Callable[[Case], Words]] = {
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
