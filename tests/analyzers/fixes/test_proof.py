from dataclasses import replace

import pytest

from analyzers.fixes.proof import Neighbours, Proof, Sensitivity, kept_sensitivity, ladder, must_catch
from analyzers.investigations import Count
from tests.support.evidence import check

SHARP = {1e-5: True, 5e-6: True, 2e-6: False}
PROOF = Proof(Count(10, 1000), Count(0, 10), Sensitivity(1e-5, True, SHARP, SHARP), fresh=Count(0, 10_000))


def test_a_proof_states_all_three_parts():
    assert PROOF.holds
    assert PROOF.sentences() == (
        "Of 10 seeds that failed before the patch, 10 now pass.",
        "On fresh seeds, it failed 0 of 10,000 trials (95% interval: under 0.04%).",
        "To stand in for a bug, a relative error of 1e-5 was injected, and the test caught it. The smallest"
        " error that the test catches is 5e-6, as before the patch.",
    )


@pytest.mark.parametrize(
    "flaw",
    [
        {"failing_seeds": Count(1, 10)},
        {"fresh": Count(1, 10_000)},
        {"pinned": Count(1, 1)},
        {"sensitivity": Sensitivity(1e-5, True, {1e-5: False})},
    ],
)
def test_any_failure_or_blindness_refutes_a_patch(flaw):
    assert replace(PROOF, **flaw).refuted
    assert not replace(PROOF, **flaw).holds


@pytest.mark.parametrize(
    "gap",
    [
        {"failing_seeds": Count(0, 0)},
        {"fresh": Count(0, 999)},
        {"pinned": Count(0, 0)},
        {"sensitivity": Sensitivity(1e-5, True, {})},
    ],
)
def test_a_part_that_was_not_shown_leaves_a_hint(gap):
    assert not replace(PROOF, **gap).refuted
    assert not replace(PROOF, **gap).holds


def test_a_rare_failure_says_how_many_clean_trials_it_would_take():
    rare = replace(PROOF, before=Count(10, 800_000))
    assert not rare.holds
    assert "it takes 800,000 clean trials" in " ".join(rare.sentences())


def test_a_lucky_catch_under_a_miss_does_not_count():
    assert str(Sensitivity(1e-5, True, {1e-5: True, 5e-6: False, 2e-6: True})).endswith("catches is 1e-5.")


def test_the_injected_error_is_ten_times_the_largest_measured():
    assert must_catch([check(1e-7), check(3e-7)], is_noise=False) == (pytest.approx(3e-6), True)
    assert ladder(3e-6)[:3] == [3e-6, 2e-6, 1e-6]


def test_a_patch_that_keeps_the_bound_must_keep_its_sight():
    assert kept_sensitivity([check(1.8, rtol=1e-4, atol=2e-4, desired=2.0)]) == pytest.approx(6e-4)


def test_a_neighbour_that_failed_and_was_not_cleared_withholds_the_proof():
    assert replace(PROOF, neighbours=Neighbours(9)).holds
    assert not replace(PROOF, neighbours=Neighbours(9, in_doubt=1)).holds
