import json

import pytest
from click.testing import CliRunner

from bot.cli import main
from tests.support.junit import case, suite
from tests.support.system import numflake

NEAR_MISS = "RuntimeError: The size of tensor a (461) must match the size of tensor b (460)"
ILLEGAL = "RuntimeError: CUDA error: an illegal memory access was encountered"


@pytest.fixture
def triage(tmp_path):
    def run(report, *arguments):
        (tmp_path / "junit.xml").write_text(report)
        result = CliRunner().invoke(main, ["triage", str(tmp_path / "junit.xml"), *arguments])
        assert result.exit_code == 0, result.output
        return result

    return run


def test_json_has_the_fixed_fields(triage):
    report = suite(case("test_nms", NEAR_MISS), case("test_a"), case("test_b", inside="<skipped/>"))
    document = json.loads(triage(report, "--json").stdout)
    [failure] = document["failures"]
    assert (document["tests"], document["failed"], document["skipped"]) == (3, 1, 1)
    assert (failure["test"], failure["kind"]) == ("tests.test_ops::test_nms", "shape_mismatch")
    assert failure["facts"] == {"sizes": [[461], [460]]}
    assert len(failure["signature"]) == 12


def test_one_failure_gets_its_kind_numbers_hint_and_next_command_in_sentences(triage):
    shown = triage(suite(case("test_nms[a b]", NEAR_MISS))).stdout
    for part in ("1 test: 1 failed", "Two shapes do not match", "461 vs 460", "What to do:", "--fmad=false"):
        assert part in shown
    assert " numflake investigate 'tests/test_ops.py::test_nms[a b]'\n" in shown


def test_ordinary_failures_never_push_a_numeric_one_off_the_table(triage):
    ordinary = [case(f"test_{n}", f"KeyError: '{'k' * n}'") for n in range(30)]
    shown = triage(suite(*ordinary, case("test_nms", NEAR_MISS))).stdout
    assert "461 vs 460" in shown
    assert " 2-25 " in shown


def test_a_hint_wraps_before_a_name_does(tmp_path):
    name, breach = "test_spatial_transformer_grid", "AssertionError: Max relative difference: 0.5"
    (tmp_path / "junit.xml").write_text(suite(*(case(name + end, breach) for end in ("", "_a", "_b"))))
    shown = numflake("triage", "junit.xml", cwd=tmp_path, env={"COLUMNS": "80"}).stdout
    assert f" 1   {name} " in shown


def test_echoes_are_counted_not_listed(triage):
    shown = triage(suite(*(case(f"test_{name}", ILLEGAL) for name in ("first", "second", "third")))).stdout
    assert "test_first" in shown
    assert "brought down 2 later tests" in shown
    assert "test_second" not in shown


@pytest.mark.parametrize(
    ("report", "said"),
    [
        (suite(), "No test ran, so this is not a pass."),
        (suite(case("test_a"), '<error message="lost"/>'), "1 error outside any test"),
        (suite(case("test_a"), case("test_a")), "1 passed only on a retry"),
        (suite(*(case(f"test_{n}", "ImportError: no ops") for n in range(30))), "one broken environment"),
        (suite(*(case(f"test_{n}", f"KeyError: '{'k' * n}'") for n in range(30))), "and 5 more failures"),
    ],
    ids=["empty", "suite error", "retry", "broken", "many"],
)
def test_trouble_is_never_left_unsaid(triage, report, said):
    assert said in triage(report).stdout


def test_text_from_a_report_stays_text(triage):
    shown = triage(suite(case("[/bold]:smile:\x1b]0;title\x07\x9b", "KeyError: '[red]\x1b[2J'"))).stdout
    assert "[/bold]:smile:" in shown
    assert "KeyError: '[red]'" in shown
    assert all(line.isprintable() for line in shown.splitlines())


def test_one_unreadable_file_is_named_and_the_rest_are_read(triage):
    result = triage(suite(case("test_a")), "missing.xml", "--json")
    assert "missing.xml does not exist" in result.stderr
    assert json.loads(result.stdout)["tests"] == 1


def test_an_unreadable_report_gets_one_sentence_and_exit_2(tmp_path):
    (tmp_path / "junit.xml").write_text("<testsuite>")
    result = numflake("triage", "junit.xml", cwd=tmp_path)
    assert (result.returncode, result.stdout) == (2, "")
    assert (
        result.stderr == "Error: junit.xml is cut off at line 1; check that the tests finished writing it.\n"
    )


def test_a_cut_off_report_gives_its_failures_and_still_counts_as_bad_input(tmp_path):
    whole = suite(case("test_a", "assert 2.0 == 1.0 ± 0.5"), case("test_b"))
    (tmp_path / "cut.xml").write_text(whole[: whole.index("test_b")], encoding="utf-8")
    (tmp_path / "whole.xml").write_text(whole, encoding="utf-8")

    alone = numflake("triage", "cut.xml", cwd=tmp_path)
    assert (alone.returncode, "test_a" in alone.stdout, "cut.xml is cut off" in alone.stderr) == (
        2,
        True,
        True,
    )
    assert numflake("triage", "cut.xml", "whole.xml", cwd=tmp_path).returncode == 0


def test_a_terminal_without_unicode_still_gets_the_answer(tmp_path):
    (tmp_path / "junit.xml").write_text(suite(case("test_λ", "assert 2.0 == 1.0 ± 0.5")), encoding="utf-8")
    result = numflake("triage", "junit.xml", cwd=tmp_path, env={"PYTHONIOENCODING": "ascii"})
    assert (result.returncode, result.stderr) == (0, "")
    assert "tolerance" in result.stdout
