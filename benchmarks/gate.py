"""Score the quarantine on the known-cause cases: python -m benchmarks.gate [--python PATH] [FOLDER...]

Each flaky case with a planted bug is quarantined in a copy. Plain pytest then writes reports on other seeds,
without the bug and with it, and the gate rules on each failure. This file is also that run's plugin.
"""

import argparse
import os
import random
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[1]
# Far from the seeds that made the entry.
FIRST_SEED = 2**31
MOST_TRIALS, ENOUGH_FAILURES = 5000, 40


@pytest.hookimpl(tryfirst=True)
def pytest_runtestloop(session: pytest.Session) -> bool:
    [test] = session.items
    for seed in range(FIRST_SEED, FIRST_SEED + session.config.getoption("trials")):
        np.random.seed(seed)
        random.seed(seed)
        if torch := sys.modules.get("torch"):
            torch.default_generator.manual_seed(seed)
        session.config.hook.pytest_runtest_protocol(item=test, nextitem=test.parent)
        if session.testsfailed >= ENOUGH_FAILURES:
            break
    return True


def rule(project: Path, test: str, python: str) -> tuple[int, int, bool]:
    """How many failures are excused, out of how many, and whether their entry has sizes."""
    # Late, since the plugin runs in an interpreter that need not have numflake's dependencies.
    from analyzers.failures.text import MAX_TEXT
    from analyzers.quarantine.gate import rule_on
    from analyzers.reports.read import triage_paths
    from bot.cli.checkout import Checkout
    from bot.common.calendar import today

    plugins = ["-p", "benchmarks.plain_trials", "-p", "benchmarks.gate"]
    command = [
        python,
        "-B",
        "-m",
        "pytest",
        *plugins,
        f"--trials={MOST_TRIALS}",
        "--junitxml=junit.xml",
        test,
    ]
    variables = {"PYTHONPATH": str(ROOT), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "OMP_NUM_THREADS": "1"}
    subprocess.run(command, cwd=project, env=os.environ | variables, capture_output=True)
    checkout, failures = Checkout(project), triage_paths([project / "junit.xml"], MAX_TEXT).failures
    entries = checkout.entries()
    excused = sum(rule_on(one, entries, today(), checkout.read_source).excused for one in failures)
    return excused, len(failures), all(entry.largest for entry in entries)


def main() -> None:
    from benchmarks.case_labels import CASES, read_label

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, default=[CASES], help="cases, or folders of cases")
    parser.add_argument("--python", default=sys.executable, help="the interpreter that runs the cases")
    options = parser.parse_args()
    python, totals = os.path.abspath(options.python), {True: Counter[str](), False: Counter[str]()}
    for folder in sorted(label.parent for given in options.folders for label in given.rglob("case.toml")):
        label = read_label(folder)
        if not (label["flaky"] and "planted_bug" in label):
            continue
        with tempfile.TemporaryDirectory() as scratch:
            project = Path(scratch, "project")
            shutil.copytree(folder, project, ignore=shutil.ignore_patterns("case.toml", "__pycache__"))
            (project / ".github").mkdir()
            command = [sys.executable, "-P", "-m", "bot", "quarantine", label["test"], "--python", python]
            done = subprocess.run([*command, "--budget=100"], cwd=project, capture_output=True, text=True)
            if done.returncode:
                print(
                    f"{folder.name:30}refused: {(done.stdout or done.stderr).splitlines()[1].strip()}",
                    flush=True,
                )
                continue
            flakes, flakes_seen, sized = rule(project, label["test"], python)
            bug, edited = label["planted_bug"], project / label["planted_bug"]["file"]
            edited.write_text(edited.read_text().replace(bug["find"], bug["replace"]))
            bugs, bugs_seen, _ = rule(project, label["test"], python)
        totals[sized].update(cases=1, flakes=flakes, flakes_seen=flakes_seen, bugs=bugs, bugs_seen=bugs_seen)
        counts = f"flake {flakes} of {flakes_seen}, planted bug {bugs} of {bugs_seen}"
        print(f"{folder.name:30}excused: {counts}{'' if sized else ' (no size)'}", flush=True)
    for sized, total in totals.items():
        print(
            f"{total['cases']} cases with {'a' if sized else 'no'} size. Excused: {total['flakes']} of"
            f" {total['flakes_seen']} flaky failures, {total['bugs']} of {total['bugs_seen']} of bugs."
        )


if __name__ == "__main__":
    main()
