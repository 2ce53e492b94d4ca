"""Made-up evidence, for the rule table."""

from analyzers.causes.evidence import Evidence, Fault, Filled, Reading, Study, Widened
from analyzers.causes.margins import centre_of, margin_of, spread_of
from analyzers.causes.rules import judge
from analyzers.investigations import Count
from tests.support.evidence import EPS, check

EVERY_EXPERIMENT = ["perturb", "float64", "cancellation", "accumulation", "inputs", "step", "samples", "race"]
SHIFT = 4096 * EPS


def tail(bound=1e-6, **fields):
    """A hundred passes that reach up to the bound, and three failures just past it."""
    return [check((-1) ** step * bound * (step + 0.5) / 100, bound=bound, **fields) for step in range(103)]


def gap(bound=1e-6, **fields):
    return [check(0.0, bound=bound, **fields)] * 100 + [check(0.5, bound=bound, **fields)] * 3


def reading(failing, share, moved=0.0):
    """The same element with this share of its error left, and both sides moved alike."""
    desired = failing.desired + moved
    return Reading(abs(share) > 0.9, desired + share * failing.residual, desired)


def study(failing, perturbed=1, shifted=None, wide=None, slope=0.0, seed=0, **fields):
    """`perturbed`, `shifted` and `wide` are the shares of the error that each experiment leaves."""
    known = {
        "perturbed": [reading(failing, perturbed)] * 3,
        "shifted": [reading(failing, perturbed if shifted is None else shifted, slope * SHIFT)] * 2,
        "shift": SHIFT,
        "widened": Widened(reading(failing, wide)) if wide is not None else Widened(None, altered=False),
        "jittered": [],
        "inputs": {},
        "draws": 1000,
    }
    return Study(seed, failing, failing.dtype or "float32", **known | fields)


def decision(cured_by_perturbations, in_float64=None, form="integers", seed=0, **fields):
    """A failure that is all or nothing. `in_float64` says whether it fails there too."""
    perturbed = [Reading(index >= cured_by_perturbations) for index in range(8)]
    widened = Widened(None if in_float64 is None else Reading(in_float64))
    failing = check(1.0, form=form, dtype=None) if form else None
    return Study(seed, failing, "float32", perturbed=perturbed, widened=widened, **{"inputs": {}} | fields)


def fault(*studies, sample=(), **fields):
    for seed, one in enumerate(studies):
        one.seed = one.seed or seed
    centre = centre_of(sample)
    margins = {one.seed: margin_of(one.check, centre) if one.check else 1.0 for one in studies}
    spread = spread_of(sample)
    known = {"spread": spread, "scalings": [], "tried": list(EVERY_EXPERIMENT), "reference": 1}
    count = spread.count if spread and spread.count.failures else Count(30, 1000)
    return Fault(count, margins, list(studies), **known | fields)


def evidence(*faults, **fields):
    known = {
        "written": Count(30, 1000),
        "studied": Count(30, 1000),
        "replay": Count(9, 9),
        "filled": Filled(3, 0),
    }
    tried = ["fill", "sequence", "process", "order", "fma", "tf32"]
    return Evidence(**known | {"faults": list(faults), "tried": tried} | fields)


def rules(*faults, **fields):
    """The name of the row that each case gets, the gravest first."""
    return [verdict.rule.name for verdict in judge(evidence(*faults, **fields))]
