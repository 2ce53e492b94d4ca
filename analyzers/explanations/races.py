"""Words for results that vary from run to run on one seed."""

from collections.abc import Iterator

from analyzers.causes.cases import Case
from analyzers.causes.evidence import Hazard, Repeats, Sanitized
from analyzers.causes.races import stands_out
from analyzers.causes.signals import is_main_cause, share_of
from analyzers.explanations.figures import code, place, rough
from analyzers.explanations.words import Words
from analyzers.investigations import Experiment

_SOURCES = {
    "clock": "The code reads the clock at {}",
    "entropy": "The code takes the system's random numbers at {}",
    "draws": "Another thread draws random numbers at {}",
}
_CLEAN = {
    "memcheck": "no bad memory access",
    "racecheck": "no race in shared memory, which is all that it checks",
    "initcheck": "no read of unwritten memory",
}


def race(case: Case) -> Words:
    found = case.evidence.concurrency
    assert found
    words = _replayed(case)
    if repeats := next((one.study.repeats for one in case.inputs if stands_out(one)), None):
        words += (
            f" A failing trial is off by {rough(repeats.difference)} from the usual result for the same"
            " input. No order of additions explains that much, so this is a race."
        )
    if hazard := next((hazard for one in found.sanitized for hazard in one.hazards), None):
        words += f" compute-sanitizer reports: {_say_hazard(hazard)}."
    if found.blocking and is_main_cause(found.blocking):
        return Words(
            "a synchronisation is missing",
            f"{words} With {code(found.blocking.flags[0])}, {found.blocking.after.failures:,} trials fail in"
            f" place of {found.blocking.before.failures:,}.",
            "Look for a result that another stream, or the host, uses without waiting for it.",
        )
    advice = "threads that share a value without a lock, or a result that is read before its thread ends"
    if case.evidence.on_gpu:
        advice = "a missing barrier, or a shared value that is updated without an atomic"
    return Words("there is a race", words, f"Look for {advice}.")


def reordered(case: Case) -> Words:
    return Words(
        "rounding varies on the same inputs",
        f"{_replayed(case)} The differences are only rounding, as when atomics or threads add in another"
        " order.",
    )


def unrepeatable(case: Case) -> Words:
    found = case.evidence.concurrency
    advice = (
        "If the test has a random generator of its own, seed it with `--seed-env`, and investigate again."
    )
    if found and found.source:
        what, file, line = found.source
        words = f"{_SOURCES[what].format(place((file, line)))}, and no seed controls that."
        advice = f"Make {place((file, line))} use a seeded generator of its own, and investigate again."
    elif any(stands_out(one) is False and one.study.repeats for one in case.inputs):
        words = (
            "The result varies nearly as much among passing trials. The computation may amplify the order of"
            " its additions, or use a random generator of its own. A race is not ruled out."
        )
    else:
        words = "The differences were not shown to be rounding, so this may be a real race."
    return Words("the same inputs give different results", f"{_replayed(case)} {words}", advice)


def describe_race(case: Case) -> Iterator[Experiment]:
    if repeats := next((one.study.repeats for one in case.inputs if one.study.repeats), None):
        changed = "repeated one failing input"
        yield Experiment("race", changed, _say_repeats(repeats), after=repeats.count)
    found = case.evidence.concurrency
    if found is None:
        return
    for name, changed, switched in (
        ("in_turn", "ran its threads one at a time, on fresh seeds", found.in_turn),
        ("launch_blocking", "made each launch wait for its kernel, on fresh seeds", found.blocking),
    ):
        if switched and switched.obstacle:
            yield Experiment(name, changed, f"That gave no answer: {switched.obstacle}.")
        elif switched:
            finding = "Most failures disappear." if is_main_cause(switched) else "That was not shown to help."
            yield Experiment(name, changed, finding, switched.before, switched.after, share_of(switched))
    yield from map(describe_sanitized, found.sanitized)


def describe_sanitized(sanitized: Sanitized) -> Experiment:
    if sanitized.obstacle:
        finding = f"compute-sanitizer checked nothing: {sanitized.obstacle}."
    elif sanitized.hazards:
        finding = f"compute-sanitizer reports: {'; '.join(map(_say_hazard, sanitized.hazards[:2]))}."
    else:
        finding = f"compute-sanitizer found {_CLEAN[sanitized.tool]}."
    return Experiment("compute_sanitizer", f"ran a failing seed under {sanitized.tool}", finding)


def _say_hazard(hazard: Hazard) -> str:
    at = f" at {' and '.join(map(place, hazard.lines))}" if hazard.lines else ""
    return f"{hazard.what} in {code(hazard.kernel)}{at}"


def _say_repeats(repeats: Repeats) -> str:
    shifted = (
        ""
        if repeats.shifted is None
        else f" Changing the input by far more than rounding moves the result by {rough(repeats.shifted)}."
    )
    return (
        f"The failing trial differs from the usual result by {rough(repeats.difference)}. Passing trials"
        f" differ by {rough(repeats.scatter)} at most.{shifted}"
    )


def _replayed(case: Case) -> str:
    replay = case.evidence.replay
    assert replay
    return (
        f"The inputs alone do not decide the failure: when failing seeds were run again, they failed"
        f" {replay.failures} of {replay.trials} times."
    )
