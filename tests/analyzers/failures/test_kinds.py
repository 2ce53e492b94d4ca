import pytest

from analyzers.failures.cuda import is_sticky
from analyzers.failures.diagnose import diagnose


@pytest.mark.parametrize(
    ("statement", "kind"),
    [
        ("self.assertTrue(torch.allclose(a, b))", "tolerance"),
        ("self.assertTrue(abs(a - b) < 0.5)", "tolerance"),
        ("self.assertTrue(same(a, b, tol=1e-3))", "tolerance"),
        ("self.assertTrue(np.issubdtype(a.dtype, np.floating))", "dtype_mismatch"),
        ("self.assertTrue(torch.isfinite(a).all())", "non_finite"),
        ("self.assertTrue(a.shape == b.shape)", "shape_mismatch"),
        ("self.assertTrue(a.dtype == b.dtype)", "dtype_mismatch"),
        ("self.assertTrue(torch.cuda.is_available())", "gpu_environment"),
        ("self.assertTrue(diff < 64 * 1024)", "other"),
        ("self.assertTrue(a.is_leaf)  # unlike allclose", "other"),
    ],
)
def test_a_bare_false_assertion_is_judged_by_its_statement_alone(statement, kind):
    text = (
        f"def test_nan_shape(self):\n        torch.allclose(a, b)\n>       {statement}\n"
        "E       AssertionError: False is not true\n\ntests/test_cuda.py:3: AssertionError"
    )
    assert diagnose(text).kind == kind


def test_warnings_and_output_do_not_outvote_the_error():
    text = (
        "ops.py:3: RuntimeWarning: overflow encountered in exp\n  y = exp(nan_values)\n"
        "ValueError: bad axis\n--------- Captured stderr call ---------\nCUDA error: out of memory"
    )
    assert (diagnose(text).kind, diagnose(text).error) == ("other", "ValueError: bad axis")


@pytest.mark.parametrize(
    ("link", "kind"),
    [
        ("The above exception was the direct cause of the following exception:", "tolerance"),
        ("During handling of the above exception, another exception occurred:", "other"),
    ],
)
def test_only_an_error_that_wraps_another_takes_its_kind(link, kind):
    text = f"E   AssertionError: Scalars are not close!\n\n{link}\n\nE   Exception: Caused by sample 3"
    assert diagnose(text).kind == kind


@pytest.mark.parametrize(
    "prefix",
    [
        "2031-01-02T03:04:05.678Z ",
        "Mar 12 04:17:36 ",
        "[rank2]: ",
        "job-7 | ",
        "\x1b[31m",
        "    ",
        "[10:20:30] :\t [Step 1/2] ",
        "[2031-01-02 3:04:05]    7\t",
        "12: ",
        "[info] ",
    ],
)
def test_a_log_prefix_changes_nothing(prefix):
    lines = [
        "Traceback (most recent call last):",
        '  File "C:\\ci\\test_a.py", line 9, in test_a',
        "    assert np.allclose(a, b)",
        "AssertionError",
    ]
    plain = diagnose("\n".join(lines))
    assert (plain.kind, plain.facts.file, plain.facts.line) == ("tolerance", "C:/ci/test_a.py", 9)
    assert diagnose("\r\n".join(prefix + line for line in lines)) == plain


@pytest.mark.parametrize(
    ("expected", "got", "kind"), [("True", "False", "other"), ("0.3", "0.31", "tolerance")]
)
def test_a_doctest_is_judged_by_its_two_outputs(expected, got, kind):
    docstring = "003 Raises if out of memory.\n004     >>> f()"
    found = diagnose(f"{docstring}\nExpected:\n    {expected}\nGot:\n    {got}\n\nf.py:4: DocTestFailure")
    assert (found.kind, found.facts.line) == (kind, 4)
    assert found.error == f"DocTestFailure: Expected: {expected} Got: {got}"


@pytest.mark.parametrize(
    ("last_words", "kind"),
    [
        ("Memory access fault by GPU node-0", "cuda_launch"),
        ("test_cuda_illegal_address ... ok", "crash"),
        ("No CUDA GPUs are available, using the CPU", "crash"),
    ],
)
def test_only_a_fatal_gpu_fault_explains_a_childs_death(last_words, kind):
    death = 'Traceback (most recent call last):\n  File "run.py", line 4, in f\nOSError: child got SIGABRT'
    assert diagnose(f"{last_words}\n{death}").kind == kind
    assert diagnose(f"{death}\n----- Captured stderr call -----\n{last_words}").kind == kind


def test_pytest_text_survives_an_xml_formatter():
    text = "def test_a():\n      > assert np.allclose(a, b)\n      E assert False\n\n      test_a.py:2: Error"
    assert (diagnose(text).kind, diagnose(text).facts.line) == ("tolerance", 2)


def test_a_two_megabyte_line_does_not_hide_the_error():
    text = f"x = [{'1.5, ' * 400_000}]\nE   RuntimeError: Float did not match Double\n{'(' * 2_000_000}"
    assert diagnose(text).kind == "dtype_mismatch"


@pytest.mark.parametrize(
    ("text", "sticky"),
    [
        ("RuntimeError: CUDA error: device-side assert triggered", True),
        ("CUDARuntimeError: cudaErrorIllegalAddress", True),
        ("RuntimeError: CUDA error: out of memory\nCompile to enable device-side assertions.", False),
        ("RuntimeError: CUDA error: invalid configuration argument", False),
        (">   check('illegal memory access')\nE   KeyError: 3", False),
    ],
)
def test_only_errors_that_ruin_the_context_are_sticky(text, sticky):
    assert is_sticky(text) is sticky


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("Error: the deviation of 7.5012 from 7.5 is 0.0012", "tolerance"),
        ("Error: the driver is 7.5012, and the toolkit 7.5", "other"),
    ],
)
def test_two_close_floats_and_their_measured_difference_need_no_assertion(text, kind):
    assert diagnose(text).kind == kind
