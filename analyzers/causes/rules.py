"""The rule table. No verdict is made anywhere else."""

from dataclasses import dataclass

from analyzers.causes.cases import Case, cases_of
from analyzers.causes.evidence import Evidence, ExperimentName
from analyzers.causes.signals import SIGNALS
from analyzers.investigations import Cause


@dataclass(frozen=True)
class Rule:
    name: str
    cause: Cause
    # The signals that it needs, with `!` before those that must be no. Unknown satisfies neither.
    needs: str
    flaky: bool = False


# The first row whose needs are met gives the verdict.
RULES = (
    Rule("device", Cause.DEVICE, "device"),
    Rule("unwritten", Cause.BUG, "!replays unwritten"),
    Rule("unwritten", Cause.BUG, "replays separate unwritten"),
    Rule("fma", Cause.FMA, "replays !raises fma", flaky=True),
    Rule("tf32", Cause.TF32, "replays !raises tf32", flaky=True),
    Rule("demotion", Cause.BUG, "replays rounding demoted"),
    Rule("cancellation", Cause.BUG, "replays rounding cancels"),
    Rule("accumulation", Cause.BUG, "replays accumulates"),
    Rule("near_tie", Cause.THRESHOLD, "replays rounding near_tie !unwritten", flaky=True),
    Rule("range", Cause.BUG, "replays rounding jump !fragile"),
    Rule("tie", Cause.BUG, "replays rounding jump tie"),
    Rule("brittle", Cause.BUG, "replays rounding jump brittle"),
    Rule("flip", Cause.THRESHOLD, "replays rounding jump fragile !tie !cancels !unwritten", flaky=True),
    Rule(
        "limit", Cause.THRESHOLD, "replays rounding !jump !demoted !cancels !accumulates at_limit", flaky=True
    ),
    Rule("split", Cause.PRECISION, "replays rounding !jump !demoted !cancels !accumulates split", flaky=True),
    Rule(
        "tolerance",
        Cause.TOLERANCE,
        "replays rounding !jump !demoted !cancels !accumulates few_ulp",
        flaky=True,
    ),
    Rule("precision", Cause.PRECISION, "replays rounding !jump !demoted !cancels !accumulates", flaky=True),
    Rule("singular", Cause.PRECISION, "replays raises singular", flaky=True),
    Rule("kink", Cause.THRESHOLD, "replays !raises !always separate kink", flaky=True),
    Rule("carried", Cause.ORDER, "!replays carried"),
    Rule("race", Cause.BUG, "!replays !carried !unwritten race"),
    Rule("reordered", Cause.NONDETERMINISM, "!replays !unwritten !race reordered", flaky=True),
    Rule("unrepeatable", Cause.NONDETERMINISM, "!replays"),
    Rule("per_process", Cause.NONDETERMINISM, "per_process"),
    Rule("polluted", Cause.ORDER, "!fails polluted", flaky=True),
    Rule("dependent", Cause.ORDER, "always polluted"),
    Rule("stable", Cause.STABLE, "!fails"),
    Rule("broken", Cause.BROKEN, "replays always"),
    Rule("error", Cause.BUG, "replays raises !singular !refused"),
    Rule("wrong", Cause.BUG, "replays !raises !rounding separate !kink has_truth !refused"),
    Rule("bias", Cause.BUG, "replays !rounding !separate biased"),
    Rule("sampling", Cause.SAMPLING, "replays !rounding !separate noise !biased", flaky=True),
    Rule("confined", Cause.BUG, "replays !rounding confined !noise"),
    Rule("ragged", Cause.BUG, "replays !rounding ragged !noise"),
    Rule("approximation", Cause.APPROXIMATION, "replays !rounding !separate !noise small"),
)
UNDECIDED = Rule("undecided", Cause.INCONCLUSIVE, "")
_MENDABLE = ("tolerance", "split", "precision", "limit", "near_tie", "sampling", "reordered")
# Any other cause is less grave than these.
_GRAVITY = (Cause.BUG, Cause.BROKEN, Cause.INCONCLUSIVE, Cause.APPROXIMATION)


@dataclass(frozen=True)
class Verdict:
    case: Case
    rule: Rule
    # The experiment that could still change it.
    wanted: ExperimentName | None = None

    @property
    def takes_a_patch(self) -> bool:
        check = self.case.check
        if self.rule.name == "flip":
            # A share of mismatches allows for flips, and only needs more room.
            return check is not None and check.is_a_score
        return self.rule.name in _MENDABLE

    def says(self, signal: str) -> bool | None:
        return SIGNALS[signal].answer(self.case)


def judge(evidence: Evidence) -> list[Verdict]:
    """One verdict for each case, the gravest first, and then the most frequent."""

    def rank(verdict: Verdict) -> tuple[int, bool, float]:
        cause, count = verdict.rule.cause, verdict.case.count
        gravity = _GRAVITY.index(cause) if cause in _GRAVITY else len(_GRAVITY)
        return gravity, verdict.rule.flaky, -count.failures / max(count.trials, 1)

    return sorted(map(_judge, cases_of(evidence)), key=rank)


def _judge(case: Case) -> Verdict:
    tried = {*case.evidence.tried, *(case.fault.tried if case.fault else ())}
    for rule in RULES:
        for need in rule.needs.split():
            signal = SIGNALS[need.lstrip("!")]
            answer = signal.answer(case)
            if answer is None and (wanted := next((e for e in signal.experiments if e not in tried), None)):
                return Verdict(case, UNDECIDED, wanted)
            if answer is None or answer == need.startswith("!"):
                break
        else:
            return Verdict(case, rule)
    return Verdict(case, UNDECIDED)
