import pytest

from analyzers.failures import wordings
from analyzers.failures.diagnose import diagnose
from benchmarks.failure_corpus import corpus, unneeded_rules
from gpu_runner.trials.failures import failed_trial

CORPUS = corpus()
RAN = {(one.source, one.name): one.text for one in CORPUS if one.origin == "ran"}


@pytest.mark.parametrize("source", sorted({one.source for one in CORPUS}))
def test_every_text_gets_its_kind(source):
    answers = [(one.name, one.kind, diagnose(one.text).kind) for one in CORPUS if one.source == source]
    assert [answer for answer in answers if answer[1] != answer[2]] == []


def test_every_rule_is_needed_by_a_text():
    assert unneeded_rules([one.text for one in CORPUS]) == []


def test_a_rule_that_no_text_needs_is_found(monkeypatch):
    table = wordings.NOT_NUMERIC.phrases
    monkeypatch.setattr("benchmarks.failure_corpus.rule_tables", lambda: [table])
    assert set(table) - set(unneeded_rules([RAN["pytest", "pattern"]])) == {"regex pattern did not match"}


@pytest.mark.parametrize(
    ("source", "name", "place", "bounds"),
    [
        ("gtest", "near_named", ("checks.cc", 11), {"atol": 1e-6}),
        ("gtest", "double_eq", ("checks.cc", 15), {}),
        ("catch2", "approx", ("checks.cpp", 9), {}),
        ("catch2", "absolute", ("checks.cpp", 10), {"atol": 1e-6}),
        ("catch2", "relative", ("checks.cpp", 11), {"rtol": 1e-6}),
        ("boost", "percent", ("checks.cpp", 10), {"rtol": 1e-6}),
        ("boost", "fraction", ("checks.cpp", 11), {"rtol": 1e-6}),
        ("boost", "relative", ("checks.cpp", 13), {"rtol": 1e-6}),
        ("junit4", "doubles", ("Checks.java", 9), {}),
        ("junit4", "assertj", ("Checks.java", 14), {"atol": 1e-6}),
        ("junit4", "assertj_equal", ("Checks.java", 15), {}),
        ("junit5", "doubles", ("Checks.java", 7), {}),
        ("go", "want", ("checks_test.go", 21), {}),
        ("rust", "relative", ("checks.rs", 4), {}),
        ("julia", "approx_bound", ("/ci/project/runtests.jl", 5), {"atol": 1e-6}),
    ],
)
def test_a_programs_log_gives_the_two_values_their_bound_and_their_place(source, name, place, bounds):
    found = failed_trial(0, "Test failed with exit code 1", output=RAN[source, name]).diagnosis
    facts, size = found.facts, found.error_size
    assert (found.kind, size.actual, size.desired, size.one_sided) == ("tolerance", 0.2500021, 0.25, False)
    assert (facts.file, facts.line) == place
    assert {name: vars(facts)[name] for name in ("rtol", "atol") if vars(facts)[name]} == pytest.approx(
        bounds
    )


def test_a_limit_is_told_from_an_expected_value():
    size = diagnose(
        "- arange *** FAILED ***\n  1.2E-4 was not less than or equal to 1.0E-4 (A.scala:2)"
    ).error_size
    assert (size.actual, size.desired, size.one_sided) == (1.2e-4, 1e-4, True)


def test_a_console_runners_banner_is_not_the_error():
    assert diagnose(RAN["junit4", "doubles"]).error == "AssertionError: expected:<0.25> but was:<0.2500021>"


def test_a_fatal_exit_status_outweighs_a_log_without_an_error():
    assert (
        failed_trial(0, "Test failed with exit code 139", output="step 1\nstep 2").diagnosis.kind == "crash"
    )


def test_a_score_keeps_its_signature_however_far_it_misses():
    near, far = (
        diagnose(f"E   assert {value} > 0.7\n\ntest_a.py:3: AssertionError") for value in (0.69, 0.2)
    )
    assert (near.kind, far.kind, far.unclear) == ("tolerance", "other", True)
    assert near.signature == far.signature


def test_only_a_text_that_hides_its_values_is_unclear():
    assert {key for key, text in RAN.items() if diagnose(text).unclear} == {
        ("gtest", "flag"), ("junit4", "bare"), ("junit5", "bare"), ("go", "flag"), ("ctest", "h"),
        ("pytest", "bare"), ("pytest", "exit_code"), ("pytest", "exit_status"),
    }  # fmt: skip
