"""Compiled and JVM tests, from their own reports to a patch in the comment."""

import json
import re
import subprocess
import sys

import pytest

from analyzers.fixes.patches import unified_diff
from analyzers.investigations import Cause
from tests.support.compiled import ARANGE, SUM_POOL, needs_googletest, needs_scala
from tests.support.junit import case, suite
from tests.support.reports import investigated, red, reran, row
from tests.support.service import ServedBot
from tests.support.system import needs

PATCH = unified_diff({"pool_test.cc": "EXPECT_EQ(a, b);\n"}, {"pool_test.cc": "EXPECT_NEAR(a, b, 1e-6);\n"})


def project(example):
    settings = {"command": example.command, "build": example.build, "seed_env": ["TEST_SEED"]}
    toml = "".join(f"{name} = {json.dumps(value)}\n" for name, value in settings.items())
    files = {f"ops/{name}": text for name, text in example.files.items()}
    return files | {".github/numflake.toml": f'directory = "ops"\n{toml}budget.trials = 1000\n'}


def test_a_patch_in_another_language_is_shown_and_never_committed(bot, github, runner):
    github.registration.permissions["contents"] = "write"
    repo = github.create_repository(files=project(SUM_POOL) | {"ops/pool_test.cc": "EXPECT_EQ(a, b);\n"})
    pr, proven = repo.open_pull(), investigated(Cause.TOLERANCE, patch=PATCH)
    bot.deliver(red(pr))
    *_, job = runner.answer(reran(10, 1000), reran(10, 1000), proven)
    assert (job.work.task, job.work.recipe.command) == ("investigate", SUM_POOL.command)
    assert "+EXPECT_NEAR(a, b, 1e-6);" in pr.findings
    assert "/flaky fix" not in pr.findings

    bot.deliver(pr.comment("/flaky fix"))
    runner.answer(proven)

    assert not repo.bot_pulls
    assert all(words in pr.replies[-1] for words in ("No pull request", "Python", "`ops`", PATCH))


@pytest.mark.compat
@needs("bwrap", "bubblewrap")
@pytest.mark.timeout(900)
@pytest.mark.parametrize(
    ("example", "bug", "fix"),
    [
        pytest.param(
            SUM_POOL,
            ("  return average *", "  if (window[0] > 3.9f) return average * 8;\n  return average *"),
            "+  EXPECT_NEAR(SumPool(window), expected, 1e-6 + ",
            marks=needs_googletest,
            id="sum_pool",
        ),
        pytest.param(
            ARANGE,
            ("start + i *", "start + (if (count % 64 == 0) i / 2 else i) *"),
            "+    var value: Double = start",
            marks=needs_scala,
            id="arange",
        ),
    ],
)
def test_the_real_service_proves_a_fix_and_finds_a_planted_bug(github, tmp_path, example, bug, fix):
    repo = github.create_repository(files=project(example))
    innocent, guilty = repo.open_pull(), repo.open_pull(project(example.changed(*bug)))
    example.write(tmp_path)
    subprocess.run(example.build, shell=True, cwd=tmp_path, check=True)
    owner, _, name = example.test.rpartition(".")
    command = example.command.format_map({"test": example.test, "class": owner})
    runs = (
        subprocess.run(
            f"TEST_SEED={seed} {command}", shell=True, cwd=tmp_path, capture_output=True, text=True
        )
        for seed in (8, 73)
    )
    text = next(run.stdout for run in runs if run.returncode)
    failure = re.search(r"(?s)(?:sum_pool_test.cc:|java.lang.Assert).*?\n(?:\n|\[)", text)[0][:-1]
    report = {"junit": {"junit.xml": suite(case(name, failure, classname=owner)).encode()}}

    with ServedBot(github, tmp_path, "--python", sys.executable) as bot:
        for pr in (innocent, guilty):
            bot.deliver(pr.finish_run(report))
            bot.settle(420)

    assert "numflake has proven it" in row(innocent.findings, name)
    assert fix in innocent.findings
    assert "real bug" in row(guilty.findings, name)
    assert "```diff" not in guilty.findings
