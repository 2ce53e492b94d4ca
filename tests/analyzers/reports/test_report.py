import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analyzers.errors import InputError
from analyzers.reports.limits import MB
from tests.support.junit import case, counts, read, suite

FAILED = "assert 0.1 == 0.2"
# What each child, or pair of them, makes of a case.
CHILDREN = {
    "": "passed",
    "<system-out>failure</system-out>": "passed",
    "<flakyFailure/>": "passed",
    "<properties><failure/></properties>": "passed",
    "<failure/>": "failed",
    "<error/><failure/>": "failed",
    "<skipped/><error/>": "failed",
    "<skipped/>": "skipped",
}
trees = st.recursive(
    st.sampled_from(list(CHILDREN)), lambda inner: st.lists(inner, max_size=4), max_leaves=20
)


def flatten(tree):
    return [tree] if isinstance(tree, str) else [leaf for branch in tree for leaf in flatten(branch)]


def write(tree):
    if isinstance(tree, str):
        return case("test_a", inside=tree)
    tag = "testsuite" if len(tree) % 2 else "testsuites"
    return f'<{tag} tests="99">{"".join(map(write, tree))}</{tag}>'


@given(trees, st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"]))
def test_cases_count_at_any_depth_in_any_encoding(tree, encoding):
    outcomes = [CHILDREN[leaf] for leaf in flatten(tree)]
    triage = read(write([tree]).encode(encoding))
    assert counts(triage) == (len(outcomes), outcomes.count("failed"), outcomes.count("skipped"))
    assert len(triage.failures) == triage.failed


@settings(max_examples=100)
@given(st.integers(0, 150), st.binary(max_size=6), st.integers(0, 150))
def test_a_damaged_report_is_read_or_refused_in_one_line(start, junk, length):
    report = b'<?xml version="1.0" encoding="utf-8"?>' + suite(case("test_a", FAILED)).encode()
    try:
        assert read(report[:start] + junk + report[start + length :]).tests <= 1
    except InputError as error:
        assert str(error).startswith("junit.xml ")
        assert "\n" not in str(error)


@pytest.mark.parametrize(
    ("declared", "encoding"),
    [
        ("UTF-16 LE", "utf-16"),
        ("utf-16", "utf-8"),
        ("ISO-8859-1", "latin-1"),
        ("windows-1252", "cp1252"),
        ("rot13", "utf-8"),
    ],
)
def test_the_bytes_decide_where_the_declaration_is_wrong(declared, encoding):
    report = f'\r\n<?xml version="1.0" encoding="{declared}"?>' + suite(
        case("test_µ", "assert 2.0 == 1.0 ± 0.5")
    )
    [failure] = read(report.encode(encoding)).failures
    assert (failure.case.name, failure.diagnosis.facts.allowed_error) == ("test_µ", 0.5)


def test_a_byte_that_is_not_text_does_not_lose_the_report():
    [failure] = read(suite(case("test_µ", FAILED)).encode("cp1252")).failures
    assert failure.case.name == "test_\ufffd"


@pytest.mark.parametrize("escape", ["\x1b", "&#27;", "&#x1b;", "#x1B"])
def test_colour_codes_and_control_characters_are_dropped(escape):
    inside = f"<failure>{escape}[1;31mE   KeyError:{escape}[0m \x00&#0;&#xD83D;\uffff3</failure>"
    assert read(suite(case("test_a", inside=inside))).failures[0].text == "E   KeyError: 3"


def test_a_forbidden_reference_is_dropped_wherever_a_read_cuts_it():
    inside = f"<system-out>{'&#x001b;é' * (MB // 3)}</system-out><failure/>"
    assert counts(read(suite(case("test_a", inside=inside)))) == (1, 1, 0)


def test_an_outcome_is_kept_after_any_number_of_other_children():
    assert counts(read(suite(case("test_a", inside="<note/>" * 500 + "<error/>")))) == (1, 1, 0)


def test_a_pass_on_retry_is_kept_apart_from_the_failures():
    attempt = f"<flakyFailure><stackTrace>{FAILED}</stackTrace></flakyFailure>"
    triage = read(suite(case("testSum", inside=attempt * 2), name="OpsTest"))
    [retried] = triage.retried
    assert (retried.failed_attempts, retried.diagnosis.kind, triage.failures) == (2, "tolerance", ())


def test_repeated_names_outside_pytest_are_not_retries():
    assert read(suite(case("adds"), case("adds"), name="calculator")).retried == ()


def test_a_failure_stays_listed_when_its_name_later_passes():
    triage = read(suite(case("adds", FAILED), case("adds"), name="calculator"))
    assert (len(triage.failures), len(triage.retried)) == (1, 1)


def test_a_suite_level_error_is_a_failure_that_cannot_be_rerun():
    triage = read(
        suite('<error type="java.lang.OutOfMemoryError" message="Java heap space"/>', name="OpsTest")
    )
    [failure] = triage.failures
    assert counts(triage) == (0, 0, 0)
    assert (failure.case.full, failure.diagnosis.kind, failure.rerunnable) == (
        "OpsTest",
        "out_of_memory",
        False,
    )


@pytest.mark.parametrize(
    ("message", "output", "kind"),
    [
        ("", "checking for NaN values: ok\nFAILED: max error 0.003 exceeds tolerance 1e-05", "tolerance"),
        ("Failed", "looking for NaN values\ncannot open mesh.dat", "other"),
        ("Timeout", "max error 0.003 exceeds tolerance", "timeout"),
        ("SEGFAULT", "loading", "crash"),
        ("Subprocess aborted", "GPUassert: an illegal memory access was encountered", "cuda_launch"),
        ("KeyError: 3", "CUDA error: out of memory", "other"),
    ],
)
def test_output_speaks_only_where_the_message_does_not(message, output, kind):
    inside = f'<failure message="{message}"/><system-out>{output}</system-out>'
    assert read(suite(case("solver", inside=inside))).failures[0].diagnosis.kind == kind


def test_a_lone_case_is_explained_by_its_suites_log():
    error = case("//ops:test", inside='<error message="exited with error code 1"/>')
    triage = read(suite(error, "<system-out>RuntimeError: No CUDA GPUs are available</system-out>"))
    assert triage.failures[0].diagnosis.kind == "gpu_environment"


def test_the_most_telling_of_several_failures_is_reported():
    inside = f"<failure>KeyError: 3</failure><failure>{FAILED}</failure>"
    assert [failure.diagnosis.kind for failure in read(suite(case("a", inside=inside))).failures] == [
        "tolerance"
    ]


def test_a_failure_knows_what_ran_before_it():
    cases = case("a"), case("b", inside="<skipped/>"), case("c", FAILED), case("d"), case("d", FAILED)
    assert [before.name for before in read(suite(*cases)).failures[-1].preceded_by] == ["a", "c"]


def test_suite_properties_and_times_are_kept():
    properties = (
        '<properties><property name="java.home" value="x"/><property name="gpu" value="T4"/></properties>'
    )
    times = (case(time, time=time) for time in ("1,000.5", "0,25", "-3", "nan", ""))
    triage = read(f'<testsuite hostname="gpu-3">{properties}{"".join(times)}</testsuite>')
    assert (triage.properties, triage.seconds) == ({"hostname": "gpu-3", "gpu": "T4"}, 1000.75)


def test_rerun_elements_are_failed_attempts_unless_the_test_fails_in_the_end():
    attempt = f'<rerun message="{FAILED}">{FAILED}</rerun>'
    cases = (
        case("test_twice", inside=attempt * 2),
        *(case("test_apart", inside=inside) for inside in (attempt, attempt, "")),
        case("test_never", inside=attempt),
        case("test_never", FAILED, inside=attempt),
    )
    triage = read(suite(*cases))
    retried = [(one.case.name, one.failed_attempts, one.diagnosis.kind) for one in triage.retried]
    assert retried == [("test_twice", 2, "tolerance"), ("test_apart", 2, "tolerance")]
    assert [failure.case.name for failure in triage.failures] == ["test_never"]


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("test_a@gpu0", "test_a"),
        ("test_a[x@y]@gpu0", "test_a[x@y]"),
        ("test_a[x@y]", None),
        ("mails a@b", None),
    ],
)
def test_an_xdist_group_is_no_part_of_a_name(written, name):
    assert read(suite(case(written, FAILED))).failures[0].case.name == (name or written)
