"""Score `investigate` on the known-cause cases: python -m benchmarks.causes [--budget SECONDS] [CASE...]

Each case runs in a copy without its label. A proven patch is then applied with git, and judged with plain
pytest: it must pass, and still catch the bug that the label plants in the code under test.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from analyzers.causes.evidence import Evidence
from analyzers.triage import CaseName
from benchmarks.case_labels import CASES, LEAST_CAUGHT, PLANTED_TRIALS, count_failures, read_label
from benchmarks.scoring import Score, save_evidence, summarise
from bot.render.terminal.investigation import show
from gpu_runner.investigation.investigate import DEFAULT_BUDGET, investigate
from gpu_runner.trials.subject import Subject


def score(folder: Path, budget: float, save: bool, python: str) -> Score:
    label, saved = {**read_label(folder), "name": folder.name}, list[Evidence]()
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, "project")
        shutil.copytree(folder, copy, ignore=shutil.ignore_patterns("case.toml", "__pycache__"))
        earlier = [CaseName("", test) for test in label.get("preceded_by", [])]
        began = time.monotonic()
        subject = Subject(label["test"], copy, python=python)
        result = investigate(subject, budget=budget, preceded_by=earlier, on_evidence=saved.append)
        seconds, holds = time.monotonic() - began, True
        if result.fix and result.fix.patch and result.fix.proven:
            subprocess.run(["git", "apply"], input=result.fix.patch.encode(), cwd=copy, check=True)
            shutil.copy(folder / "case.toml", copy)
            count = partial(count_failures, copy, PLANTED_TRIALS, python=python)
            holds = count() == 0
            if "planted_bug" in label:
                holds &= count(label["planted_bug"]) >= LEAST_CAUGHT
    if save:
        save_evidence(folder.name, saved[0])
    return Score(label, result, seconds, holds)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "cases", nargs="*", help="names under benchmarks/cases, or folders (default: all there)"
    )
    parser.add_argument("--budget", type=float, default=DEFAULT_BUDGET, help="seconds for each case")
    parser.add_argument("--save", action="store_true", help="write the evidence that `make test` judges")
    parser.add_argument("--verbose", action="store_true", help="print each investigation")
    parser.add_argument("--python", default=sys.executable, help="the interpreter that runs the cases")
    options = parser.parse_args()
    folders = [CASES / name if (CASES / name).is_dir() else Path(name) for name in options.cases] or [CASES]
    scores = []
    for folder in (label.parent for top in folders for label in sorted(top.rglob("case.toml"))):
        scores.append(score(folder, options.budget, options.save, os.path.abspath(options.python)))
        if options.verbose:
            show(scores[-1].result)
        print(scores[-1], flush=True)
    summarise(scores)
    proven = [one for one in scores if one.is_proven]
    print(f"Patches that catch the planted bug: {sum(one.patch_holds for one in proven)} of {len(proven)}")
    return int(any(one.excuses_a_bug or not one.patch_holds for one in scores))


if __name__ == "__main__":
    sys.exit(main())
