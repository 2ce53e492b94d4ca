"""A headline and an explanation for each row of the rule table."""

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
from analyzers.failures.labels import format_number
from analyzers.investigations import Cause
from analyzers.rates import format_percent

Words = tuple[str, str]


def explain(verdict: Verdict) -> Words:
    case, cause = verdict.case, verdict.rule.cause
    if cause is Cause.INCONCLUSIVE:
        headline, explanation = undecided(verdict)
    else:
        headline, explanation = (_WORDS | surroundings.WORDS)[verdict.rule.name](case)
    if case.fault and case.fault.example:
        explanation += f" Hypothesis reports: {code(case.fault.example)}."
    if not verdict.rule.flaky and not relies_on_its_data(case):
        explanation += say_where(case) + say_in_common(case)
    if cause is not Cause.BUG:
        return headline, explanation
    if line := line_of(case):
        explanation += f" It fails at {place(line)}."
    if case.evidence.passes_when_pinned:
        explanation += (
            " It passes on its pinned inputs, so check that the test is meant to hold for the others."
        )
    return f"real bug: {headline}", explanation


def _ulps(case: Case) -> str:
    return f"{rough(max(1.0, *(one.ulps for one in case.inputs)))} {case.inputs[0].study.dtype} ULP"


def _size(case: Case) -> str:
    worst = max(case.inputs, key=lambda one: one.error)
    if not worst.check:
        return ""
    if worst.floor > worst.error / 2 and is_out_of_scale(worst.spread, worst.study.dtype) and worst.spread:
        slope = worst.spread.residuals[0].mean
        return (
            f" The values are {format_percent(abs(slope))} too {'large' if slope > 0 else 'small'} on"
            " average, as from a wrong scale, or a cast that truncates where it should round."
        )
    stays = ", and the error stays in float64" if worst.is_cured is False else ""
    return (
        f" It is off by up to {rough(worst.error)}, where rounding would explain about"
        f" {rough(worst.floor)}{stays}."
    )


def _tolerance(case: Case) -> Words:
    check = case.check
    assert check
    near_zero = 2 * sum(abs(one.check.desired) < one.scale / 10 for one in case.inputs if one.check) > len(
        case.inputs
    )
    if check.form == "one_sided" or check.is_a_score:
        headline, fault = "limit tighter than rounding", "the limit leaves less room than that"
    elif check.margin is None:
        headline, fault = "exact comparison of floats", "the check demands equality"
    elif near_zero and check.rtol and check.scale:
        headline, fault = "relative bound near zero", "the bound shrinks below that where a value nears zero"
    elif (
        check.atol
        and not (check.rtol or near_zero or check.scale < 1)
        and all(one.check and one.check.atol == check.atol for one in case.inputs)
    ):
        headline, fault = "absolute bound on large values", "the bound is absolute, and smaller than that"
    else:
        headline, fault = "bound tighter than rounding", "the bound is smaller than that"
    explanation = f"The error is only rounding, up to {_ulps(case)} of the data's scale, and {fault}."
    return headline, explanation + say_distances(distances_of(case))


def _precision(case: Case) -> Words:
    dtype, distances = case.inputs[0].study.dtype, distances_of(case)
    if 2 * sum(one.reference_errs for one in case.inputs) > len(case.inputs):
        explanation = f"The error, up to {_ulps(case)}, is the rounding of the test's own reference."
        return f"the reference rounds in {dtype}", explanation + say_distances(distances)
    floors = statistics.median(one.amplification for one in case.inputs)
    cause = "as the inputs' conditioning demands"
    if floors > 4:
        cause = f"about {rough(floors)} times what one rounding of the inputs costs"
    explanation = f"Rounding adds up to {_ulps(case)}, {cause}. The check allows less."
    return f"{dtype} rounding adds up", explanation + say_distances(distances)


def _split(case: Case) -> Words:
    study = max((one.study for one in case.inputs), key=lambda study: study.terms or 0)
    assert study.summed_at
    return (
        f"partial sums round in {study.dtype}",
        (
            f"The sum at {place(study.summed_at)} adds {_terms(study)} parts that were each rounded to"
            f" {study.dtype}, as a split product does. That costs up to {_ulps(case)}, and the check allows"
            f" less.{say_distances(distances_of(case))}"
        ),
    )


def _terms(study: Study) -> str:
    return f"about {rough(study.terms or 0)}" if study.terms_are_estimated else f"{study.terms:,}"


def _near_tie(case: Case) -> Words:
    gap, dtype = max(one.gap or 0.0 for one in case.inputs), case.inputs[0].study.dtype
    apart = f"at most {rough(gap)} {dtype} ULP apart" if gap else f"equal in {dtype}"
    return (
        "scores nearly tie",
        f"The two sides choose different indices only where the scores are {apart}, so either is right.",
    )


def _confined(case: Case) -> Words:
    return (
        "one part of the result is wrong",
        (
            "Part of the result is off on every input that was studied, and rounding does not explain"
            f" it.{_size(case)} Look for a wrong mask, padding value or last tile."
        ),
    )


def _ragged(case: Case) -> Words:
    found = case.fault and case.fault.alignment
    assert found
    changes = " and ".join(f"{new:,} in place of {old:,}" for old, new in found.sizes)
    return (
        "wrong where a size does not fill a tile",
        (
            f"With {changes} the usual error falls from {rough(found.written)} of the values to"
            f" {rough(found.aligned)}, and it comes back just past that. Look for a wrong mask, padding value"
            " or last tile."
        ),
    )


def _brittle(case: Case) -> Words:
    return (
        "a rounding error becomes a wrong result",
        (
            f"One {case.inputs[0].study.dtype} rounding makes the code's result jump, where the reference has"
            f" no jump.{_size(case)} Look for a cast without a clamp, or an index that runs over."
        ),
    )


def _singular(case: Case) -> Words:
    assert case.fault
    dtype = case.inputs[0].study.dtype
    return (
        f"nearly singular in {dtype}",
        (
            f"Some input matrices are singular to within {dtype} rounding, and the code then ends in"
            f" {code(case.fault.error)}. Draw matrices that are better conditioned."
        ),
    )


def _flip(case: Case) -> Words:
    return (
        "rounding flips a threshold",
        (
            f"A value lands within rounding of a threshold{_close_call(case)}, and the two sides put it on"
            " different sides. Away from the threshold they agree."
        ),
    )


def _limit(case: Case) -> Words:
    assert case.check
    return (
        "rounding crosses a limit",
        (
            f"A value lies on the limit of {format_number(case.check.desired, 6)}, and rounding carries it"
            f" over by up to {_ulps(case)}. If the code promises that range, it should clamp its result; if"
            " not, the check needs a little room."
        ),
    )


def _kink(case: Case) -> Words:
    return (
        "a finite difference straddles a kink",
        (
            "An input lies within one step of a point where the function is not smooth, so the finite"
            " difference mixes two slopes. With a smaller step the same inputs pass."
        ),
    )


def _demotion(case: Case) -> Words:
    widened = next(
        one.study.widened for one in case.inputs if one.study.widened and one.study.widened.demotion
    )
    assert widened.demotion
    narrow = widened.demotion[0]
    return (
        f"the code drops to {narrow}",
        (
            f"The test sees only {case.inputs[0].study.dtype}, but the code asks for {narrow} at"
            f" {place(widened.demotion[1:])}, and the error goes when it does not.{_size(case)}"
        ),
    )


def _cancellation(case: Case) -> Words:
    worst = unstable_suspects(case)[0]
    assert worst.unstable_line
    return (
        "an unstable formula",
        (
            f"The error is up to {rough(worst.amplification)} times what rounding the inputs to"
            f" {worst.study.dtype} explains. Nearly equal numbers cancel at {place(worst.unstable_line)}, and"
            " moving one of them by a few ULP is enough to make the whole"
            f" error.{say_distances(distances_of(case))}"
        ),
    )


def _accumulation(case: Case) -> Words:
    study = next(one.study for one in case.inputs if one.sums_narrowly)
    if found := case.fault and case.fault.shortening:
        return (
            f"a long sum in {study.dtype}",
            (
                f"With {found.shorter:,} in place of {found.size:,}, the usual error falls from"
                f" {rough(found.written)} of the values to {rough(found.shortened)}. A sum that is kept in"
                f" float32 errs alike at any length, so look for an accumulator in {study.dtype} in the"
                f" compiled code.{say_distances(distances_of(case))}"
            ),
        )
    assert study.summed_at
    return (
        f"a long sum in {study.dtype}",
        (
            f"The running sum at {place(study.summed_at)} adds {_terms(study)} terms in {study.dtype}, so its"
            " error grows with its length. With that sum in float32, most of the error"
            f" goes.{say_distances(distances_of(case))}"
        ),
    )


def _range(case: Case) -> Words:
    dtype = case.inputs[0].study.dtype
    return (
        f"wrong result in {dtype} alone",
        (
            f"Certain inputs give a wrong result that no nudge moves, so it is no rounding.{_size(case)}"
            " float64 hides it, as it does an overflow, an underflow, or a floor or a guard that depends on"
            " the dtype."
        ),
    )


def _tie(case: Case) -> Words:
    return (
        "ties are mishandled",
        (
            f"It fails where two values are exactly equal{_close_call(case)}, so the two sides treat ties"
            " differently, as `>` and `>=` do."
        ),
    )


def _error(case: Case) -> Words:
    assert case.fault
    if case.fault.kind == "timeout":
        return "a hang on rare inputs", f"Certain inputs never finish: {code(case.fault.error)}."
    if case.check is None and case.fault.kind != "non_finite":
        return "an error on rare inputs", f"Certain inputs end in {code(case.fault.error)} every time."
    hidden = " float64 only hides that, as it does an overflow." * all(
        one.is_cured is True for one in case.inputs
    )
    return "NaN or infinity on rare inputs", f"Certain inputs give a NaN or an infinity every time.{hidden}"


def _wrong(case: Case) -> Words:
    return (
        "wrong result on rare inputs",
        (
            "Certain inputs give a wrong result every time, far from the usual errors, and rounding does not"
            f" explain it.{_size(case)}"
        ),
    )


def _broken(case: Case) -> Words:
    pinned = " with its pinned seed" * bool(case.evidence.unpinned)
    return (
        "always fails",
        f"It fails on every run{pinned}, so it is not a flake.{_size(case) if case.inputs else ''}",
    )


def _bias(case: Case) -> Words:
    noise = noise_of(case)
    detail = "The p-values are too small too often for correct code."
    if noise and noise.bias:
        detail = f"The result is off by {rough(noise.bias.mean)} on average, and stays so with more samples."
    return "a bias under the noise", f"This is not just sampling noise. {detail}"


def _sampling(case: Case) -> Words:
    noise = noise_of(case)
    assert noise
    if noise.is_p_value:
        level = format_number(noise.check.limit or 0.0)
        return (
            "a significance test's false alarms",
            (
                "The p-values are spread as they are for correct code, so some fall under the level of"
                f" {level} by chance, at any sample count."
            ),
        )
    if scaling := noise.scaling:
        how = (
            f"With {scaling.factor} times the samples the error is {noise.shrinkage(scaling):.1f} times"
            " smaller, and no bias shows."
        )
    elif noise.spread.residuals:
        how = "The error is centred on the expected value, and has nothing to do with rounding."
    else:
        how = "The value varies smoothly from seed to seed, and the failures are the end of that range."
    if noise.check.form == "one_sided" or not noise.spread.residuals:
        how += " The check has no true value to show a bias against, so a regression can look the same."
    return "too few samples for the bound", f"The bound is within sampling noise. {how}"


def _approximation(case: Case) -> Words:
    noise = noise_of(case)
    assert noise and case.fault
    margin, usual = max(case.fault.margins.values(), default=0.0), case.inputs[0].spread or noise.spread
    bound = f" A bound {rough(2 * margin)} times as wide would hold for every error seen." * (
        0 < margin < 1e100 and noise.check.form == "close"
    )
    return (
        "a small error on every input",
        (
            f"The two sides usually differ by {rough(usual.usual_error)}, and the failures are the"
            f" tail of that.{_size(case)} Look for an `eps`, a stopping rule or a series. It may be by design"
            f" or a wrong constant, and only the author knows.{bound}"
        ),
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
