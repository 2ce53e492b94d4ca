"""Investigating real GoogleTest, Catch2, Boost.Test and JUnit programs."""

import subprocess
import sys
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analyzers.causes.margins import margin_histogram, spread_of, ulp_histogram
from analyzers.causes.observations import Frame
from analyzers.errors import InputError
from analyzers.fixes.compiled.comparisons import comparisons_in
from analyzers.fixes.compiled.syntax import Source
from gpu_runner.experiments import margins, rate, switches
from gpu_runner.experiments.compiled import readings
from gpu_runner.experiments.compiled.probing import recording
from gpu_runner.investigation.investigate import investigate
from gpu_runner.investigation.workdir import apply_fix
from gpu_runner.trials.subject import Subject
from tests.support.compiled import (
    ARANGE,
    JUNIT,
    SUM_POOL,
    Example,
    needs_files,
    needs_googletest,
    needs_junit,
    needs_scala,
)
from tests.support.system import ROOT

SEED_LOOP = (ROOT / "docs/compiled.md").read_text().split("```java")[1].partition("```")[0]
JAVA_TEST = f"""import static org.junit.Assert.assertEquals;

import java.io.*;
import java.nio.file.*;
import java.util.*;
import java.util.function.*;

public class OpsTest {{ {SEED_LOOP}
  @org.junit.Test public void op() throws IOException {{
    eachSeed(seed -> {{
      Random random = new Random(new SplittableRandom(seed).nextLong());
      BODY
    }});
  }}
}}
"""
_JVM = "-XX:TieredStopAtLevel=1"


def java(code, body):
    files = {"Ops.java": f"class Ops {{ {code} }}", "OpsTest.java": JAVA_TEST.replace("BODY", body)}
    command = f"java {_JVM} -XX:+UseSerialGC -cp out:{JUNIT} org.junit.runner.JUnitCore {{class}}"
    return Example(files, "OpsTest.op", command, f"javac -J{_JVM} -cp {JUNIT} -d out *.java")


@pytest.fixture
def run(tmp_path, monkeypatch):
    def run(example, trials, can_build=True):
        monkeypatch.setattr(rate, "MOST_TRIALS", trials)
        monkeypatch.setattr(margins, "SAMPLED_IN_A_COMMAND", 0)
        monkeypatch.setattr(switches, "ENOUGH_FAILURES", 3)
        example.write(tmp_path)
        if not can_build:
            subprocess.run(example.build, shell=True, cwd=tmp_path, check=True)
        subject = Subject(example.test, tmp_path, command=example.command, seed_env=("TEST_SEED",))
        return investigate(subject, budget=3000, build=example.build if can_build else None, is_built=False)

    return run


def added(found):
    return [line[1:].strip() for line in found.fix.patch.splitlines()[2:] if line.startswith("+")]


@needs_googletest
def test_sum_pooling_gets_a_relative_tolerance_and_the_working_tree_is_untouched(run, tmp_path):
    found = run(SUM_POOL, 70)

    assert (found.cause, found.headline, found.flaky) == (
        "tolerance",
        "an absolute tolerance is too tight for large values",
        True,
    )
    assert (found.fix.kind, found.fix.proven) == ("relative_tolerance", True)
    assert added(found)[-1] == "EXPECT_NEAR(SumPool(window), expected, 1e-6 + 3e-7 * std::abs(expected));"
    assert {"fma", "float64", "unknown"} <= {one.name for one in found.experiments}
    assert [path.name for path in tmp_path.iterdir()] == ["sum_pool_test.cc"]
    assert apply_fix(tmp_path, found.fix) == "Applied the patch to sum_pool_test.cc."


@needs_googletest
def test_a_bug_behind_sum_pooling_s_flake_shows_in_the_printed_numbers_alone(run):
    buggy = SUM_POOL.changed(
        "  return average *", "  if (window[0] > 3.6f) return average * 9.001f;\n  return average *"
    )

    found = run(buggy, 70, can_build=False)

    assert ([fault.cause for fault in found.faults], found.flaky, found.fix) == (
        ["bug", "tolerance"],
        False,
        None,
    )


MEAN = {
    "mean.h": "inline double Mean(double a, double b, double c) { float sum = a + b + c; return sum / 3.0; }",
    "draws.h": """#pragma once
#include <random>
inline double Draw() {
  static std::mt19937 engine(std::atoi(std::getenv("TEST_SEED")));
  return std::uniform_real_distribution<double>(0, 1)(engine);
}
""",
    "fixture.h": '#include <gtest/gtest.h>\n#include "draws.h"\n',
    "mean_test.cc": """#include "fixture.h"
#include "mean.h"
TEST(Stats, Mean) {
  const double a = Draw(), b = Draw(), c = Draw();
  EXPECT_NEAR(Mean(a, b, c), (a + b + c) / 3, 1.5e-8);
}
""",
}


@needs_googletest
def test_a_header_s_draws_are_perturbed_and_a_float_in_double_code_is_named(run):
    build = "g++ mean_test.cc -lgtest -lgtest_main -pthread -o mean_test"

    found = run(Example(MEAN, "Stats.Mean", "./mean_test", build), 40)

    assert [fault.headline for fault in found.faults] == ["real bug: the code drops to float32"]
    assert "drops to float32 in `mean.h`" in found.explanation
    assert next(one for one in found.experiments if one.name == "nudge").after.trials > 0


@needs_scala
def test_arange_gets_its_reference_in_double(run):
    found = run(ARANGE, 1500)

    assert (found.cause, found.headline) == ("precision", "the reference is imprecise in float32")
    assert found.distances.code < 1 < 30 < found.distances.reference
    assert (found.fix.kind, found.fix.proven) == ("dtype_upgrade", True)
    assert added(found) == ["var value: Double = start", "values(i) = value.toFloat"]


@needs_junit
def test_a_bug_no_larger_than_the_reference_s_rounding_is_told_from_it(run):
    code = """static float nth(float start, float step, int n) {
        return (float) (start + n * (double) step) * (n % 64 == 0 ? 1.00001f : 1); }"""
    body = """float start = 5 * random.nextFloat(), step = 5 * random.nextFloat();
      int n = random.nextInt(600);
      float expected = start;
      for (int i = 0; i < n; i++) expected += step;
      assertEquals(expected, Ops.nth(start, step, n), 7e-6f * expected);"""

    found = run(java(code, body), 1000)

    assert ([fault.cause for fault in found.faults], found.fix) == (["bug", "precision"], None)


@needs_junit
def test_a_formula_that_cancels_is_not_called_flaky_though_double_cures_it(run):
    code = "static float gap(float x) { return (x + 1e-2f) * (x + 1e-2f) - x * x; }"
    body = """float x = 10 + random.nextFloat();
      assertEquals(1e-2 * (2.0 * x + 1e-2), Ops.gap(x), 1.2e-5);"""

    found = run(java(code, body), 300)

    assert (found.headline, found.flaky, found.fix) == ("a formula may be unstable", False, None)


def test_a_build_that_fails_is_reported_in_its_own_words(run):
    broken = Example({}, "A.B", "./absent", "echo 'a.cc:1: error: no such header'; exit 3")

    with pytest.raises(InputError, match=r"exited with 3 .*no such header"):
        run(broken, 10)


def test_a_check_without_numbers_is_never_called_flaky(run):
    script = "import os, sys; sys.exit(int(os.environ['TEST_SEED']) % 5 == 0)"

    found = run(Example({"t.py": script}, "t", f"{sys.executable} -S t.py", "true"), 10, can_build=False)

    assert (found.cause, found.headline, found.flaky) == ("inconclusive", "the check shows no numbers", False)


CHECKS = """#include <boost/test/unit_test.hpp>
#include <catch2/catch.hpp>
#include <vector>
void check(float y, double x, std::vector<float> ys) {
  REQUIRE(y == Approx(x)
                   .margin(1e-6));
  CHECK_THAT(y, Catch::WithinULP(y, 2));
  CHECK(ys == ys);
  BOOST_CHECK_CLOSE(y, x, 1e-4);
  BOOST_REQUIRE_SMALL(y - x, 1e-4);
  static_assert(__LINE__ == 11, "a line has moved");
}
"""


@needs_files(catch2="/usr/include/catch2", libboost_test_dev="/usr/include/boost/test")
def test_the_probe_compiles_in_catch2_and_boost_under_strict_warnings():
    source = Source("t.cc", CHECKS)
    comparisons = comparisons_in(source)
    flags = ["-std=c++11", "-fsyntax-only", "-Wall", "-Wextra", "-Wconversion", "-Werror", "-x", "c++", "-"]

    assert len(comparisons) == 5
    subprocess.run(
        ["g++", *flags], input=recording(source, dict(enumerate(comparisons)), False).encode(), check=True
    )


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.tuples(*[st.floats()] * 4, st.integers(-1, 16)), min_size=1, max_size=4),
    st.sampled_from(comparisons_in(Source("t.cc", CHECKS))),
)
def test_any_records_give_finite_checks(rows, comparison):
    table = readings.table_of(np.array([(0, 0, *row, 0) for row in rows], ">f8").tobytes())
    probed = readings.calibrated(readings.Probed((Frame("t.cc", 1, ""),), comparison, 1), [table])

    checks = list(readings.checks_in(table, probed))

    assert all(
        np.isfinite(value) for one in checks for value in asdict(one).values() if isinstance(value, float)
    )
    measured = [check for check in checks if check.is_measured]
    spread_of(measured), margin_histogram(measured), ulp_histogram(measured)
