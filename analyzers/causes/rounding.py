"""What perturbation and float64 say of a failing input: is its error rounding, and how large is it?"""

import itertools
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from analyzers.causes import low_precision
from analyzers.causes.evidence import Fault, Reading, Spread, Study
from analyzers.causes.formats import is_low, is_quantised
from analyzers.causes.observations import Check, Line
from analyzers.failures.error_size import EPSILON

# An error of this many roundings, of the data's scale or of the inputs, is what any stable algorithm makes.
FEW_ULP = 16
# In half precision that is up to an eighth of the data, so fewer are a few.
_FEW_LOW_ULP = 4
# An alteration matters where it changes the error by this part of it.
_PART = 0.25
# Repeated additions of one step can err alike, so an unmoved error gets an ULP for each, up to this many.
_MOST_STEPS = 1000
# The `cancellation` experiment moves an operand by this many ULP.
JITTER = 32
LONG_SUM = 32
# Errors of one kind leave no gap this wide between them. A few ULP are 2 or 3 times apart.
_GAP = 4
# In bounds. Most of any tail's failures are nearer.
FAR_OUT = 30


@dataclass(frozen=True)
class Input:
    study: Study
    fault: Fault

    @property
    def check(self) -> Check | None:
        return self.study.floats

    @property
    def is_a_score(self) -> bool:
        return self.study.check is not None and self.study.check.is_a_score

    @property
    def spread(self) -> Spread | None:
        return self.fault.spread_beneath if self.is_a_score else self.fault.spread

    @property
    def is_usual(self) -> bool:
        """Passing inputs have an error of about this size too."""
        return self.spread is not None and 10 * self.spread.usual_error > self.error

    @property
    def epsilon(self) -> float:
        return EPSILON[self.study.dtype]

    @property
    def few_ulp(self) -> int:
        return _FEW_LOW_ULP if is_low(self.study.dtype) else FEW_ULP

    @property
    def error(self) -> float:
        return self.check.error if self.check else 0.0

    @cached_property
    def scale(self) -> float:
        """The size of the data. A test that shows only a residual is taken to work near 1."""
        check, spread = self.check, self.spread
        sizes = (check.scale, check.origin_scale, spread.scale if spread else 0.0) if check else (0.0,)
        return max(sizes) or 1.0

    @property
    def ulps(self) -> float:
        """The largest error in ULP of the data's scale, so that an element near zero does not inflate it."""
        largest = self.check.largest_error if self.check and self.check.form == "close" else self.error
        return largest / self.scale / self.epsilon

    @cached_property
    def floor(self) -> float:
        """What rounding the inputs and the result once costs at the failing element."""
        if self.check is None:
            return 0.0
        moves = [
            statistics.median_high(moves)
            for readings in (self.study.shifted, self.study.shifted_arguments)
            if (moves := [max(self._moves(one)) for one in _measured(readings)])
        ]
        # Any shift also draws the error anew, which is no slope.
        slope = max(max(moves, default=0.0) - 2 * self.error, 0.0) / self.study.shift
        value = max(abs(self.check.actual), abs(self.check.desired))
        # A grid of integers is as coarse near zero as anywhere.
        value = self.scale if self.study.dtype.startswith("int") else value
        if self.fault.in_command and not (moves and self.check.signed):
            # The slope is unknown, so the data's scale stands in, where the error is known to be small.
            value = max(value, self.scale) if self.is_cured or self.study.dtype == "float64" else value
        return self.epsilon * (slope + value) or math.ulp(0.0)

    @property
    def distances(self) -> tuple[float, float] | None:
        """Of the check's two values from the truth, where float64 gave one."""
        check, widened = self.check, self.study.widened
        wide = widened and widened.reading
        if not (check and widened and wide) or wide.actual is None or wide.desired is None:
            return None
        if self.fault.in_command and not check.signed:
            # An error that the test has worked out hides which side made it.
            return None
        if check.form == "one_sided":
            return (abs(check.actual - wide.actual), 0.0) if self.is_cured else None
        sides, before, reference = (
            (wide.actual, wide.desired),
            (check.actual, check.desired),
            self.fault.reference,
        )
        if self._is_gone(wide):
            truth = sides[reference != 0]
        elif self.is_cured:
            # The test rounds its reference, and the code has no rounding left.
            truth = sides[reference == 0]
        elif self.is_cured is None and is_low(self.study.dtype):
            # A kernel stayed narrow, so the truth is the side that float64 changed.
            changed = [index for index in (0, 1) if sides[index] != before[index]]
            if (
                reference := changed[0] if reference is None and len(changed) == 1 else reference
            ) not in changed:
                return None
            truth = sides[reference == 1]
        else:
            return None
        return abs(check.actual - truth), abs(check.desired - truth)

    @property
    def amplification(self) -> float:
        """The error of the code under test, in floors."""
        distances, reference = self.distances, self.fault.reference
        own = self.error if distances is None or reference is None else distances[1 - reference]
        if (exact := self.study.exact_reference) and exact.actual is not None:
            own = min(own, abs(exact.residual))
        return min(own / self.floor, 1e300) if self.check else 0.0

    @property
    def is_far_above_the_floor(self) -> bool:
        """It has lost a quarter of its digits more than its inputs explain."""
        return self.amplification > self._many_floors

    @property
    def sides_are_far_apart(self) -> bool:
        """The same of the whole error, whichever side made it."""
        return self.check is not None and self.error / self.floor > self._many_floors

    @property
    def _many_floors(self) -> float:
        return float(max(FEW_ULP, self.epsilon**-_PART))

    @property
    def keeps_a_digit(self) -> bool:
        return self.check is not None and abs(self.check.desired) > 10 * self.error

    @property
    def has_digits_to_lose(self) -> bool:
        """The expected value is no rounded zero, since the inputs fix half of its digits."""
        if self.check is None:
            return False
        expected = self.check.actual if self.fault.reference == 0 else self.check.desired
        return abs(expected) > self.floor / math.sqrt(self.epsilon)

    @cached_property
    def is_cured(self) -> bool | None:
        """Does float64 remove the error?"""
        widened = self.study.widened
        if widened is None or not widened.altered or widened.reading is None:
            return None
        if self._is_gone(widened.reading):
            return True
        if self.check and widened.unrounded and self._is_gone(widened.unrounded) and self.is_usual:
            return True
        return None if widened.leak or low_precision.hides_rounding(widened) else False

    @property
    def is_fragile(self) -> bool | None:
        """Does moving the inputs by a few ULP change the outcome?"""
        if self.check:
            changes = self._changes(self.study.perturbed)
            return max(changes) >= _PART if changes else None
        return not all(one.failed for one in self.study.perturbed) if self.study.perturbed else None

    @property
    def yields_to_a_shift(self) -> bool:
        """A decision late in a long computation may need a larger push than a perturbation."""
        return any(map(self._is_gone, self.study.shifted))

    @property
    def is_all_or_nothing(self) -> bool:
        """Each perturbation or shift leaves the error as it is, or removes it."""
        shares = [
            abs(one.residual) / self.error
            for one in _measured([*self.study.perturbed, *self.study.shifted])
            if self.error
        ]
        return bool(shares) and all(share < 0.02 or 0.8 < share < 1.2 for share in shares)

    @property
    def jumps_alone(self) -> bool:
        """Perturbs carry both sides across a real threshold. Where the code alone has one, it made it."""
        readings = _measured([*self.study.perturbed, *self.study.shifted])
        if not (self.check and is_low(self.study.dtype) and readings):
            return False
        jumps = [max(side) > self.error / 2 for side in zip(*map(self._moves, readings), strict=True)]
        return not jumps[self.fault.reference != 0]

    @property
    def is_stuck(self) -> bool:
        """More than any sum of roundings makes, and not even a large shift changes it."""
        changes = self._changes(self.study.shifted)
        return self.ulps > 10 * _MOST_STEPS and bool(changes) and max(changes) < _PART

    @property
    def is_rounding(self) -> bool | None:
        study, check = self.study, self.check
        if check is None:
            return self._is_rounded_decision()
        is_tiny = self.error <= 4 * self.epsilon * max(abs(check.actual), abs(check.desired))
        if self.fault.searched:
            return is_tiny or None
        if "perturb" not in self.fault.tried or (self.wants_float64 and "float64" not in self.fault.tried):
            return None
        if is_low(study.dtype) and self.is_cured is None:
            if low_precision.is_out_of_scale(self.spread, study.dtype):
                return False
            perturbed = [*study.perturbed, *study.shifted]
            return low_precision.averages_out(perturbed, self.error, self.floor, study.dtype)
        # In half precision, a bias as small as the rounding is still a percent or so.
        unrounded = study.widened.unrounded if study.widened and self.is_cured is False else None
        if unrounded and unrounded.actual is not None and self._left_in(unrounded) > 1 / 3:
            return False
        if self.is_cured is None and self._errs_alone:
            return False
        if self.is_cured or is_tiny or self._is_redrawn(study.perturbed):
            return True
        if self.is_cured is False and study.dtype != "float64":
            # The test's own casts still round, which alone can leave a floor or two.
            return self.error <= 2 * self.floor
        if self.fault.in_command and self._is_an_outlier:
            return False if self.sides_are_far_apart else None
        if self._is_redrawn(study.shifted):
            return True
        if self.error <= FEW_ULP * self.floor and (not study.perturbed or self.is_fragile):
            return True
        steps = min(max(check.size, study.draws, FEW_ULP), _MOST_STEPS)
        if study.dtype == "float64" and self.error > self.epsilon**_PART * self.scale:
            return False
        is_large = self.ulps > steps and self.error > FEW_ULP * self.epsilon * self.scale
        return False if study.perturbed and is_large else None

    @property
    def _is_an_outlier(self) -> bool:
        """Its error is far past the bound, or past a gap above the other failures'. A tail has neither."""
        margins, own = sorted(self.fault.margins.values()), self.fault.margins.get(self.study.seed, 0.0)
        if self.check is None or self.check.margin is None:
            return False
        is_past_a_gap = any(own >= above > _GAP * below for below, above in itertools.pairwise(margins))
        is_far = len(margins) > 2 and margins[0] > FAR_OUT and self.ulps > FEW_ULP
        return is_far or is_past_a_gap

    @property
    def _errs_alone(self) -> bool:
        """Against an exact reference the code is right to the last bit on other inputs, and far off here."""

        def ulps(study: Study) -> float:
            left = study.exact_reference.residual if study.exact_reference else math.nan
            return abs(left) / Input(study, self.fault).scale / self.epsilon

        if self.study.exact_reference is None or ulps(self.study) <= 2 * _GAP:
            return False
        nearer = [size for size in map(ulps, self.fault.studies) if size <= 2 * _GAP]
        return len(nearer) > 2 and max(nearer) <= 2

    @property
    def is_a_plain_sum(self) -> bool:
        """With running sums in double, the error is no longer far above the floor."""
        wider = _measured([self.study.accumulated] if self.study.accumulated else [])
        return bool(wider) and abs(wider[0].residual) <= FEW_ULP * self.floor

    @property
    def wants_float64(self) -> bool:
        """A float64 test may hide a narrow step, if its error is of that size."""
        if self.study.dtype != "float64":
            return True
        return (
            bool(self.check) and not self._is_redrawn(self.study.perturbed) and self.error < 1e-3 * self.scale
        )

    @property
    def unstable_line(self) -> Line | None:
        """The sum whose own rounding is enough to make the whole error.

        The result must follow its operand both ways: a sum that only feeds a decision is a threshold.
        One way may end in a NaN or an error, as where a root is taken of the sum.
        """
        found = []
        for line, up, down in self.study.jittered or ():
            if self.check and (readings := _measured([up, down])):
                moves = sorted(one.residual - self.check.residual for one in readings)
                sizes = [-moves[0], moves[1]] if len(moves) == 2 else [abs(moves[0])]
                if min(sizes) >= max(JITTER / 8 * self.error, max(sizes) / 3):
                    found.append((sum(sizes), line))
        return max(found)[1] if found else None

    @property
    def cancels(self) -> bool | None:
        if self.unstable_line:
            return True
        tries = self.study.jittered
        return False if tries is not None and all(_measured([up, down]) for _, up, down in tries) else None

    @property
    def sums_narrowly(self) -> bool | None:
        """Does a long sum in half precision make most of the error? A few partial sums do not count."""
        study = self.study
        if not self.check or not is_low(study.dtype) or is_quantised(study.dtype) or self.fault.searched:
            return False
        if study.terms is None:
            return None
        if self.reference_errs:
            return False
        if self.may_hide_a_sum:
            found = self.fault.shortening
            # The error goes as the length or its root. One that all but vanishes is no sum's.
            return 2 * found.shortened < found.written < 16 * found.shortened if found else None
        if study.terms < LONG_SUM:
            return False
        wider = _measured([study.accumulated] if study.accumulated else [])
        return self._left_in(wider[0]) < 1 / 2 if wider else None

    @property
    def may_hide_a_sum(self) -> bool:
        """Compiled code, whose sums no experiment reaches, errs as much as a long one in half precision."""
        study = self.study
        is_hidden = study.widened and study.widened.is_compiled and not self.is_cured
        if not (self.check and is_hidden) or (study.terms or 0) >= LONG_SUM:
            return False
        terms = low_precision.terms_that_make(self.check, self.spread, study.dtype)
        return terms >= LONG_SUM and self.error > self.floor

    def terms_behind(self, widened: Reading) -> int:
        """How many terms a sum has, going by the error that went once it was kept in float32."""
        assert self.check
        if widened.actual is None or self._left_in(widened) > 0.9:
            return 0
        return low_precision.terms_that_make(self.check, self.spread, self.study.dtype, widened.rms_error)

    @property
    def reference_errs(self) -> bool:
        """Most of the error is the reference's. In half precision the code's last rounding is much of it."""
        distances, reference = self.distances, self.fault.reference
        if distances is None or reference is None:
            return self.study.exact_reference is not None and self._is_gone(self.study.exact_reference)
        return distances[reference] > (1.5 if is_low(self.study.dtype) else 3) * distances[1 - reference]

    @property
    def gap(self) -> float | None:
        """For a check of indices: how many ULP apart the scores that they choose are."""
        choices = self.study.check and self.study.check.choices
        return choices.largest_error / (choices.scale or 1.0) / self.epsilon if choices else None

    @property
    def is_near_a_tie(self) -> bool:
        return self.gap is not None and self.gap <= self.few_ulp

    def _is_rounded_decision(self) -> bool | None:
        """For a failure that is all or nothing: a count, an index, a shape or an error."""
        study = self.study
        if self.wants_float64 and "float64" not in self.fault.tried:
            return None
        if self.gap is not None and is_low(study.dtype) and not self.is_cured:
            # Half precision makes ties of its own, and the same data has them in float64 too.
            return self.is_near_a_tie if self.is_cured is None else self.gap <= 1
        if self.is_cured is not None or is_low(study.dtype):
            # In half precision inputs move by a percent, which also ends a bug that needs a rare input.
            return self.is_cured
        if self.is_fragile is False and study.dtype == "float64":
            return not all(one.failed for one in study.shifted)
        return (
            None
            if self.is_fragile is False and not all(one.failed for one in study.shifted)
            else self.is_fragile
        )

    def _is_gone(self, reading: Reading) -> bool:
        if self.check is None or self.check.form == "one_sided" or reading.actual is None:
            return not reading.failed
        return self._left_in(reading) <= _PART

    def _left_in(self, reading: Reading) -> float:
        """The share of the error that is still there. A score sums up all elements."""
        assert self.check
        left, whole = abs(reading.residual), self.error
        if self.is_a_score:
            left, whole = reading.rms_error, self.check.rms_error
        return left / whole if whole else math.inf if left else 0.0

    def _is_redrawn(self, readings: Sequence[Reading]) -> bool:
        """Rounding comes out anew when the inputs move; any other error stays put."""
        changes = self._changes(readings)
        if not changes or statistics.median_high(changes) < _PART:
            return False
        # A chaotic computation draws its whole result anew, and that is noise of another kind.
        is_small = self.error <= self.epsilon**_PART * self.scale
        return is_small or (self.is_all_or_nothing and readings is self.study.perturbed)

    def _changes(self, readings: Sequence[Reading]) -> list[float]:
        """How much of the error each alteration changed. One that made it far larger broke the test."""
        check, spread = self.check, self.spread
        if check is None or not self.error:
            return []
        excess = self.error
        if not check.signed and spread and spread.usual_error < 0.95 * excess:
            # A norm of many errors keeps its usual size however often they are drawn.
            excess -= spread.usual_error
        sane = [
            one
            for one in _measured(readings)
            if abs(one.residual) <= 10 * self.error or check.form == "one_sided"
        ]
        return [abs(one.residual - check.residual) / excess for one in sane]

    def _moves(self, reading: Reading) -> tuple[float, float]:
        assert self.check and reading.actual is not None and reading.desired is not None
        return abs(reading.actual - self.check.actual), abs(reading.desired - self.check.desired)


def _measured(readings: Sequence[Reading]) -> list[Reading]:
    return [one for one in readings if one.actual is not None]
