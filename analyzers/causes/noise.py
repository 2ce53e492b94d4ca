"""Is an error sampling noise? Noise is centred on the truth, and shrinks as the root of the sample count."""

import math
from dataclasses import dataclass

from analyzers import rates
from analyzers.causes.evidence import Fault, Moments, Scaling, Spread
from analyzers.causes.formats import is_low
from analyzers.causes.observations import Check

FEWEST_TRIALS = 20
# In standard errors. Up to 25 elements are looked at, and their errors may be skewed.
_SIGNIFICANT = 4.5
# In standard deviations. Sound estimators, such as a sample's standard deviation, have less bias than this.
_NOTABLE_BIAS = 0.25
# In standard errors: a one-sided 95% bound.
_RULED_OUT = 1.645
# The error of a statistic goes as the count to the power of -0.5. A dropped or miscounted element goes as -1.
_POWERS = (0.35, 0.75)
_TRIALS_FOR_A_POWER = 150
# Noise this small beside the values would take a billion samples.
_FINEST = 3e-5
# Without the sample-count experiment, only an error this large passes for noise and not for a stopping rule.
_COARSE = 1e-3
# Two sides that share all but this part of their scatter are computed from the same samples.
_OWN_SCATTER = 0.05
_CLOSE = 0.01


@dataclass(frozen=True)
class Noise:
    fault: Fault
    check: Check
    spread: Spread

    @property
    def size(self) -> float:
        """The usual error beside the values."""
        return self.spread.mean_error / (self.spread.scale or 1.0)

    @property
    def is_p_value(self) -> bool:
        check, spread = self.check, self.spread
        is_level = check.form == "one_sided" and not check.upper and 0 < (check.limit or 0) <= 0.1
        return is_level and 0 <= spread.lowest <= spread.highest <= 1 and spread.highest > 0.5

    @property
    def scaling(self) -> Scaling | None:
        """The count that matters to the error."""
        return next((one for one in self.fault.scalings or () if self.matters(one)), None)

    def matters(self, scaling: Scaling) -> bool:
        return self.power(scaling) > 0.2 or (
            self._lasting_bias(scaling) is not None and self.power(scaling) > -0.05
        )

    def shrinkage(self, scaling: Scaling) -> float:
        if scaling.spread is None or not (self.spread.mean_error and scaling.spread.mean_error):
            return 1.0
        return self.spread.mean_error / scaling.spread.mean_error * self._growth(scaling)

    def power(self, scaling: Scaling) -> float:
        return math.log(self.shrinkage(scaling)) / math.log(scaling.factor)

    @property
    def bias(self) -> Moments | None:
        """An element's mean error that more samples leave."""
        return self._lasting_bias(self.scaling) if self.scaling else None

    @property
    def is_biased(self) -> bool | None:
        if self.is_p_value:
            return not self._rejects_at_its_level
        if not self.spread.residuals or self.size < _FINEST or self._checks_a_kernel:
            return False
        if not self._is_settled:
            return None
        if self.check.api == "between":
            # The middle of `low < x < high` need not be the true value.
            return None if abs(self.spread.residuals[-1].mean) > self.check.atol / 2 else False
        if self.scaling:
            return self.bias is not None
        return None if any(_stands_out(one, 2 * _NOTABLE_BIAS) for one in self.spread.residuals) else False

    @property
    def is_sampling(self) -> bool | None:
        check, spread = self.check, self.spread
        if self.is_p_value:
            return True
        if self.size < _FINEST or self._checks_a_kernel:
            return False
        if not self._is_settled:
            return None
        shares_samples = spread.mean_error < _OWN_SCATTER * spread.scatter
        if self.fault.in_command:
            # No sample count is raised, so only an estimate that is centred on a constant passes for noise.
            is_centred = spread.residuals and all(map(_is_centred, spread.residuals))
            if shares_samples or self.size < _COARSE:
                return False
            return (
                True
                if is_centred and not spread.scatter and spread.count.trials >= _TRIALS_FOR_A_POWER
                else None
            )
        if (scaling := self.scaling) and scaling.spread:
            # Expected values that are drawn, and not estimated, scatter as much at any count.
            shares_samples &= scaling.spread.scatter < spread.scatter / scaling.factor**0.2
            is_steep = self.power(scaling) > _POWERS[1] and bool(spread.residuals and spread.scatter)
            if shares_samples or is_steep or self.power(scaling) >= _POWERS[0]:
                return not (shares_samples or is_steep)
            # Without a sign, a bias shows only as an error that shrinks too slowly.
            if (
                check.form == "close"
                and not spread.residuals
                and scaling.spread.count.trials >= _TRIALS_FOR_A_POWER
            ):
                return None
        # With about as many results as random inputs, no result is an average over many.
        is_elementwise = 0 < max(study.draws for study in self.fault.studies) <= 4 * check.size
        if check.form == "one_sided":
            return 2 * spread.count.failures < spread.count.trials and not is_elementwise
        # Code that draws most of the numbers itself is an estimator, whatever its inputs are.
        shares_samples &= not any(2 * study.draws_in_code > study.draws for study in self.fault.studies)
        if self.size < _COARSE or shares_samples or (is_elementwise and (spread.scatter or check.size == 1)):
            return False
        return (
            not any(_stands_out(one, 2 * _NOTABLE_BIAS) for one in spread.residuals) or check.api == "between"
        )

    @property
    def _checks_a_kernel(self) -> bool:
        """Both sides are computed from the test's own inputs, in low precision or to within a percent."""
        studies, beneath = self.fault.studies, self.fault.spread_beneath
        if any(study.draws_in_code for study in studies):
            return False
        is_narrow = any(is_low(study.dtype) for study in studies)
        if self.check.is_a_score and beneath:
            errors = [
                one.rms_error / one.rms_scale
                for study in studies
                if study.check and (one := study.check.beneath)
            ]
            return beneath.scatter > 0 and (is_narrow or max(errors) < _CLOSE)
        return is_narrow and self.check.form == "close" and self.spread.scatter > 0

    @property
    def _is_settled(self) -> bool:
        """The sample-count experiment ran to its end."""
        scalings = self.fault.scalings
        return scalings is not None and (self.scaling is not None or all(one.spread for one in scalings))

    @property
    def _rejects_at_its_level(self) -> bool:
        """Where the null hypothesis holds, p-values are uniform, or larger."""
        count = self.fault.count
        is_usual = self.spread.mean >= 0.45 - _SIGNIFICANT / math.sqrt(12 * self.spread.count.trials)
        repeats = 1 + max(study.check.occurrence for study in self.fault.studies if study.check)
        level = (self.check.limit or 0.0) * repeats * self.check.size
        return rates.interval(count.failures, count.trials)[0] <= 1.5 * level and (
            is_usual or level > (self.check.limit or 0)
        )

    def _growth(self, scaling: Scaling) -> float:
        """Counts and sums grow with the sample, so their errors are taken as shares."""
        grew = scaling.spread and scaling.spread.scale > self.spread.scale * scaling.factor / 2 > 0
        return scaling.factor if grew else 1.0

    def _lasting_bias(self, scaling: Scaling) -> Moments | None:
        """A real bias stays as the noise shrinks. An estimator's own bias shrinks faster than the noise."""
        after = scaling.spread.residuals if scaling.spread else ()
        pairs = zip(self.spread.residuals, after, strict=False)
        # The first is the error as a share of the values, and is named only if no element is.
        for index, (old, new) in reversed(list(enumerate(pairs))):
            mean = abs(new.mean) / (self._growth(scaling) if index else 1.0)
            stays = (
                _stands_out(new, 0) and abs(new.mean) * old.deviation > 1.5 * abs(old.mean) * new.deviation
            )
            if stays and mean > max(_NOTABLE_BIAS * old.deviation, abs(old.mean) / 2):
                return new
        return None


def _stands_out(moments: Moments, deviations: float) -> bool:
    least = max(deviations, _SIGNIFICANT / math.sqrt(moments.count))
    return abs(moments.mean) > least * moments.deviation


def _is_centred(moments: Moments) -> bool:
    """A notable bias has to be ruled out, since too few trials show none either."""
    most = abs(moments.mean) + _RULED_OUT * moments.deviation / math.sqrt(moments.count)
    return most <= _NOTABLE_BIAS * moments.deviation and not _stands_out(moments, 0)
