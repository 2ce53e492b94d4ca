"""Check the labels of the known-cause cases with plain pytest.

A label holds when the case fails at about its recorded rate, its cure removes every failure, and the test
catches its planted bug, with the cure and without.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from functools import partial
from pathlib import Path
from typing import Any

from scipy.stats import fisher_exact

ROOT = Path(__file__).parents[1]
CASES = ROOT / "benchmarks" / "cases"
KERNELS = ROOT / "benchmarks" / "kernels"
PLANTED_TRIALS = 50
LEAST_CAUGHT = 45
# Rates that differ this clearly are not the same rate seen on another machine.
SIGNIFICANCE = 1e-4


def read_label(folder: Path) -> dict[str, Any]:
    return tomllib.loads((folder / "case.toml").read_text())


def count_failures(folder: Path, trials: int, *edits: dict[str, str], python: str = sys.executable) -> int:
    """Run a copy of the case, with each find and replace applied."""
    label = read_label(folder)
    command = [python, "-m", "pytest", "-p", "benchmarks.plain_trials", "-sq", "--tb=no"]
    command += ["--assert=plain", f"--trials={trials}", *label.get("preceded_by", []), label["test"]]
    if label["measured"].get("unpinned"):
        command.append("--ignore-pins")
    variables = {"PYTHONPATH": str(ROOT), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "OPENBLAS_NUM_THREADS": "1"}
    variables["OMP_NUM_THREADS"] = "1"
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(folder, scratch, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
        for edit in edits:
            edited = Path(scratch, edit["file"])
            edited.write_text(edited.read_text().replace(edit["find"], edit["replace"]))
        run = subprocess.run(command, cwd=scratch, env=os.environ | variables, capture_output=True, text=True)
    if not (count := re.search(r"^failures=(\d+)$", run.stdout, re.MULTILINE)):
        raise RuntimeError(f"{folder.name} did not run:\n{run.stdout}{run.stderr}")
    return int(count[1])


def check(folder: Path, python: str = sys.executable) -> bool:
    label = read_label(folder)
    count = partial(count_failures, folder, python=python)
    recorded, trials = label["measured"]["failures"], label["measured"]["trials"]
    failures = count(trials)
    if label["measured"].get("varies"):
        holds = 0 < failures < trials
    else:
        table = [[failures, trials - failures], [recorded, trials - recorded]]
        holds = fisher_exact(table).pvalue > SIGNIFICANCE
    findings = [f"{failures:,} of {trials:,} fail (recorded {recorded:,})"]
    if "cure" in label:
        remaining = count(trials, label["cure"])
        holds &= remaining == 0
        findings.append(f"{remaining:,} once cured")
    if "planted_bug" in label:
        caught = count(PLANTED_TRIALS, label["planted_bug"])
        caught_once_cured = count(PLANTED_TRIALS, label["planted_bug"], label["cure"])
        holds &= min(caught, caught_once_cured) >= LEAST_CAUGHT
        findings.append(f"planted bug caught {caught} of {PLANTED_TRIALS}, {caught_once_cured} once cured")
    print(
        f"{'ok' if holds else 'WRONG':6}{folder.name:32}{label['cause']:16}{'; '.join(findings)}", flush=True
    )
    return bool(holds)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folders",
        nargs="*",
        type=Path,
        default=[CASES],
        help="cases, or folders of cases (default: benchmarks/cases)",
    )
    parser.add_argument("--python", default=sys.executable, help="the interpreter that runs the cases")
    options = parser.parse_args()
    if not (python := shutil.which(options.python)):
        parser.error(f"--python: {options.python} is not a program")
    cases = []
    for folder in options.folders:
        if not (labels := sorted(folder.rglob("case.toml"))):
            parser.error(f"{folder} holds no case.toml")
        cases += [label.parent for label in labels]
    # Cases run in a copy, and resolving the link would leave the virtual environment.
    wrong = [case for case in cases if not check(case, os.path.abspath(python))]
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
