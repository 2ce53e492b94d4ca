import subprocess
import sys
from dataclasses import replace

import pytest
from click.testing import CliRunner

from analyzers.investigations import Cause, Fix, Investigation
from analyzers.reports.read import triage_blobs
from bot.cli import main
from bot.render.comments.local import render_local
from bot.render.comments.markdown import MAX_BODY
from tests.support.reports import LAUNCH, NOT_NUMERIC, SHAPE, TOLERANCE, junit, rerun_result, row
from tests.support.system import clean_environment

FIX = Fix("relative_tolerance", "use a relative tolerance", "Scale the bound.", "-atol\n+rtol\n", proven=True)
FLAKE = Investigation(
    "tests/test_ops.py::test_sum",
    Cause.TOLERANCE,
    "absolute bound",
    "Why.",
    True,
    rerun_result(50, 1000),
    fix=FIX,
)


def triaged(failures, **details):
    return triage_blobs([("junit.xml", junit(failures, **details).encode())])


def summary(text, found):
    triage = triaged({"test_sum": text})
    return render_local(triage, [(triage.failures[0].case, found)])


def test_triage_gives_kinds_and_hints_and_calls_nothing_flaky():
    failures = {"test_sum": TOLERANCE, "test_nms": SHAPE, "test_key": NOT_NUMERIC}

    body = render_local(triaged(failures, properties={"GITHUB_SHA": "1a" * 20}))

    assert body.startswith("**numflake** · `1a1a1a1` · 3 tests failed: 2 failed in a numeric way and 1 ")
    assert "461 vs 460" in row(body, "test_nms") and "is a guess" in row(body, "test_sum")
    assert "read them in CI's log: `tests.test_ops::test_key`" in body


def test_a_green_report_is_one_line():
    assert render_local(triaged({})).endswith("No test failed, of 3.")


def test_an_investigation_fills_in_the_rate_the_cause_and_the_patch():
    body = summary(TOLERANCE, FLAKE)

    assert "1 test failed. It was flaky." in body and "```diff\n-atol\n+rtol\n```" in body
    assert all(
        words in row(body, "test_sum") for words in ("50 of 1,000", FLAKE.explanation, "has proven it")
    )
    assert "No other commit was run" in body


def test_a_flake_under_the_same_name_does_not_explain_another_fault():
    body = summary(LAUNCH, FLAKE)

    assert "1 test failed. It did not fail again." in body and "never failed in this way in 1,000" in row(
        body, "test_sum"
    )
    assert FLAKE.explanation not in body and "patch" not in body


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"cause": Cause.BUG}, "was not flaky"),
        ({"cause": Cause.INCONCLUSIVE}, "was not shown to be flaky"),
        ({"cause": Cause.STABLE, "rerun": rerun_result(0, 1000)}, "did not fail again"),
        ({"cause": Cause.INCONCLUSIVE, "rerun": rerun_result(0, 0, skip_reason="no GPU")}, "was not rerun"),
    ],
)
def test_only_a_shown_flake_is_called_flaky(changes, words):
    body = summary(TOLERANCE, replace(FLAKE, flaky=False, fix=None, **changes))

    assert body.splitlines()[0].endswith(f"1 test failed. It {words}.")


def test_a_named_test_needs_no_report():
    body = render_local(None, [(None, FLAKE)])

    assert "1 test ran. It was flaky." in body and "**is flaky.**" in row(body, FLAKE.test)


def test_many_hostile_failures_fit_and_crowd_out_no_other_test():
    failures = {f"test_a[{index}|@all <img>]": TOLERANCE for index in range(300)} | {"test_z": SHAPE}

    body = render_local(triaged(failures, passing=3000))

    assert len(body) < MAX_BODY and "301 tests failed" in body and row(body, "test_z")
    assert "| `test_a[0\\|@all <img>]` |" in body


def test_the_command_writes_utf_8_and_loads_nothing_heavy(tmp_path):
    (tmp_path / "junit.xml").write_text(junit({"test_sum": TOLERANCE}))

    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "bot", "triage", tmp_path / "junit.xml", "--markdown"],
        env=clean_environment(PYTHONIOENCODING="ascii"),
        capture_output=True,
        encoding="utf-8",
    )

    assert done.stdout.startswith("**numflake** · 1 test failed")
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "jinja2" in loaded and not loaded & {"pydantic", "scipy", "numpy", "sqlite_utils", "flask"}


@pytest.mark.parametrize("command", ["triage", "investigate"])
def test_two_formats_at_once_are_refused(command):
    result = CliRunner().invoke(main, [command, "junit.xml", "--json", "--markdown"])

    assert result.exit_code == 2 and "either" in result.stderr
