"""The questions that the rule table asks of a case. Each is answered yes, no, or with None for unknown."""

import math
import re
import statistics
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from analyzers.causes.cases import Case
from analyzers.causes.evidence import ExperimentName, Repeated, Switched
from analyzers.causes.formats import is_low
from analyzers.causes.noise import FEWEST_TRIALS, Noise
from analyzers.causes.races import fits_a_reordered_sum, is_slight, stands_out
from analyzers.causes.regions import is_confined
from analyzers.causes.rounding import FAR_OUT, FEW_ULP, LONG_SUM, Input
from analyzers.failures.error_size import EPSILON
from analyzers.failures.model import Kind
from analyzers.rates import chance_of_at_least
from analyzers.reruns import RELIES_ON_ITS_DATA

DEVICE_KINDS = (Kind.CUDA_LAUNCH, Kind.GPU_ENVIRONMENT, Kind.OUT_OF_MEMORY)
_REFUSALS = ("ValueError", "LinAlgError")
_FATAL = (Kind.CRASH, Kind.TIMEOUT, Kind.CUDA_LAUNCH)
# Fewer clean trials leave room for a test that fails every tenth run.
FEWEST_FOR_STABLE = 30
# A switch is the cause where it removes this share of the failures, and chance would do that this rarely.
_MAIN_SHARE, _CHANCE = 0.5, 0.01
_FEWEST_FOR_A_CLIFF = 10
# Aligned sizes must make the error this many times smaller.
_ALIGNED = 2.5
# In bounds: how wide a band between the failures and the passes is empty.
_EMPTY_BAND, _FEWEST_FOR_A_BAND = 1.5, 5


@dataclass(frozen=True)
class Signal:
    name: str
    # As the manual words it.
    question: str
    answer: Callable[[Case], bool | None]
    # Those that may settle it, in the order to try them.
    experiments: tuple[ExperimentName, ...]


SIGNALS: dict[str, Signal] = {}


def signal(
    *experiments: ExperimentName,
) -> Callable[[Callable[[Case], bool | None]], Callable[[Case], bool | None]]:
    def register(answer: Callable[[Case], bool | None]) -> Callable[[Case], bool | None]:
        SIGNALS[answer.__name__] = Signal(answer.__name__, answer.__doc__ or "", answer, experiments)
        return answer

    return register


@signal()
def fails(case: Case) -> bool | None:
    """Does the test fail, on inputs that it is meant for?"""
    studied = case.evidence.studied
    if studied.failures:
        return not relies_on_its_data(case)
    if case.evidence.child_failures:
        return None
    return (
        False if studied.trials >= FEWEST_FOR_STABLE or (studied.trials and case.evidence.is_pinned) else None
    )


@signal()
def always(case: Case) -> bool | None:
    """Does it fail so on every run, as it is written?"""
    evidence = case.evidence
    if not 0 < evidence.written.failures == evidence.written.trials or evidence.passes_when_pinned:
        return False
    return any(one.study.pinned for one in case.inputs) or case.count.failures == case.count.trials


@signal()
def replays(case: Case) -> bool | None:
    """Do failing seeds fail again in a fresh process?"""
    replay = case.evidence.replay
    return replay.failures == replay.trials if replay and replay.trials else None


@signal()
def device(case: Case) -> bool | None:
    """Is every failure a GPU fault or a lack of memory that the inputs do not decide?"""
    kinds = set(case.evidence.kinds)
    if not kinds or not kinds <= set(DEVICE_KINDS):
        return False
    return Kind.GPU_ENVIRONMENT in kinds or _no(replays(case))


@signal("fma")
def fma(case: Case) -> bool | None:
    """Does turning FMA off remove at least half of the failures on fresh seeds, and these among them?"""
    return _is_cured_by(case, "fma") if case.evidence.native or case.evidence.on_gpu else False


@signal("tf32")
def tf32(case: Case) -> bool | None:
    """Does turning TF32 off do that?"""
    return _is_cured_by(case, "tf32") if case.evidence.on_gpu else False


@signal()
def raises(case: Case) -> bool | None:
    """Does it end in a NaN, an infinity, a crash, a hang or an error other than a failed check?"""
    fault, check = case.fault, case.check
    if fault is None:
        return any(kind in (Kind.NON_FINITE, *_FATAL) for kind in case.evidence.kinds)
    if check:
        return check.form == "non_finite" or (check.form == "opaque" and fault.kind is Kind.NON_FINITE)
    is_fatal = fault.kind in (Kind.NON_FINITE, *_FATAL)
    return is_fatal or (bool(fault.raised) and fault.kind is not Kind.SHAPE_MISMATCH)


@signal("perturb", "float64")
def rounding(case: Case) -> bool | None:
    """Does the error go in float64, or come out anew and average out when the inputs are perturbed?"""
    if not case.inputs or raises(case):
        return False if case.inputs else None
    answer = _most(one.is_rounding for one in case.inputs)
    # A check that cannot be read might fail by a hair or by a mile.
    return None if answer and not _is_seen(case) else answer


@signal("perturb")
def jump(case: Case) -> bool | None:
    """Is the failure all or nothing, such as an index, a shape, or a value on another branch?"""
    if not case.inputs or not case.inputs[0].check:
        return bool(case.inputs) or None

    def jumps(one: Input) -> bool:
        is_large = one.ulps > FEW_ULP or not one.is_fragile
        return one.sides_are_far_apart and one.is_all_or_nothing and is_large

    if not _most(map(jumps, case.inputs)):
        # Without a perturbation, a large error on rare inputs may be a jump as well as any other.
        untried = (
            one.sides_are_far_apart and not (one.study.perturbed or one.study.shifted) for one in case.inputs
        )
        is_out_of_reach = is_low(case.inputs[0].study.dtype) or case.evidence.command
        return None if _most(untried) and is_out_of_reach and separate(case) else False
    return _most(one.is_stuck for one in case.inputs) or separate(case)


@signal("perturb")
def fragile(case: Case) -> bool | None:
    """Does moving the inputs by a few ULP, or by a few thousand, change the outcome?"""
    answers = [one.yields_to_a_shift or one.is_fragile for one in case.inputs]
    if case.inputs and case.inputs[0].check:
        return _most(answers)
    return any(answers) or (None if None in answers else False)


@signal("inputs")
def tie(case: Case) -> bool | None:
    """Is a comparison's outcome decided by exactly equal operands on every failing input?"""
    studies = [one.study for one in case.inputs]
    if not studies or any(study.inputs is None for study in studies):
        return None
    return all(study.ties and not study.near_misses for study in studies) and not case.evidence.native


@signal()
def few_ulp(case: Case) -> bool | None:
    """Is the error at most 16 ULP of the data's scale, or 4 in low precision?"""
    if not case.inputs or not case.inputs[0].check:
        return False
    return statistics.median_high(one.ulps / one.few_ulp for one in case.inputs) <= 1


@signal()
def at_limit(case: Case) -> bool | None:
    """Is the check one-sided, with the true value on its limit?"""
    if not case.check or case.check.form != "one_sided" or case.check.is_a_score:
        return False
    # Where float64 shows room between the truth and the limit, that room is a tolerance.
    wide = [(one, one.study.widened.reading) for one in case.inputs if one.is_cured and one.study.widened]
    rooms = (abs((at.actual or 0) - (at.desired or 0)) > one.error / 8 for one, at in wide if at)
    return not _most(rooms)


@signal("cancellation")
def cancels(case: Case) -> bool | None:
    """Is the error far above the floor, and is one cancelling sum in the code enough to make it?"""
    if case.evidence.command:
        # No line of a command's code can be convicted, but a plain running sum can be cleared.
        far = [one for one in case.inputs if one.check and one.is_far_above_the_floor]
        return False if all(one.is_a_plain_sum for one in far) else None
    suspects = unstable_suspects(case)
    answers = [one.cancels for one in suspects]
    return None if None in answers else bool(answers) and all(answers)


@signal("accumulation")
def accumulates(case: Case) -> bool | None:
    """Does the code add 32 terms or more in half precision, and does that sum make most of the error?"""
    return _most(one.sums_narrowly for one in case.inputs) if case.inputs else False


@signal()
def split(case: Case) -> bool | None:
    """Is the result a sum of 3 to 31 parts that were each rounded to half precision?"""
    return _most(3 <= (one.study.terms or 0) < LONG_SUM and not one.reference_errs for one in case.inputs)


@signal()
def near_tie(case: Case) -> bool | None:
    """Does the check compare top-k or argmax indices, whose scores are a few ULP apart at most?"""
    return bool(case.inputs) and all(one.is_near_a_tie for one in case.inputs)


@signal("alignment")
def ragged(case: Case) -> bool | None:
    """Does the error go when the test's sizes are powers of two, and come back just past them?"""
    if not (case.fault and case.inputs and case.inputs[0].check and case.inputs[0].study.ragged_sizes):
        return False
    found = case.fault.alignment
    return min(found.written, found.ragged) > _ALIGNED * found.aligned if found else None


@signal("perturb")
def brittle(case: Case) -> bool | None:
    """In low precision, is it only ever the code's result that jumps, and never the reference's?"""
    return len(case.inputs) > 1 and all(one.jumps_alone for one in case.inputs)


@signal("inputs")
def confined(case: Case) -> bool | None:
    """Is the error in the same slice of the array on every failing input, with the rest right?"""
    if any(one.study.inputs is None for one in case.inputs):
        return None
    return is_confined(case.inputs)


@signal("float64")
def demoted(case: Case) -> bool | None:
    """Does the error come from a dtype in the code that is narrower than any that the test sees?"""

    def is_demoted(one: Input) -> bool | None:
        widened = one.study.widened
        if not (one.is_far_above_the_floor and one.wants_float64):
            return False
        if widened is None:
            return None
        return bool(one.is_cured and widened.demotion and EPSILON[widened.demotion[0]] > one.epsilon)

    return _most(map(is_demoted, case.inputs))


@signal("perturb", "float64", "inputs")
def singular(case: Case) -> bool | None:
    """Is an input matrix nearly singular in its dtype, so that rounding decides whether the code gives up?"""
    if case.fault and (case.fault.kind in _FATAL or case.fault.searched):
        return False
    if case.fault and case.fault.in_command:
        # A command's inputs are out of sight, so only its error can speak of a matrix.
        return None if re.search(r"(?i)singular|definite", case.fault.error) else False
    if not case.inputs or any(one.study.inputs is None for one in case.inputs):
        return None

    def is_singular(one: Input) -> bool:
        conditions = (
            value for name, value in (one.study.inputs or {}).items() if name.endswith(" condition")
        )
        return bool(one.is_cured or one.is_fragile) and max(conditions, default=0.0) >= one.epsilon**-0.5

    return all(map(is_singular, case.inputs))


@signal()
def refused(case: Case) -> bool | None:
    """Does the code reject some data that only a lifted pin gives it, by a `ValueError` or `LinAlgError`?"""
    # Other data of that kind may be just as invalid, and slip through to give a wrong result.
    evidence = case.evidence
    return evidence.passes_when_pinned and any(one.raised.endswith(_REFUSALS) for one in evidence.faults)


@signal("fill")
def unwritten(case: Case) -> bool | None:
    """Does the result follow the pattern that fresh memory is filled with?"""
    filled = case.evidence.filled
    return filled.reached > 0 if filled else None


@signal("sequence")
def carried(case: Case) -> bool | None:
    """Do the same seeds fail when the whole sequence is run again?"""
    return _shows(case.evidence.sequence)


@signal("race")
def race(case: Case) -> bool | None:
    """Do threads or kernels give one input results far apart, which neither rounding nor chance explains?"""
    if case.inputs and all(map(is_slight, case.inputs)):
        return False
    found = case.evidence.concurrency
    if found is None or not (case.fault and "race" in case.fault.tried):
        return None
    if not (found.threads or case.evidence.on_gpu):
        return False
    answer = _most(stands_out(one) for one in case.inputs if one.study.repeats)
    if answer is None and found.blocking and is_main_cause(found.blocking):
        answer = True
    # A clock that only times the code, or a random delay, does no harm once nothing overlaps.
    is_cured = any(is_main_cause(one) for one in (found.in_turn, found.blocking) if one)
    is_chance = found.source and (found.source[0] == "draws" or not is_cured)
    # The far end of a heavy tail stands out too.
    return None if answer and (is_chance or separate(case) is False) else answer


@signal()
def reordered(case: Case) -> bool | None:
    """Is every error of the size that adding the same numbers in another order makes?"""
    if not case.inputs:
        return None
    is_a_tail = separate(case) is False
    return all(fits_a_reordered_sum(one, is_a_tail) for one in case.inputs)


@signal("process")
def per_process(case: Case) -> bool | None:
    """Do all trials of one process agree, and those of another differ?"""
    return _shows(case.evidence.processes) if _all_agree(case) else False


@signal("order")
def polluted(case: Case) -> bool | None:
    """Do all trials agree alone, and does an earlier test turn the verdict?"""
    return _shows(case.evidence.order) if _all_agree(case) else False


@signal()
def separate(case: Case) -> bool | None:
    """Are the failures events of their own, beyond a gap or a cliff in the margins?"""
    check, spread = case.check, case.fault and case.fault.spread
    if not _is_seen(case):
        return None
    if case.stands_apart or not check or not check.is_measured:
        return True
    margins = list(case.fault.margins.values()) if case.fault else []
    # Most of any tail's failures are near its bound.
    if len(margins) > 2 and statistics.median_low(margins) > FAR_OUT:
        return True
    passes = spread.count.trials - spread.count.failures if spread else 0
    if not spread or passes < FEWEST_TRIALS / 2:
        return None
    if len(margins) >= _FEWEST_FOR_A_BAND and min(margins) - max(spread.closest, default=0.0) > _EMPTY_BAND:
        return True
    return spread.near_passes < min(max(spread.count.failures, 1), passes / 5) or _is_a_cliff(case)


@signal("step")
def kink(case: Case) -> bool | None:
    """Does a smaller step in a finite difference remove the error?"""
    if not case.fault or "step" not in case.fault.tried:
        return None
    return all(one.study.stepped and not one.study.stepped.failed for one in case.inputs)


@signal()
def has_truth(case: Case) -> bool | None:
    """Is the check meant to hold for these inputs, unlike a score that was tuned to a pinned seed?"""
    check, is_lifted = case.check, case.evidence.passes_when_pinned
    if check and (check.choices or (check.is_a_score and is_low(case.inputs[0].study.dtype))):
        return True
    if check and (check.form == "one_sided" or check.api == "between"):
        return not is_lifted or (check.form == "one_sided" and check.desired in (0, 1)) or _is_a_cliff(case)
    if check and check.is_measured and check.dtype:
        return True
    return not is_lifted and not (case.fault and case.fault.expects_a_constant)


@signal("samples")
def biased(case: Case) -> bool | None:
    """Does the mean error stay as more samples shrink the noise, or are p-values too small too often?"""
    return found.is_biased if (found := noise_of(case)) else None


@signal("samples")
def noise(case: Case) -> bool | None:
    """Is the value a random statistic, whose error shrinks with more samples or is centred on zero?"""
    return found.is_sampling if (found := noise_of(case)) else None


@signal()
def small(case: Case) -> bool | None:
    """Is the usual error under a tenth of the values?"""
    found = noise_of(case)
    if found is None:
        return None
    check, spread = case.inputs[0].check or found.check, case.inputs[0].spread or found.spread
    return check.form == "close" and spread.usual_error < 0.1 * (spread.scale or 1)


def relies_on_its_data(case: Case) -> bool:
    evidence = case.evidence
    others = evidence.unpinned or evidence.studied
    passes = evidence.passes_when_pinned or not evidence.written.failures
    return passes and others.failures >= RELIES_ON_ITS_DATA * others.trials > 0


def noise_of(case: Case) -> Noise | None:
    fault, check = case.fault, case.check
    is_enough = fault and fault.spread and fault.spread.count.trials >= FEWEST_TRIALS
    return Noise(fault, check, fault.spread) if fault and fault.spread and check and is_enough else None


def unstable_suspects(case: Case) -> list[Input]:
    """The two furthest above the floor."""
    far = [one for one in case.inputs if one.check and one.is_far_above_the_floor and not one.fault.searched]
    sized = [one for one in far if one.check and one.check.form == "close" and one.check.signed]
    # A result that has lost all of its digits may be clamped, and then follows no operand.
    kept = [one for one in sized if one.keeps_a_digit] or [one for one in sized if one.has_digits_to_lose]
    return sorted(kept, key=lambda one: -one.amplification)[:2]


def share_of(switched: Switched) -> float:
    """New failures count against it, since any change cures some seeds by luck."""
    return (
        max(0.0, 1 - switched.after.failures / switched.before.failures) if switched.before.failures else 0.0
    )


def is_main_cause(switched: Switched) -> bool:
    total = switched.before.failures + switched.after.failures
    chance = chance_of_at_least(switched.before.failures, total, 0.5)
    return bool(switched.flags) and share_of(switched) >= _MAIN_SHARE and chance <= _CHANCE


def _is_cured_by(case: Case, name: str) -> bool | None:
    switched = case.evidence.switches.get(name)
    if switched is None or not is_main_cause(switched):
        return None if switched is None or switched.obstacle else False
    if not case.inputs:
        # Nothing tells what the remaining failures are.
        return not switched.after.failures or None
    cured = [one.study.seed in switched.cured for one in case.inputs if not one.study.pinned]
    # Those that it leaves must at least be rounding.
    return all(cured) or rounding(case)


def _is_a_cliff(case: Case) -> bool:
    """Passes crowd against the bound, as against a law. A tail has as many just inside it as outside."""
    fault, spread = case.fault, case.fault and case.fault.spread
    if not fault or not spread or len(fault.margins) < _FEWEST_FOR_A_CLIFF:
        return False
    edge = 1 / max(statistics.median(fault.margins.values()), 1)
    # Whole numbers crowd wherever they are.
    inside = len({margin for margin in spread.closest if margin >= edge})
    outside = spread.count.trials * fault.count.failures / fault.count.trials
    # Twice a tail's share, and more where few failures leave the edge uncertain.
    steepest = 2 + 10 / math.sqrt(len(fault.margins))
    return inside >= max(steepest * outside, _FEWEST_FOR_A_CLIFF) and edge > 0.5


def _is_seen(case: Case) -> bool:
    """The harness could read what failed."""
    if case.check:
        return case.check.form != "opaque"
    return bool(case.fault and case.fault.raised)


def _all_agree(case: Case) -> bool:
    studied = case.evidence.studied
    return studied.failures in (0, studied.trials) and not case.evidence.child_failures


def _shows(repeated: Repeated | None) -> bool | None:
    return repeated.shows if repeated else None


def _most(answers: Iterable[bool | None]) -> bool | None:
    """The majority of the known answers, unless most are unknown. A draw is a no."""
    given = list(answers)
    known = [answer for answer in given if answer is not None]
    return 2 * sum(known) > len(known) if known and 2 * len(known) >= len(given) else None


def _no(answer: bool | None) -> bool | None:
    return None if answer is None else not answer
