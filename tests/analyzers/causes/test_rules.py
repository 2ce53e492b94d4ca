from dataclasses import replace

import pytest

from analyzers.causes.evidence import Filled, Reading, Repeated, Switched, Widened
from analyzers.causes.rules import RULES, judge
from analyzers.causes.signals import SIGNALS
from analyzers.failures.model import Kind
from analyzers.investigations import Count
from tests.support.causes import decision, evidence, fault, gap, reading, rules, study, tail
from tests.support.evidence import EPS, check

LINE = ("ops.py", 7)
ALWAYS = {"written": Count(30, 30), "studied": Count(30, 30)}


def rounding(ulps, **fields):
    return study(check(ulps * EPS, bound=EPS), **{"perturbed": 0.1, "wide": 0} | fields)


def jittered(ulps, up, down, **fields):
    failing = check(ulps * EPS, bound=EPS)
    return rounding(ulps, jittered=[(LINE, reading(failing, up), reading(failing, down))], **fields)


def test_every_signal_is_used_and_every_row_names_known_ones():
    assert {need.lstrip("!") for rule in RULES for need in rule.needs.split()} == set(SIGNALS)


@pytest.mark.parametrize(
    ("ulps", "rule"), [(3, "tolerance"), (16, "tolerance"), (17, "precision"), (9000, "precision")]
)
def test_rounding_is_told_apart_by_its_size_and_never_convicted_by_it(ulps, rule):
    assert rules(fault(rounding(ulps), sample=tail())) == [rule]


def test_a_float64_error_is_rounding_if_a_perturb_draws_it_anew():
    failing = check(1e-12, bound=5e-13, dtype="float64")
    assert rules(fault(study(failing, perturbed=-0.3), sample=tail(5e-13))) == ["precision"]
    assert rules(fault(study(failing, perturbed=1), sample=tail(5e-13))) == ["approximation"]


def test_the_rounding_of_a_long_sum_outlasts_a_perturb_but_not_a_shift():
    failing = check(1e-12, bound=5e-13, dtype="float64")
    assert rules(fault(study(failing, perturbed=1, shifted=0.2), sample=tail(5e-13))) == ["precision"]


def test_a_result_that_any_perturb_changes_wholly_is_not_rounding():
    chaotic = study(check(0.2, bound=0.19, dtype="float64"), perturbed=0.3)
    assert rules(fault(chaotic, sample=tail(0.19))) == ["sampling"]


def test_a_small_error_that_stays_in_float64_is_an_approximation_and_not_flaky():
    [verdict] = judge(evidence(fault(study(check(1e-5, bound=9e-6), wide=1), sample=tail(9e-6))))
    assert (verdict.rule.cause, verdict.rule.flaky) == ("approximation", False)


def test_float64_proves_nothing_where_part_of_the_work_stayed_narrow():
    failing = check(50 * EPS, bound=40 * EPS)
    leaky = Widened(reading(failing, 1), leak=("sgemm", *LINE))
    assert rules(fault(study(failing, widened=leaky), sample=tail(40 * EPS))) == ["undecided"]


@pytest.mark.parametrize(
    ("up", "down", "slope", "rule"),
    [
        (11, -9, 0, "cancellation"),
        # It only feeds a stopping rule; it does not matter; the problem is as sensitive as that sum.
        (11, 11, 0, "precision"),
        (1.5, 0.5, 0, "precision"),
        (11, -9, 500, "precision"),
    ],
)
def test_a_formula_is_unstable_only_where_one_named_sum_makes_the_error(up, down, slope, rule):
    assert rules(fault(jittered(1000, up, down, slope=slope), sample=tail())) == [rule]


def test_a_sum_whose_effect_could_not_be_read_is_not_cleared():
    one = rounding(1000, jittered=[(LINE, Reading(True), Reading(True))])
    assert rules(fault(one, sample=tail())) == ["undecided"]


def test_an_unstable_reference_is_the_tests_fault():
    one = jittered(1000, 11, -9)
    one.widened = Widened(Reading(False, one.check.actual, one.check.actual))
    assert rules(fault(one, sample=tail())) == ["precision"]


def test_a_dtype_that_the_test_never_sees_is_a_bug():
    failing = check(3e-8, bound=2e-8, dtype="float64")
    demoted = Widened(reading(failing, 0), demotion=("float32", *LINE))
    assert rules(fault(study(failing, widened=demoted), sample=tail(2e-8))) == ["demotion"]


@pytest.mark.parametrize("sample", [gap(), tail()])
def test_a_large_error_that_only_float64_moves_is_an_overflow_or_a_guard(sample):
    assert rules(fault(study(check(0.3), wide=0), sample=sample)) == ["range"]


def test_one_large_error_among_rounding_failures_is_a_fault_of_its_own_and_leads():
    mixed = fault(rounding(3), rounding(4), study(check(0.01), wide=1), sample=tail())
    assert rules(mixed) == ["wrong", "tolerance"]
    assert [verdict.case.seeds for verdict in judge(evidence(mixed))] == [[2], [0, 1]]


def test_one_noisy_answer_does_not_outvote_errors_of_the_same_size():
    odd = study(check(40 * EPS, bound=EPS), wide=1)
    assert rules(fault(rounding(30), rounding(35), odd, sample=tail())) == ["precision"]


def test_each_check_gets_its_own_verdict_and_the_gravest_leads():
    nan = fault(decision(0, form="non_finite"))
    assert rules(fault(rounding(3), sample=tail()), nan) == ["error", "tolerance"]


@pytest.mark.parametrize(
    ("one", "rule"),
    [
        (decision(4, in_float64=False), "flip"),
        (decision(0, in_float64=True), "wrong"),
        (decision(8, in_float64=True), "wrong"),
        (decision(0, in_float64=False), "range"),
        (decision(4, in_float64=False, ties=1), "tie"),
        (decision(4, in_float64=False, ties=1, near_misses=1), "flip"),
        (decision(0, in_float64=True, stepped=Reading(False)), "kink"),
    ],
)
def test_a_failure_that_is_all_or_nothing(one, rule):
    assert rules(fault(one)) == [rule]


def test_one_input_that_nothing_moves_is_a_bug_among_flips():
    flips = [decision(4, in_float64=False) for _ in range(5)]
    assert rules(fault(*flips, decision(0, in_float64=True))) == ["wrong", "flip"]


@pytest.mark.parametrize("cured_by_perturbations", [0, 4])
def test_a_check_that_cannot_be_read_is_neither_a_bug_nor_a_flake(cured_by_perturbations):
    one = decision(cured_by_perturbations, in_float64=not cured_by_perturbations, form="opaque")
    assert rules(fault(one)) == ["undecided"]


def test_a_count_that_only_the_pinned_data_gives_is_not_called_a_bug():
    assert rules(fault(decision(0, in_float64=True)), passes_when_pinned=True) == ["undecided"]


@pytest.mark.parametrize(("condition", "rule"), [(10, "error"), (1e7, "singular")])
def test_rounding_excuses_an_error_only_on_a_nearly_singular_input(condition, rule):
    one = decision(4, in_float64=False, form=None, inputs={"a condition": condition})
    assert rules(fault(one, raised="LinAlgError")) == [rule]


@pytest.mark.parametrize(
    ("raised", "is_lifted", "rule"),
    [
        ("ValueError", True, "undecided"),
        ("LinAlgError", True, "undecided"),
        ("ValueError", False, "error"),
        ("IndexError", True, "error"),
    ],
)
def test_code_may_reject_data_that_only_a_lifted_pin_gave_it(raised, is_lifted, rule):
    one = decision(0, in_float64=True, form=None, inputs={})
    assert rules(fault(one, raised=raised), passes_when_pinned=is_lifted) == [rule]


def one_sided(value, limit, **fields):
    known = {"form": "one_sided", "value": value, "limit": limit, "failed": value > limit}
    return replace(check(value - limit, limit, **fields), **known)


def test_a_limit_that_is_missed_by_one_ulp_is_a_threshold():
    assert rules(fault(study(one_sided(1 + EPS, 1.0), perturbed=0, wide=0))) == ["limit"]


@pytest.mark.parametrize(("power", "rule"), [(1 / 9, "wrong"), (3, "sampling")])
def test_passes_that_crowd_against_a_limit_show_it_to_be_a_law(power, rule):
    passes = [one_sided(3.14 * ((step + 1) / 501) ** power, 3.14) for step in range(500)]
    failures = [one_sided(3.15 + step / 50, 3.14) for step in range(10)]
    found = fault(*(study(one, wide=1) for one in failures), sample=passes + failures)
    assert rules(found, passes_when_pinned=True) == [rule]


def test_a_test_that_always_fails_is_broken_unless_its_error_is_rounding():
    assert rules(fault(study(check(0.1), wide=1), sample=[check(0.1)] * 30), **ALWAYS) == ["broken"]
    assert rules(fault(rounding(3), sample=[check(0.1)] * 30), **ALWAYS) == ["tolerance"]


def fma(before, after, cured=(0,)):
    return {
        "native": True,
        "switches": {"fma": Switched(("-flag",), Count(before, 999), Count(after, 999), cured)},
    }


@pytest.mark.parametrize(("before", "after", "rule"), [(40, 10, "fma"), (3, 0, "flip"), (22, 37, "flip")])
def test_a_switch_is_the_cause_only_where_chance_cannot_explain_the_drop(before, after, rule):
    assert rules(fault(decision(4)), **fma(before, after)) == [rule]


@pytest.mark.parametrize(
    ("left", "kind", "rule"),
    [(0, Kind.TOLERANCE, "fma"), (15, Kind.TOLERANCE, "undecided"), (0, Kind.CRASH, "undecided")],
)
def test_without_margins_fma_has_to_remove_every_failure_and_none_may_be_a_crash(left, kind, rule):
    assert rules(kinds=(kind,), **fma(60, left)) == [rule]


def test_fma_excuses_neither_a_nan_nor_a_seed_that_nothing_moves():
    assert rules(fault(decision(0, form="non_finite")), **fma(40, 0)) == ["error"]
    assert rules(fault(decision(0, in_float64=True)), **fma(40, 1, cured=())) == ["wrong"]


@pytest.mark.parametrize(
    ("ulps", "more", "rule"),
    [
        (3, {}, "reordered"),
        (1e5, {}, "unrepeatable"),
        (3, {"filled": None}, "unrepeatable"),
        (3, {"filled": Filled(3, 3)}, "unwritten"),
        (3, {"sequence": Repeated(Count(5, 50), True)}, "carried"),
        (3, {"kinds": (Kind.OUT_OF_MEMORY,)}, "device"),
    ],
)
def test_failures_that_do_not_replay(ulps, more, rule):
    assert rules(fault(rounding(ulps), sample=tail()), replay=Count(2, 9), **more) == [rule]


@pytest.mark.parametrize(("more", "rule"), [({}, "stable"), ({"child_failures": 5}, "undecided")])
def test_a_clean_run_is_stable_unless_a_forked_child_failed(more, rule):
    assert rules(written=Count(0, 500), studied=Count(0, 500), replay=None, **more) == [rule]


def test_the_judge_asks_for_the_experiment_that_it_lacks():
    one = study(check(30 * EPS, bound=EPS), widened=None)
    one.perturbed, one.shifted = [], []
    wanted = [
        judge(evidence(fault(one, sample=tail(), tried=tried)))[0].wanted for tried in ([], ["perturb"])
    ]
    assert wanted == ["perturb", "float64"]


def test_failures_far_beyond_the_bound_are_separate_though_rounding_comes_near_it():
    assert rules(fault(*(study(check(size), wide=1) for size in (1e-3, 2e-3, 4e-3)), sample=tail())) == [
        "wrong"
    ]


@pytest.mark.parametrize(("is_lifted", "rule"), [(False, "wrong"), (True, "undecided")])
def test_a_score_with_two_modes_is_not_sampling_noise(is_lifted, rule):
    passes = [one_sided(0.1 + step / 1000, 0.3) for step in range(100)]
    failures = [one_sided(0.8 + step / 100, 0.3) for step in range(6)]
    found = fault(*(study(one, wide=1) for one in failures), sample=passes + failures)
    assert rules(found, passes_when_pinned=is_lifted) == [rule]


def test_one_draw_that_is_out_of_range_is_no_statistic():
    values = [one_sided(float(step % 11), 9.5) for step in range(110)]
    assert rules(fault(study(values[10], wide=1, draws=1), sample=values)) == ["undecided"]


@pytest.mark.parametrize(("left", "rule"), [(0.9, "approximation"), (0, "tolerance")])
def test_in_half_precision_one_ulp_is_a_bias_if_it_stays_with_no_rounding_at_all(left, rule):
    failing = check(2.0**-7, bound=0.007, dtype="bfloat16")
    one = study(
        failing,
        perturbed=0.5,
        terms=0,
        draws=1,
        widened=Widened(reading(failing, 0.9), unrounded=reading(failing, left)),
    )
    assert rules(fault(one, sample=tail(0.007, dtype="bfloat16"))) == [rule]
