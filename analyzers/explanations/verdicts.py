"""A headline, an explanation and advice for each row of the rule table."""

import statistics
from collections.abc import Callable

from analyzers.causes.cases import Case
from analyzers.causes.evidence import Study
from analyzers.causes.low_precision import is_out_of_scale
from analyzers.causes.rules import Verdict
from analyzers.causes.signals import noise_of, relies_on_its_data, unstable_suspects
from analyzers.explanations import surroundings
from analyzers.explanations.figures import (
    code,
    distances_of,
    line_of,
    place,
    rough,
    say_distances,
    say_in_common,
    say_where,
)
from analyzers.explanations.undecided import undecided
from analyzers.explanations.words import Words
from analyzers.failures.labels import format_number
from analyzers.investigations import Cause
from analyzers.rates import format_percent

_LOOK_AT_EDGES = "Look for a wrong mask, a wrong padding value or a mishandled last tile."


def explain(verdict: Verdict) -> Words:
    case, cause = verdict.case, verdict.rule.cause
    if cause is Cause.INCONCLUSIVE:
        headline, explanation, advice = undecided(verdict)
    else:
        headline, explanation, advice = (_WORDS | surroundings.WORDS)[verdict.rule.name](case)
    if case.fault and case.fault.example:
        explanation += f" Hypothesis reports this example: {code(case.fault.example)}."
    if not verdict.rule.flaky and not relies_on_its_data(case):
        explanation += say_where(case) + say_in_common(case)
    if cause is not Cause.BUG:
        return Words(headline, explanation, advice)
    if line := line_of(case):
        explanation += f" The test fails at {place(line)}."
    if case.evidence.passes_when_pinned:
        advice += " The test passes on its pinned seed, so check that it is meant to hold for other inputs."
    return Words(f"real bug: {headline}", explanation, advice.strip())


def _ulps(case: Case) -> str:
    return f"{rough(max(1.0, *(one.ulps for one in case.inputs)))} ULP in {case.inputs[0].study.dtype}"


def _size(case: Case) -> str:
    worst = max(case.inputs, key=lambda one: one.error)
    if not worst.check:
        return ""
    if worst.floor > worst.error / 2 and is_out_of_scale(worst.spread, worst.study.dtype) and worst.spread:
        slope = worst.spread.residuals[0].mean
        return (
            f" The values are {format_percent(abs(slope))} too {'large' if slope > 0 else 'small'} on"
            " average. A wrong scale does that, and so does a cast that truncates where it should round."
        )
    stays = " The error is still there in float64." if worst.is_cured is False else ""
    return (
        f" The result is off by up to {rough(worst.error)}, and rounding would explain only about"
        f" {rough(worst.floor)}.{stays}"
    )


def _tolerance(case: Case) -> Words:
    check = case.check
    assert check
    near_zero = 2 * sum(abs(one.check.desired) < one.scale / 10 for one in case.inputs if one.check) > len(
        case.inputs
    )
    if check.form == "one_sided" or check.is_a_score:
        headline, fault = (
            "the limit leaves no room for rounding",
            "The test's limit leaves less room than that.",
        )
    elif check.margin is None:
        headline, fault = "floats are compared exactly", "The test demands exact equality."
    elif near_zero and check.rtol and check.scale:
        headline = "a relative tolerance is too tight near zero"
        fault = "The test's tolerance is relative, so it allows less than that for a value near zero."
    elif (
        check.atol
        and not (check.rtol or near_zero or check.scale < 1)
        and all(one.check and one.check.atol == check.atol for one in case.inputs)
    ):
        headline = "an absolute tolerance is too tight for large values"
        fault = "The test's tolerance is absolute, and too small for values this large."
    else:
        headline, fault = (
            "the tolerance is tighter than rounding",
            "The test's tolerance allows less than that.",
        )
    explanation = f"The error is ordinary rounding, of up to {_ulps(case)}. {fault}"
    return Words(headline, explanation + say_distances(distances_of(case)))


def _precision(case: Case) -> Words:
    dtype, distances = case.inputs[0].study.dtype, distances_of(case)
    if 2 * sum(one.reference_errs for one in case.inputs) > len(case.inputs):
        explanation = (
            f"The test's own reference is imprecise: its rounding makes an error of up to {_ulps(case)}."
        )
        return Words(f"the reference is imprecise in {dtype}", explanation + say_distances(distances))
    floors = statistics.median(one.amplification for one in case.inputs)
    cause = "The inputs are ill-conditioned, so no code could do much better."
    if floors > 4:
        cause = f"That is about {rough(floors)} times the error that rounding the inputs must cause."
    explanation = (
        f"Rounding errors build up to as much as {_ulps(case)}, which is more than the test allows. {cause}"
    )
    return Words(f"{dtype} rounding errors add up", explanation + say_distances(distances))


def _split(case: Case) -> Words:
    study = max((one.study for one in case.inputs), key=lambda study: study.terms or 0)
    assert study.summed_at
    return Words(
        f"partial sums are rounded to {study.dtype}",
        f"The sum at {place(study.summed_at)} adds {_terms(study)} partial results that were each rounded to"
        f" {study.dtype}. That makes an error of up to {_ulps(case)}, which is more than the test"
        f" allows.{say_distances(distances_of(case))}",
    )


def _terms(study: Study) -> str:
    return f"about {rough(study.terms or 0)}" if study.terms_are_estimated else f"{study.terms:,}"


def _near_tie(case: Case) -> Words:
    gap, dtype = max(one.gap or 0.0 for one in case.inputs), case.inputs[0].study.dtype
    apart = f"at most {rough(gap)} ULP apart in {dtype}" if gap else f"equal in {dtype}"
    return Words(
        "two scores nearly tie",
        f"The code and the reference choose different indices only where two scores are {apart}. Either"
        " choice is right.",
    )


def _confined(case: Case) -> Words:
    return Words(
        "one part of the result is wrong",
        f"The same part of the result is wrong on every failing input that was studied.{_size(case)}",
        _LOOK_AT_EDGES,
    )


def _ragged(case: Case) -> Words:
    found = case.fault and case.fault.alignment
    assert found
    changes = " and ".join(f"{new:,} in place of {old:,}" for old, new in found.sizes)
    return Words(
        "the result is wrong where a size does not fill a tile",
        f"The result is wrong where a size does not fill a whole tile. With a size of {changes}, the typical"
        f" relative error falls from {rough(found.written)} to {rough(found.aligned)}. It comes back at a"
        " slightly larger size.",
        _LOOK_AT_EDGES,
    )


def _brittle(case: Case) -> Words:
    return Words(
        "a rounding error becomes a wrong result",
        f"A single {case.inputs[0].study.dtype} rounding makes the code's result jump, while the reference"
        f" hardly moves.{_size(case)}",
        "Look for a cast without a clamp, or an index that runs out of range.",
    )


def _singular(case: Case) -> Words:
    assert case.fault
    dtype = case.inputs[0].study.dtype
    return Words(
        f"some inputs are nearly singular in {dtype}",
        f"Some input matrices are singular to within {dtype} rounding. The code then raises"
        f" {code(case.fault.error)}.",
        "Have the test draw matrices that are better conditioned.",
    )


def _flip(case: Case) -> Words:
    line = None if _close_call(case) else line_of(case)
    start = (
        f" The threshold's own line was not found, so work back from the check at {place(line)}."
        if line
        else ""
    )
    return Words(
        "rounding tips a value over a threshold",
        f"A value sometimes lands within rounding error of a threshold{_close_call(case)}. The code and the"
        f" reference then put it on different sides. Away from the threshold they agree.{start}",
    )


def _limit(case: Case) -> Words:
    assert case.check
    limit = format_number(case.check.desired, 6)
    return Words(
        "rounding pushes a value just past the test's limit",
        f"The test requires a value to be at {'most' if case.check.upper else 'least'} {limit}, and the true"
        f" value lies right on that limit. Rounding then pushes it over by up to {_ulps(case)}.",
        "If the code promises that range, clamp its result. If it does not, give the check a little room.",
    )


def _kink(case: Case) -> Words:
    return Words(
        "a finite difference steps across a kink",
        "An input lies within one step of a point where the function is not smooth. The finite difference"
        " then mixes two slopes. With a smaller step, the same inputs pass.",
    )


def _demotion(case: Case) -> Words:
    widened = next(
        one.study.widened for one in case.inputs if one.study.widened and one.study.widened.demotion
    )
    assert widened.demotion
    (narrow, path, line), dtype = widened.demotion, case.inputs[0].study.dtype
    # A compiled file is widened whole, so no line is known.
    where = f"at {place((path, line))}" if line else f"in {code(path)}"
    return Words(
        f"the code drops to {narrow}",
        f"The test works in {dtype}, but the code drops to {narrow} {where}. The error disappears when it"
        f" does not.{_size(case)}",
        f"Keep {dtype} {where}.",
    )


def _cancellation(case: Case) -> Words:
    worst = unstable_suspects(case)[0]
    assert worst.unstable_line
    where = place(worst.unstable_line)
    return Words(
        "a formula is numerically unstable",
        f"Nearly equal numbers cancel at {where}. Changing one of them by a few ULP accounts for the whole"
        f" error. That error is up to {rough(worst.amplification)} times what rounding the inputs to"
        f" {worst.study.dtype} would explain.{say_distances(distances_of(case))}",
        f"Rewrite the formula at {where} so that it does not subtract nearly equal numbers.",
    )


def _accumulation(case: Case) -> Words:
    study = next(one.study for one in case.inputs if one.sums_narrowly)
    headline, distances = f"a long sum is kept in {study.dtype}", say_distances(distances_of(case))
    if found := case.fault and case.fault.shortening:
        return Words(
            headline,
            f"The error grows with the length of a sum, as it does when the sum is kept in {study.dtype}."
            " With"
            f" a size of {found.shorter:,} in place of {found.size:,}, the typical relative error falls from"
            f" {rough(found.written)} to {rough(found.shortened)}.{distances}",
            f"Look for a {study.dtype} accumulator in the compiled code, and make it float32.",
        )
    assert study.summed_at
    return Words(
        headline,
        f"The running sum at {place(study.summed_at)} adds {_terms(study)} terms in {study.dtype}, so its"
        f" error grows with its length. Most of the error disappears when that sum is in float32.{distances}",
        "Keep that sum in float32.",
    )


def _range(case: Case) -> Words:
    dtype = case.inputs[0].study.dtype
    return Words(
        f"the result is wrong in {dtype} only",
        f"Certain inputs give a wrong result in {dtype}, and a right one in float64. It is not rounding,"
        f" since small changes to the inputs do not move it.{_size(case)}",
        "Look for an overflow, an underflow, or a guard whose effect depends on the dtype.",
    )


def _tie(case: Case) -> Words:
    return Words(
        "ties are mishandled",
        f"The test fails where two values are exactly equal{_close_call(case)}. The code and the reference"
        " treat such ties differently.",
        "Look for a `>` on one side where the other has `>=`.",
    )


def _error(case: Case) -> Words:
    assert case.fault
    error = code(case.fault.error)
    if case.fault.kind == "timeout":
        return Words(
            "certain inputs never finish",
            f"Certain inputs never finish. The error is {error}.",
            "Look for a loop that does not converge on them.",
        )
    if case.check is None and case.fault.kind != "non_finite":
        return Words("certain inputs raise an error", f"Certain inputs end in {error} every time.")
    hidden = " It does not happen in float64, which suggests an overflow." * all(
        one.is_cured is True for one in case.inputs
    )
    return Words(
        "certain inputs give a NaN or an infinity",
        f"Certain inputs give a NaN or an infinity every time.{hidden}",
        "Find the first operation that makes one.",
    )


def _wrong(case: Case) -> Words:
    return Words(
        "certain inputs give a wrong result",
        f"Certain inputs give a wrong result every time, far beyond the errors on other inputs.{_size(case)}",
    )


def _broken(case: Case) -> Words:
    pinned = " with its pinned seed" * bool(case.evidence.unpinned)
    return Words(
        "it always fails",
        f"The failure is the same in every trial{pinned}, so chance plays no"
        f" part.{_size(case) if case.inputs else ''}",
    )


def _bias(case: Case) -> Words:
    noise = noise_of(case)
    detail = "The p-values are small more often than they would be for correct code."
    if noise and noise.bias:
        detail = f"It is off by {rough(noise.bias.mean)} on average, and more samples do not reduce that."
    return Words("a random result is biased", f"The result is biased, beyond its sampling noise. {detail}")


def _sampling(case: Case) -> Words:
    noise = noise_of(case)
    assert noise
    if noise.is_p_value:
        return Words(
            "a significance test raises false alarms",
            "The p-values are distributed as they should be for correct code. Some of them fall under the"
            f" test's level of {format_number(noise.check.limit or 0.0)} by chance, however many samples it"
            " draws.",
        )
    if scaling := noise.scaling:
        how = (
            f"With {scaling.factor} times as many samples, the error is {noise.shrinkage(scaling):.1f} times"
            " smaller and shows no bias."
        )
    elif noise.spread.residuals:
        how = "The results are centred on the expected value, and rounding plays no part."
    else:
        how = "The value varies smoothly from seed to seed, and the failures are the far end of that range."
    if noise.check.form == "one_sided" or not noise.spread.residuals:
        how += " The check has no true value to compare with, so a regression could look the same."
    return Words(
        "there are too few samples for the tolerance",
        f"The test checks a random estimate, and its noise sometimes exceeds the tolerance. {how}",
    )


def _approximation(case: Case) -> Words:
    noise = noise_of(case)
    assert noise and case.fault
    margin, usual = max(case.fault.margins.values(), default=0.0), case.inputs[0].spread or noise.spread
    bound = f" A tolerance {rough(2 * margin)} times as wide would cover every error that was seen." * (
        0 < margin < 1e100 and noise.check.form == "close"
    )
    return Words(
        "there is a small error on every input",
        f"The code and the reference differ on every input, typically by {rough(usual.usual_error)}. The test"
        f" fails where that difference is largest.{_size(case)}",
        "Look in the code for an `eps`, a stopping rule or a truncated series. If it is wrong, fix it. If"
        f" the error is by design, widen the tolerance.{bound}",
    )


def _close_call(case: Case) -> str:
    lines = [one.study.close_call_at for one in case.inputs if one.study.close_call_at]
    return f" at {place(statistics.mode(lines))}" if lines else ""


_WORDS: dict[str, Callable[[Case], Words]] = {
    words.__name__[1:]: words
    for words in (
        *(_tolerance, _precision, _singular, _flip, _limit, _kink, _sampling, _approximation),
        *(_split, _near_tie, _confined, _ragged, _brittle),
        *(_demotion, _cancellation, _accumulation, _range, _tie, _error, _wrong, _broken, _bias),
    )
}
