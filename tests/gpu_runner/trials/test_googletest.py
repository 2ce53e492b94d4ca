"""The sum pooling case, as a real GoogleTest binary."""

import subprocess
from pathlib import Path

import pytest

from gpu_runner.trials.rerun import rerun
from gpu_runner.trials.subject import Subject
from tests.support.system import ROOT, needs
from tests.support.trials import counts, kinds

pytestmark = [
    needs("g++", "g++"),
    pytest.mark.skipif(
        not Path("/usr/include/gtest").is_dir(), reason="needs the system package libgtest-dev"
    ),
]


def test_failing_seeds_are_those_that_fail_by_hand_and_a_wrong_filter_is_no_pass(tmp_path):
    source = ROOT / "examples/gtest/sum_pool_test.cc"
    subprocess.run(["g++", source, "-lgtest", "-lgtest_main", "-pthread", "-o", tmp_path / "ops"], check=True)
    by_hand = tuple(
        seed
        for seed in range(100)
        if subprocess.run(tmp_path / "ops", env={"TEST_SEED": str(seed)}, capture_output=True).returncode
    )

    def run(test):
        command = "./ops --gtest_filter={test}"
        return rerun(Subject(test, tmp_path, command=command, seed_env=("TEST_SEED",)), range(100), jobs=2)

    result = run("Pooling.Sum")
    assert (result.failing_seeds, list(kinds(result))) == (by_hand, ["tolerance"])
    assert result.groups[0].diagnosis.facts.atol == pytest.approx(1e-6)
    assert counts(run("Pooling.Max")) == (0, 0, 0)
    assert [path.name for path in tmp_path.iterdir()] == ["ops"]
